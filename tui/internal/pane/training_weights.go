package pane

import (
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model"
	"onnxtui/model/train"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A weightChoice is the checklist of the weights to train.
type weightChoice struct {
	candidates        []train.Candidate
	defaults, checked []bool

	// These fields are derived from checked. options is nil while checked equals defaults.
	count   int
	label   string
	options []command.Option
}

func newWeightChoice(m *model.Model, setup train.Setup) *weightChoice {
	trained := map[string]bool{}
	for _, p := range setup.Parameters {
		trained[p.Weight] = true
	}
	c := &weightChoice{candidates: slices.DeleteFunc(train.Candidates(m), func(c train.Candidate) bool { return c.Never })}
	for _, candidate := range c.candidates {
		c.defaults = append(c.defaults, trained[candidate.Name] || setup.Optimizer == nil && candidate.Excluded == "")
	}
	c.set(c.defaults)
	return c
}

func (c *weightChoice) set(checked []bool) {
	c.checked, c.count, c.label, c.options = checked, 0, c.summary(checked), nil
	for i, on := range checked {
		if on {
			c.count, c.options = c.count+1, append(c.options, command.Option{Key: "params", Value: c.candidates[i].Name})
		}
	}
	if slices.Equal(checked, c.defaults) {
		c.options = nil
	}
}

func (c *weightChoice) summary(checked []bool) string {
	count, elements := 0, int64(0)
	for i, on := range checked {
		if on {
			count, elements = count+1, elements+c.candidates[i].Data.Len()
		}
	}
	return fmt.Sprintf("%s of %s, %s elements", display.Count(count), display.Plural(len(checked), "weight"), display.Short(elements))
}

func (c *weightChoice) validate() error {
	switch {
	case len(c.candidates) == 0:
		return errors.New("the model has no floating-point weights that can be trained; use an export that is not quantized")
	case c.count == 0:
		return errors.New("no weight is selected; choose some in the weights field")
	}
	return nil
}

func (c *weightChoice) field(app ui.App, changed func()) dialog.Field {
	moduleOf := func(i int) string { return module.OfName(app.State().Model().Graph(), c.candidates[i].Name) }
	rows := widget.Rows{
		Len: len(c.candidates), Empty: "No weight can be trained.",
		Match: func(i int, f widget.Filter) bool { return f.Matches(c.candidates[i].Name, moduleOf(i)) },
		Draw: func(i, width int) text.Line {
			candidate := c.candidates[i]
			reason, t := text.Muted(candidate.Excluded).Clip(width/3), text.New(themes.Declared, candidate.Data.Type().Short())
			details := text.JoinWith(text.Space(2), reason, t)
			return text.Justify(describe.WeightName(themes.Plain, candidate.Name, moduleOf(i), width-details.Width()-2), details, width)
		},
	}
	return dialog.Field{Label: "weights", Hint: "Press enter for the checklist.", Control: dialog.Button{
		Text: func() string { return c.label },
		Press: func() {
			dialog.OpenChecklist(app, "Weights to train", rows, c.checked, c.summary, func(checked []bool) {
				c.set(checked)
				changed()
			})
		},
	}}
}
