package pane

import (
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A metadataHolder is a part of the model that has metadata, with its title and name in the list.
type metadataHolder struct {
	edit.Holder
	title, name string

	// options returns the command options that select the holder. It is a function because it may have to search the graph.
	options func() []command.Option
}

func modelMetadataHolder(m *model.Model) metadataHolder {
	return metadataHolder{edit.OnModel(m), "Model", "", func() []command.Option { return nil }}
}

func graphMetadataHolder(g *model.Graph) metadataHolder {
	return metadataHolder{edit.OnGraph(g), "Graph", describe.GraphPath(g), func() []command.Option { return command.OnGraph(g) }}
}

// metadataHoldersAt returns the holders at a place: a node and its first outputs, or a value.
func metadataHoldersAt(at ui.Place) (holders []metadataHolder) {
	if n := at.Node; at.IsNode() {
		options := func() []command.Option { return command.OnNode(n) }
		holders = append(holders, metadataHolder{edit.OnNode(n), "Selected node", describe.Name(n), options})
	}
	values := describe.Values(at)
	for _, v := range values[:min(len(values), 16)] {
		title := ui.IfElse(at.IsNode(), "Node output", "Selected value")
		holders = append(holders, metadataHolder{edit.OnValue(v), title, v.Name(), func() []command.Option { return command.OnValue(v) }})
	}
	return holders
}

type rowKind int

const (
	titleRow      rowKind = iota // a section's title, or an empty line
	modelFieldRow                // a field of the model's header, such as its producer
	entryRow
	addRow
)

type metadataRow struct {
	kind rowKind
	metadataHolder
	model.Entry
}

type metadataPane struct {
	app        ui.App
	list       *widget.ListDetail
	rows       []metadataRow
	pendingKey string // the key to select once it has been added
}

// NewMetadata returns the Metadata pane.
func NewMetadata(app ui.App) ui.Pane {
	p := &metadataPane{app: app}
	p.list = widget.NewListDetail(app, p.describe, nil)
	p.list.Title = text.New(themes.Heading, "Metadata")
	return p
}

func metadataRows(s *ui.State) []metadataRow {
	m := s.Model()
	var rows []metadataRow
	section := func(holder metadataHolder) {
		rows = append(rows, metadataRow{kind: titleRow, metadataHolder: holder})
		for _, e := range holder.Metadata() {
			rows = append(rows, metadataRow{entryRow, holder, e})
		}
		rows = append(rows, metadataRow{kind: addRow, metadataHolder: holder}, metadataRow{})
	}
	section(modelMetadataHolder(m))
	header := modelMetadataHolder(m)
	header.title = "Header"
	rows = append(rows, metadataRow{kind: titleRow, metadataHolder: header})
	for _, field := range command.HeaderFields() {
		rows = append(rows, metadataRow{modelFieldRow, header, model.Entry{Key: field.Name, Value: field.Get(m)}})
	}
	rows = append(rows, metadataRow{})
	for _, holder := range append(metadataHoldersAt(s.Selected), graphMetadataHolder(s.Selected.Graph)) {
		section(holder)
	}
	return rows[:len(rows)-1]
}

func (p *metadataPane) Refresh() {
	row, had := p.list.Selected()
	rows := metadataRows(p.app.State())
	if had {
		was := p.rows[row]
		if p.pendingKey != "" {
			was.kind, was.Key = entryRow, p.pendingKey
			was.title = strings.Replace(was.title, "Header", "Model", 1)
		}
		if same := slices.IndexFunc(rows, func(r metadataRow) bool {
			return r.kind == was.kind && r.title == was.title && r.name == was.name && r.Key == was.Key
		}); same >= 0 {
			row = same
		}
	}
	p.rows, p.pendingKey = rows, ""
	p.list.SetRows(widget.Rows{
		Len: len(rows), Draw: p.draw, IsHeading: func(i int) bool { return rows[i].kind == titleRow },
		Match: func(i int, f widget.Filter) bool { return f.Matches(rows[i].Key, rows[i].Value) },
	}, row)
}

func (p *metadataPane) draw(row, width int) text.Line {
	r, keyWidth := p.rows[row], min(width*2/5, 32)
	switch r.kind {
	case titleRow:
		return text.Join(text.New(themes.Heading, r.title), text.Space(2), text.Name(themes.Muted, r.name, width-len(r.title)-2))
	case addRow:
		return text.Muted("  + add an entry")
	}
	first, _, multiline := strings.Cut(display.Truncate(r.Value, 4*width), "\n")
	value := text.Plain(first)
	if multiline {
		lines := text.Muted(" … " + display.Plural(strings.Count(r.Value, "\n")+1, "line"))
		value = text.Join(value.Clip(width-keyWidth-2-lines.Width()), lines)
	} else if r.Value == "" {
		value = text.Muted("empty")
	}
	return text.Join(text.Space(2), text.Name(themes.Accent, r.Key, keyWidth-1).Fit(keyWidth), value)
}

func (p *metadataPane) describe(row int, page *widget.Page) {
	r := p.rows[row]
	if r.kind == addRow {
		page.Title = text.New(themes.Heading, "New entry")
		const hint = "For the metadata of a node or a value, select that node or value in another pane first."
		page.Text(themes.Muted, "Press enter to add an entry to "+r.String()+".\n\n"+hint)
		return
	}
	page.Title, page.TopRight = text.Name(themes.Heading, r.Key, 200), text.Muted(display.Bytes(int64(len(r.Value))))
	if text.Width(r.Key) > page.Width/2 {
		page.Text(themes.Accent, r.Key)
		page.Gap()
	}
	page.Text(themes.Plain, r.Value)
}

func (p *metadataPane) Actions() []ui.Action {
	r := metadataRow{metadataHolder: modelMetadataHolder(p.app.State().Model())}
	if row, ok := p.list.Selected(); ok {
		r = p.rows[row]
	}
	remember := func(key string) { p.pendingKey = key }
	add := ui.Bind("a", "add", "Add an entry", func() { editEntry(p.app, r.metadataHolder, nil, remember) })
	copyValue := ui.Bind("y", "copy", "Copy the value to the clipboard", func() { p.app.Copy(r.Value) })
	switch r.kind {
	case modelFieldRow:
		return p.list.Actions(ui.Bind("e", "edit", "Edit the field", func() { editHeader(p.app, r.Entry) }), add, copyValue)
	case entryRow:
		return p.list.Actions(
			ui.Bind("e", "edit", "Edit the entry", func() { editEntry(p.app, r.metadataHolder, &r.Entry, remember) }), add,
			ui.Bind("d", "delete", "Delete the entry", func() {
				p.app.Apply(nil, command.New("meta delete", []string{r.Key}, r.options()...))
			}).Or("delete"),
			copyValue,
		)
	}
	return p.list.Actions(add.Or("enter", "e"))
}

func (p *metadataPane) View(width, height int) []text.Line { return p.list.View(width, height) }
