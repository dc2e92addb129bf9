package runpane

import (
	"fmt"
	"math"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/quantization"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

func formatWith(format string) func(float64) string {
	return func(v float64) string { return fmt.Sprintf(format, v) }
}

func formatFraction(fraction float64) string { return display.Percent(fraction, 1) }

// compareTable lists each value that has a counterpart in the reference.
func compareTable(s tableSource) *table {
	t := &table{sortBy: modelOrder, minNameWidth: 28, plot: plot{title: "error", format: compare.Percent, isLog: true}}
	if s.Comparison == nil || s.Comparison.Err != nil {
		return t
	}
	t.empty = "No intermediate value of this model has a counterpart in the reference."
	cause := s.Comparison.Cause
	for i := range s.Comparison.Values {
		pair := &s.Comparison.Values[i]
		newRow := row{at: ui.ProducerPlace(pair.B), value: pair.B, pair: pair, position: i, last: i}
		if cause != nil && newRow.at.Node == cause.Node {
			newRow.severity = themes.Error
		}
		t.rows, t.plot.points = append(t.rows, newRow), append(t.plot.points, point{i, pair.Error})
	}
	if cause != nil && cause.Node != (model.Node{}) {
		t.cause = ui.AtNode(cause.Node)
	} else if worst := s.Comparison.Worst(1); s.Comparison.Agree && len(worst) > 0 && worst[0].Added >= compare.RoundingError {
		t.mostError, t.cause = &worst[0], ui.AtNode(worst[0].Node())
	}
	of := func(amount func(*compare.Pair) float64) func(*row) float64 {
		return func(r *row) float64 { return amount(r.pair) }
	}
	errorColumn := numberColumn("error", 10, 0, of(func(p *compare.Pair) float64 { return p.Error }), compare.Percent)
	errorColumn.cell = func(r *row) text.Line {
		return text.New(map[bool]themes.Role{true: themes.Muted, false: themes.Warning}[r.pair.Agree], compare.Percent(r.pair.Error))
	}
	t.columns = []column{
		errorColumn,
		numberColumn("added", 10, 1, of(func(p *compare.Pair) float64 { return p.Added }), compare.Percent),
		ascending(numberColumn("SNR", 10, 2, of(func(p *compare.Pair) float64 { return p.SNR }), compare.Decibels)),
		numberColumn("max |diff|", 12, 4, of(func(p *compare.Pair) float64 { return p.MaxAbs }), describe.Number),
		ascending(numberColumn("cosine", 10, 3, of(func(p *compare.Pair) float64 { return p.Cosine }), formatWith("%.6f"))),
		{name: "paired with", width: 28, displayOrder: 5, alignLeft: true, cell: func(r *row) text.Line {
			return text.Name(themes.Muted, r.pair.A.Name(), 26)
		}},
	}
	return t
}

// ascending makes a column sort its smallest value first.
func ascending(c column) column {
	amount := c.sortValue
	c.sortValue = func(r *row) float64 { return -amount(r) }
	return c
}

// quantizationTable lists the quantized tensors, the most suspicious first.
func quantizationTable(s tableSource) *table {
	t := &table{}
	if s.Quantization == nil || s.Quantization.Err != nil {
		return t
	}
	t.empty = "No quantized tensor was computed."
	for i := range s.Quantization.Tensors {
		tensor := &s.Quantization.Tensors[i]
		newRow := row{at: ui.ProducerPlace(tensor.Value), value: tensor.Value, tensor: tensor}
		if tensor.Node != (model.Node{}) {
			newRow.position, newRow.last = tensor.Node.Index(), tensor.Node.Index()
		}
		if tensor.Warning != "" {
			newRow.severity = themes.Warning
		}
		t.rows = append(t.rows, newRow)
	}
	if len(t.rows) > 0 && t.rows[0].severity == themes.Warning {
		t.cause = t.rows[0].at
	}
	of := func(amount func(*quantization.Tensor) float64) func(*row) float64 {
		return func(r *row) float64 { return amount(r.tensor) }
	}
	t.columns = []column{
		numberColumn("scale", 9, 0, of(func(q *quantization.Tensor) float64 { return q.Scale }), formatWith("%.3g")),
		{name: "levels", width: 9, displayOrder: 4,
			sortValue: of(func(q *quantization.Tensor) float64 { return -float64(q.LevelsUsed) / float64(q.Levels) }),
			cell:      func(r *row) text.Line { return levels(r.tensor) }},
		numberColumn("clipped", 8, 3, of(func(q *quantization.Tensor) float64 { return q.Clipped }), formatFraction),
		ascending(numberColumn("SNR", 8, 5, of(func(q *quantization.Tensor) float64 { return q.SNR }), compare.Decibels)),
		numberColumn("zero", 5, 1, of(func(q *quantization.Tensor) float64 { return q.ZeroPoint }), describe.Number),
		{name: "real range", width: 12, displayOrder: 2, sortValue: of(func(q *quantization.Tensor) float64 { return q.High - q.Low }),
			cell: func(r *row) text.Line {
				return text.Newf(themes.Number, "%s…%s", shortNumber(r.tensor.Low), shortNumber(r.tensor.High))
			}},
	}
	return t
}

// shortNumber formats two significant digits, or three from 10 up.
func shortNumber(v float64) string {
	return fmt.Sprintf(ui.IfElse(math.Abs(v) >= 10, "%.3g", "%.2g"), v)
}

func levels(q *quantization.Tensor) text.Line {
	if q.Levels == 0 {
		return text.Muted("-")
	}
	return text.Join(text.New(themes.Number, display.Short(int64(q.LevelsUsed))), text.Muted("/"+display.Short(int64(q.Levels))))
}
