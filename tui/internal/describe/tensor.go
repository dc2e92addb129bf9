package describe

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/inspector"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// Storage returns a word for where a tensor's data is.
func Storage(t model.Tensor) string {
	if _, _, sparse := t.Sparse(); sparse {
		return "sparse"
	}
	return map[model.Storage]string{model.TypedStorage: "typed", model.RawStorage: "raw", model.ExternalStorage: "external"}[t.Storage()]
}

func storageDetail(t model.Tensor) string {
	if values, _, sparse := t.Sparse(); sparse {
		return "sparse, as " + display.Plural(values.Len(), "value") + " and their indices"
	}
	switch ref, err := t.External(); {
	case t.Storage() == model.RawStorage:
		return "in the model file, as raw bytes"
	case t.Storage() == model.TypedStorage:
		return "in the model file, as a typed list"
	case err != nil:
		return "as external data: " + err.Error()
	default:
		return fmt.Sprintf("in %s, from byte %s", ref.Location, display.Count(ref.Offset))
	}
}

func (p Page) tensor(t model.Tensor) {
	p.Properties(
		widget.Property{Label: "type", Value: t.Type().String(), Role: themes.Declared},
		widget.NumberProperty("size", display.Plural(t.Len(), "value")+", "+display.Bytes(t.Size())),
		widget.Property{Label: "stored", Value: storageDetail(t)},
	)
	inspect := widget.Link{Follow: func() { inspector.Open(p.App, t.Name(), t) }}
	p.AddLink(text.New(themes.Accent, "Inspect: statistics, heat map, values ›"), inspect)
	preview, ready := p.App.TensorPreview(t)
	if t.Len() == 0 {
		return
	}
	p.Heading("First values", "")
	switch {
	case !ready:
		p.Add(text.Muted("reading…"))
	case preview.Err != nil:
		p.Text(themes.Error, "✗ "+preview.Err.Error())
	default:
		p.grid(preview.Values)
	}
	if low, high, ok := finiteRange(preview.Sample); ok && len(preview.Sample) >= 16 {
		p.Heading("Histogram", sampleNote(t, preview))
		p.Add(text.VerticalBars(themes.Weight, histogram(preview.Sample, low, high, min(p.Width, len(preview.Sample)/4)), 4)...)
		p.Add(text.Justify(text.Muted(display.Approx(low)), text.Muted(display.Approx(high)), min(p.Width, max(len(preview.Sample)/4, 20))))
	}
}

func sampleNote(t model.Tensor, preview ui.TensorPreview) string {
	if int64(len(preview.Sample)) < t.Len() {
		return "first " + display.Count(len(preview.Sample))
	}
	return ""
}

func (p Page) grid(values []string) {
	column := 1
	for _, v := range values {
		column = max(column, min(text.Width(v)+2, p.Width))
	}
	perRow := p.Width / column
	for row := range slices.Chunk(values[:min(len(values), max(3*perRow, 8))], perRow) {
		var l text.Line
		for _, v := range row {
			l = append(l, text.New(themes.Number, v).AlignRight(column)...)
		}
		p.Add(l)
	}
}

// tensorSummary writes a tensor in one line: its values if they are few, and otherwise its histogram and range.
func (p Page) tensorSummary(indent int, t model.Tensor) {
	var l text.Line
	preview, ready := p.App.TensorPreview(t)
	switch low, high, ok := finiteRange(preview.Sample); {
	case !ready:
		l = text.Muted("reading…")
	case preview.Err != nil:
		l = text.New(themes.Error, "✗ "+preview.Err.Error())
	case ok && t.Len() > 12:
		bars := text.VerticalBars(themes.Weight, histogram(preview.Sample, low, high, 12), 1)[0]
		l = text.Join(bars, text.Newf(themes.Muted, "  %s … %s  %s", display.Approx(low), display.Approx(high), sampleNote(t, preview)))
	default:
		l = text.Join(text.Muted("= "), text.New(themes.Number, strings.Join(preview.Values, ", ")))
	}
	p.Add(text.Join(text.Space(indent), l))
}

// finiteRange returns the range of the finite values. It reports false if the range is empty or a single number.
func finiteRange(sample []float64) (low, high float64, ok bool) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range sample {
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			low, high = min(low, v), max(high, v)
		}
	}
	return low, high, low < high
}

func histogram(sample []float64, low, high float64, bins int) []float64 {
	counts := make([]float64, bins)
	for _, v := range sample {
		if fraction := (v/2 - low/2) / (high/2 - low/2); fraction >= 0 && fraction <= 1 {
			counts[min(int(fraction*float64(bins)), bins-1)]++
		}
	}
	return counts
}

// AmbiguousInitializer writes an initializer that cannot be looked up, because its name is empty or duplicated.
func (p Page) AmbiguousInitializer(t model.Tensor) {
	p.Title = text.New(themes.Weight, "Initializer").Bold()
	p.Text(themes.Plain, t.Name())
	p.Text(themes.Warning, "▲ This initializer's name is empty, or another value has the same name.")
	p.Gap()
	p.tensor(t)
}
