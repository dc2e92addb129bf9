package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/document"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
)

// actions returns the key bindings that apply now. If several bind the same key, the first wins.
func (r *root) actions() []ui.Action {
	if len(r.dialogs) > 0 {
		top := r.dialogs[len(r.dialogs)-1]
		interrupt := ui.Bind("ctrl+c", "", "Quit", r.quit)
		if _, isForm := top.(*dialog.Form); isForm {
			interrupt = ui.Bind("ctrl+c", "", "Cancel", func() { r.Close(top) })
		}
		return append(top.Actions(), interrupt, r.suspendAction())
	}
	if len(r.panes) == 0 {
		return []ui.Action{ui.Bind("q", "quit", "Quit", r.exit).Or("ctrl+c")}
	}
	return slices.Concat(r.pane(r.active).Actions(), r.globalActions())
}

func (r *root) globalActions() []ui.Action {
	var actions []ui.Action
	if len(r.tasks) > 0 {
		actions = append(actions, ui.Bind("esc", "stop", "Stop the run and any other background task", func() {
			r.ShowInfo("Stopped " + strings.ToLower(r.tasks[len(r.tasks)-1].Name))
			r.stopTasks()
		}))
	}
	if len(r.jumps.back) > 0 {
		back := ui.Bind("[", "", "Go back from a jump", func() { r.moveInJumpList(&r.jumps.back, &r.jumps.forward) }).Or("backspace")
		if r.jumps.escGoesBack {
			back = ui.Bind("esc", "back", back.Help, back.Run).Or(back.Keys...)
		}
		actions = append(actions, back)
	}
	if len(r.jumps.forward) > 0 {
		actions = append(actions, ui.Bind("]", "", "Go forward to the next jump", func() {
			r.moveInJumpList(&r.jumps.forward, &r.jumps.back)
		}))
	}
	d, count := r.state.Document, len(r.panes)
	_, _, canUndo := d.Undo()
	_, _, canRedo := d.Redo()
	actions = append(actions,
		ui.Bind("u", ui.If(canUndo, "undo"), "Undo the last edit", func() { r.undoOrRedo(document.Document.Undo, "undo", "Undid: ") }),
		ui.Bind("ctrl+r", ui.If(canRedo, "redo"), "Redo the last undone edit", func() {
			r.undoOrRedo(document.Document.Redo, "redo", "Redid: ")
		}),
		ui.Bind("ctrl+s", ui.If(d.Dirty(), "save"), "Save", func() { r.saveInPlace(func() {}) }),
		running.RunAction(r),
		ui.Bind("ctrl+t", ui.If(r.active == 0, "transform"),
			"Simplify or convert the model, add preprocessing, replace or rename many nodes, or append a model", r.chooseTransform),
		ui.Bind("f", "find", "Search the whole model; / does the same in a pane without a list", r.finder.Open).Or("ctrl+f", "/"),
		ui.Bind("C", ui.If(canUndo, "history"), "List the edits, see what a save would change, or export them", r.showHistory),
		ui.Bind("=", ui.If(r.active == 0, "compare"), "Compare with another model", r.pickToCompare),
		ui.Bind("R", ui.If(r.changedOnDisk, "reload"), "Reload the file, and apply your edits to it again", r.reload),
		ui.Bind("T", "", "Show this graph or function as text", r.showGraphText),
		ui.Bind("S", "", "Save as: another name, another format, or with external data", func() { r.saveAsSuggested(func() {}) }),
		ui.Bind("ctrl+o", "", "Open another model", func() { r.confirmUnsaved(r.pickModel) }),
		ui.Bind("tab", ui.If(r.active == 0, "next pane"), "Go to the next pane; 1 to 9 select a pane directly", func() {
			r.activate((r.active + 1) % count)
		}),
		ui.Bind("shift+tab", "", "Go to the previous pane", func() { r.activate((r.active + count - 1) % count) }),
		ui.Bind(":", "command", "Type a command", r.prompt.Open),
		ui.Bind("?", "help", "Show this help", r.help),
		r.suspendAction(),
		ui.Bind("q", "quit", "Quit", r.quit).Or("ctrl+c"),
	)
	for i := range r.panes {
		actions = append(actions, ui.Bind(paneKey(i), "", "", func() { r.activate(i) }))
	}
	// These keys use the current snapshot, so a training run must commit its weights first.
	return training.PauseBefore(r, append(actions, r.hints.Actions()...), "u", "ctrl+r", "ctrl+s", "ctrl+t", "C", "R", "S", ":")
}

func (r *root) help() {
	everywhere := slices.DeleteFunc(r.globalActions(), func(a ui.Action) bool { return a.Help == "" })
	dialog.OpenHelp(r, r.panes[r.active].title, r.pane(r.active).Actions(), everywhere, r.prompt.Commands)
}

func (r *root) suspendAction() ui.Action {
	return ui.Bind("ctrl+z", "", "Suspend to the shell; type fg to return", func() {
		if canSuspend() {
			r.pendingCmds = append(r.pendingCmds, tea.Suspend)
		} else {
			r.ShowInfo("Cannot suspend: no shell started onnxtui. To undo, press u.")
		}
	})
}

func (r *root) quit() { r.confirmUnsaved(r.exit) }

// confirmUnsaved calls proceed at once if there are no unsaved edits, and otherwise asks the user first.
func (r *root) confirmUnsaved(proceed func()) {
	if r.state.Training.IsRunning() {
		training.Pause(r, func() { r.confirmUnsaved(proceed) })
		return
	}
	if !r.state.Document.Dirty() {
		proceed()
		return
	}
	dialog.Ask(r, "Unsaved edits", r.fileName()+" has edits that are not saved.",
		ui.Bind("s", "save", "Save the edits first", func() { r.saveInPlace(proceed) }).Or("ctrl+s"),
		ui.Bind("d", "discard", "Discard the edits", proceed))
}
