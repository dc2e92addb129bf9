package command

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/opset"
	"onnxtui/model/transform"
)

func appendCommand() Command {
	return Command{
		Name: "graph append", Args: []Arg{{Name: "FILE"}}, run: appendModel,
		Summary: "Merge a second model, which reads the outputs of the first", Example: "graph append head.onnx connect=features:input",
		Options: []Arg{
			{Name: "connect", Summary: "OUTPUT:INPUT pairs, from the first model to the second; optional if each has one", IsList: true},
			{Name: "prefix", Summary: "for the second model's node and value names; by default the file's name, on conflicts only"},
		},
	}
}

func appendModel(m *model.Model, l Line) (result Result, err error) {
	path := l.Args[0]
	if l.Loaded == nil || codec.Verify(l.Loaded, ".") != nil {
		if l.Loaded, err = (codec.LoadOptions{}).Load(l.ctx, path); err != nil {
			return Result{}, err
		}
	}
	if err := checkReferences(l.Loaded); err != nil {
		return Result{}, fmt.Errorf("%s: %w; `onnxtui check` lists what to fix there first", path, err)
	}
	var a edit.Appending
	if a.Connections, err = l.connections(m, l.Loaded); err != nil {
		return Result{}, err
	}
	if a.Prefix, _ = l.option("prefix"); a.Prefix == "" {
		a.Prefix = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + "/"
	} else {
		a.PrefixesAll = true
	}
	first, second, notes, err := l.alignOpsets(m, l.Loaded)
	if err != nil {
		return Result{}, err
	}
	if result.Model, result.Notes, err = a.Apply(first, second); err != nil {
		return Result{}, err
	}
	result.Summary = fmt.Sprintf("Appended %s, with %s", path, display.Plural(second.Graph().NumNodes(), "node"))
	result.Notes = slices.Concat(notes, result.Notes, []string{"The outputs are now " + portList(result.Model.Graph().Outputs()) + "."})
	result.Exact = []Line{l}
	return result, nil
}

// checkReferences rejects a model that reads an undefined name. After appending, that name could refer to a value of the first model.
func checkReferences(m *model.Model) error {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if err := op.CheckDefinitions(n); err != nil {
				return fmt.Errorf("%s: %w", nodeLabel(n), err)
			}
		}
	}
	for _, out := range m.Graph().Outputs() {
		if !isDefined(m.Graph(), out.Name) {
			return fmt.Errorf("nothing produces its output %q", out.Name)
		}
	}
	return nil
}

func portList(ports []model.Port) string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = fmt.Sprintf("%q %s", display.Truncate(p.Name, 100), p.Type)
	}
	return cmp.Or(display.List(names, 6), "none")
}

func (l Line) connections(first, second *model.Model) (connections []edit.Connection, err error) {
	outputs, inputs := first.Graph().Outputs(), second.Graph().Inputs()
	sides := fmt.Sprintf("the first model gives %s, and the second takes %s", portList(outputs), portList(inputs))
	for _, o := range l.Options {
		if o.Key != "connect" {
			continue
		}
		pairs := strings.Split(o.Value, ",")
		if whole := parseConnection(first, second, o.Value); len(whole) > 0 {
			pairs = []string{o.Value}
		}
		for _, pair := range pairs {
			switch found := parseConnection(first, second, pair); len(found) {
			case 0:
				return nil, fmt.Errorf("%q is not an OUTPUT:INPUT pair; %s", display.Truncate(pair, 200), sides)
			case 1:
				connections = append(connections, found[0])
			default:
				return nil, fmt.Errorf("%q may connect %q or %q; rename one of those first", pair, found[0].Output, found[1].Output)
			}
		}
	}
	switch {
	case len(connections) > 0:
		return connections, nil
	case len(outputs) == 1 && len(inputs) == 1:
		return []edit.Connection{{Output: outputs[0].Name, Input: inputs[0].Name}}, nil
	}
	return nil, errors.New("say what to connect, with connect=OUTPUT:INPUT; " + sides)
}

// parseConnection returns each way to split OUTPUT:INPUT. Names may contain colons, as TensorFlow's do.
func parseConnection(first, second *model.Model, pair string) (found []edit.Connection) {
	for i := range len(pair) {
		if pair[i] != ':' {
			continue
		}
		if in, ok := second.Graph().Value(pair[i+1:]); ok && in.IsInput() && isDefined(first.Graph(), pair[:i]) {
			found = append(found, edit.Connection{Output: pair[:i], Input: in.Name()})
		}
	}
	return found
}

// alignOpsets converts both models to the newer version of each domain that they share.
func (l Line) alignOpsets(first, second *model.Model) (_, _ *model.Model, notes []string, err error) {
	models, titles := []*model.Model{first, second}, []string{"the first model", "the second model"}
	for _, o := range first.Opsets() {
		firstVersion, _ := first.Opsets().Version(o.Domain)
		secondVersion, isShared := second.Opsets().Version(o.Domain)
		version := max(firstVersion, secondVersion)
		if o.Domain == model.DefaultDomain {
			version = max(version, transform.OldestOpset)
		}
		for side := 0; side < 2 && isShared && firstVersion != secondVersion; side++ {
			from, _ := models[side].Opsets().Version(o.Domain)
			if from == version {
				continue
			}
			converted, err := l.raiseOpset(models[side], o.Domain, version)
			if err != nil {
				return nil, nil, nil, fmt.Errorf("%s cannot go from %s %d to %d: %w", titles[side], o.Domain, from, version, err)
			}
			models[side] = converted.Model
			notes = append(notes, fmt.Sprintf("Converted %s from %s %d to %d.", titles[side], o.Domain, from, version))
			for _, note := range converted.Notes {
				notes = append(notes, fmt.Sprintf("In %s: %s", titles[side], note))
			}
		}
	}
	return models[0], models[1], notes, nil
}

func (l Line) raiseOpset(m *model.Model, domain string, version int64) (transform.Result, error) {
	if domain == model.DefaultDomain {
		return transform.ConvertOpset(l.ctx, m, version, l.Progress)
	}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if n.Domain() == domain && n.Function() == nil && opset.Of(n) == nil {
				const format = "it is not known how %s differs between the versions; if it is the same, run `opset set` on that model first"
				return transform.Result{}, fmt.Errorf(format, n.OpType())
			}
		}
	}
	return transform.SetOpset(l.ctx, m, domain, version)
}
