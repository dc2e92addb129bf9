package runpane

import (
	"math"
	"slices"

	"onnxtui/internal/app/recording"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/metric"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// valuesTable lists the inputs, the outputs of each node, and the node that failed.
func valuesTable(s tableSource) *table {
	r := s.Recording
	t := &table{profile: s.Profile, sortBy: modelOrder, cause: causeOf(r), empty: "No value was computed."}
	t.plot = plot{title: "largest |value|", format: describe.Number, isLog: true, warnAbove: recording.Float16Max}
	overflows, listed := map[model.Value]bool{}, map[model.Value]bool{}
	for _, o := range r.Overflows {
		overflows[o.Value] = true
	}
	add := func(v model.Value) {
		recorded := r.Value(v)
		if recorded == nil {
			return
		}
		newRow := row{at: ui.ProducerPlace(v), value: v, position: len(t.rows), last: len(t.rows)}
		if recorded.IsBroken() {
			newRow.severity = themes.Error
		} else if overflows[v] {
			newRow.severity = themes.Warning
		}
		if magnitude := metric.Magnitude(s.Run, v); magnitude > 0 {
			t.plot.points = append(t.plot.points, point{newRow.position, magnitude})
		}
		t.rows = append(t.rows, newRow)
	}
	for _, in := range r.Inputs.Inputs {
		if v, defined := r.Model.Graph().Value(in.Name); defined {
			add(v)
		}
	}
	graphs := outlineCache{}
	for _, n := range r.Nodes {
		if n.IsConstant() {
			continue
		}
		if !s.key.showsShapeNodes && graphs.isShapeNode(r, n) {
			t.hidden++
			continue
		}
		for _, v := range nonFiniteConstants(r, n) {
			if !listed[v] {
				listed[v] = true
				add(v)
			}
		}
		for _, v := range describe.Values(ui.AtNode(n)) {
			add(v)
		}
	}
	if f := r.Failure; f != nil && f.Node != (model.Node{}) {
		t.plot.points = append(t.plot.points, point{len(t.rows), math.Inf(1)})
		t.rows = append(t.rows, row{at: ui.AtNode(f.Node), position: len(t.rows), last: len(t.rows), severity: themes.Error})
	}
	shapeWidth := len("failed")
	for i := 0; i < len(t.rows); i += 1 + len(t.rows)/1000 {
		if v := t.rows[i].value; v != (model.Value{}) {
			shapeWidth = max(shapeWidth, min(len(r.Value(v).Type.Short()), 20))
		}
	}
	t.columns = slices.Insert(valueColumns(s, shapeWidth), 5, costColumns(s.Profile, true)[:2]...)
	return t
}

// isShapeNode reports whether a node depends only on shapes and constants, and outputs only integer scalars or vectors.
func (o outlineCache) isShapeNode(r *recording.Recording, n model.Node) bool {
	if n.Graph() != r.Model.Graph() || !o.get(n.Graph()).IsShapeNode(n) {
		return false
	}
	return !slices.ContainsFunc(describe.Values(ui.AtNode(n)), func(v model.Value) bool {
		recorded := r.Value(v)
		return recorded == nil || v.IsOutput() || recorded.Type.Elem.IsFloat() || len(recorded.Type.Shape) > 1
	})
}

// nonFiniteConstants returns a node's initializers and constants that hold NaN or infinity. Finite ones get no row.
func nonFiniteConstants(r *recording.Recording, n model.Node) (values []model.Value) {
	for slot := range n.NumInputs() {
		v, given := n.Input(slot)
		if !given {
			continue
		}
		if producer, _, computed := v.Producer(); v.IsWeight() || computed && producer.IsConstant() {
			if recorded := r.Value(v); recorded != nil && (recorded.IsBroken() || r.NonFinite != nil && r.NonFinite.Value == v) {
				values = append(values, v)
			}
		}
	}
	return values
}

// causeOf returns the node that failed, or else the origin of a NaN, an infinity or an overflow.
func causeOf(r *recording.Recording) ui.Place {
	switch {
	case r.Failure != nil && r.Failure.Node != model.Node{}:
		return ui.AtNode(r.Failure.Node)
	case r.NonFinite != nil:
		return ui.ProducerPlace(r.NonFinite.Value)
	case r.InternalNonFinite != nil:
		return ui.AtNode(r.InternalNonFinite.Node)
	case len(r.Overflows) > 0:
		return ui.ProducerPlace(r.Overflows[0].Value)
	}
	return ui.Place{}
}

func valueColumns(s tableSource, shapeWidth int) []column {
	// valueColumn handles the row of a failed node, which has no value.
	valueColumn := func(c column, amount func(*recording.Value) float64, cell func(*recording.Value) text.Line) column {
		c.cell = func(r *row) text.Line {
			if r.value == (model.Value{}) {
				return text.New(themes.Error, ui.If(c.name == "shape", "failed"))
			}
			return cell(s.Recording.Value(r.value))
		}
		if amount != nil {
			c.sortValue = func(r *row) float64 {
				if r.value == (model.Value{}) {
					return math.NaN()
				}
				return amount(s.Recording.Value(r.value))
			}
		}
		return c
	}
	statistic := func(name string, width, displayOrder int, amount func(*recording.Value) float64, format func(float64) string) column {
		finite := func(v *recording.Value) float64 {
			if v.Count == 0 {
				return math.NaN()
			}
			return amount(v)
		}
		return valueColumn(column{name: name, width: width, displayOrder: displayOrder}, finite, func(v *recording.Value) text.Line {
			return numberCell(finite(v), format)
		})
	}
	zeros := func(v *recording.Value) float64 { return float64(v.Zeros) / float64(v.Count+v.NaN+v.Inf) }
	return []column{
		valueColumn(column{name: "shape", width: shapeWidth + 2, displayOrder: -9, alignLeft: true},
			func(v *recording.Value) float64 { return float64(v.Bytes) },
			func(v *recording.Value) text.Line {
				return describe.FitType(text.New(themes.Declared, v.Type.Short()), shapeWidth)
			}),
		valueColumn(column{name: "max", width: 10, displayOrder: -7}, func(v *recording.Value) float64 { return minOrMax(v, 1) },
			func(v *recording.Value) text.Line { return minOrMaxCell(v, 1) }),
		valueColumn(column{name: "min", width: 10, displayOrder: -8}, func(v *recording.Value) float64 { return -minOrMax(v, -1) },
			func(v *recording.Value) text.Line { return minOrMaxCell(v, -1) }),
		valueColumn(column{name: "histogram", width: recording.Bins + 2, displayOrder: 9, alignLeft: true}, nil, describe.Sparkline),
		statistic("zeros", 7, -4, zeros, formatFraction),
		statistic("std", 10, -5, func(v *recording.Value) float64 { return v.Std() }, describe.Number),
		statistic("mean", 10, -6, func(v *recording.Value) float64 { return v.Mean }, describe.Number),
	}
}

// minOrMax returns a value's maximum, or its minimum if sign is -1. NaN counts as an infinity of that sign.
func minOrMax(v *recording.Value, sign int) float64 {
	switch positiveInf := v.Inf - v.NegativeInf; {
	case v.NaN > 0, sign > 0 && positiveInf > 0, sign < 0 && v.NegativeInf > 0:
		return math.Inf(sign)
	case v.Count == 0 && v.Inf > 0:
		return math.Inf(-sign)
	case v.Count == 0:
		return math.NaN()
	case sign > 0:
		return v.Max
	}
	return v.Min
}

func minOrMaxCell(v *recording.Value, sign int) text.Line {
	low, high := describe.MinMax(v)
	exact := ui.IfElse(sign > 0, high, low)
	switch amount := minOrMax(v, sign); {
	case v.NaN > 0 && v.Count == 0:
		return text.New(themes.Error, "NaN")
	case v.NaN > 0 && sign < 0: // the other column still has a number
		return text.New(themes.Error, display.Percent(float64(v.NaN), float64(v.NaN+v.Count+v.Inf))+" NaN")
	case v.NaN > 0 && v.Inf == v.NegativeInf:
		return text.New(themes.Number, exact)
	case math.IsNaN(amount):
		return text.Muted("-")
	case math.IsInf(amount, 0):
		exact = ui.IfElse(amount > 0, "inf", "-inf")
	case len(exact) > 9:
		exact = describe.Number(amount)
	}
	switch {
	case v.IsMask || !v.IsFinite() && !v.IsBroken():
		return text.Muted(exact)
	case math.IsInf(minOrMax(v, sign), 0):
		return text.New(themes.Error, exact)
	}
	return text.New(themes.Number, exact)
}
