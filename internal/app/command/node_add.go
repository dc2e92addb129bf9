package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
	"onnxtui/model/train"
)

func addCommand() Command {
	values := inScope(valueNames)
	return Command{
		Name: "node add", keepsCase: true, run: addNode, reach: reachOfAdd,
		Summary: "Add a node; any other option is an attribute or an input", Example: "node add Clip after=logits min=0 max=6",
		Args: []Arg{{Name: "OP", Values: operatorNames}},
		Options: append([]Arg{
			{Name: "after", Summary: "a value that it reads first, and whose readers then read its output", Values: values},
			{Name: "inputs", Summary: "the values or literals that it reads next; an empty name omits one", IsList: true, Values: values},
			{Name: "outputs", Summary: "their names; by default they are made up", IsList: true},
			{Name: "name", Summary: "the node's"},
			{Name: "domain", Summary: "the operator's, which must be imported unless it has only one version"},
		}, scopeArgs()...),
		MoreOptions: func(m *model.Model, l Line) []Suggestion {
			version, _ := m.Opsets().Version(l.domain())
			return attributesOf(opset.Lookup(l.domain(), l.Args[0], version))
		},
	}
}

func operatorNames(_ *model.Model, l Line) []Suggestion {
	return Suggest(slices.Collect(opset.Names(l.domain())))
}

// reachOfAdd takes every option for operands, since it may name a formal input.
func reachOfAdd(l Line) (r reach) {
	for _, o := range l.Options {
		if r.operands = append(append(r.operands, o.Value), splitOperands(o.Value)...); o.Key == "after" {
			r.values = append(r.values, o.Value)
		}
	}
	return r
}

func (l Line) domain() string {
	domain, _ := l.option("domain")
	return cmp.Or(domain, model.DefaultDomain)
}

// versionFor returns a graph's import of a domain, or the model's for a function that has none, or else the domain's only version.
func versionFor(g *model.Graph, domain string) (int64, bool) {
	if version, isImported := slices.Concat(g.Opsets(), g.Model().Opsets()).Version(domain); isImported || opset.Newest(domain) != 1 {
		return version, isImported
	}
	return 1, true
}

// withImport gives a model the import that new nodes in some graphs of the one before need.
func (r *Result) withImport(domain string, graphs ...*model.Graph) (err error) {
	main := graphs[0].Model().Graph()
	lacks := func(g *model.Graph) bool {
		_, isImported := g.OpsetVersion(domain)
		return !isImported
	}
	if !slices.ContainsFunc(graphs, lacks) {
		return nil
	}
	if version, _ := versionFor(graphs[0], domain); lacks(main) {
		r.Model, err = edit.SetOpset(r.Model, domain, version)
		r.Notes = append(r.Notes, fmt.Sprintf("Imported %s %d.", domain, version))
	}
	if err == nil && slices.ContainsFunc(graphs, func(g *model.Graph) bool { return g.Function() != nil }) {
		r.Model = edit.ShareOpsets(r.Model)
	}
	return err
}

// schemaToAdd returns nil for an operator of a domain that is not known.
func schemaToAdd(g *model.Graph, domain, op string) (*opset.Schema, error) {
	version, imported := versionFor(g, domain)
	schema, versions := opset.Lookup(domain, op, version), opset.Versions(domain, op)
	switch {
	case !imported:
		return nil, fmt.Errorf("the domain %q is not imported; run `opset set %s %d` first", domain, Quote(domain), max(opset.Newest(domain), 1))
	case schema != nil || opset.Newest(domain) == 0:
		return schema, nil
	case len(versions) > 0:
		raise := "opset set " + Quote(domain)
		if domain == model.DefaultDomain {
			raise = "opset convert"
		}
		return nil, fmt.Errorf("%s came with opset %d, and the model imports %d; run `%[4]s %[2]d` first",
			op, versions[0].Since(), version, raise)
	}
	return nil, fmt.Errorf("%s has no operator %q%s", domain, op, spell.Hint(op, opset.Names(domain)))
}

func addNode(m *model.Model, l Line) (result Result, err error) {
	g, err := scopeOf(m, l)
	if err != nil {
		return Result{}, err
	}
	o := operands{graph: g, words: l.listedOperands(g)}
	add := func(spec model.NodeSpec) (*model.Model, error) { return edit.AddNode(g, spec) }
	after, isInserted := l.option("after")
	if isInserted {
		v, err := findValue(g, after)
		if err != nil {
			return Result{}, err
		}
		if setup, _ := train.Read(m); v.Graph() == m.Graph() && drivesTraining(setup, after) {
			return Result{}, fmt.Errorf("%q belongs to the training loop, and no node can go after it; change it in the loop instead", after)
		}
		if g, o.graph = v.Graph(), v.Graph(); !slices.Contains(o.words, after) {
			o.words = slices.Insert(o.words, 0, after)
		}
		add = func(spec model.NodeSpec) (*model.Model, error) { return edit.InsertAfter(v, spec) }
	}
	spec, literals, notes, err := l.nodeSpec(&o)
	if err == nil {
		result.Model, err = add(spec)
	}
	if err == nil && len(literals) > 0 {
		v, isNamed := g.In(result.Model).Value(cmp.Or(spec.Outputs...))
		if !isNamed { // it has taken the name of an output of its graph
			v, _ = g.In(result.Model).Value(after)
		}
		n, _, _ := v.Producer()
		result.Model, err = edit.ChangeNodes(result.Model, edit.NodeChange{Node: n, Literals: literals})
	}
	if err != nil {
		return Result{}, err
	}
	result.Summary, result.Notes = fmt.Sprintf("Added a %s node", spec.Op), notes
	err = result.withImport(spec.Domain, g)
	return result, err
}

// nodeSpec describes the node that a line adds. The slots of its literals are left empty.
func (l Line) nodeSpec(o *operands) (spec model.NodeSpec, literals map[int]model.Tensor, notes []string, err error) {
	spec = model.NodeSpec{Op: l.Args[0], Domain: l.domain(), Outputs: l.list(o.graph, "outputs")}
	spec.Name, _ = l.option("name")
	if o.schema, err = schemaToAdd(o.graph, spec.Domain, spec.Op); err == nil {
		l, err = o.takeNamed(l)
	}
	if err == nil {
		spec.Attributes, err = l.attributes(o.schema, nil)
	}
	if err == nil {
		spec.Inputs, spec.Outputs = o.words, l.withRequiredOutputs(o.graph, o.schema, spec)
		err = checkFit(o.graph, o.schema, spec)
	}
	if err == nil && cmp.Or(spec.Outputs...) == "" {
		err = errors.New("a node needs an output with a name")
	}
	if err == nil {
		spec.Inputs, literals, notes, err = o.resolve(l)
	}
	return spec, literals, notes, err
}

func drivesTraining(setup train.Setup, name string) bool {
	isMaster := func(p train.Parameter) bool { return p.Input == name && p.Weight != name }
	return setup.Auxiliary()[name] || setup.Objective != nil && setup.Objective.Target == name || slices.ContainsFunc(setup.Parameters, isMaster)
}

func (l Line) withRequiredOutputs(g *model.Graph, schema *opset.Schema, spec model.NodeSpec) []string {
	least := 1
	if schema != nil {
		least, _ = schema.OutputCount()
	}
	for slot := len(spec.Outputs); slot < max(least, 1); slot++ {
		spec.Outputs = append(spec.Outputs, l.fresh(g.Model(), fmt.Sprint(cmp.Or(spec.Name, strings.ToLower(spec.Op)), "_output_", slot)))
	}
	return spec.Outputs
}

// checkFit tries a node on its own, so that the refusal names its fault.
func checkFit(g *model.Graph, schema *opset.Schema, spec model.NodeSpec) error {
	if schema == nil {
		return nil
	}
	version, _ := versionFor(g, spec.Domain)
	alone := &onnxpb.NodeProto{OpType: &spec.Op, Domain: &spec.Domain, Input: spec.Inputs, Output: spec.Outputs}
	for _, a := range spec.Attributes {
		alone.Attribute = append(alone.Attribute, raw.Of(a))
	}
	root := &onnxpb.ModelProto{Graph: &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{alone}}}
	n := model.Index(raw.Of(g.Model()).WithRoot(root), nil).Graph().Node(0)
	if fault := checker.Misfit(n, version); fault != "" {
		return fmt.Errorf("the new %s %s", spec.Op, fault)
	}
	return nil
}
