package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/query"
	"onnxtui/model"
	"onnxtui/model/transform"
)

func precisionCommands() Table {
	return Table{{
		Name: "precision set",
		Args: []Arg{{Name: "TYPE", Summary: "float16, bfloat16 or float32", Values: suggestFixed("float16", "bfloat16", "float32")}},
		Options: []Arg{
			{Name: "io", Summary: "keep (default) or convert the input and output types", Values: suggestFixed("keep", "convert")},
			{Name: "except", Summary: "a query for nodes that stay in float32, such as op:Softmax or *norm*", IsList: true},
			{Name: "inputs", Summary: "a .npz file of real inputs, used to find the nodes that must stay in float32"},
			{Name: "precautions", Summary: "on (default) keeps overflow-prone nodes in float32", Values: suggestFixed("on", "off")},
			{Name: "keep", Summary: "a node that stays in float32", IsList: true, Values: suggestInScope(nodeNames)},
			{Name: "node", Summary: "convert only this node", IsList: true, Values: suggestInScope(nodeNames)},
		},
		Summary: "Convert the model to another floating-point type", Example: "precision set float16",
		IsTransform: true, run: setPrecision,
	}}
}

func setPrecision(m *model.Model, l Line) (Result, error) {
	types := []model.Elem{model.Float16, model.BFloat16, model.Float32}
	i := slices.IndexFunc(types, func(e model.Elem) bool { return strings.EqualFold(e.String(), l.Args[0]) })
	if i < 0 {
		return Result{}, fmt.Errorf("TYPE is float16, bfloat16 or float32, not %q", l.Args[0])
	}
	references := newNodeReferences(m)
	options, notes, err := precisionOptions(m, l, references)
	if err != nil {
		return Result{}, err
	}
	done, err := options.Set(l.ctx, m, types[i])
	result, err := transformResult(done.Result, err)
	if options.Inputs != nil {
		l.Options = slices.DeleteFunc(slices.Clone(l.Options), func(o Option) bool { return o.Key == "inputs" || o.Key == "precautions" })
		l.Options = append(l.Options, Option{Key: "precautions", Value: "off"})
		l.Options = append(l.Options, references.options("keep", done.Kept)...)
		result.Exact, result.Notes = []Line{l}, append(result.Notes, notes...)
	}
	return result, err
}

// KeepInFloat32 returns the command that makes some nodes compute in float32. The command is meant to change outputs that overflowed,
// so it is not verified as a transform.
func KeepInFloat32(m *model.Model, nodes []model.Node) Line {
	l := New("precision set", []string{"float32"}, newNodeReferences(m).options("node", nodes)...)
	l.Command.IsTransform = false
	return l
}

func precisionOptions(m *model.Model, l Line, references nodeReferences) (options transform.PrecisionOptions, notes []string, err error) {
	options.Progress = l.Progress
	for _, o := range l.Options {
		var nodes []model.Node
		switch o.Key {
		case "io":
			if options.ConvertIO = strings.EqualFold(o.Value, "convert"); !options.ConvertIO && !strings.EqualFold(o.Value, "keep") {
				return options, nil, fmt.Errorf("io= is keep or convert, not %q", o.Value)
			}
		case "precautions":
			if options.NoPrecautions = strings.EqualFold(o.Value, "off"); !options.NoPrecautions && !strings.EqualFold(o.Value, "on") {
				return options, nil, fmt.Errorf("precautions= is on or off, not %q", o.Value)
			}
		case "except":
			nodes, err = query.Nodes(l.ctx, m, o.Value)
			options.Keep = append(options.Keep, withBodies(nodes)...)
		case "keep", "node":
			list := map[string]*[]model.Node{"keep": &options.Keep, "node": &options.Only}[o.Key]
			var n model.Node
			n, err = references.find(o.Value)
			*list = append(*list, n)
		case "inputs":
			var set feed.Set
			set, err = realInputs(m, l, o.Value)
			options.Inputs, notes = set.Values(), set.Notes
		}
		if err != nil {
			return options, nil, fmt.Errorf("%s=: %w", o.Key, err)
		}
	}
	return options, notes, nil
}

// realInputs rejects a file that lacks an input, since generated inputs say nothing about the range of real ones.
func realInputs(m *model.Model, l Line, path string) (feed.Set, error) {
	if path == "" {
		return feed.Set{}, errors.New("name a .npz file, as numpy.savez writes")
	}
	set, err := feed.Options{From: path}.Build(l.ctx, m)
	if i := slices.IndexFunc(set.Inputs, func(in feed.Input) bool { return in.IsGenerated }); i >= 0 {
		err = cmp.Or(err, fmt.Errorf("%s lacks the input %q; it needs a real value for each", path, set.Inputs[i].Name))
	}
	return set, err
}

// withBodies adds the nodes in the subgraphs of the given nodes and in the functions that they call, at every depth.
func withBodies(nodes []model.Node) []model.Node {
	isAdded := map[*model.Graph]bool{}
	for i := 0; i < len(nodes); i++ {
		bodies := nodes[i].Subgraphs()
		if f := nodes[i].Function(); f != nil {
			bodies = append(bodies, f.Body())
		}
		for _, g := range bodies {
			if !isAdded[g] {
				nodes, isAdded[g] = slices.AppendSeq(nodes, g.Nodes()), true
			}
		}
	}
	return nodes
}
