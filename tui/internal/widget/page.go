package widget

import (
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A Page is text with links, laid out for one width.
type Page struct {
	Title, TopRight text.Line
	Width           int

	// Compact omits the blank lines between sections, for a panel with few rows.
	Compact bool

	rows []row
}

type row struct {
	line text.Line
	Link
}

// A Link makes a row of a page selectable.
type Link struct {
	Follow func()
	Name   string   // the text that y copies
	Place  ui.Place // the target, if it is in a graph
}

// Add appends lines.
func (p *Page) Add(lines ...text.Line) {
	for _, l := range lines {
		p.rows = append(p.rows, row{line: l})
	}
}

// AddLink appends a line that can be followed.
func (p *Page) AddLink(l text.Line, link Link) { p.rows = append(p.rows, row{l, link}) }

// Gap appends an empty line, unless the page is empty or compact.
func (p *Page) Gap() {
	if len(p.rows) > 0 && !p.Compact {
		p.Add(nil)
	}
}

// Heading starts a section. The note is right-aligned.
func (p *Page) Heading(title, note string) {
	p.Gap()
	heading := text.New(themes.Heading, title)
	p.Add(text.Justify(heading, text.Muted(note).Clip(p.Width-heading.Width()-2), p.Width))
}

// maxTextBytes bounds the time needed to lay out one text from a model.
const maxTextBytes = 256 << 10

// Text appends wrapped text.
func (p *Page) Text(role themes.Role, s string) {
	p.Add(text.Wrap(role, display.Truncate(s, maxTextBytes), p.Width)...)
	if len(s) > maxTextBytes {
		p.Add(text.Muted(display.Bytes(int64(len(s)-maxTextBytes)) + " more"))
	}
}

// A Property is a labelled value.
type Property struct {
	Label, Value string
	Role         themes.Role
}

// NumberProperty returns a property in the colour of numbers.
func NumberProperty(label, value string) Property { return Property{label, value, themes.Number} }

// Properties appends the properties that have a value, aligned and wrapped.
func (p *Page) Properties(properties ...Property) {
	column := 0
	for _, property := range properties {
		if property.Value != "" {
			column = max(column, min(text.Width(property.Label), p.Width/2)+2)
		}
	}
	for _, property := range properties {
		if property.Value == "" {
			continue
		}
		label := text.Muted(property.Label)
		indent := column
		if label.Width()+2 > column || column > p.Width/3 && text.Width(display.Truncate(property.Value, 1<<10)) > p.Width-column {
			p.Text(themes.Muted, property.Label)
			label, indent = nil, 2
		}
		for _, l := range text.Wrap(property.Role, display.Truncate(property.Value, 4<<10), p.Width-indent) {
			p.Add(text.Join(label.Fit(indent), l))
			label = nil
		}
	}
}
