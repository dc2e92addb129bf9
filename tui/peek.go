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
	peekedValues = 48
	peekedSample = 4096
	keptPeeks    = 1024
)

// A peekCache keeps the first values of the tensors that were looked at last.
type peekCache struct {
	known  map[model.Tensor]ui.Peek
	wanted []model.Tensor
	busy   bool
}

func (r *root) Peek(t model.Tensor) (ui.Peek, bool) {
	if t.InMemory() {
		return readPeek(t), true
	}
	peek, known := r.peeks.known[t]
	if !known {
		r.peeks.wanted = append(r.peeks.wanted[max(len(r.peeks.wanted)-keptPeeks/2, 0):], t)
	}
	return peek, known
}

// readPeeks reads what was wanted, one batch at a time.
func (r *root) readPeeks() {
	wanted := r.peeks.wanted
	if r.peeks.busy || len(wanted) == 0 {
		return
	}
	r.peeks.wanted, r.peeks.busy = nil, true
	r.Background(func(context.Context) func() {
		read := map[model.Tensor]ui.Peek{}
		for _, t := range wanted {
			read[t] = readPeek(t)
		}
		return func() {
			if len(r.peeks.known) < keptPeeks {
				maps.Copy(read, r.peeks.known)
			}
			r.peeks.known, r.peeks.busy = read, false
			r.changed()
		}
	})
}

func readPeek(t model.Tensor) (peek ui.Peek) {
	switch elem := t.Elem(); {
	case elem == model.String:
		texts, err := t.Texts(peekedValues)
		for _, s := range texts {
			peek.Values = append(peek.Values, `"`+display.Head(s, 80)+`"`)
		}
		peek.Err = err
	case elem.IsInteger():
		ints, err := t.Ints(peekedValues)
		for _, i := range ints {
			if elem == model.Uint64 {
				peek.Values = append(peek.Values, fmt.Sprint(uint64(i)))
			} else {
				peek.Values = append(peek.Values, fmt.Sprint(i))
			}
		}
		if peek.Err = err; err == nil {
			peek.Sample, peek.Err = t.Floats(peekedSample)
		}
	default:
		peek.Sample, peek.Err = t.Floats(peekedSample)
		peek.Values = formatFloats(elem, peek.Sample[:min(len(peek.Sample), peekedValues)])
	}
	return peek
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
