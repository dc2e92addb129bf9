package command

import (
	"slices"

	"onnxtui/model"
)

// addReminder adds a note about work that remains, which a later command may complete. The function writes the note for a given model, and
// returns "" if no work remains.
func (r *Result) addReminder(note func(*model.Model) string) {
	if text := note(r.Model); text != "" {
		r.reminders = append(r.reminders, reminder{text, note})
		r.Notes = append(r.Notes, text)
	}
}

type reminder struct {
	text  string // as it stands in Notes
	write func(*model.Model) string
}

// NotesFor returns the notes, with the reminders rewritten for the model that later commands have produced.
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
