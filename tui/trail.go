package tui

import (
	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// A trail is the way back and forth through jumps.
type trail struct {
	back, forward []mark
	warm          bool // the person has not turned to another pane since the last jump
}

type mark struct {
	pane int
	at   ui.Place

	// over was open, and shows a snapshot that may since have been edited.
	over     ui.Waypoint
	snapshot *model.Model
}

const longestTrail = 500

func (r *root) here() mark {
	m := mark{pane: r.active, at: r.state.Selected, snapshot: r.state.Model()}
	if len(r.dialogs) > 0 {
		m.over, _ = r.dialogs[0].(ui.Waypoint)
	}
	return m
}

// depart leaves a mark to come back to.
func (r *root) depart() {
	r.trail = trail{back: append(r.trail.back[max(len(r.trail.back)-longestTrail, 0):], r.here()), warm: true}
	r.dialogs = nil
}

func (r *root) GoToPane(title string) {
	r.depart()
	r.show(title)
	r.trail.warm = true
}

func (r *root) Go(place ui.Place) {
	r.depart()
	place = place.In(r.state.Model())
	shows := func(i int) bool {
		_, isGuide := r.panes[i].Pane.(ui.Guide)
		return isGuide && r.pane(i).(ui.Guide).Show(place)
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

// retrace goes to the last mark of one list, and leaves a mark in the other.
func (r *root) retrace(from, to *[]mark) {
	m := (*from)[len(*from)-1]
	*from, *to = (*from)[:len(*from)-1], append(*to, r.here())
	r.state.Selected = m.at.In(r.state.Model())
	r.activate(m.pane)
	if m.over != nil && m.snapshot == r.state.Model() {
		r.Open(m.over)
	}
	r.trail.warm = true
}
