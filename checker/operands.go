package checker

import (
	"slices"
	"strings"

	"onnxtui/model/edit"
)

// operands holds what operators need of inputs that do not bear on the shapes of
// their outputs. Runtimes look at these only in a run.
var operands = byName(map[string]func(*fitting){
	"If BlackmanWindow HammingWindow HannWindow": single(0),
	"CumSum CumProd Trilu":                       single(1),
	"Clip Dropout DFT":                           single(1, 2),
	"Loop":                                       single(0, 1),
	"Range":                                      single(0, 1, 2),
	"MelWeightMatrix":                            single(0, 1, 2, 3, 4),
	"STFT":                                       single(1, 3),
	"MatMulInteger":                              single(2),
	"QLinearMatMul":                              single(1, 2, 6, 7),

	"ConstantOfShape": list(0),
	`Reshape Squeeze ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
	 ReduceSum ReduceSumSquare`: list(1),

	"Conv":        func(f *fitting) { fitFilters(f, 1); f.shaped(2, f.size(1, 0)) },
	"ConvInteger": func(f *fitting) { fitFilters(f, 1); single(2)(f) },
	"QLinearConv": func(f *fitting) {
		fitFilters(f, 3)
		single(1, 2, 6, 7)(f)
		perChannel(f, 4, f.size(3, 0))
		perChannel(f, 5, f.size(3, 0))
		f.shaped(8, f.size(3, 0))
	},
	"ConvTranspose": func(f *fitting) { fitKernel(f, 1); f.shaped(2, times(f.size(1, 1), f.setting("group", 1))) },
	"DeformConv":    fitDeformation,
	"MaxUnpool":     func(f *fitting) { f.like(1, 0) },
	"Resize":        fitInterpolation,
	"Pad":           fitPads,
	"GridSample": func(f *fitting) {
		if grid, known := f.sizes(1); known && len(grid) > 2 {
			f.shaped(1, append(grid[:len(grid)-1], int64(len(grid)-2))...)
		}
	},
	"NonMaxSuppression": func(f *fitting) {
		f.shaped(0, anySize, anySize, 4)
		f.shaped(1, f.size(0, 0), anySize, f.size(0, 1))
		single(2, 3, 4)(f)
	},

	"InstanceNormalization":               func(f *fitting) { f.shaped(1, f.size(0, 1)); f.shaped(2, f.size(0, 1)) },
	"GroupNormalization":                  fitGroups,
	"LayerNormalization RMSNormalization": func(f *fitting) { f.broadcasts(1, 2) },
	"PRelu": func(f *fitting) {
		if f.schema.Since() >= 7 {
			f.broadcasts(1)
		}
	},
	"RNN":             recurrence(1),
	"GRU":             recurrence(3),
	"LSTM":            recurrence(4),
	"Attention":       fitAttention,
	"RotaryEmbedding": fitRotation,
	"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": func(f *fitting) {
		if scores, _ := f.sizes(0); len(scores) > 1 {
			f.shaped(2, scores[1])
			f.shaped(1, slices.Delete(scores, 1, 2)...)
		}
	},
	"QuantizeLinear DequantizeLinear": fitScales,

	"Gather":                  fitIndices,
	"GatherElements":          fitElements,
	"Scatter ScatterElements": func(f *fitting) { fitElements(f); f.like(2, 1) },
	"ScatterND":               fitUpdates,
	"OneHot":                  func(f *fitting) { single(1)(f); f.shaped(2, 2) },
	"ReverseSequence":         func(f *fitting) { f.shaped(1, f.size(0, f.setting("batch_axis", 1))) },
	"Det": func(f *fitting) {
		if !agree(f.size(0, -1), f.size(0, -2)) {
			f.misfit(0, "square")
		}
	},
	"Mod": func(f *fitting) {
		if t, _ := f.pass.input(f.node, 0); t.Elem.IsFloat() && f.setting("fmod", 0) == 0 {
			f.fail("needs fmod = 1 for %s", t.Elem)
		}
	},
})

// byName spreads a table whose keys list operators.
func byName(lists map[string]func(*fitting)) map[string]func(*fitting) {
	table := map[string]func(*fitting){}
	for names, check := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] = check
		}
	}
	return table
}

func single(slots ...int) func(*fitting) {
	return func(f *fitting) {
		for _, slot := range slots {
			if !f.isSingle(slot) {
				f.misfit(slot, "to be one value")
			}
		}
	}
}

func list(slot int) func(*fitting) {
	return func(f *fitting) {
		if sizes, _ := f.sizes(slot); len(sizes) > 1 {
			f.misfit(slot, "to have one axis")
		}
	}
}

func perChannel(f *fitting, slot int, channels int64) {
	if !f.isSingle(slot) {
		f.shaped(slot, channels)
	}
}

func fitScales(f *fitting) {
	axis, block := f.setting("axis", 1), f.setting("block_size", 0)
	blocks, known := f.sizes(0)
	if rank := int64(len(blocks)); block <= 0 {
		perChannel(f, 1, f.size(0, axis))
	} else if known && axis >= -rank && axis < rank {
		if size := &blocks[(axis+rank)%rank]; *size != anySize {
			*size = (*size-1)/block + 1
		}
		f.shaped(1, blocks...)
	}
	if !f.isSingle(1) || !f.isSingle(2) {
		f.like(2, 1)
	}
}

func fitIndices(f *fitting) {
	v, ok := f.Input(1)
	size := f.size(0, f.setting("axis", 0))
	if !ok || size == anySize || f.Graph() != f.pass.model.Graph() || v.IsInput() {
		return
	}
	var indices []int64
	if t, stored := edit.Stored(v); stored && t.InMemory() {
		indices, _ = t.Ints(1024) // another rule says why they cannot be read
	}
	if i := slices.IndexFunc(indices, func(i int64) bool { return i < -size || i >= size }); i >= 0 {
		f.fail("takes index %d on an axis of %d, which fails in the first run", indices[i], size)
	}
}

func fitElements(f *fitting) {
	data, known := f.sizes(0)
	indices, alsoKnown := f.sizes(1)
	if !known || !alsoKnown {
		return
	}
	fits, rank := len(data) == len(indices), int64(len(data))
	for axis := int64(0); fits && axis < rank; axis++ {
		fits = (axis-f.setting("axis", 0))%rank == 0 || data[axis] == anySize || indices[axis] <= data[axis]
	}
	if !fits {
		f.misfit(1, "to lie within "+shapeText(data)+" on all axes but its own")
	}
}

func fitUpdates(f *fitting) {
	data, known := f.sizes(0)
	indices, _ := f.sizes(1)
	switch depth := f.size(1, -1); {
	case !known || depth == anySize:
	case depth > int64(len(data)):
		f.misfit(1, "to reach no deeper than "+shapeText(data))
	default:
		f.shaped(2, slices.Concat(indices[:len(indices)-1], data[depth:])...)
	}
}
