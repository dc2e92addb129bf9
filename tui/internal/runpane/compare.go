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

func decibels(snr float64) string {
	if math.IsInf(snr, 1) {
		return "exact"
	}
	return fmt.Sprintf("%.1f dB", snr)
}

// compareTable has each value that has a partner in the reference.
func compareTable(s source) *table {
	t := &table{sortBy: modelOrder, nameWidth: 28, plot: plot{title: "error", format: compare.Percent, isLog: true}}
	if s.Comparison == nil || s.Comparison.Err != nil {
		return t
	}
	t.empty = "No inner value of this model has a partner in the other."
	cause := s.Comparison.Cause
	for i := range s.Comparison.Values {
		pair := &s.Comparison.Values[i]
		added := row{at: ui.Source(pair.B), value: pair.B, pair: pair, position: i, last: i}
		if cause != nil && added.at.Node == cause.Node {
			added.mark = themes.Error
		}
		t.rows, t.plot.points = append(t.rows, added), append(t.plot.points, point{i, pair.Error})
	}
	if cause != nil && cause.Node != (model.Node{}) {
		t.cause = ui.AtNode(cause.Node)
	}
	of := func(amount func(*compare.Pair) float64) func(*row) float64 {
		return func(r *row) float64 { return amount(r.pair) }
	}
	errorColumn := figure("error", 10, 0, of(func(p *compare.Pair) float64 { return p.Error }), compare.Percent)
	errorColumn.cell = func(r *row) text.Line {
		return text.New(map[bool]themes.Role{true: themes.Muted, false: themes.Warning}[r.pair.Agree], compare.Percent(r.pair.Error))
	}
	t.columns = []column{
		errorColumn,
		figure("added", 10, 1, of(func(p *compare.Pair) float64 { return p.Added }), compare.Percent),
		worstFirst(figure("SNR", 10, 2, of(func(p *compare.Pair) float64 { return p.SNR }), decibels)),
		figure("max |diff|", 12, 4, of(func(p *compare.Pair) float64 { return p.MaxAbs }), describe.Number),
		worstFirst(figure("cosine", 10, 3, of(func(p *compare.Pair) float64 { return p.Cosine }), func(v float64) string { return fmt.Sprintf("%.6f", v) })),
		{name: "paired with", width: 28, place: 5, isLeft: true, cell: func(r *row) text.Line { return text.Name(themes.Muted, r.pair.A.Name(), 26) }},
	}
	return t
}

// worstFirst has a column sort its least amount first.
func worstFirst(c column) column {
	amount := c.amount
	c.amount = func(r *row) float64 { return -amount(r) }
	return c
}

// quantizationTable has each quantized tensor, the most suspect first.
func quantizationTable(s source) *table {
	t := &table{}
	if s.Quantization == nil || s.Quantization.Err != nil {
		return t
	}
	t.empty = "No quantized tensor was computed."
	for i := range s.Quantization.Tensors {
		tensor := &s.Quantization.Tensors[i]
		added := row{at: ui.Source(tensor.Value), value: tensor.Value, tensor: tensor}
		if tensor.Node != (model.Node{}) {
			added.position, added.last = tensor.Node.Index(), tensor.Node.Index()
		}
		if tensor.Warning != "" {
			added.mark = themes.Warning
		}
		t.rows = append(t.rows, added)
	}
	if len(t.rows) > 0 && t.rows[0].mark == themes.Warning {
		t.cause = t.rows[0].at
	}
	of := func(amount func(*quantization.Tensor) float64) func(*row) float64 {
		return func(r *row) float64 { return amount(r.tensor) }
	}
	t.columns = []column{
		figure("scale", 9, 0, of(func(q *quantization.Tensor) float64 { return q.Scale }), func(v float64) string { return fmt.Sprintf("%.3g", v) }),
		{name: "levels", width: 9, place: 4, amount: of(func(q *quantization.Tensor) float64 { return -float64(q.LevelsUsed) / float64(q.Levels) }),
			cell: func(r *row) text.Line { return levels(r.tensor) }},
		figure("clipped", 8, 3, of(func(q *quantization.Tensor) float64 { return q.Clipped }), func(v float64) string { return display.Share(v, 1) }),
		worstFirst(figure("SNR", 8, 5, of(func(q *quantization.Tensor) float64 { return q.SNR }), decibels)),
		figure("zero", 5, 1, of(func(q *quantization.Tensor) float64 { return q.ZeroPoint }), describe.Number),
		{name: "real range", width: 12, place: 2, amount: of(func(q *quantization.Tensor) float64 { return q.High - q.Low }),
			cell: func(r *row) text.Line {
				return text.Newf(themes.Number, "%s…%s", brief(r.tensor.Low), brief(r.tensor.High))
			}},
	}
	return t
}

// brief has two digits, or those of a whole number below 1,000.
func brief(v float64) string { return fmt.Sprintf(ui.Either(math.Abs(v) >= 10, "%.3g", "%.2g"), v) }

func levels(q *quantization.Tensor) text.Line {
	if q.Levels == 0 {
		return text.Muted("-")
	}
	return text.Join(text.New(themes.Number, display.Short(int64(q.LevelsUsed))), text.Muted("/"+display.Short(int64(q.Levels))))
}
