package runpane

import (
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

func (p *pane) View(width, height int) []text.Line {
	findings := p.viewFindings(width, height)
	p.browser.Title, p.browser.Whole = p.tabBar(), width < widget.WideScreen || p.isWide
	p.browser.Foot = p.foot()
	return append(findings, p.browser.View(width, height-len(findings))...)
}

func (p *pane) foot() text.Line {
	r, scope := p.selectedRow(), ""
	if r != nil && r.at.IsNode() {
		scope = describe.ScopeNote(p.app.State().Run.Recording, r.at.Node)
	}
	switch {
	case p.shown.view == ui.ProfileView && r != nil:
		return text.Muted("by " + ui.Either(r.group == nil, byNode.String(), p.shown.grouping.String()))
	case p.shown.view == ui.ValuesView && scope != "":
		return text.New(themes.Accent, scope)
	case p.table.hidden > 0:
		return text.Join(text.New(themes.Key, "H"), text.Muted(" shows "+display.Plural(p.table.hidden, "shape node")))
	}
	return nil
}

func (p *pane) tabBar() text.Line {
	var tabs []text.Line
	for _, tab := range p.tabs() {
		label := text.Join(text.New(themes.Key, " "+tab.key), text.Muted(" "+tab.title+" "))
		if tab.view == p.view() {
			label = label.As(themes.Accent).Bold().Selected()
		}
		tabs = append(tabs, label.OnClick(func() { p.turnTo(tab.view) }))
	}
	return text.Join(tabs...)
}

// viewFindings draws the box above the table: the verdict or the progress, and the plot.
func (p *pane) viewFindings(width, height int) []text.Line {
	inner, run := width-4, &p.app.State().Run
	box := text.Box{Title: text.New(themes.Heading, "Run")}
	if r := run.Recording; r != nil {
		box.Corner = text.Muted(r.Engine.Name())
		box.Title = text.Join(box.Title, text.Space(2), inputsLine(r.Inputs.Inputs, width-box.Corner.Width()-16).OnClick(p.showAll))
	}
	image, room, plotHeight := p.viewPicture(width, height), max(height/4, 1), min((height-12)/5, 6)
	if image == nil {
		lines := append(p.viewWords(&box, inner, room, nil), p.viewPlot(inner, plotHeight)...)
		return box.Draw(text.Indent(1, lines), width, len(lines)+2)
	}
	// The plot goes beside a large picture, and below a small one if the table can spare the rows.
	indent, isLarge := image[0].Width()+3, p.picture.rows > smallPicture
	classes := viewClasses(run, inner-indent)
	if !isLarge {
		room = smallPicture - len(classes)
	}
	lines := p.viewWords(&box, inner-indent, room, classes)
	if isLarge {
		lines = slices.Concat(lines, []text.Line{nil}, p.viewPlot(inner-indent, plotHeight))
	}
	rows := max(len(lines), len(image))
	if lines = text.Beside(text.Block(image, indent, rows), text.Block(lines, inner-indent, rows)); !isLarge {
		lines = append(lines, p.viewPlot(inner, plotHeight-2)...)
	}
	return box.Draw(text.Indent(1, lines), width, len(lines)+2)
}

// viewWords gives the progress or the verdict at most so many lines, and puts the classes, if there are any, below.
func (p *pane) viewWords(box *text.Box, width, most int, classes []text.Line) []text.Line {
	lines := p.viewProgress(width)
	if lines == nil {
		var isCut bool
		if lines, isCut = p.viewVerdict(width, most, classes != nil); isCut {
			box.Foot = text.Join(text.New(themes.Key, "a"), text.Muted(" read all")).OnClick(p.showAll)
		}
	}
	if classes == nil {
		return lines
	}
	return append(text.Block(lines, width, min(len(lines)+1, most)), text.Indent(2, classes)...)
}

func (p *pane) viewPlot(width, height int) []text.Line {
	if len(p.table.plot.points) <= 1 || height <= 0 || width <= 40 {
		return nil
	}
	first, last := -1, -1
	if r := p.selectedRow(); r != nil && (r.group == nil || p.shown.grouping == byModule) {
		first, last = r.position, r.last
	}
	return p.table.plot.view(width, height, first, last, p.selectPosition)
}

func (p *pane) viewProgress(width int) []text.Line {
	awaited := map[ui.RunView][]string{
		ui.ProfileView: {running.TimingTask}, ui.CompareView: {running.CompareTask}, ui.QuantizationView: {running.CompareTask, running.QuantizationTask},
	}
	for _, what := range append(awaited[p.view()], running.RunTask) {
		if task, isRunning := p.app.Task(what); isRunning {
			return []text.Line{text.Join(describe.Progress(task, width/2), text.Muted("   esc stops"))}
		}
	}
	return nil
}

// viewVerdict gives the first statements all the lines that they need. It reports whether it has left something out.
func (p *pane) viewVerdict(width, most int, drawsClasses bool) (lines []text.Line, isCut bool) {
	statements := p.verdict()
	if first := slices.IndexFunc(statements, statement.listsClasses); drawsClasses && first >= 0 {
		statements = slices.Delete(statements, first, first+1)
	}
	for _, s := range statements {
		room := most - len(lines)
		own := s.lines(width, room+1)
		if len(own) > room {
			if room > 0 && s.role != themes.Muted {
				lines = append(lines, s.lines(width, room)...)
			}
			return lines, true
		}
		if s.role == themes.Error && p.table.cause.Graph != nil {
			own = text.Respond(slices.Clone(own), func() { p.app.Go(p.table.cause) }, nil)
		}
		lines = append(lines, own...)
	}
	return lines, false
}
