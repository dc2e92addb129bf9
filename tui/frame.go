package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// The smallest screen on which panes are drawn.
const minWidth, minHeight = 40, 10

// draw lays out the screen. It runs in Update, not in View, because mouse events are matched against the frame, and because drawing finds
// the tensors that must be read.
func (r *root) draw() {
	width, height := r.width, r.height-1
	if r.width < minWidth || r.height < minHeight {
		r.frame = text.Block(text.Wrap(themes.Muted, "The terminal is too small. Make it at least 40×10.", width), r.width, r.height)
		return
	}
	hint := r.hints.View(r, width)
	height -= len(hint)
	screen := text.Block([]text.Line{text.New(themes.Heading, " onnxtui")}, width, height)
	if len(r.panes) > 0 {
		screen = append([]text.Line{r.titleBar(), r.tabBar()}, r.pane(r.active).View(width, height-2)...)
	}
	for _, d := range r.dialogs {
		layer := d.View(width, height)
		for y := range screen {
			screen[y] = screen[y].Inactive(!layer.NoDim)
		}
		if layer.X <= 2 && !layer.NoDim { // so narrow a margin would show only fragments of the pane
			text.Overlay(screen, text.Block(nil, width, len(layer.Lines)), 0, layer.Y)
		}
		text.Overlay(screen, layer.Lines, layer.X, layer.Y)
	}
	if r.job != nil && (r.job.visible || len(r.panes) == 0) {
		layer := ui.Centred(r.jobBox(), width, height)
		text.Overlay(screen, layer.Lines, layer.X, layer.Y)
	}
	message := r.notice.view(width, height)
	text.Overlay(screen, message, 0, height-len(message))
	r.frame = slices.Concat(screen, hint, []text.Line{r.footer()})
}

func (r *root) jobBox() []text.Line {
	width := min(r.width-4, 60)
	box := text.Box{Title: text.New(themes.Heading, r.job.Name), Focused: true}
	if r.job.Total > 0 {
		box.BottomRight = text.Muted(r.job.format(r.job.Done) + " of " + r.job.format(r.job.Total))
	}
	return box.Draw([]text.Line{nil, text.Join(text.Space(2), text.ProgressBar(r.job.Done, r.job.Total, width-6))}, width, 5)
}

func (r *root) View() tea.View {
	view := tea.NewView(r.renderer.Render(r.frame))
	view.AltScreen, view.MouseMode = true, tea.MouseModeCellMotion
	for y, l := range r.frame {
		if x, ok := l.CursorAt(); ok {
			view.Cursor = tea.NewCursor(x, y)
		}
	}
	return view
}
