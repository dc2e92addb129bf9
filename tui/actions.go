package tui

import (
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/document"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
)

// actions returns all that applies now. The first with a key gets it.
func (r *root) actions() []ui.Action {
	if len(r.dialogs) > 0 {
		top := r.dialogs[len(r.dialogs)-1]
		interrupt := ui.Do("ctrl+c", "", "Quit", r.quit)
		if _, isForm := top.(*dialog.Form); isForm {
			interrupt = ui.Do("ctrl+c", "", "Cancel", func() { r.Close(top) })
		}
		return append(top.Actions(), interrupt, r.suspension())
	}
	if len(r.panes) == 0 {
		return []ui.Action{ui.Do("q", "quit", "Quit", r.exit).Or("ctrl+c")}
	}
	return slices.Concat(r.pane(r.active).Actions(), r.globalActions())
}

func (r *root) globalActions() []ui.Action {
	var actions []ui.Action
	if len(r.tasks) > 0 {
		actions = append(actions, ui.Do("esc", "stop", "Stop the run, or whatever else goes on in the background", func() {
			r.Say("Stopped " + strings.ToLower(r.tasks[len(r.tasks)-1].What))
			r.stopTasks()
		}))
	}
	if len(r.trail.back) > 0 {
		back := ui.Do("[", "", "Go back from a jump", func() { r.retrace(&r.trail.back, &r.trail.forward) }).Or("backspace")
		if r.trail.warm {
			back = ui.Do("esc", "back", back.Help, back.Run).Or(back.Keys...)
		}
		actions = append(actions, back)
	}
	if len(r.trail.forward) > 0 {
		actions = append(actions, ui.Do("]", "", "Go forward again", func() { r.retrace(&r.trail.forward, &r.trail.back) }))
	}
	d, count := r.state.Document, len(r.panes)
	_, _, canUndo := d.Undo()
	_, _, canRedo := d.Redo()
	actions = append(actions,
		ui.Do("u", ui.When(canUndo, "undo"), "Undo the last edit", func() { r.step(document.Document.Undo, "undo", "Undid: ") }),
		ui.Do("ctrl+r", ui.When(canRedo, "redo"), "Redo what was undone", func() { r.step(document.Document.Redo, "redo", "Redid: ") }),
		ui.Do("ctrl+s", ui.When(d.Dirty(), "save"), "Save", func() { r.saveByKey(func() {}) }),
		running.Action(r),
		ui.Do("ctrl+t", ui.When(r.active == 0, "transform"),
			"Simplify or convert the model, add preprocessing, replace or rename many nodes, or append a model", r.chooseTransform),
		ui.Do("f", "find", "Find anything in the model; so does / where there is no list", r.finder.Open).Or("ctrl+f", "/"),
		ui.Do("C", ui.When(canUndo, "changes"), "List the edits, see what a save would change, or export them", r.showHistory),
		ui.Do("=", ui.When(r.active == 0, "compare"), "Compare with another model", r.pickToCompare),
		ui.Do("R", ui.When(r.outdated, "reload"), "Open the file again, and replay the edits on it", r.reload),
		ui.Do("T", "", "Show this graph or function as text", r.showSource),
		ui.Do("S", "", "Save under another name, in another form, or with the weights elsewhere", func() { r.saveElsewhere(func() {}) }),
		ui.Do("ctrl+o", "", "Open another model", func() { r.unlessUnsaved(r.pick) }),
		ui.Do("tab", ui.When(r.active == 0, "next pane"), "Go to the next pane; a digit goes to that pane", func() { r.activate((r.active + 1) % count) }),
		ui.Do("shift+tab", "", "Go to the previous pane", func() { r.activate((r.active + count - 1) % count) }),
		ui.Do(":", "command", "Type a command", r.prompt.Open),
		ui.Do("?", "help", "Show this help", r.help),
		r.suspension(),
		ui.Do("q", "quit", "Quit", r.quit).Or("ctrl+c"),
	)
	for i := range r.panes {
		actions = append(actions, ui.Do(strconv.Itoa(i+1), "", "", func() { r.activate(i) }))
	}
	// These work on the model as it stands, which must then have what a run has learnt so far.
	return training.PausingFirst(r, append(actions, r.hints.Actions()...), "u", "ctrl+r", "ctrl+s", "ctrl+t", "C", "R", "S", ":")
}

func (r *root) help() {
	everywhere := slices.DeleteFunc(r.globalActions(), func(a ui.Action) bool { return a.Help == "" })
	dialog.Help(r, r.panes[r.active].title, r.pane(r.active).Actions(), everywhere, r.prompt.Commands)
}

func (r *root) suspension() ui.Action {
	return ui.Do("ctrl+z", "", "Go to the shell; fg comes back", func() {
		if canSuspend() {
			r.next = append(r.next, tea.Suspend)
		} else {
			r.Say("There is no shell to go to. To undo, press u.")
		}
	})
}

func (r *root) quit() { r.unlessUnsaved(r.exit) }

// unlessUnsaved goes on at once if no edit would be lost, and otherwise asks.
func (r *root) unlessUnsaved(goOn func()) {
	if r.state.Training.IsRunning() {
		training.Pause(r, func() { r.unlessUnsaved(goOn) })
		return
	}
	if !r.state.Document.Dirty() {
		goOn()
		return
	}
	dialog.Ask(r, "Unsaved edits", r.fileName()+" has edits that are not saved.",
		ui.Do("s", "save", "Save them first", func() { r.saveByKey(goOn) }).Or("ctrl+s"),
		ui.Do("d", "discard", "Discard them", goOn))
}
