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

// A Form is a list of fields that is checked as one types.
type Form struct {
	Title string
	Verb  string // what enter does, as in "add"

	// Fields returns the fields, which may depend on each other's values.
	Fields func() []Field

	// Plan returns what submitting would do, or why it cannot be done.
	Plan func() (Plan, error)

	app     ui.App
	focus   int
	touched bool // until then, what is missing is no mistake
	plan    Plan
	err     error
}

// A Plan is what a form would do: run Lines, or else call Do.
type Plan struct {
	Lines []command.Line
	Do    func()

	// IsPreviewed has the person see what the Lines do before they apply. The Picture of such a plan shows beside an error too.
	IsPreviewed bool

	// Note says what will change, and Picture, if set, shows it.
	Note    string
	Picture func(width, height int) []text.Line
}

// A Field is one row of a form.
type Field struct {
	Label, Hint string
	Control
}

// A Control holds a field's value.
type Control interface {
	Actions() []ui.Action
	Type(tea.Msg)
	View(width int, focused bool) []text.Line
}

// Open shows the form, with the cursor in one of its fields.
func (f *Form) Open(app ui.App, focus int) {
	f.app, f.focus = app, focus
	f.Check()
	app.Open(f)
}

// Resume checks the form, and puts the cursor in its first field, from where enter submits.
func (f *Form) Resume() {
	f.focus = 0
	f.Check()
}

// Refuse shows why what was submitted could not be done.
func (f *Form) Refuse(err error) { f.err = err }

// Check plans again. It is for values that change outside the form.
func (f *Form) Check() { f.plan, f.err = f.Plan() }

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
	f.Check() // what was refused may work now
	switch {
	case f.err != nil:
	case f.plan.Do != nil:
		f.app.Close(f)
		f.plan.Do()
	default:
		run := f.app.Apply
		if f.plan.IsPreviewed {
			run = f.app.Preview
		}
		run(func(err error) {
			if f.err = err; err == nil {
				f.app.Close(f)
			}
		}, f.plan.Lines...)
	}
}

func (f *Form) changing(change func()) func() {
	return func() {
		change()
		f.touched = true
		f.Check()
	}
}

// Actions implements [ui.Dialog].
func (f *Form) Actions() []ui.Action {
	own := f.focused().Actions()
	for i := range own {
		own[i].Run = f.changing(own[i].Run)
	}
	submit := ui.Do("enter", f.Verb, "Submit", f.submit).Or("ctrl+s")
	if _, taken := ui.Find(own, "enter"); taken {
		submit.Keys = submit.Keys[1:]
	}
	next := ui.Do("tab", "next field", "Go to the next field", func() { f.move(1) }).Or("down")
	if len(f.Fields()) == 1 {
		next.Label = ""
	}
	return slices.Concat([]ui.Action{submit}, own, []ui.Action{
		next, ui.Do("shift+tab", "", "Go to the previous field", func() { f.move(-1) }).Or("up"), cancel(f.app, f),
	})
}

// Type implements [ui.Dialog].
func (f *Form) Type(msg tea.Msg) { f.changing(func() { f.focused().Type(msg) })() }

// View implements [ui.Dialog].
func (f *Form) View(width, height int) ui.Layer {
	inner := min(width-8, 88)
	outcome := f.viewOutcome(inner)
	rows := f.viewFields(inner, max(height-4-len(outcome), 1))
	rows = append(rows, nil, text.Muted(f.focused().Hint).Clip(inner))
	if room := min(height-2-len(rows)-len(outcome)-3, 12); f.plan.Picture != nil && (f.err == nil || f.plan.IsPreviewed) && room >= 4 {
		rows = slices.Concat(rows, []text.Line{nil}, f.plan.Picture(inner, room))
	}
	return framed(text.Box{Title: title(f.Title)}, append(rows, outcome...), inner, width, height)
}

// viewFields scrolls so that the focused one is in view.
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
			row := widget.Marked(text.Join(label.Clip(column-1).Fit(column), l), width, i == f.focus, true)
			rows, label = append(rows, row.OnClick(func() { f.focus = i })), nil
		}
		if i == f.focus {
			end = len(rows)
		}
	}
	top := max(end-height, 0)
	return rows[top:min(top+height, len(rows))]
}

func (f *Form) viewOutcome(width int) []text.Line {
	const most = 4
	var rows []text.Line
	switch {
	case f.err != nil && f.touched:
		rows = text.Wrap(themes.Error, "✗ "+display.Head(f.err.Error(), 1000), width)
	case f.err != nil:
		rows = text.Wrap(themes.Muted, display.Head(f.err.Error(), 1000), width)
	case f.plan.Note != "":
		rows = text.Wrap(themes.Plain, f.plan.Note, width)
	}
	rows = rows[:min(len(rows), most)]
	if f.err == nil {
		for _, l := range f.plan.Lines[:min(len(f.plan.Lines), 2)] {
			rows = append(rows, text.Muted(":"+display.Head(l.String(), 4*width)).Clip(width))
		}
	}
	return rows
}
