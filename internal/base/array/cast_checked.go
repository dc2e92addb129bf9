package array

import (
	"fmt"
	"math"

	"onnxtui/model"
)

// CastChecked is a checked [Array.As]. It allows rounding of floats, but fails if a value is out of range, or if an integer type
// would lose a fraction.
func (a *Array) CastChecked(elem model.Elem) (*Array, error) {
	switch {
	case a.Elem == elem:
		return a, nil
	case !IsReal(a.Elem) || !IsReal(elem):
		return nil, fmt.Errorf("%s values cannot be converted to %s", a.Elem, elem)
	case a.Elem == model.Uint64 && elem == model.Int64: // float64 cannot tell values near the int64 limit apart
		for _, v := range Data[uint64](a) {
			if v > math.MaxInt64 {
				return nil, fmt.Errorf("%s cannot hold %d", elem, v)
			}
		}
		return a.As(elem), nil
	}
	for start := 0; start < a.Len(); start += readBlockElements {
		if _, err := elem.Encode(Data[float64](a.Range(start, min(start+readBlockElements, a.Len())).As(model.Float64))); err != nil {
			return nil, err
		}
	}
	return a.As(elem), nil
}
