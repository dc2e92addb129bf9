package tui

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

const (
	previewValues     = 48
	previewSampleSize = 4096
	maxCachedPreviews = 1024
)

// A previewCache holds the first values of recently viewed tensors.
type previewCache struct {
	cached  map[model.Tensor]ui.TensorPreview
	pending []model.Tensor
	busy    bool
}

func (r *root) TensorPreview(t model.Tensor) (ui.TensorPreview, bool) {
	if t.InMemory() {
		return readPreview(t), true
	}
	preview, known := r.previews.cached[t]
	if !known {
		r.previews.pending = append(r.previews.pending[max(len(r.previews.pending)-maxCachedPreviews/2, 0):], t)
	}
	return preview, known
}

// loadPreviews reads the pending tensors in the background, one batch at a time.
func (r *root) loadPreviews() {
	pending := r.previews.pending
	if r.previews.busy || len(pending) == 0 {
		return
	}
	r.previews.pending, r.previews.busy = nil, true
	r.Background(func(context.Context) func() {
		read := map[model.Tensor]ui.TensorPreview{}
		for _, t := range pending {
			read[t] = readPreview(t)
		}
		return func() {
			if len(r.previews.cached) < maxCachedPreviews {
				maps.Copy(read, r.previews.cached)
			}
			r.previews.cached, r.previews.busy = read, false
			r.invalidatePanes()
		}
	})
}

func readPreview(t model.Tensor) (preview ui.TensorPreview) {
	switch elem := t.Elem(); {
	case elem == model.String:
		texts, err := t.Texts(previewValues)
		for _, s := range texts {
			preview.Values = append(preview.Values, `"`+display.Truncate(s, 80)+`"`)
		}
		preview.Err = err
	case elem.IsInteger():
		ints, err := t.Ints(previewValues)
		for _, i := range ints {
			if elem == model.Uint64 {
				preview.Values = append(preview.Values, fmt.Sprint(uint64(i)))
			} else {
				preview.Values = append(preview.Values, fmt.Sprint(i))
			}
		}
		if preview.Err = err; err == nil {
			preview.Sample, preview.Err = t.Floats(previewSampleSize)
		}
	default:
		preview.Sample, preview.Err = t.Floats(previewSampleSize)
		preview.Values = formatFloats(elem, preview.Sample[:min(len(preview.Sample), previewValues)])
	}
	return preview
}

func formatFloats(elem model.Elem, values []float64) (texts []string) {
	for i, v := range values {
		switch {
		case elem == model.Bool:
			texts = append(texts, strconv.FormatBool(v != 0))
		case !elem.IsComplex():
			texts = append(texts, display.Approx(v))
		case i%2 == 1:
			texts = append(texts, fmt.Sprintf("%.4g%+.4gi", values[i-1], v))
		}
	}
	return texts
}
