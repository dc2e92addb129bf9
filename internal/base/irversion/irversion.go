// Package irversion relates IR versions to opset versions.
package irversion

import "slices"

// OfOpset returns the IR version with which an opset of the default domain was released.
func OfOpset(opset int64) int64 {
	passed, _ := slices.BinarySearch([]int64{9, 10, 11, 12, 15, 19, 21, 23, 24, 25}, opset+1)
	return int64(3 + passed)
}
