package command

import (
	"slices"

	"onnxtui/model"
)

// remind adds a note about what is still to do, which a later command may settle.
// The note is written for a model, and is empty if that leaves nothing to do.
func (r *Result) remind(note func(*model.Model) string) {
	if text := note(r.Model); text != "" {
		r.reminders = append(r.reminders, reminder{text, note})
		r.Notes = append(r.Notes, text)
	}
}

type reminder struct {
	text  string // as it stands in Notes
	write func(*model.Model) string
}

// NotesFor returns the notes as they hold for a model that later commands have made of r's.
func (r Result) NotesFor(later *model.Model) (notes []string) {
	for _, note := range r.Notes {
		if i := slices.IndexFunc(r.reminders, func(re reminder) bool { return re.text == note }); i >= 0 {
			note = r.reminders[i].write(later)
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}
