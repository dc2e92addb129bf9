// Package dimtrace defines the request that package edit sends to package infer
// when a fixed input dim changes, and the report that comes back.
package dimtrace

import "onnxtui/model"

// A Request describes a dim that changes from the fixed size Was to Now. The model's inputs must already call that dim Name.
type Request struct {
	Name string
	Was  int64
	Now  model.Dim
}

// A Report lists the fixes that adapt nodes to the new dim, and the nodes that could
// not be proved correct. DimReport in package edit explains each list.
type Report struct {
	Fixes []Fix

	Assumed, Unproven, Mixing, Unchecked, Waiting, Interleaved []model.Node
}

// A Fix replaces one input of a node.
type Fix struct {
	Node model.Node
	Slot int
	Kind Kind
	List []Entry
	Rank int // of the input, for Offset

	// For Tile, if Block is above 0, only the first Block positions along Axis are kept and repeated.
	Axis  int
	Block int64
}

// A Kind says what a [Fix] does with its List.
type Kind int

// The kinds.
const (
	Replace Kind = iota // the input is a list of sizes, and List takes its place
	Tile                // the input is data, and List says how often to repeat each axis
	Offset              // the input holds indices, which need an offset for each sample; List has the old sizes of the indexed axes

	// SplitAttribute is like Replace for the attribute "split". A List that is not constant stands for equal parts.
	SplitAttribute
)

// OffsetName is in the names of the values that an Offset fix adds.
const OffsetName = "_per_sample"

// An Entry of a list is Constant + PerDim × the dim + PerAxis × an axis of the node's
// first input, or the old list's entry if Keep is set. A Divisor above 0 divides that, rounding down.
type Entry struct {
	Constant, PerDim int64
	PerAxis, Axis    int64
	Divisor          int64
	Keep             bool
}

// Constants returns the list as numbers, or nil if it must be computed when the model runs.
func (f Fix) Constants() []int64 {
	var numbers []int64
	for _, e := range f.List {
		if e.Keep || e.PerDim != 0 || e.PerAxis != 0 {
			return nil
		}
		numbers = append(numbers, e.Constant)
	}
	return numbers
}
