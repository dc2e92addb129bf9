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
	summaryBox := p.viewSummary(width, height)
	p.list.Title, p.list.HideDetail = p.tabBar(), width < widget.WideScreen || p.hideDetail
	p.list.Footer = p.footer()
	return append(summaryBox, p.list.View(width, height-len(summaryBox))...)
}

func (p *pane) footer() text.Line {
	r, scope := p.selectedRow(), ""
	if r != nil && r.at.IsNode() {
		scope = describe.ScopeNote(p.app.State().Run.Recording, r.at.Node)
	}
	switch {
	case p.shownKey.view == ui.ProfileView && r != nil:
		return text.Muted("by " + ui.IfElse(r.group == nil, byNode.String(), p.shownKey.grouping.String()))
	case p.shownKey.view == ui.ValuesView && scope != "":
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
		if tab.view == p.currentTab() {
			label = label.WithRole(themes.Accent).Bold().Selected()
		}
		tabs = append(tabs, label.OnClick(func() { p.switchView(tab.view) }))
	}
	return text.Join(tabs...)
}

// viewSummary draws the box above the table: the findings or the progress, and the plot.
func (p *pane) viewSummary(width, height int) []text.Line {
	inner, run := width-4, &p.app.State().Run
	box := text.Box{Title: text.New(themes.Heading, "Run")}
	if r := run.Recording; r != nil {
		box.TopRight = text.Muted(r.Engine.Name())
		box.Title = text.Join(box.Title, text.Space(2), inputsLine(r.Inputs.Inputs, width-box.TopRight.Width()-16).OnClick(p.showReport))
	}
	image, room, plotHeight := p.viewImage(width, height), max(height/4, 1), min((height-12)/5, 6)
	if image == nil {
		lines := append(p.viewMessages(&box, inner, room, nil), p.viewPlot(inner, plotHeight)...)
		return box.Draw(text.Indent(1, lines), width, len(lines)+2)
	}
	// The plot goes beside a large image, and below a small one if the table can spare the rows.
	indent, isLarge := image[0].Width()+3, p.image.rows > smallImageRows
	classes := viewClasses(run, inner-indent)
	if !isLarge {
		room = smallImageRows - len(classes)
	}
	lines := p.viewMessages(&box, inner-indent, room, classes)
	if isLarge {
		lines = slices.Concat(lines, []text.Line{nil}, p.viewPlot(inner-indent, plotHeight))
	}
	rows := max(len(lines), len(image))
	if lines = text.JoinHorizontal(text.Block(image, indent, rows), text.Block(lines, inner-indent, rows)); !isLarge {
		lines = append(lines, p.viewPlot(inner, plotHeight-2)...)
	}
	return box.Draw(text.Indent(1, lines), width, len(lines)+2)
}

// viewMessages draws the progress or the findings in at most maxLines lines, with any top classes below.
func (p *pane) viewMessages(box *text.Box, width, maxLines int, classes []text.Line) []text.Line {
	lines := p.viewProgress(width)
	if lines == nil {
		var isTruncated bool
		if lines, isTruncated = p.viewFindings(width, maxLines, classes != nil); isTruncated {
			box.BottomRight = text.Join(text.New(themes.Key, "a"), text.Muted(" show report")).OnClick(p.showReport)
		}
	}
	if classes == nil {
		return lines
	}
	return append(text.Block(lines, width, min(len(lines)+1, maxLines)), text.Indent(2, classes)...)
}

func (p *pane) viewPlot(width, height int) []text.Line {
	if len(p.table.plot.points) <= 1 || height <= 0 || width <= 40 {
		return nil
	}
	first, last := -1, -1
	if r := p.selectedRow(); r != nil && (r.group == nil || p.shownKey.grouping == byModule) {
		first, last = r.position, r.last
	}
	return p.table.plot.view(width, height, first, last, p.selectPosition)
}

func (p *pane) viewProgress(width int) []text.Line {
	tasksByView := map[ui.RunView][]string{
		ui.ProfileView:      {running.TimingTask},
		ui.CompareView:      {running.CompareTask},
		ui.QuantizationView: {running.CompareTask, running.QuantizationTask},
	}
	for _, name := range append(tasksByView[p.currentTab()], running.RunTask) {
		if task, isRunning := p.app.Task(name); isRunning {
			return []text.Line{text.Join(describe.Progress(task, width/2), text.Muted("   esc stops"))}
		}
	}
	return nil
}

// viewFindings draws the findings in order, as far as they fit. It reports whether any text was left out.
func (p *pane) viewFindings(width, maxLines int, drawsClasses bool) (lines []text.Line, isTruncated bool) {
	findings := p.findings()
	if first := slices.IndexFunc(findings, finding.listsClasses); drawsClasses && first >= 0 {
		findings = slices.Delete(findings, first, first+1)
	}
	for _, s := range findings {
		room := maxLines - len(lines)
		wrapped := s.lines(width, room+1)
		if len(wrapped) > room {
			if room > 0 && s.role != themes.Muted {
				lines = append(lines, s.lines(width, room)...)
			}
			return lines, true
		}
		if s.role == themes.Error && p.table.cause.Graph != nil {
			wrapped = text.OnMouse(slices.Clone(wrapped), func() { p.app.JumpTo(p.table.cause) }, nil)
		}
		lines = append(lines, wrapped...)
	}
	return lines, false
}
