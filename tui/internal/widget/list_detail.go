package widget

import (
	"slices"

	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// WideScreen is the minimum width at which the detail panel is drawn beside its list.
const WideScreen = 116

// A ListDetail is a list with a detail panel for the selected row.
type ListDetail struct {
	List
	Title, Footer text.Line

	// Header, if set, names the list's columns.
	Header func(width int) text.Line

	// HideDetail gives the list all the space until the user opens the detail panel.
	HideDetail bool

	app           ui.App
	detail        Pager
	detailFocused bool
	onSelect      func(row int)
}

// NewListDetail returns a list with a detail panel. It calls onSelect, which may be nil, for each row that the user moves to.
func NewListDetail(app ui.App, describe func(row int, p *Page), onSelect func(row int)) *ListDetail {
	l := &ListDetail{app: app, onSelect: onSelect}
	l.detail.Write = func(p *Page) {
		if row, ok := l.Selected(); ok {
			describe(row, p)
		}
	}
	l.OnMove, l.OnChoose = l.selectionChanged, func() { l.detailFocused = !l.detailFocused }
	return l
}

func (l *ListDetail) selectionChanged() {
	l.detailFocused = false
	l.detail.Reset()
	if row, ok := l.Selected(); ok && l.onSelect != nil {
		l.onSelect(row)
	}
}

// SetRows is like [List.SetRows], and refreshes the detail panel.
func (l *ListDetail) SetRows(rows Rows, selected int) {
	l.List.SetRows(rows, selected)
	l.detail.Refresh()
}

// Select is like [List.Select], and refreshes the detail panel.
func (l *ListDetail) Select(row int) {
	l.List.Select(row)
	l.selectionChanged()
}

// Actions merges a pane's actions with those of the list or the detail panel, whichever has the focus.
func (l *ListDetail) Actions(paneActions ...ui.Action) []ui.Action {
	if l.detailFocused {
		leave := ui.Bind("esc", "list", "Go back to the list", func() { l.detailFocused = false })
		return slices.Concat(l.detail.Actions(l.app), []ui.Action{leave}, paneActions)
	}
	if l.Len() > 0 {
		paneActions = append(paneActions, ui.Bind("enter", "detail", "Open the details, to scroll and follow links", func() {
			l.detailFocused = true
		}).Or("space"))
	}
	return slices.Concat(paneActions, l.FilterActions(l.app), l.List.Actions())
}

// View draws the list and the detail panel side by side. On a narrow screen they are stacked, and the focused one gets most of the height.
func (l *ListDetail) View(width, height int) []text.Line {
	if l.HideDetail && !l.detailFocused || l.rows.Len == 0 {
		return l.viewList(width, height)
	}
	if width >= WideScreen {
		detailWidth := min(width*42/100, 84)
		return text.JoinHorizontal(l.viewList(width-detailWidth, height), l.viewDetail(detailWidth, height))
	}
	detailHeight := height / 2
	if l.detailFocused {
		detailHeight = height - 3
	} else if height < 14 {
		return l.viewList(width, height)
	} else if needed := l.Height(width-2, height-detailHeight-2) + 3; needed < height-detailHeight {
		detailHeight = height - needed
	}
	return append(l.viewList(width, height-detailHeight), l.viewDetail(width, detailHeight)...)
}

func (l *ListDetail) viewList(width, height int) []text.Line {
	var rows []text.Line
	if l.Header != nil && height > 3 && l.rows.Len > 0 {
		rows = append(rows, text.Join(text.Space(2), l.Header(width-5)))
	}
	box := text.Box{Title: l.Title, TopRight: l.Position(), BottomRight: l.Footer, Focused: !l.detailFocused}
	headers := len(rows)
	rows = append(rows, l.List.View(width-2, max(height-2-headers, 0), !l.detailFocused)...)
	box = l.WithScrollBar(box)
	box.Total += headers
	return box.Draw(rows, width, height)
}

func (l *ListDetail) viewDetail(width, height int) []text.Line {
	l.detail.Compact = height < 14
	lines := l.detail.View(width, height, l.detailFocused)
	return text.OnMouse(lines, func() { l.detailFocused = true }, nil)
}
