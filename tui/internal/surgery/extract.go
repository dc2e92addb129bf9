package surgery

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/ui"
)

func extract(app ui.App, v model.Value) {
	form, depth := &dialog.Form{Title: "Extract a submodel", SubmitLabel: "extract"}, dialog.NewReplacingField("")
	to, from := newValueField(app, form, v.Graph(), "to", v.Name()), newValueField(app, form, v.Graph(), "or from", "")
	depth.Placeholder, from.Placeholder = "all the way to the inputs", "a value to start at"
	form.Fields = func() []dialog.Field {
		const hint = "1 keeps only this node, 2 also its producers, and so on."
		return []dialog.Field{to.field(), {Label: "depth", Hint: hint, Control: depth}, from.field()}
	}
	form.Plan = func() (dialog.Plan, error) {
		if err := cmp.Or(to.checkName(), from.checkName()); err != nil {
			return dialog.Plan{}, err
		}
		var starts []string
		typed := strings.TrimSpace(depth.Value())
		end, named := v.Graph().Value(to.Value())
		switch levels, err := strconv.Atoi(typed); {
		case !named:
			return dialog.Plan{}, errors.New("enter the name of the value to end at")
		case typed != "" && from.Value() != "":
			return dialog.Plan{}, errors.New("give a depth or a value to start at, not both")
		case typed != "" && (err != nil || levels < 1):
			return dialog.Plan{}, errors.New("the depth must be a positive integer")
		case typed != "":
			starts = boundaryValues(end, levels)
		case from.Value() != "":
			starts = []string{from.Value()}
		}
		options := []command.Option{{Key: "to", Value: to.Value()}}
		for _, name := range starts {
			options = append(options, command.Option{Key: "from", Value: name})
		}
		l := command.New("graph extract", nil, append(options, command.In(v.Graph())...)...)
		return commandPlan([]command.Line{l}, "All other nodes are removed. Saving then suggests a new file name.")
	}
	form.Open(app, 1)
}

// boundaryValues returns the values that enter the subgraph of the nodes within the given number of levels upstream of end. Graph inputs
// and constants are omitted, so that they are extracted too.
func boundaryValues(end model.Value, levels int) (names []string) {
	inside, seen, frontier := map[model.Node]bool{}, map[model.Value]bool{end: true}, []model.Value{end}
	for ; levels > 0 && len(frontier) > 0; levels-- {
		var next []model.Value
		for _, v := range frontier {
			n, _, computed := v.Producer()
			if !computed || inside[n] {
				continue
			}
			inside[n] = true
			for _, in := range op.Operands(n) {
				if _, isConstant := outline.ConstantTensor(in); !isConstant && !seen[in] {
					next, seen[in] = append(next, in), true
				}
			}
		}
		frontier = next
	}
	for _, v := range frontier {
		if n, _, computed := v.Producer(); computed && !inside[n] {
			names = append(names, v.Name())
		}
	}
	return names
}
