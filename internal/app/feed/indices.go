package feed

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
)

// tableSize returns the number of rows in the smallest table that the input indexes. A table of unknown size counts as one row.
func (spec tensorSpec) tableSize() (rows int64, isIndex bool) {
	rows = math.MaxInt64
	for _, u := range spec.uses {
		if size, indexes := spec.indexedSize(u); indexes {
			rows, isIndex = min(rows, max(size-u.offset, 1)), true
		}
	}
	return rows, isIndex
}

// An indexing says which input is the table that an operator's indices select from, and along which axis.
type indexing struct{ table, axis int }

const (
	axisAttribute = -100 - iota // the node's attribute gives the axis
	leadingAxes                 // each row of indices indexes the first axes, as in GatherND
)

type opInput struct {
	op   string
	slot int
}

var indexings = map[opInput]indexing{
	{"Gather", 1}: {0, axisAttribute}, {"GatherElements", 1}: {0, axisAttribute}, {"GatherBlockQuantized", 1}: {0, 0},
	{"Scatter", 1}: {0, axisAttribute}, {"ScatterElements", 1}: {0, axisAttribute},
	{"GatherND", 1}: {0, leadingAxes}, {"ScatterND", 1}: {0, leadingAxes},
	{"EmbedLayerNormalization", 0}: {2, 0}, {"EmbedLayerNormalization", 1}: {4, 0}, {"EmbedLayerNormalization", 8}: {3, 0},
	{"QEmbedLayerNormalization", 0}: {2, 0}, {"QEmbedLayerNormalization", 1}: {4, 0},
	{"NegativeLogLikelihoodLoss", 1}: {0, 1}, {"SoftmaxCrossEntropyLoss", 1}: {0, 1},
	{"ArrayFeatureExtractor", 1}: {0, -1}, {"RoiAlign", 2}: {0, 0}, {"MaxUnpool", 1}: {0, -1},
}

func (spec tensorSpec) indexedSize(u use) (size int64, indexes bool) {
	if u.OpType() == "OneHot" && u.slot == 0 {
		depth, _ := largestConstant(u.Node, 1)
		return depth, true
	}
	how, indexes := indexings[opInput{u.OpType(), u.slot}]
	table, given := u.Input(how.table)
	if !indexes || !given {
		return 0, false
	}
	t, along := spec.types().Type(table), int64(how.axis)
	switch how.axis {
	case axisAttribute:
		along = op.Of(u.Node).Int("axis")
	case leadingAxes:
		if sizes := fixedDims(t); len(sizes) > 0 {
			return slices.Min(sizes), true
		}
	}
	if axis, err := op.Axis(along, len(t.Shape)); err == nil {
		size, _ = t.Shape[axis].Size()
	}
	return size, true
}
