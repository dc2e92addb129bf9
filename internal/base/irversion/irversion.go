// Package irversion relates IR versions to opset versions and to features of the format.
package irversion

import "slices"

// UnlistedInitializers is the first IR version in which an initializer need not be listed as an input. From this version on, a caller
// may override an initializer that is listed.
const UnlistedInitializers = 4

// OfOpset returns the IR version with which an opset of the default domain was released.
func OfOpset(opset int64) int64 {
	// Each of these opsets came with a new IR version.
	raises, _ := slices.BinarySearch([]int64{9, 10, 11, 12, 15, 19, 21, 23, 24, 25}, opset+1)
	return int64(3 + raises)
}
