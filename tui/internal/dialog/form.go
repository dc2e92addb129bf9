package dialog

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Form is a list of fields that is validated on every key.
type Form struct {
	Title       string
	SubmitLabel string // the label of the enter key, such as "add"

	// Fields returns the fields, which may depend on each other's values.
	Fields func() []Field

	// Plan returns what submitting would do, or why it cannot be done.
	Plan func() (Plan, error)

	app     ui.App
	focus   int
	touched bool // set by the first input; until then, an error is shown only as a hint
	plan    Plan
	err     error
}

// A Plan is what submitting a form does: call Do if it is set, and otherwise apply Lines.
type Plan struct {
	Lines []command.Line
	Do    func()

	// NeedsPreview asks the user to confirm the effect of Lines. The Draw of such a plan is shown even beside an error.
	NeedsPreview bool

	// Note describes the change, and Draw, if set, illustrates it.
	Note string
	Draw func(width, height int) []text.Line
}

// A Field is one row of a form.
type Field struct {
	Label, Hint string
	Control
}

// FixedFields returns a [Form.Fields] function for fields that never change.
func FixedFields(fields ...Field) func() []Field { return func() []Field { return fields } }

// A Control holds a field's value.
type Control interface {
	Actions() []ui.Action
	HandleInput(tea.Msg)
	View(width int, focused bool) []text.Line
}

// Open shows the form, with the cursor in one of its fields.
func (f *Form) Open(app ui.App, focus int) {
	f.app, f.focus = app, focus
	f.Validate()
	app.Open(f)
}

// FocusFirst validates the form and focuses its first field, where enter submits.
func (f *Form) FocusFirst() {
	f.focus = 0
	f.Validate()
}

// SetError shows why the submitted form could not be applied.
func (f *Form) SetError(err error) { f.err = err }

// Validate recomputes the plan. Call it when a value changes outside the form.
func (f *Form) Validate() { f.plan, f.err = f.Plan() }

func (f *Form) focused() Field {
	fields := f.Fields()
	f.focus = min(f.focus, len(fields)-1)
	return fields[f.focus]
}

func (f *Form) move(step int) {
	count := len(f.Fields())
	f.focus = (f.focus + step + count) % count
}

func (f *Form) submit() {
	f.touched = true
	f.Validate() // an earlier error may be gone
	switch {
	case f.err != nil:
	case f.plan.Do != nil:
		f.app.Close(f)
		f.plan.Do()
	default:
		run := f.app.Apply
		if f.plan.NeedsPreview {
			run = f.app.Preview
		}
		run(func(err error) {
			if f.err = err; err == nil {
				f.app.Close(f)
			}
		}, f.plan.Lines...)
	}
}

func (f *Form) thenValidate(change func()) func() {
	return func() {
		change()
		f.touched = true
		f.Validate()
	}
}

// Actions implements [ui.Dialog].
func (f *Form) Actions() []ui.Action {
	fieldActions := f.focused().Actions()
	for i := range fieldActions {
		fieldActions[i].Run = f.thenValidate(fieldActions[i].Run)
	}
	submit := ui.Bind("enter", f.SubmitLabel, "Submit", f.submit).Or("ctrl+s")
	if _, taken := ui.FindAction(fieldActions, "enter"); taken {
		submit.Keys = submit.Keys[1:]
	}
	next := ui.Bind("tab", "next field", "Go to the next field", func() { f.move(1) }).Or("down")
	if len(f.Fields()) == 1 {
		next.Label = ""
	}
	return slices.Concat([]ui.Action{submit}, fieldActions, []ui.Action{
		next, ui.Bind("shift+tab", "", "Go to the previous field", func() { f.move(-1) }).Or("up"), cancel(f.app, f),
	})
}

// HandleInput implements [ui.Dialog].
func (f *Form) HandleInput(msg tea.Msg) { f.thenValidate(func() { f.focused().HandleInput(msg) })() }

// View implements [ui.Dialog].
func (f *Form) View(width, height int) ui.Layer {
	inner := min(width-8, 88)
	planLines := f.viewPlan(inner)
	rows := f.viewFields(inner, max(height-4-len(planLines), 1))
	rows = append(rows, nil, text.Muted(f.focused().Hint).Clip(inner))
	if room := min(height-2-len(rows)-len(planLines)-3, 12); f.plan.Draw != nil && (f.err == nil || f.plan.NeedsPreview) && room >= 4 {
		rows = slices.Concat(rows, []text.Line{nil}, f.plan.Draw(inner, room))
	}
	return centredBox(text.Box{Title: title(f.Title)}, append(rows, planLines...), inner, width, height)
}

// viewFields scrolls so that the focused field is visible.
func (f *Form) viewFields(width, height int) []text.Line {
	fields, column, end := f.Fields(), 0, 0
	for _, field := range fields {
		column = max(column, min(text.Width(field.Label), width/3)+2)
	}
	var rows []text.Line
	for i, field := range fields {
		label := text.Muted(field.Label)
		if i == f.focus {
			label = text.New(themes.Key, field.Label)
		}
		for _, l := range field.View(width-column-2, i == f.focus) {
			row := widget.WithGutter(text.Join(label.Clip(column-1).Fit(column), l), width, i == f.focus, true)
			rows, label = append(rows, row.OnClick(func() { f.focus = i })), nil
		}
		if i == f.focus {
			end = len(rows)
		}
	}
	top := max(end-height, 0)
	return rows[top:min(top+height, len(rows))]
}

func (f *Form) viewPlan(width int) []text.Line {
	const maxLines = 4
	var rows []text.Line
	switch {
	case f.err != nil && f.touched:
		rows = text.Wrap(themes.Error, "✗ "+display.Truncate(f.err.Error(), 1000), width)
	case f.err != nil:
		rows = text.Wrap(themes.Muted, display.Truncate(f.err.Error(), 1000), width)
	case f.plan.Note != "":
		rows = text.Wrap(themes.Plain, f.plan.Note, width)
	}
	rows = rows[:min(len(rows), maxLines)]
	if f.err == nil {
		for _, l := range f.plan.Lines[:min(len(f.plan.Lines), 2)] {
			rows = append(rows, text.Muted(":"+display.Truncate(l.String(), 4*width)).Clip(width))
		}
	}
	return rows
}
