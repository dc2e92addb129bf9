package runpane

import (
	"regexp"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A tableLayout holds the columns that fit a width.
type tableLayout struct {
	width, operatorWidth, nameWidth int
	columns                         []column
	prefix                          string
	grouped                         bool
}

const iconWidth, minNameWidth = 2, 20

// layOut includes the sort column, and then the most important other columns that fit.
func (t *table) layOut(width int) tableLayout {
	l := tableLayout{width: width, operatorWidth: min(max(width/7, 11), 20), prefix: t.prefix}
	l.grouped = len(t.rows) > 0 && t.rows[0].group != nil
	if l.grouped {
		l.operatorWidth = len("10,000 nodes ")
	}
	l.nameWidth = width - iconWidth - l.operatorWidth
	add := func(c column) { l.columns, l.nameWidth = append(l.columns, c), l.nameWidth-c.width }
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.name == t.sortBy }); i >= 0 {
		add(t.columns[i])
	}
	for _, c := range t.columns {
		if c.name == t.sortBy {
			continue
		}
		if len(l.columns) > 0 && l.nameWidth-c.width < max(minNameWidth, t.minNameWidth, width/4) {
			break
		}
		add(c)
	}
	slices.SortStableFunc(l.columns, func(a, b column) int { return a.displayOrder - b.displayOrder })
	return l
}

func (l tableLayout) line(icon, operator, name text.Line, cell func(column) text.Line) text.Line {
	parts := []text.Line{icon.Fit(iconWidth), operator.Clip(l.operatorWidth - 1).Fit(l.operatorWidth), name.Fit(max(l.nameWidth, 0))}
	for _, c := range l.columns {
		if c.alignLeft {
			content := cell(c).Clip(c.width - 2)
			parts = append(parts, text.Space(2), content, text.Space(c.width-2-content.Width()))
		} else {
			content := cell(c).Clip(c.width - 1)
			parts = append(parts, text.Space(c.width-content.Width()), content)
		}
	}
	return text.Join(parts...)
}

// quantizerSuffix matches what onnxruntime's quantizer appends to a name. It is removed to leave room for the distinctive part.
var quantizerSuffix = regexp.MustCompile(`(_output_\d+)?_(QuantizeLinear|DequantizeLinear|quantized|quant)$`)

func (l tableLayout) row(r *row) text.Line {
	icon := text.Icon(r.severity)
	name := text.Name(themes.Plain, strings.TrimPrefix(r.name(), l.prefix), l.nameWidth)
	short := quantizerSuffix.ReplaceAllString(display.Truncate(r.name(), 1000), "")
	if owner := module.OfWeight(r.value); owner != "" {
		name = describe.WeightName(themes.Plain, quantizerSuffix.ReplaceAllString(r.value.Name(), ""), owner, l.nameWidth)
	} else if short != "" && len(short) < len(r.name()) {
		name = text.Name(themes.Plain, strings.TrimPrefix(short, l.prefix), l.nameWidth)
	} else if r.group == nil && r.at.IsNode() && r.at.Node.NumOutputs() == 1 {
		name = describe.FitName(themes.Plain, r.at.Node, l.prefix, l.nameWidth)
	}
	return l.line(icon, r.operator(), name, func(c column) text.Line { return c.cell(r) })
}

// header marks the sort column. A click on a column's name sorts by that column.
func (l tableLayout) header(sortedBy string, isReversed bool, sortBy func(string)) text.Line {
	title := func(name string, sorts bool) text.Line {
		label := text.Muted(name)
		if name == sortedBy {
			label = text.New(themes.Accent, name+ui.IfElse(isReversed, "↑", "↓"))
		}
		if sorts {
			label = label.OnClick(func() { sortBy(name) })
		}
		return label
	}
	operator := title(operatorColumn, true)
	if l.grouped {
		operator = nil
	}
	name := text.JoinWith(text.Space(2), title(nameColumn, true), text.New(themes.Border, l.prefix))
	return l.line(nil, operator, name, func(c column) text.Line { return title(c.name, c.sortValue != nil) })
}
