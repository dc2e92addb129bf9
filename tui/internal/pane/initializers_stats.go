package pane

import (
	"cmp"
	"math"

	"onnxtui/internal/base/display"
	"onnxtui/model/stats"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

const cellWidth = 11

// A statistic is a column of the list once the weights have been scanned.
type statistic struct {
	name        string
	value       func(*stats.Stats) float64
	isCount     bool
	nonZeroRole themes.Role               // the colour of a count above 0
	exact       func(*stats.Stats) string // if set, formats an integer with all its digits
}

func statistics() []statistic {
	count := func(name string, role themes.Role, of func(*stats.Stats) int64) statistic {
		return statistic{name: name, value: func(s *stats.Stats) float64 { return float64(of(s)) }, isCount: true, nonZeroRole: role}
	}
	return []statistic{
		{name: "min", value: func(s *stats.Stats) float64 { return s.Min }, exact: func(s *stats.Stats) string { return s.ExactMin }},
		{name: "max", value: func(s *stats.Stats) float64 { return s.Max }, exact: func(s *stats.Stats) string { return s.ExactMax }},
		count("NaN", themes.Error, func(s *stats.Stats) int64 { return s.NaN }),
		{name: "std", value: func(s *stats.Stats) float64 { return s.Std }},
		{name: "mean", value: func(s *stats.Stats) float64 { return s.Mean }},
		count("zeros", themes.Number, func(s *stats.Stats) int64 { return s.Zeros }),
		count("Inf", themes.Error, func(s *stats.Stats) int64 { return s.Inf }),
		count("overflow", themes.Warning, func(s *stats.Stats) int64 { return s.Overflow }),
		count("underflow", themes.Warning, func(s *stats.Stats) int64 { return s.Vanish }),
	}
}

// order sorts by a statistic: ascending for min, and descending for all others.
func (st statistic) order() sortOrder {
	value := func(w weightRow) float64 {
		switch {
		case w.stats == nil || w.stats.Err != nil:
			return math.NaN()
		case st.name == "min":
			return -st.value(w.stats)
		}
		return st.value(w.stats)
	}
	return sortOrder{st.name, func(a, b weightRow) int { return cmp.Compare(value(b), value(a)) }}
}

func (st statistic) cell(s *stats.Stats) text.Line {
	switch {
	case s == nil || s.Err != nil:
		return text.Muted("-")
	case st.exact != nil && st.exact(s) != "" && len(st.exact(s)) < cellWidth:
		return text.New(themes.Number, st.exact(s))
	case !st.isCount:
		return text.New(themes.Number, display.Approx(st.value(s)))
	case st.value(s) == 0:
		return text.Muted("0")
	}
	return text.New(st.nonZeroRole, display.ShortFloat(st.value(s)))
}

// statColumns lays out a name and as many statistics as fit, always including the sort column.
func (p *initializersPane) statColumns(width int, name func(width int) text.Line, cell func(statistic) text.Line) text.Line {
	all := statistics()
	shown := all[:min(max((width-24)/cellWidth, 1), len(all))]
	for _, st := range all[len(shown):] {
		if st.name == p.order.name {
			shown[len(shown)-1] = st
		}
	}
	nameWidth := width - len(shown)*cellWidth
	l := name(nameWidth).Fit(nameWidth)
	for _, st := range shown {
		l = append(l, cell(st).AlignRight(cellWidth)...)
	}
	return l
}
