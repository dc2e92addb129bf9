package feed

import (
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/op"
)

// This file generates the inputs that an operator reads as a setting: a shape, axes, a count, a threshold.

// defaultSettings holds a typical value for an operand, by the operand's formal name.
var defaultSettings = map[string]float64{
	"starts": 0, "steps": 1, "pads": 0, "repeats": 2, "scales": 1, "depth": 10, "position": 0, "write_indices": 0,
	"start": 0, "limit": 10, "delta": 1, "min": 0, "max": 1, "ratio": 0.5, "training_mode": 0, "cond": 1,
	"max_output_boxes_per_class": 10, "iou_threshold": 0.5, "score_threshold": 0,
	"frame_step": 8, "frame_length": 16, "dft_length": 16, "num_mel_bins": 8,
	"sample_rate": 16000, "lower_edge_hertz": 0, "upper_edge_hertz": 4000, "nonpad_kv_seqlen": 1,
}

// settingGenerators returns a generator for each value that may suit a consumer which reads the input as a setting.
func (spec tensorSpec) settingGenerators() (found []generator) {
	for _, u := range spec.uses {
		formal := u.formalName()
		switch defaultValue, hasDefault := defaultSettings[formal]; {
		case strings.HasSuffix(formal, "zero_point"):
			found = append(found, constant(0))
		case strings.HasSuffix(formal, "_scale"), strings.HasSuffix(formal, "var"):
			found = append(found, uniform(0.1, 1))
		case !u.isWhole || spec.shape.Len() == 0:
		case hasDefault && u.OpType() != "MatMulNBits":
			found = append(found, constant(defaultValue))
		case spec.elem.IsInteger() || formal == "roi":
			for _, values := range spec.settingCandidates(u, formal) {
				if len(values) > 0 {
					found = append(found, cycle(values))
				}
			}
		}
	}
	return found
}

// settingCandidates returns candidate values for an operand that depends on the node's data. A candidate is empty if a size is unknown.
func (spec tensorSpec) settingCandidates(u use, formal string) [][]int64 {
	const longest = 1 << 10
	count, data, node := min(spec.shape.Len(), longest), spec.operandShape(u.Node, 0), op.Of(u.Node)
	var declared []int64
	if result, named := u.Output(0); named {
		declared = fixedDims(result.Type())
	}
	switch name := u.OpType(); {
	case name == "Reshape" && u.slot == 1:
		return [][]int64{ifLength(count, declared), ifLength(count, data), append(slices.Repeat([]int64{1}, count-1), -1)}
	case name == "ConstantOfShape":
		return [][]int64{ifLength(count, declared), {2}}
	case slices.Contains([]string{"shape", "sizes", "size", "output_shape", "image_shape"}, formal):
		return [][]int64{lastN(count, declared), lastN(count, data), {1}, {4}}
	case formal == "block_shape" && len(data) > 1 && len(declared) > 1:
		area := data[1] / max(declared[1], 1)
		return [][]int64{{int64(math.Round(math.Pow(float64(area), 1/float64(count))))}, append(slices.Repeat([]int64{1}, count-1), area)}
	case formal == "axes":
		return [][]int64{firstAxes(name, count, data), firstAxes("", count, nil)}
	case formal == "axis":
		return [][]int64{{0}, {1}}
	case formal == "ends":
		return [][]int64{{slices.Max(append(data, 1))}}
	case formal == "roi":
		return [][]int64{append(make([]int64, count/2), slices.Repeat([]int64{1}, count/2)...)}
	case formal == "split":
		return [][]int64{evenSplit(data, node.Int("axis"), count)}
	case name == "TopK" && u.slot == 1:
		return [][]int64{{min(slices.Min(append(lastN(1, data), 5)), 5)}, {1}}
	case name == "Loop" && u.slot == 0:
		return [][]int64{{3}}
	case formal == "sequence_lens" && len(data) > 1:
		return [][]int64{{data[0]}, {data[1]}}
	case formal == "seqlens_k", formal == "total_sequence_length":
		return spec.attentionLength(u, formal)
	}
	return nil
}

// attentionLength returns a length for GroupQueryAttention, whose seqlens_k is one less than the number of tokens.
func (spec tensorSpec) attentionLength(u use, formal string) [][]int64 {
	const pastKeySlot = 3
	query, past := spec.operandShape(u.Node, 0), spec.operandShape(u.Node, pastKeySlot)
	total := int64(spec.size(totalRole))
	if len(query) == 3 && len(past) == 4 {
		total = query[1] + past[2]
	} else if _, hasPast := u.Input(pastKeySlot); len(query) == 3 && !hasPast {
		total = query[1]
	}
	if formal == "seqlens_k" {
		total--
	}
	return [][]int64{{total}}
}

func ifLength(count int, sizes []int64) []int64 {
	if len(sizes) != count {
		return nil
	}
	return sizes
}

func lastN(count int, sizes []int64) []int64 {
	return ifLength(count, slices.Clone(sizes[max(len(sizes)-count, 0):]))
}

// firstAxes returns the first count axes. For Squeeze, it skips the axes whose size is not 1.
func firstAxes(opType string, count int, data []int64) (axes []int64) {
	for axis := 0; len(axes) < count; axis++ {
		if opType != "Squeeze" || axis >= len(data) || data[axis] == 1 {
			axes = append(axes, int64(axis))
		}
	}
	return axes
}

func evenSplit(data []int64, along int64, count int) []int64 {
	axis, err := op.Axis(along, len(data))
	if err != nil {
		return nil
	}
	parts := slices.Repeat([]int64{data[axis] / int64(count)}, count)
	parts[count-1] += data[axis] % int64(count)
	return parts
}
