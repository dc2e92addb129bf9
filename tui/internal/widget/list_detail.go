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
func NewListDetail(app ui.App, describe func(row int, p *Page), selected func(row int)) *ListDetail {
	b := &ListDetail{app: app, onSelect: selected}
	b.detail.Write = func(p *Page) {
		if row, ok := b.Selected(); ok {
			describe(row, p)
		}
	}
	b.OnMove, b.OnChoose = b.selectionChanged, func() { b.detailFocused = !b.detailFocused }
	return b
}

func (b *ListDetail) selectionChanged() {
	b.detailFocused = false
	b.detail.Reset()
	if row, ok := b.Selected(); ok && b.onSelect != nil {
		b.onSelect(row)
	}
}

// SetRows is like [List.SetRows], and refreshes the detail panel.
func (b *ListDetail) SetRows(rows Rows, selected int) {
	b.List.SetRows(rows, selected)
	b.detail.Refresh()
}

// Select is like [List.Select], and refreshes the detail panel.
func (b *ListDetail) Select(row int) {
	b.List.Select(row)
	b.selectionChanged()
}

// Actions merges a pane's actions with those of the list or the detail panel, whichever has the focus.
func (b *ListDetail) Actions(paneActions ...ui.Action) []ui.Action {
	if b.detailFocused {
		leave := ui.Bind("esc", "list", "Go back to the list", func() { b.detailFocused = false })
		return slices.Concat(b.detail.Actions(b.app), []ui.Action{leave}, paneActions)
	}
	if b.Len() > 0 {
		paneActions = append(paneActions, ui.Bind("enter", "detail", "Open the details, to scroll and follow links", func() {
			b.detailFocused = true
		}).Or("space"))
	}
	return slices.Concat(paneActions, b.FilterActions(b.app), b.List.Actions())
}

// View draws the list and the detail panel side by side. On a narrow screen they are stacked, and the focused one gets most of the height.
func (b *ListDetail) View(width, height int) []text.Line {
	if b.HideDetail && !b.detailFocused || b.rows.Len == 0 {
		return b.viewList(width, height)
	}
	if width >= WideScreen {
		detailWidth := min(width*42/100, 84)
		return text.JoinHorizontal(b.viewList(width-detailWidth, height), b.viewDetail(detailWidth, height))
	}
	detailHeight := height / 2
	if b.detailFocused {
		detailHeight = height - 3
	} else if height < 14 {
		return b.viewList(width, height)
	} else if needed := b.Height(width-2, height-detailHeight-2) + 3; needed < height-detailHeight {
		detailHeight = height - needed
	}
	return append(b.viewList(width, height-detailHeight), b.viewDetail(width, detailHeight)...)
}

func (b *ListDetail) viewList(width, height int) []text.Line {
	var rows []text.Line
	if b.Header != nil && height > 3 && b.rows.Len > 0 {
		rows = append(rows, text.Join(text.Space(2), b.Header(width-5)))
	}
	box := text.Box{Title: b.Title, TopRight: b.Position(), BottomRight: b.Footer, Focused: !b.detailFocused}
	headers := len(rows)
	rows = append(rows, b.List.View(width-2, max(height-2-headers, 0), !b.detailFocused)...)
	box = b.WithScrollBar(box)
	box.Total += headers
	return box.Draw(rows, width, height)
}

func (b *ListDetail) viewDetail(width, height int) []text.Line {
	b.detail.Compact = height < 14
	lines := b.detail.View(width, height, b.detailFocused)
	return text.OnMouse(lines, func() { b.detailFocused = true }, nil)
}
