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

// Size formats a number of bytes. partial means that values of unknown size were left out.
func Size(bytes float64, partial bool) string {
	switch size := display.Bytes(int64(min(bytes, math.MaxInt64/2))); {
	case !partial:
		return size
	case bytes > 0:
		return "at least " + size
	}
	return "?"
}

// Assumption says which symbolic dimensions the costs count as 1, or is empty.
func Assumption(types *infer.Result) string {
	if names := types.Unsized(); len(names) > 0 {
		return "with " + display.List(names, 4) + " at 1"
	}
	return ""
}
