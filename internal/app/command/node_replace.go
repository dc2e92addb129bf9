package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/opset"
	"onnxtui/model/transform"
)

func replaceCommands() Table {
	return Table{
		{
			Name: "node replace", Args: []Arg{selectionArg()}, keepsCase: true, run: onNodes(replaceNodes),
			Summary: "Change the operator of nodes; any other option is an attribute or an input",
			Example: "node replace where=op:Relu op=LeakyRelu alpha=0.1",
			Options: selectionOptions(
				Arg{Name: "op", Summary: "the new operator", Values: operatorNames},
				Arg{Name: "domain", Summary: "the new operator's domain; by default ai.onnx"},
				Arg{Name: "inputs", Summary: "values or literals that replace all inputs after the first", IsList: true},
			),
			MoreOptions: func(m *model.Model, l Line) []Suggestion {
				op, _ := l.option("op")
				version, _ := m.Opsets().Version(l.domain())
				return attributeSuggestions(opset.Lookup(l.domain(), op, version))
			},
		},
		{
			Name: "node expand", Args: []Arg{selectionArg()}, Options: selectionOptions(), IsTransform: true,
			Summary: "Replace nodes by their definitions in simpler operators", Example: "node expand where=op:LayerNormalization",
			run: onNodes(func(m *model.Model, nodes []model.Node, l Line) (Result, error) {
				result, err := transformResult(transform.Expand(l.ctx, m, nodes))
				result.Summary = "Expanded " + describeNodes(nodes)
				return result, err
			}),
		},
	}
}

// A replacement holds the state of one `node replace` command.
type replacement struct {
	line       Line
	op, domain string

	// These sets are reported in the notes.
	keptAttributes, droppedAttributes, droppedInputs, notes map[string]bool
}

func replaceNodes(m *model.Model, nodes []model.Node, l Line) (result Result, err error) {
	r := replacement{
		line: l, domain: l.domain(),
		keptAttributes: map[string]bool{}, droppedAttributes: map[string]bool{}, droppedInputs: map[string]bool{}, notes: map[string]bool{},
	}
	if r.op, _ = l.option("op"); r.op == "" {
		return Result{}, errors.New("say which operator they become, as in op=Gelu")
	}
	changes, graphs := make([]edit.NodeChange, len(nodes)), make([]*model.Graph, len(nodes))
	for i, n := range nodes {
		graphs[i] = n.Graph()
		if changes[i], err = r.changeOf(n); err != nil {
			return Result{}, &edit.NodeError{Node: n, Err: err}
		}
	}
	if result.Model, err = edit.ChangeNodes(m, changes...); err != nil {
		return Result{}, err
	}
	result.Summary, result.Notes = fmt.Sprintf("Replaced %s by %s", describeNodes(nodes), r.op), r.report()
	err = result.addImport(r.domain, graphs...)
	return result, err
}

func (r *replacement) report() (notes []string) {
	for _, list := range []struct {
		names  map[string]bool
		format string
	}{
		{r.keptAttributes, "Kept these attributes, which %s has too: %s."},
		{r.droppedAttributes, "Dropped these attributes, which %s lacks: %s."},
		{r.droppedInputs, "%s does not read these inputs: %s. `graph prune` removes what nothing reads."},
	} {
		if len(list.names) > 0 {
			notes = append(notes, fmt.Sprintf(list.format, r.op, display.List(slices.Sorted(maps.Keys(list.names)), 6)))
		}
	}
	return append(notes, slices.Sorted(maps.Keys(r.notes))...)
}

func (r *replacement) changeOf(n model.Node) (change edit.NodeChange, err error) {
	g := n.Graph()
	schema, err := schemaToAdd(g, r.domain, r.op)
	if err != nil {
		return change, err
	}
	o, l, err := r.operandsOf(n, schema)
	if err != nil {
		return change, err
	}
	change = edit.NodeChange{Node: n, Op: r.op, Domain: r.domain}
	var notes []string
	if change.Inputs, change.Literals, notes, err = o.resolve(l); err == nil {
		change.Set, err = l.attributes(schema, nil)
	}
	if err == nil {
		change.Outputs, err = outputsFor(n, schema)
	}
	if err != nil {
		return change, err
	}
	for _, note := range notes {
		r.notes[note] = true
	}
	for slot, name := range change.Inputs {
		if name != "" && !slices.Contains(n.Inputs(), name) && !isComputedBefore(n, name) {
			return change, fmt.Errorf("input %d: there is no value %q before this node", slot, name)
		}
	}
	for _, name := range n.Inputs() {
		if name != "" && !slices.Contains(change.Inputs, name) {
			r.droppedInputs[name] = true
		}
	}
	attributes := slices.Concat(change.Set, r.keepAttributes(&change, schema))
	spec := model.NodeSpec{Op: r.op, Domain: r.domain, Inputs: o.words, Outputs: change.Outputs, Attributes: attributes}
	return change, checkAgainstSchema(g, schema, spec)
}

// opsWithOptionalSettings lists the operators whose later inputs act like attributes. `node replace` may drop those inputs.
var opsWithOptionalSettings = []string{"Clip", "Dropout", "PRelu"}

// operandsOf returns the node's inputs, with those that the line gives replaced.
func (r *replacement) operandsOf(n model.Node, schema *opset.Schema) (*operands, Line, error) {
	old, o := n.Inputs(), &operands{graph: n.Graph(), schema: schema}
	listed := r.line.listedOperands(n.Graph())
	if listed != nil {
		old = old[:min(len(old), 1)]
		o.words = append([]string{""}, listed...)
	}
	l, err := o.takeNamedInputs(r.line)
	for slot, name := range old {
		switch {
		case schema == nil || o.formal(slot).Name != "":
			o.set(slot, cmp.Or(o.at(slot), name))
		case name != "" && !slices.Contains(opsWithOptionalSettings, n.OpType()) && err == nil:
			err = fmt.Errorf("%s has no input for %q, which would be lost; add an empty inputs= to drop it anyway", r.op, name)
		}
	}
	for len(o.words) > 0 && o.words[len(o.words)-1] == "" {
		o.words = o.words[:len(o.words)-1]
	}
	o.words = append([]string{}, o.words...) // not nil, which would keep the old inputs
	return o, l, err
}

// isComputedBefore reports whether a value is available at a node's current position.
func isComputedBefore(n model.Node, name string) bool {
	v, isDefined := n.Graph().Value(name)
	if !isDefined {
		return false
	}
	producer, _, isComputed := v.Producer()
	enclosing, _ := n.Within(v.Graph())
	return !isComputed || producer.Index() < enclosing.Index()
}

// outputsFor drops the trailing outputs that the new operator lacks. It fails if one of them is used.
func outputsFor(n model.Node, schema *opset.Schema) ([]string, error) {
	if schema == nil {
		return n.Outputs(), nil
	}
	_, most := schema.OutputCount()
	for slot := most; slot < n.NumOutputs(); slot++ {
		if v, isNamed := n.Output(slot); isNamed && v.IsUsed() {
			return nil, fmt.Errorf("its output %q is used, and %s has only %s", v.Name(), schema.Name(), display.Plural(most, "output"))
		}
	}
	return n.Outputs()[:min(most, n.NumOutputs())], nil
}

// keepAttributes returns the node's attributes that the new operator also has, and adds the others to change.Unset.
func (r *replacement) keepAttributes(change *edit.NodeChange, schema *opset.Schema) (kept []model.Attribute) {
	for _, a := range change.Node.Attributes() {
		formal := opset.Attribute{Kind: a.Kind()}
		if schema != nil {
			formal, _ = schema.Attribute(a.Name())
		}
		switch {
		case slices.ContainsFunc(change.Set, func(given model.Attribute) bool { return given.Name() == a.Name() }):
		case formal.Kind == a.Kind():
			kept, r.keptAttributes[a.Name()] = append(kept, a), true
		default:
			change.Unset, r.droppedAttributes[a.Name()] = append(change.Unset, a.Name()), true
		}
	}
	return kept
}
