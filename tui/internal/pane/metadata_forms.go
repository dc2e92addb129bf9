package pane

import (
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// metadataAction returns the key that adds an entry to what is at a place.
func metadataAction(app ui.App, at ui.Place) ui.Action {
	return ui.Bind("m", "metadata", "Add a metadata entry to the selection; edit entries in the Metadata pane", func() {
		editEntry(app, append(metadataHoldersAt(at), graphMetadataHolder(at.Graph))[0], nil, func(string) {})
	})
}

// editEntry opens the form for an entry, or for a new entry if old is nil. It calls onKey with the typed key each time that the form is
// validated.
func editEntry(app ui.App, holder metadataHolder, old *model.Entry, onKey func(key string)) {
	form, start, focus := &dialog.Form{Title: "Add metadata to " + holder.String(), SubmitLabel: "add"}, model.Entry{}, 0
	if old != nil {
		form.Title, form.SubmitLabel, start, focus = "Edit metadata of "+holder.String(), "change", *old, 1
	}
	key, options, entries := dialog.NewTextField(start.Key), holder.options(), holder.Metadata()
	value, tooLong := dialog.NewTextArea(start.Value)
	file := dialog.NewTextField("")
	fields := []dialog.Field{
		{Label: "key", Hint: "Such as license or trained_on.", Control: key}, {Label: "value", Control: value},
		{Label: "or a file", Hint: "A text file to use as the value, such as a list of class labels.", Control: file},
	}
	form.Fields = func() []dialog.Field {
		if fields[1].Hint = value.Hint(); tooLong != nil {
			fields[1].Hint = tooLong.Error()
			fields[1].Control = dialog.Label(display.Bytes(int64(len(start.Value))) + ", too long to edit here")
		}
		return fields
	}
	form.Plan = func() (plan dialog.Plan, err error) {
		text, err := value.Value()
		setting := options
		if path := dialog.CleanPath(file.Value()); path != "" {
			text, setting, err = "", append(slices.Clip(options), command.Option{Key: "file", Value: path}), nil
		} else if tooLong != nil {
			text = start.Value
		}
		if key.Value() == "" {
			return plan, errors.New("enter a key for the entry")
		}
		onKey(key.Value())
		renamed := old != nil && old.Key != key.Value()
		if i := slices.IndexFunc(entries, func(e model.Entry) bool { return e.Key == key.Value() }); i >= 0 && (old == nil || renamed) {
			plan.Note = fmt.Sprintf("This key exists, and its value %q will be replaced.", display.Truncate(entries[i].Value, 60))
		}
		if renamed {
			plan.Lines = append(plan.Lines, command.New("meta delete", []string{old.Key}, options...))
		}
		plan.Lines = append(plan.Lines, command.New("meta set", []string{key.Value(), text}, setting...))
		return plan, err
	}
	form.Open(app, focus)
}

func editHeader(app ui.App, field model.Entry) {
	input := dialog.NewTextField(field.Value)
	row := dialog.Field{Label: field.Key, Control: input}
	area, err := dialog.NewTextArea(field.Value)
	if field.Key == "doc_string" {
		if err != nil {
			app.ShowError(err)
			return
		}
		row.Control, row.Hint = area, area.Hint()
	}
	m := app.State().Model()
	form := &dialog.Form{Title: "Edit the header", SubmitLabel: "change", Fields: dialog.FixedFields(row)}
	form.Plan = func() (plan dialog.Plan, err error) {
		value := input.Value()
		if row.Control == area {
			value, err = area.Value()
		}
		l := command.New("header set", []string{field.Key, value})
		if err == nil && field.Key != "graph_name" { // renaming the graph is too slow to try on every key
			_, err = l.Run(m)
		}
		return dialog.Plan{Lines: []command.Line{l}}, err
	}
	form.Open(app, 0)
}
