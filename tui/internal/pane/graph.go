package pane

import (
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/drawing"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/surgery"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type graphPane struct {
	moduleTree
	at         ui.Place
	drawing    *drawing.Drawing // nil while the outline is being made
	detail     widget.Pager
	zoom       drawing.Zoom
	hideDetail bool // the drawing gets the whole width
	height     int
}

// NewGraph returns the Graph pane.
func NewGraph(app ui.App) ui.Pane {
	p := &graphPane{moduleTree: moduleTree{app: app, ViewState: outline.ViewState{ByModule: true, HideShapeNodes: true, ForDrawing: true}}}
	p.rebuild = func(find func(*outline.View) int) {
		p.redraw(find)
		p.cursorMoved()
	}
	p.detail.Write = func(page *widget.Page) {
		if it, ok := p.item(); ok {
			p.describe(it, page)
		}
	}
	return p
}

func (p *graphPane) item() (outline.Item, bool) {
	if p.drawing == nil || p.drawing.Len() == 0 {
		return outline.Item{}, false
	}
	return p.drawing.Item(p.drawing.Cursor), true
}

func (p *graphPane) redraw(find func(*outline.View) int) {
	view := p.outline.View(&p.ViewState)
	if p.drawing != nil && p.drawing.Graph.Path() != view.Graph.Path() {
		p.drawing = nil
	}
	p.drawing = drawing.New(view, p.zoom, find(view), p.drawing)
	p.drawing.OnClick = func(item int) {
		if item == p.drawing.Cursor {
			enter, _ := ui.FindAction(p.Actions(), "enter")
			enter.Run()
			return
		}
		p.drawing.Select(item)
		p.cursorMoved()
	}
}

func (p *graphPane) cursorMoved() {
	if it, ok := p.item(); ok {
		p.at, p.app.State().Selected = it.Place, it.Place
	}
	p.detail.Reset()
}

func (p *graphPane) Refresh() {
	p.at = p.at.In(p.app.State().Model())
	p.detail.Refresh()
	if !p.ensureOutline(p.at.Graph, p.Refresh) {
		p.drawing = nil
	} else if p.drawing == nil || p.drawing.Outline != p.outline {
		p.redraw(findPlace(p.at))
	}
}

func (p *graphPane) Show(place ui.Place) bool {
	if _, isWeight := place.Initializer(); isWeight {
		return false
	}
	if place.IsValue() {
		place = ui.ProducerPlace(place.Value)
	}
	if place == p.at && p.drawing != nil {
		p.app.State().Selected = place
		return true
	}
	p.at = place
	if !p.ensureOutline(place.Graph, func() { p.Show(place) }) {
		p.drawing = nil
		return true
	}
	if p.drawing == nil || p.drawing.Outline != p.outline {
		p.redraw(findPlace(place))
	}
	// A constant is drawn inside its consumer's box. The loop is bounded, because an invalid model may have a cycle.
	for range 8 {
		if place.IsNode() && place.Graph == p.outline.Graph && p.outline.IsConstant(place.Node) {
			place = describe.Consumers(describe.Values(place)[0])[0]
		}
	}
	if place.Graph != p.outline.Graph {
		return p.Show(place)
	}
	if item, needsRebuild := p.reveal(p.drawing.View, place); needsRebuild {
		p.redraw(findPlace(place))
	} else {
		p.drawing.Select(item)
	}
	p.cursorMoved()
	return true
}

func (p *graphPane) Actions() []ui.Action {
	it, ok := p.item()
	if !ok {
		return describe.NestingActions(p.app, p.at)
	}
	d := p.drawing
	moving := func(key, label, help string, move func()) ui.Action {
		return ui.Bind(key, label, help, func() {
			move()
			p.cursorMoved()
		})
	}
	page := func(down bool) func() {
		return func() {
			for range max(p.height/4, 1) {
				d.FollowEdge(down)
			}
		}
	}
	actions := append(p.itemActions(it), ui.Bind("enter", "detail", "Open the details, to scroll and follow links", func() {
		dialog.OpenPage(p.app, "", func(page *widget.Page) { p.describe(it, page) })
	}).Or("space"))
	if it.Group == nil {
		toProducer, toConsumer := describe.EdgeActions(p.app, it.Place)
		actions = slices.Concat(actions, describe.NestingActions(p.app, it.Place), placeActions(p.app, it.Place),
			[]ui.Action{ui.Bind("p", "", toProducer.Help, toProducer.Run), ui.Bind("n", "", toConsumer.Help, toConsumer.Run)})
	}
	actions = append(actions, p.markAction(it, func() {}))
	return slices.Concat(surgery.MarkedActions(p.app), actions[:min(len(actions), 3)], []ui.Action{
		ui.Bind("c", ui.IfElse(p.zoom.Compact, "boxes", "compact"), "Switch between boxes and compact labels", func() {
			p.zoom.Compact = !p.zoom.Compact
		}),
	}, p.viewActions(it.Place), actions[min(len(actions), 3):], []ui.Action{
		moving("down", "", "Follow an edge down to a consumer", func() { d.FollowEdge(true) }).Or("j"),
		moving("up", "", "Follow an edge up to a producer", func() { d.FollowEdge(false) }).Or("k"),
		moving("left", "", "Go to the branch on the left", func() { d.MoveSideways(-1) }).Or("h"),
		moving("right", "", "Go to the branch on the right", func() { d.MoveSideways(1) }).Or("l"),
		moving("pgdown", "", "Move down a page", page(true)).Or("ctrl+d"),
		moving("pgup", "", "Move up a page", page(false)).Or("ctrl+u"),
		moving("home", "", "Go to the start", func() { d.Select(0) }).Or("g"),
		moving("end", "", "Go to the end", func() { d.Select(d.Len() - 1) }).Or("G"),
		ui.Bind("<", "", "Pan to the left; the mouse drags too", func() { d.Pan(-16, 0) }).Or("shift+left"),
		ui.Bind(">", "", "Pan to the right", func() { d.Pan(16, 0) }).Or("shift+right"),
		ui.Bind("w", "", "Give the drawing the whole width, or show the detail again", func() { p.hideDetail = !p.hideDetail }),
	})
}

func (p *graphPane) Drag(columns, rows int) {
	if p.drawing != nil {
		p.drawing.Pan(-columns, -rows)
	}
}

func (p *graphPane) View(width, height int) []text.Line {
	if width < 140 || p.hideDetail {
		return p.viewDrawing(width, height)
	}
	detailWidth := min(width/3, 64)
	return text.JoinHorizontal(p.viewDrawing(width-detailWidth, height), p.detail.View(detailWidth, height, false))
}

func (p *graphPane) viewDrawing(width, height int) []text.Line {
	box := text.Box{Title: text.New(themes.Heading, describe.GraphPath(p.at.Graph)), Focused: true}
	if p.drawing == nil {
		return box.Draw([]text.Line{text.Muted("  Laying out…")}, width, height)
	}
	p.height, p.zoom.Tall, p.zoom.Wide = height, height >= 32, width >= 100
	if p.zoom != p.drawing.Zoom() {
		cursor := p.drawing.Cursor
		p.redraw(func(*outline.View) int { return cursor })
	}
	if it, ok := p.item(); ok {
		box.TopRight = text.Muted(display.Count(p.drawing.Cursor+1) + "/" + display.Count(p.drawing.Len()))
		box.Title = text.Join(box.Title, text.Plain(p.breadcrumb(it)))
	}
	if hidden := p.NumHidden(p.outline); hidden > 0 {
		box.BottomRight = text.Muted(display.Plural(hidden, "shape node") + " hidden")
	}
	if name := p.colouring.Name(p.app.State()); name != "" {
		box.BottomRight = text.JoinWith(text.Space(2), text.New(themes.Accent, "coloured by "+name), box.BottomRight)
	}
	box.BottomRight = text.JoinWith(text.Space(2), markCount(p.app.State()), box.BottomRight)
	p.drawing.Colouring = &p.colouring
	painted := p.drawing.Render(p.app.State(), width-2, height-2)
	left, right := p.drawing.Overflows()
	moreLeft, moreRight := text.New(themes.Accent, ui.If(left, "< more")), text.New(themes.Accent, ui.If(right, "more >"))
	box.BottomRight = text.JoinWith(text.Space(2), box.BottomRight, moreLeft, moreRight)
	lines := box.Draw(painted, width, height)
	return text.OnMouse(lines, nil, func(rows int) { p.drawing.Pan(0, rows) })
}

// breadcrumb returns the path of the modules around an item.
func (p *graphPane) breadcrumb(it outline.Item) string {
	path := ""
	if it.Group != nil {
		path = it.Group.Path
	} else if it.IsNode() {
		path = p.outline.GroupOf(it.Node).Path
	}
	return strings.TrimSuffix(strings.ReplaceAll("/"+display.Truncate(path, 500), "/", " › "), " › ")
}
