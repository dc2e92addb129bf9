package precision

import (
	"io"
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// clampRange is the range to which the magnitudes of a constant's finite, nonzero elements are clamped. The zero value clamps nothing.
type clampRange struct{ lower, upper float32 }

func (limits clampRange) apply(numbers []float32) {
	if limits == (clampRange{}) {
		return
	}
	for i, number := range numbers {
		switch size := float32(math.Abs(float64(number))); {
		case size > 0 && size < limits.lower:
			numbers[i] = number / size * limits.lower
		case limits.upper > 0 && size > limits.upper && size <= math.MaxFloat32:
			numbers[i] = number / size * limits.upper
		}
	}
}

// castTensor returns a tensor in another type. A large or external tensor is converted later, when it is read.
func castTensor(p *patch.Patch, t model.Tensor, to model.Elem, limits clampRange) (*onnxpb.TensorProto, error) {
	if err := t.CheckData(); err != nil {
		return nil, err
	}
	open := func() (io.Reader, error) { return array.NewCastReader(t, to, limits.apply) }
	if isExternal := raw.Of(p.Model()).IsExternal(raw.Of(t)); isExternal || t.Len() > maxSmallElements {
		return p.Lazy(to, t.Dims(), isExternal, open), nil
	}
	r, err := open()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return raw.Of(model.NewRawTensor(to, data, t.Dims()...)), err
}
