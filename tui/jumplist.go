package tui

import (
	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// A jumpList holds the back and forward history of jumps, as in a browser.
type jumpList struct {
	back, forward []location
	escGoesBack   bool // the user has not switched panes since the last jump
}

type location struct {
	pane int
	at   ui.Place

	// dialog was open at this location. It is reopened only if snapshot, the model that it shows, is still current.
	dialog   ui.ReopenableDialog
	snapshot *model.Model
}

const maxJumps = 500

func (r *root) currentLocation() location {
	here := location{pane: r.active, at: r.state.Selected, snapshot: r.state.Model()}
	if len(r.dialogs) > 0 {
		here.dialog, _ = r.dialogs[0].(ui.ReopenableDialog)
	}
	return here
}

// pushLocation adds the current location to the jump list, and closes all dialogs.
func (r *root) pushLocation() {
	r.jumps = jumpList{back: append(r.jumps.back[max(len(r.jumps.back)-maxJumps, 0):], r.currentLocation()), escGoesBack: true}
	r.dialogs = nil
}

func (r *root) GoToPane(title string) {
	r.pushLocation()
	r.activateByTitle(title)
	r.jumps.escGoesBack = true
}

func (r *root) JumpTo(place ui.Place) {
	r.pushLocation()
	place = place.In(r.state.Model())
	shows := func(i int) bool {
		_, isNavigator := r.panes[i].Pane.(ui.Navigator)
		return isNavigator && r.pane(i).(ui.Navigator).Show(place)
	}
	if shows(r.active) {
		return
	}
	for i := range r.panes {
		if shows(i) {
			r.active = i
			return
		}
	}
}

// moveInJumpList goes to the last location in from, and appends the current location to to.
func (r *root) moveInJumpList(from, to *[]location) {
	target := (*from)[len(*from)-1]
	*from, *to = (*from)[:len(*from)-1], append(*to, r.currentLocation())
	r.state.Selected = target.at.In(r.state.Model())
	r.activate(target.pane)
	if target.dialog != nil && target.snapshot == r.state.Model() {
		r.Open(target.dialog)
	}
	r.jumps.escGoesBack = true
}
