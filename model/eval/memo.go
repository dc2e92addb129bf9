package eval

import (
	"bytes"
	"encoding/binary"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval/internal/kernel"
)

// A memo caches the last result of a node whose inputs and outputs are tiny. Most nodes of a training step are like that:
// constants, shape arithmetic, and the factors that an optimizer recomputes for every parameter.
type memo struct {
	inputs  []byte
	outputs []array.Value
}

// maxMemoElements is the largest value, in elements, that a memo stores.
const maxMemoElements = 8

func (c *Cache) memosOf(plan *graphPlan) []memo {
	if c.memos == nil {
		c.memos = map[*graphPlan][]memo{}
	}
	if c.memos[plan] == nil {
		c.memos[plan] = make([]memo, len(plan.nodes))
	}
	return c.memos[plan]
}

func areSmallTensors(values []array.Value) bool {
	for _, v := range values {
		a, isArray := v.(*array.Array)
		if v != nil && (!isArray || a.Len() > maxMemoElements || a.Elem == model.String) {
			return false
		}
	}
	return true
}

func (r *run) runMemoized(m *memo, k kernel.Kernel, n op.Node, inputs []array.Value) ([]array.Value, error) {
	if !areSmallTensors(inputs) {
		return k.Run(r, n, inputs)
	}
	key := make([]byte, 0, 256)
	for _, v := range inputs {
		a, isGiven := v.(*array.Array)
		if !isGiven {
			key = append(key, byte(model.Undefined))
			continue
		}
		key = append(key, byte(a.Elem), byte(a.Rank()))
		for _, size := range a.Shape {
			key = binary.AppendUvarint(key, uint64(size))
		}
		key = append(key, a.Raw()...)
	}
	if m.outputs != nil && bytes.Equal(key, m.inputs) {
		return m.outputs, nil
	}
	outputs, err := k.Run(r, n, inputs)
	if m.outputs = nil; err == nil && areSmallTensors(outputs) {
		for _, v := range outputs {
			r.memory.detach(v)
		}
		m.inputs, m.outputs = append(m.inputs[:0], key...), outputs
	}
	return outputs, err
}
