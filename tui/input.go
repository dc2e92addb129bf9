package tui

import (
	tea "charm.land/bubbletea/v2"

	"onnxtui/tui/internal/ui"
)

func (r *root) handleKey(msg tea.Msg) {
	key, isKey := msg.(tea.KeyPressMsg)
	if r.job != nil {
		if isKey && r.job.isCancelKey(key.String()) {
			r.job.cancel()
			r.queuedInput = nil
		} else {
			r.queuedInput = append(r.queuedInput, msg)
		}
		return
	}
	r.notice = notice{}
	if action, ok := ui.FindAction(r.actions(), key.String()); isKey && ok {
		action.Run()
	} else if len(r.dialogs) > 0 {
		r.dialogs[len(r.dialogs)-1].HandleInput(msg)
	}
}

func (r *root) handleMouse(msg tea.MouseMsg) {
	at := msg.Mouse()
	if r.job != nil || at.Y < 0 || at.Y >= len(r.frame) {
		return
	}
	click, wheel := r.frame[at.Y].HandlersAt(at.X)
	_, pressed := msg.(tea.MouseClickMsg)
	_, dragged := msg.(tea.MouseMotionMsg)
	from := r.lastMouse
	r.lastMouse = at
	switch {
	case dragged:
		r.drag(at.X-from.X, at.Y-from.Y)
	case at.Button == tea.MouseWheelLeft || at.Button == tea.MouseWheelRight:
		r.drag(map[tea.MouseButton]int{tea.MouseWheelLeft: 4, tea.MouseWheelRight: -4}[at.Button], 0)
	case pressed && at.Button == tea.MouseLeft && click != nil:
		r.notice = notice{}
		click()
	case at.Button == tea.MouseWheelDown && wheel != nil:
		wheel(3)
	case at.Button == tea.MouseWheelUp && wheel != nil:
		wheel(-3)
	}
}

func (r *root) drag(columns, rows int) {
	if len(r.dialogs) > 0 || len(r.panes) == 0 {
		return
	}
	if p, ok := r.pane(r.active).(ui.Draggable); ok {
		p.Drag(columns, rows)
	}
}
