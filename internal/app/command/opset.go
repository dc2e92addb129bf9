package command

import (
	"cmp"
	"fmt"

	"onnxtui/internal/base/irversion"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/opset"
	"onnxtui/model/transform"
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
			Summary: "Set a domain's opset version without converting nodes; fails if a node would break",
			Example: "opset set ai.onnx.ml 3",
		},
		{
			Name: "opset convert", Args: []Arg{{Name: "VERSION", Summary: "from 7 to 27", Values: conversionTargets}},
			Summary: "Convert the standard operators to another opset, keeping their results", Example: "opset convert 17",
			IsTransform: true, run: convertOpset,
		},
		{
			Name: "opset delete", Args: []Arg{domain},
			Summary: "Remove an import that no node needs", Example: "opset delete ai.onnx.ml",
			run: func(m *model.Model, l Line) (Result, error) {
				edited, err := edit.DeleteOpset(m, l.Args[0])
				return Result{Model: edited, Summary: fmt.Sprintf("Removed the import of %s", l.Args[0])}, err
			},
		},
		simpleCommand("opset share", "Copy the model's opset imports to the functions that lack them",
			"Gave the functions their imports", withNilError(edit.ShareOpsets)),
		simpleCommand("opset prune", "Remove the imports that no node uses", "Removed the unused imports", withNilError(edit.PruneOpsets)),
	}
}

func setOpset(m *model.Model, l Line) (Result, error) {
	domain := cmp.Or(l.Args[0], model.DefaultDomain)
	version, err := parseInt64("VERSION", l.Args[1])
	if err != nil {
		return Result{}, err
	}
	old, imported := m.Opsets().Version(domain)
	if imported && domain == model.TrainingDomain && version != old {
		const format = "the version of %s is the format of the training nodes, and cannot be set; `training strip` removes them"
		return Result{}, fmt.Errorf(format, domain)
	}
	return transformResult(transform.SetOpset(l.ctx, m, domain, version))
}

func convertOpset(m *model.Model, l Line) (Result, error) {
	version, err := parseInt64("VERSION", l.Args[0])
	if err != nil {
		return Result{}, err
	}
	return transformResult(transform.ConvertOpset(l.ctx, m, version, l.Progress))
}

// conversionTargets lists the opsets that a model can be converted to, newest first.
func conversionTargets(m *model.Model, _ Line) (list []Suggestion) {
	own, _ := m.Opsets().Version(model.DefaultDomain)
	for version := opset.Newest(model.DefaultDomain); version >= transform.OldestOpset; version-- {
		if version != own {
			list = append(list, Suggestion{fmt.Sprint(version), fmt.Sprint("IR version ", irversion.OfOpset(version))})
		}
	}
	return list
}
