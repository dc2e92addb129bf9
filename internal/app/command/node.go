package command

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/opset"
)

func nodeCommands() Table {
	node := Arg{Name: "NODE", Values: inScope(nodeNames)}
	slot := Arg{Name: "SLOT", Summary: "an input's number from 0, or its formal name"}
	return Table{
		addCommand(),
		{Name: "node delete", Args: []Arg{node}, Options: scopeArgs(), run: onNode(deleteNode), Summary: "Remove a node, and leave what reads it unconnected", Example: "node delete /debug/Print"},
		{
			Name: "node bypass", Args: []Arg{node}, run: onNode(bypassNode), Summary: "Remove a node, and pass its input on in place of its output", Example: "node bypass /head/Softmax",
			Options: append([]Arg{{Name: "input", Summary: "the slot to pass on; by default the first that is not made of weights"}}, scopeArgs()...),
		},
		{
			Name: "node rename", Args: []Arg{node, {Name: "NEW"}}, Options: scopeArgs(), Summary: "Rename a node", Example: "node rename @0 stem",
			run: onNode(func(n model.Node, l Line) (Result, error) {
				edited, err := edit.RenameNode(n, l.Args[1])
				return Result{Model: edited, Summary: fmt.Sprintf("Renamed %s to %q", nodeName(n), l.Args[1])}, err
			}),
		},
		{
			Name: "node connect", Args: []Arg{node, slot, {Name: "VALUE", Summary: "empty to omit the input", Values: inScope(valueNames)}}, Options: scopeArgs(),
			run: onNode(connectNode), Summary: "Make a node read another value", Example: "node connect /fc/Gemm A /pool/Flatten_output_0",
		},
		{
			Name: "node cast", Args: []Arg{node, {Name: "TYPE", Summary: "float16, bfloat16, float32 or float64"}}, Options: scopeArgs(),
			run:     onNode(castInputs),
			Summary: "Add a Cast before each input that keeps a node's floating-point inputs from having one type",
			Example: "node cast /fc/Gemm float32",
		},
		{
			Name: "node output", Args: []Arg{node, {Name: "SLOT", Summary: "an output's number from 0"}, {Name: "NEW", Summary: "empty to omit the output"}}, Options: scopeArgs(),
			run: onNode(renameOutput), Summary: "Make a node write another name, and leave what reads the old one", Example: "node output /fc/Gemm 0 logits_2",
		},
		{
			Name: "node set", Args: []Arg{node}, Options: scopeArgs(), MoreOptions: suggestAttributes, keepsCase: true, run: onNode(setAttributes),
			Summary: "Set attributes, typed as the operator defines them", Example: "node set /conv1/Conv strides=2,2 auto_pad=SAME_UPPER",
		},
		{
			Name: "node unset", Args: []Arg{node, {Name: "ATTRIBUTE"}}, Options: scopeArgs(), Summary: "Remove an attribute", Example: "node unset /conv1/Conv pads",
			run: onNode(func(n model.Node, l Line) (Result, error) {
				edited, err := edit.DeleteAttribute(n, l.Args[1])
				return Result{Model: edited, Summary: fmt.Sprintf("Removed %s from %s", l.Args[1], nodeName(n))}, err
			}),
		},
	}
}

func nodeName(n model.Node) string {
	if n.Name() == "" {
		return n.OpType() + " " + n.Path()
	}
	return fmt.Sprintf("%s %q", n.OpType(), display.Head(n.Name(), 200))
}

func nodeList(nodes []model.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes[:min(len(nodes), 8)] {
		names[i] = cmp.Or(n.Name(), n.Path())
	}
	return display.List(names, 8)
}

func deleteNode(n model.Node, _ Line) (Result, error) {
	result := Result{Model: edit.DeleteNode(n), Summary: "Deleted " + nodeName(n)}
	for slot := range n.NumOutputs() {
		if v, ok := n.Output(slot); ok && v.IsUsed() && !isDefined(n.Graph().In(result.Model), v.Name()) {
			result.Notes = []string{fmt.Sprintf("%q is still used, and nothing gives it now; `node bypass` would have passed the input on.", v.Name())}
		}
	}
	return result, nil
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
	return Result{Model: edited, Summary: fmt.Sprintf("%s now writes %q at output %d", nodeName(n), l.Args[2], slot)}, err
}

func parseSlot(n model.Node, text string) (int, error) {
	if slot, err := strconv.Atoi(text); err == nil {
		return slot, nil
	}
	var names []string
	for schema, slot := opset.Of(n), 0; schema != nil; slot++ {
		p, ok := schema.Input(slot)
		if !ok || p.Variadic {
			break
		}
		if names = append(names, p.Name); strings.EqualFold(p.Name, text) {
			return slot, nil
		}
	}
	return 0, fmt.Errorf("%s has no input %q; use %s", n.OpType(), text, strings.Join(append(names, "a number from 0"), ", "))
}

func bypassNode(n model.Node, l Line) (Result, error) {
	slot := 0
	for i := n.NumInputs() - 1; i >= 0; i-- {
		if v, ok := n.Input(i); ok && !isMadeOfWeights(v, 4) {
			slot = i
		}
	}
	if text, given := l.option("input"); given {
		var err error
		if slot, err = parseSlot(n, text); err != nil {
			return Result{}, err
		}
	}
	edited, err := edit.Bypass(n, slot)
	result := Result{Model: edited, Summary: "Bypassed " + nodeName(n)}
	if err == nil && n.NumInputs() > 1 {
		result.Summary += fmt.Sprintf(", and passed on %q", n.Inputs()[slot])
	}
	return result, err
}

// isMadeOfWeights looks so many nodes back, through those with few inputs.
func isMadeOfWeights(v model.Value, depth int) bool {
	if _, stored := edit.Stored(v); stored {
		return true
	}
	n, _, computed := v.Producer()
	if !computed || depth == 0 || n.NumInputs() > 5 || len(n.Subgraphs()) > 0 {
		return false
	}
	for slot := range n.NumInputs() {
		if in, ok := n.Input(slot); ok && !isMadeOfWeights(in, depth-1) {
			return false
		}
	}
	return true
}

func connectNode(n model.Node, l Line) (Result, error) {
	slot, err := parseSlot(n, l.Args[1])
	if err == nil && l.Args[2] != "" {
		_, err = findValue(n.Graph(), l.Args[2])
	}
	if err != nil {
		return Result{}, err
	}
	edited, err := edit.Connect(n, slot, l.Args[2])
	return Result{Model: edited, Summary: fmt.Sprintf("%s now reads %q at input %d", nodeName(n), l.Args[2], slot)}, err
}

func setAttributes(n model.Node, l Line) (Result, error) {
	attributes, err := l.attributes(opset.Of(n), n.Attributes())
	if err == nil && len(attributes) == 0 {
		err = fmt.Errorf("say what to set, as in `node set %s axis=1`", Quote(l.Args[0]))
	}
	if err != nil {
		return Result{}, err
	}
	var names []string
	for _, a := range attributes {
		names = append(names, a.Name())
	}
	edited, err := edit.SetAttributes(n, attributes...)
	return Result{Model: edited, Summary: fmt.Sprintf("Set %s of %s", display.List(names, 6), nodeName(n))}, err
}

func suggestAttributes(m *model.Model, l Line) []Suggestion {
	var list []Suggestion
	_, _ = onNode(func(n model.Node, _ Line) (Result, error) { // a node that is not found suggests nothing
		list = attributesOf(opset.Of(n))
		return Result{}, nil
	})(m, l)
	return list
}
