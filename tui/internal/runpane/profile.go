package runpane

import (
	"cmp"
	"math"
	"slices"
	"time"

	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/tui/internal/metric"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// The columns of a profile.
const (
	timeColumn    = "time"
	memoryColumn  = "memory"
	macsColumn    = "MACs"
	weightsColumn = "weights"
)

// profileTable lists the costs of the last run, or before any run, the costs estimated from the inferred shapes.
func profileTable(s tableSource) *table {
	p, sortBy := s.Profile, timeColumn
	if p == nil {
		p, sortBy = profile.Static(s.key.types), macsColumn
	}
	t := &table{profile: p, sortBy: cmp.Or(s.key.order.column, sortBy), columns: costColumns(p, s.Profile != nil), empty: "No node ran."}
	for i, n := range p.Nodes {
		t.rows = append(t.rows, row{at: ui.AtNode(n), position: i, last: i})
	}
	named := func(name string) int {
		return slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
	}
	if named(t.sortBy) < 0 {
		sortBy = cmp.Or(t.columns[0].name, sortBy)
	} else {
		sortBy = t.sortBy
	}
	plotted := t.columns[named(sortBy)]
	t.plot = plot{title: plotted.name, format: formats[plotted.name], isMean: plotted.name != memoryColumn}
	for i := range t.rows {
		t.plot.points = append(t.plot.points, point{i, max(zeroIfNaN(plotted.sortValue(&t.rows[i])), 0)})
	}
	t.columns = slices.Insert(t.columns, 1, percentColumn(plotted, plotted.sortValue(&row{group: &group{cost: p.Total}})))
	if groups := groupNodes(p, s.key.grouping); groups != nil {
		t.rows = groups
	}
	return t
}

func zeroIfNaN(amount float64) float64 {
	if math.IsNaN(amount) {
		return 0
	}
	return amount
}

func formatDuration(amount float64) string { return display.Duration(time.Duration(amount)) }

func formatBytes(amount float64) string { return summary.Size(amount, false) }

var formats = map[string]func(float64) string{
	timeColumn: formatDuration, memoryColumn: formatBytes, macsColumn: display.ShortFloat, weightsColumn: formatBytes,
}

func costColumns(p *profile.Profile, hasRun bool) (columns []column) {
	add := func(name string, width, displayOrder int, of func(profile.Cost) float64) {
		columns = append(columns, numberColumn(name, width, displayOrder, func(r *row) float64 {
			cost := p.Cost(r.at.Node)
			if r.group != nil {
				cost = r.group.cost
			}
			return cmp.Or(of(cost), math.NaN())
		}, formats[name]))
	}
	if hasRun {
		add(timeColumn, 10, 0, func(c profile.Cost) float64 { return float64(c.Duration) })
		add(memoryColumn, 10, 4, func(c profile.Cost) float64 { return c.Live })
	}
	add(macsColumn, 8, 2, func(c profile.Cost) float64 { return c.MACs })
	if !hasRun {
		add(memoryColumn, 10, 4, func(c profile.Cost) float64 { return c.Live })
	}
	add(weightsColumn, 10, 3, func(c profile.Cost) float64 { return float64(c.Weights) })
	return columns
}

// percentColumn shows another column's value as a percentage of the model's total.
func percentColumn(of column, total float64) column {
	const barWidth = 6
	return column{name: "share", width: barWidth + 7, displayOrder: of.displayOrder, alignLeft: true, cell: func(r *row) text.Line {
		amount := of.sortValue(r)
		if !(amount > 0 && total > 0) {
			return nil
		}
		bar := text.Bar(metric.Role(2*amount/total), amount/total, barWidth)
		return text.Join(text.Muted(display.Percent(amount, total)).AlignRight(4), text.Space(1), bar)
	}}
}
