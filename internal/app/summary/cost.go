package summary

import (
	"math"

	"onnxtui/internal/base/display"
	"onnxtui/model/infer"
)

// MACs returns a cost's multiply-accumulates, or "" if it has none.
func MACs(c infer.Cost) string {
	if c.MACs == 0 {
		return ""
	}
	return display.ShortFloat(c.MACs)
}

// Activations returns the size of a cost's outputs.
func Activations(c infer.Cost) string {
	switch size := display.Bytes(int64(min(c.Bytes, math.MaxInt64/2))); {
	case !c.Partial:
		return size
	case c.Bytes > 0:
		return "at least " + size
	}
	return "?"
}

// Assumption says which dims a result's costs count as 1, or is empty.
func Assumption(types *infer.Result) string {
	if names := types.Unsized(); len(names) > 0 {
		return "with " + display.List(names, 4) + " at 1"
	}
	return ""
}
