package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/opset"
)

func opsetCommands() Table {
	domain := Arg{Name: "DOMAIN", Summary: "ai.onnx names the default domain", Values: func(m *model.Model, _ Line) []Suggestion {
		var list []Suggestion
		for _, o := range m.Opsets() {
			list = append(list, Suggestion{o.Domain, fmt.Sprint("version ", o.Version)})
		}
		for _, known := range opset.Domains() {
			if _, imported := m.Opsets().Version(known); !imported {
				list = append(list, Suggestion{known, "not imported"})
			}
		}
		return list
	}}
	return Table{
		{
			Name: "opset set", Args: []Arg{domain, {Name: "VERSION"}}, run: setOpset,
			Summary: "Import a version of a domain. It converts no node, and refuses to break one", Example: "opset set ai.onnx.ml 3",
		},
		{
			Name: "opset delete", Args: []Arg{domain},
			Summary: "Remove an import that no node needs", Example: "opset delete ai.onnx.ml",
			run: func(m *model.Model, l Line) (Result, error) {
				edited, err := edit.DeleteOpset(m, l.Args[0])
				return Result{Model: edited, Summary: fmt.Sprintf("Removed the import of %s", l.Args[0])}, err
			},
		},
		withoutArguments("opset share", "Give functions the model's import of each domain that they lack", "Gave the functions their imports", infallible(edit.ShareOpsets)),
		withoutArguments("opset prune", "Remove the imports that no node uses", "Removed the unused imports", infallible(edit.PruneOpsets)),
	}
}

func setOpset(m *model.Model, l Line) (Result, error) {
	domain := cmp.Or(l.Args[0], model.DefaultDomain)
	version, err := parseWhole("VERSION", l.Args[1])
	if err != nil {
		return Result{}, err
	}
	old, imported := m.Opsets().Version(domain)
	if imported && domain == model.TrainingDomain && version != old {
		return Result{}, fmt.Errorf("the version of %s is the format of the training nodes, and cannot be set; `training strip` removes them", domain)
	}
	if imported && version != old {
		if err := checkConversion(m, domain, old, version); err != nil {
			return Result{}, err
		}
	}
	result := Result{Summary: fmt.Sprintf("Imported %s %d", domain, version)}
	if changed := redefined(m, domain, old, version); imported && len(changed) > 0 {
		result.Notes = []string{fmt.Sprintf("No node was converted, and these are defined differently in %d: %s.", version, display.List(changed, 12))}
	}
	result.Model, err = edit.SetOpset(m, domain, version)
	return result, err
}

// redefined returns the model's operators whose version differs between two opsets.
func redefined(m *model.Model, domain string, from, to int64) []string {
	ops := map[string]bool{}
	for g := range m.Graph().Graphs() {
		for n := range g.Nodes() {
			if n.Domain() == domain {
				ops[n.OpType()] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ops)), func(op string) bool { return opset.Lookup(domain, op, from) == opset.Lookup(domain, op, to) })
}
