package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/opset"
)

func nodeCommands() Table {
	node := Arg{Name: "NODE", Values: suggestInScope(nodeNames)}
	slot := Arg{Name: "SLOT", Summary: "an input's number from 0, or its formal name"}
	return Table{
		addCommand(),
		{
			Name: "node delete", Args: []Arg{selectionArg()}, Options: selectionOptions(),
			run: onNodes(deleteNodes), footprint: nodeFootprint(0, false),
			Summary: "Remove a node, and leave its consumers unconnected", Example: "node delete /debug/Print",
		},
		{
			Name: "node bypass", Args: []Arg{selectionArg()}, run: onNodes(bypassNodes), footprint: nodeFootprint(weightDepth+1, false),
			Summary: "Remove a node, and connect its consumers to its input", Example: "node bypass where=op:Dropout",
			Options: selectionOptions(Arg{Name: "input", Summary: "the input to pass on; by default the first non-constant one"}),
		},
		{
			Name: "node rename", Args: []Arg{node, {Name: "NEW"}}, Options: scopeArgs(),
			Summary: "Rename a node", Example: "node rename @0 stem",
			footprint: nodeFootprint(0, true),
			run: onNode(func(n model.Node, l Line) (Result, error) {
				edited, err := edit.RenameNode(n, l.Args[1])
				return Result{Model: edited, Summary: fmt.Sprintf("Renamed %s to %q", nodeLabel(n), l.Args[1])}, err
			}),
		},
		{
			Name: "node connect",
			Args: []Arg{
				node, slot, {Name: "VALUE", Summary: "a name, a literal, or empty to omit the input", Values: suggestInScope(valueNames)},
			},
			Options: scopeArgs(),
			run:     onNode(connectNode), footprint: nodeFootprint(1, false),
			Summary: "Make a node read another value", Example: "node connect /fc/Gemm A /pool/Flatten_output_0",
		},
		{
			Name: "node cast", Args: []Arg{node, {Name: "TYPE", Summary: "float16, bfloat16, float32 or float64"}}, Options: scopeArgs(),
			run:     onNode(castInputs),
			Summary: "Add Casts so that a node's floating-point inputs have one type",
			Example: "node cast /fc/Gemm float32",
		},
		{
			Name:    "node output",
			Args:    []Arg{node, {Name: "SLOT", Summary: "an output's number from 0"}, {Name: "NEW", Summary: "empty to omit the output"}},
			Options: scopeArgs(),
			run:     onNode(renameOutput), footprint: nodeFootprint(0, false),
			Summary: "Rename a node's output, without updating its consumers", Example: "node output /fc/Gemm 0 logits_2",
		},
		{
			Name: "node set", Args: []Arg{selectionArg()}, Options: selectionOptions(), MoreOptions: suggestAttributes, keepsCase: true,
			run: onNodes(setAttributes), footprint: nodeFootprint(0, false),
			Summary: "Set attributes, typed as the operator defines them", Example: "node set /conv1/Conv strides=2,2 auto_pad=SAME_UPPER",
		},
		{
			Name: "node unset", Args: []Arg{selectionArg(), {Name: "ATTRIBUTE"}}, Options: selectionOptions(),
			run: onNodes(unsetAttribute), footprint: nodeFootprint(0, false),
			Summary: "Remove an attribute", Example: "node unset /conv1/Conv pads",
		},
	}
}

// nodeLabel describes a node for a message. An unnamed node is identified by its output, since positions change with edits.
func nodeLabel(n model.Node) string {
	if output := cmp.Or(n.Outputs()...); n.Name() == "" && output != "" {
		return n.OpType() + " " + Quote("%"+display.Truncate(output, 200))
	} else if n.Name() == "" {
		return n.OpType() + " " + n.Path()
	}
	return fmt.Sprintf("%s %q", n.OpType(), display.Truncate(n.Name(), 200))
}

func nodeList(nodes []model.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes[:min(len(nodes), 8)] {
		names[i] = cmp.Or(n.Name(), n.Path())
	}
	return display.List(names, 8)
}

func deleteNodes(m *model.Model, nodes []model.Node, _ Line) (Result, error) {
	result, isDeleted := Result{Model: edit.DeleteNodes(m, nodes...), Summary: "Deleted " + describeNodes(nodes)}, map[model.Node]bool{}
	for _, n := range nodes {
		isDeleted[n] = true
	}
	isStillProduced := producedAgain(m, isDeleted)
	var dangling []string
	for _, n := range nodes {
		for slot := range n.NumOutputs() {
			v, isNamed := n.Output(slot)
			if !isNamed || isStillProduced[v] {
				continue
			}
			if producer, _, _ := v.Producer(); producer == n && !v.IsInput() && !v.IsWeight() && isUsedOutside(v, isDeleted) {
				dangling = append(dangling, strconv.Quote(v.Name()))
			}
		}
	}
	if len(dangling) > 0 {
		const format = "These values are still used, and now have no producer: %s. `node bypass` would reconnect their consumers."
		result.Notes = []string{fmt.Sprintf(format, display.List(dangling, 4))}
	}
	return result, nil
}

// producedAgain returns the values of an invalid model that have a second producer, apart from the deleted nodes.
func producedAgain(m *model.Model, isDeleted map[model.Node]bool) map[model.Value]bool {
	values := map[model.Value]bool{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			for slot := range n.NumOutputs() {
				if v, isNamed := n.Output(slot); isNamed && !isDeleted[n] {
					if first, _, _ := v.Producer(); first != n {
						values[v] = true
					}
				}
			}
		}
	}
	return values
}

func isUsedOutside(v model.Value, nodes map[model.Node]bool) bool {
	return v.IsOutput() || slices.ContainsFunc(v.Uses(), func(use model.Use) bool {
		consumer, _ := use.Node.Within(v.Graph())
		return !nodes[consumer] && !nodes[use.Node]
	})
}

func isDefined(g *model.Graph, name string) bool {
	_, defined := g.Value(name)
	return defined
}

func renameOutput(n model.Node, l Line) (Result, error) {
	slot, err := strconv.Atoi(l.Args[1])
	if err != nil {
		return Result{}, fmt.Errorf("SLOT is a whole number, not %q", l.Args[1])
	}
	edited, err := edit.RenameOutput(n, slot, l.Args[2])
	return Result{Model: edited, Summary: fmt.Sprintf("%s now writes %q at output %d", nodeLabel(n), l.Args[2], slot)}, err
}

func parseSlot(n model.Node, text string) (int, error) {
	if slot, err := strconv.Atoi(text); err == nil {
		return slot, nil
	}
	names := formalInputs(opset.Of(n))
	if slot := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) }); slot >= 0 {
		return slot, nil
	}
	return 0, fmt.Errorf("%s has no input %q; use %s", n.OpType(), text, strings.Join(append(names, "a number from 0"), ", "))
}

func bypassNodes(m *model.Model, nodes []model.Node, l Line) (Result, error) {
	inputs := make([]model.Use, len(nodes))
	for i, n := range nodes {
		slot, err := bypassSlot(n, l)
		if err != nil {
			return Result{}, &edit.NodeError{Node: n, Err: err}
		}
		inputs[i] = model.Use{Node: n, Slot: slot}
	}
	if n := nodes[0]; len(nodes) == 1 {
		edited, err := edit.Bypass(n, inputs[0].Slot)
		result := Result{Model: edited, Summary: "Bypassed " + nodeLabel(n)}
		if err == nil && n.NumInputs() > 1 {
			result.Summary += fmt.Sprintf(", and passed on %q", n.Inputs()[inputs[0].Slot])
		}
		return result, err
	}
	edited, kept, err := edit.BypassNodes(m, inputs...)
	isKept := map[model.Node]bool{}
	for _, n := range kept {
		isKept[n] = true
	}
	result := Result{Model: edited, Summary: "Bypassed " + describeNodes(raw.Without(nodes, func(n model.Node) bool { return isKept[n] }))}
	if len(kept) > 0 {
		result.Notes = []string{"These Identity nodes stay, since they give an output its name: " + nodeList(kept) + "."}
	}
	return result, err
}

func bypassSlot(n model.Node, l Line) (int, error) {
	if text, given := l.option("input"); given {
		return parseSlot(n, text)
	}
	for slot := range n.NumInputs() {
		if v, ok := n.Input(slot); ok && !isComputedFromWeights(v, weightDepth) {
			return slot, nil
		}
	}
	return 0, nil
}

// weightDepth is how many levels of producers `node bypass` searches to decide that an input is computed only from weights.
const weightDepth = 4

// isComputedFromWeights reports whether v depends only on weights. It searches depth nodes back, through nodes with few inputs.
func isComputedFromWeights(v model.Value, depth int) bool {
	if _, stored := edit.Stored(v); stored {
		return true
	}
	n, _, computed := v.Producer()
	if !computed || depth == 0 || n.NumInputs() > 5 || len(n.Subgraphs()) > 0 {
		return false
	}
	for slot := range n.NumInputs() {
		if in, ok := n.Input(slot); ok && !isComputedFromWeights(in, depth-1) {
			return false
		}
	}
	return true
}

func connectNode(n model.Node, l Line) (Result, error) {
	slot, err := parseSlot(n, l.Args[1])
	if err != nil {
		return Result{}, err
	}
	result := Result{Summary: fmt.Sprintf("%s now reads %q at input %d", nodeLabel(n), l.Args[2], slot)}
	if word := l.Args[2]; IsLiteral(word) && !isDefined(n.Graph(), word) {
		result.Model, err = connectLiteral(n, slot, l)
		return result, err
	} else if word != "" {
		if _, err := findValue(n.Graph(), word); err != nil {
			return Result{}, err
		}
	}
	result.Model, err = edit.Connect(n, slot, l.Args[2])
	return result, err
}

func connectLiteral(n model.Node, slot int, l Line) (*model.Model, error) {
	o := operands{graph: n.Graph(), schema: opset.Of(n), words: n.Inputs()}
	if slot < 0 || slot > n.NumInputs() && o.formal(slot).Name == "" || slot > n.NumInputs()+len(formalInputs(o.schema)) {
		return nil, fmt.Errorf("the node has no input %d", slot)
	}
	o.set(slot, l.Args[2])
	t, err := o.literal(l, slot)
	if err != nil {
		return nil, err
	}
	return edit.ChangeNodes(n.Graph().Model(), edit.NodeChange{Node: n, Literals: map[int]model.Tensor{slot: t}})
}

func setAttributes(m *model.Model, nodes []model.Node, l Line) (Result, error) {
	changes := make([]edit.NodeChange, len(nodes))
	for i, n := range nodes {
		attributes, err := l.attributes(opset.Of(n), n.Attributes())
		if err != nil {
			return Result{}, &edit.NodeError{Node: n, Err: err}
		}
		changes[i] = edit.NodeChange{Node: n, Set: attributes}
	}
	var names []string
	for _, a := range changes[0].Set {
		names = append(names, a.Name())
	}
	if len(names) == 0 {
		return Result{}, fmt.Errorf("say what to set, as in `%s axis=1`", display.Truncate(l.String(), 200))
	}
	edited, err := edit.ChangeNodes(m, changes...)
	return Result{Model: edited, Summary: fmt.Sprintf("Set %s of %s", display.List(names, 6), describeNodes(nodes))}, err
}

// unsetAttribute skips the nodes that lack the attribute, and fails only if all nodes lack it.
func unsetAttribute(m *model.Model, nodes []model.Node, l Line) (Result, error) {
	var having []model.Node
	var changes []edit.NodeChange
	for _, n := range nodes {
		if _, has := n.Attribute(l.Args[1]); has {
			having, changes = append(having, n), append(changes, edit.NodeChange{Node: n, Unset: l.Args[1:]})
		}
	}
	if len(nodes) == 1 && len(having) == 0 {
		return Result{}, fmt.Errorf("the node has no attribute %q", l.Args[1])
	} else if len(having) == 0 {
		return Result{}, fmt.Errorf("none of the %s has an attribute %q", describeNodes(nodes), l.Args[1])
	}
	edited, err := edit.ChangeNodes(m, changes...)
	return Result{Model: edited, Summary: fmt.Sprintf("Removed %s from %s", l.Args[1], describeNodes(having))}, err
}

func suggestAttributes(m *model.Model, l Line) []Suggestion {
	l.ctx = context.Background()
	nodes, err := l.selection(m)
	if err != nil {
		return nil
	}
	return attributeSuggestions(opset.Of(nodes[0]))
}
