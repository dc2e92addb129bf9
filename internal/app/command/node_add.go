package command

import (
	"cmp"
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
		Name: "node add", keepsCase: true, run: addNode,
		Summary: "Add a node; any other option is an attribute", Example: "node add Softmax after=logits axis=-1",
		Args: []Arg{{Name: "OP", Values: func(m *model.Model, l Line) []Suggestion { return Suggest(slices.Collect(opset.Names(l.domain()))) }}},
		Options: append([]Arg{
			{Name: "after", Summary: "a value that it reads first, and whose readers then read its output", Values: values},
			{Name: "inputs", Summary: "the values that it reads, after that one; an empty name omits one", IsList: true, Values: values},
			{Name: "outputs", Summary: "their names; by default they are made up", IsList: true},
			{Name: "name", Summary: "the node's"},
			{Name: "domain", Summary: "the operator's, which must be imported"},
		}, scopeArgs()...),
		MoreOptions: func(m *model.Model, l Line) []Suggestion {
			version, _ := m.Opsets().Version(l.domain())
			return attributesOf(opset.Lookup(l.domain(), l.Args[0], version))
		},
	}
}

func (l Line) domain() string {
	domain, _ := l.option("domain")
	return cmp.Or(domain, model.DefaultDomain)
}

// versionFor returns a graph's import of a domain, or the model's for a function that has none.
func versionFor(g *model.Graph, domain string) (int64, bool) {
	return slices.Concat(g.Opsets(), g.Model().Opsets()).Version(domain)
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
		return nil, fmt.Errorf("%s came with opset %d, and the model imports %d", op, versions[0].Since(), version)
	}
	return nil, fmt.Errorf("%s has no operator %q%s", domain, op, spell.Hint(op, opset.Names(domain)))
}

func addNode(m *model.Model, l Line) (Result, error) {
	g, err := scopeOf(m, l)
	if err != nil {
		return Result{}, err
	}
	spec := model.NodeSpec{Op: l.Args[0], Domain: l.domain(), Inputs: l.list(g, "inputs"), Outputs: l.list(g, "outputs")}
	spec.Name, _ = l.option("name")
	add := func(spec model.NodeSpec) (*model.Model, error) { return edit.AddNode(g, spec) }
	if name, given := l.option("after"); given {
		v, err := findValue(g, name)
		if err != nil {
			return Result{}, err
		}
		if setup, _ := train.Read(m); v.Graph() == m.Graph() && drivesTraining(setup, name) {
			return Result{}, fmt.Errorf("%q belongs to the training loop, and no node can go after it; change it in the loop instead", name)
		}
		if g = v.Graph(); !slices.Contains(spec.Inputs, name) {
			spec.Inputs = slices.Insert(spec.Inputs, 0, name)
		}
		add = func(spec model.NodeSpec) (*model.Model, error) { return edit.InsertAfter(v, spec) }
	}
	schema, err := schemaToAdd(g, spec.Domain, spec.Op)
	if err == nil {
		spec.Attributes, err = l.attributes(schema, nil)
	}
	if err == nil {
		spec.Outputs = withRequiredOutputs(g, schema, spec)
		err = checkFit(g, schema, spec)
	}
	if err != nil {
		return Result{}, err
	}
	edited, err := add(spec)
	if _, imported := g.Opsets().Version(spec.Domain); err == nil && !imported {
		edited = edit.ShareOpsets(edited)
	}
	return Result{Model: edited, Summary: fmt.Sprintf("Added a %s node", spec.Op)}, err
}

func drivesTraining(setup train.Setup, name string) bool {
	isMaster := func(p train.Parameter) bool { return p.Input == name && p.Weight != name }
	return setup.Auxiliary()[name] || setup.Objective != nil && setup.Objective.Target == name || slices.ContainsFunc(setup.Parameters, isMaster)
}

func withRequiredOutputs(g *model.Graph, schema *opset.Schema, spec model.NodeSpec) []string {
	least := 1
	if schema != nil {
		least, _ = schema.OutputCount()
	}
	for slot := len(spec.Outputs); slot < max(least, 1); slot++ {
		spec.Outputs = append(spec.Outputs, g.Model().Namer().Fresh(fmt.Sprint(cmp.Or(spec.Name, strings.ToLower(spec.Op)), "_output_", slot)))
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
	n := model.FromProto(&onnxpb.ModelProto{Graph: &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{alone}}}).Graph().Node(0)
	if fault := checker.Misfit(n, version); fault != "" {
		return fmt.Errorf("the new %s %s", spec.Op, fault)
	}
	return nil
}
