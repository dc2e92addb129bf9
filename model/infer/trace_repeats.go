package infer

import (
	"bytes"
	"io"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A repeatCheck tests whether a value consists of equal blocks along an axis. Examples are an initial state of zeros, and a
// class token expanded to the batch. Repeating the first block adapts such a value to any size.
type repeatCheck struct {
	*propagator
	frame  *frame
	blocks int64
	budget int // how many more nodes may be visited
}

func (p *propagator) isRepeated(c *call, slot, axis int, blocks int64) bool {
	v, isDefined := c.node.Input(slot)
	return blocks == 1 || isDefined && (&repeatCheck{p, c.frame, blocks, 64}).isRepeated(v, axis)
}

func (r *repeatCheck) shape(v model.Value) shape { return r.frame.values.get(v).itemShape() }

func (r *repeatCheck) isRepeated(v model.Value, axis int) bool {
	if r.budget--; r.budget < 0 || axis >= len(r.shape(v)) {
		return false
	}
	if t, isWeight := v.Initializer(); isWeight {
		return (!v.IsInput() || !isOverridable(v.Graph())) && r.isRepeatedInData(t, axis)
	}
	n, _, isComputed := v.Producer()
	isReference := func(a model.Attribute) bool { return a.Reference() != "" }
	if !isComputed || n.Domain() != model.DefaultDomain || slices.ContainsFunc(n.Attributes(), isReference) {
		return false
	}
	if value, has := n.Attribute("value"); n.IsConstant() {
		return has && len(value.Tensors()) == 1 && r.isRepeatedInData(value.Tensors()[0], axis)
	}
	in, hasInput := n.Input(0)
	if !hasInput {
		return false
	}
	return r.isRepeatedInOutput(n, in, r.shape(v), axis)
}

// isRepeatedInOutput checks the output of a node in the default domain, whose first input is in.
func (r *repeatCheck) isRepeatedInOutput(n model.Node, in model.Value, to shape, axis int) bool {
	from, attributes := r.shape(in), op.Of(n)
	repeatedFrom := func(slot int) bool {
		return !slices.ContainsFunc(n.Inputs()[min(slot, n.NumInputs()):], func(name string) bool {
			operand, isDefined := n.Graph().Value(name)
			return isDefined && !r.isRepeatedAfterBroadcast(operand, axis, len(to))
		})
	}
	switch n.OpType() {
	case "ConstantOfShape":
		return true
	case "Expand":
		return r.isRepeatedAfterBroadcast(in, axis, len(to))
	case "Tile", "Resize", "Upsample":
		return len(from) == len(to) && r.isRepeatedAfterTile(n.OpType() == "Tile", in, axis, to[axis])
	case "Reshape", "Flatten", "Squeeze", "Unsqueeze":
		return r.isRepeatedAfterReshape(in, to[:axis])
	case "Transpose":
		perm := attributes.Ints("perm")
		return axis < len(perm) && perm[axis] >= 0 && r.isRepeated(in, int(perm[axis]))
	case "Slice", "Split":
		return len(from) == len(to) && dim.Same(from[axis], to[axis]) && r.isRepeated(in, axis)
	case "Gather": // selects one layer's state
		return attributes.Int("axis") == 0 && len(from) == len(to)+1 && r.isRepeated(in, axis+1)
	case "MatMul":
		weight, isDefined := n.Input(1)
		return isDefined && len(r.shape(weight)) == 2 && axis < len(to)-1 && r.isRepeated(in, axis)
	case "QuantizeLinear", "DequantizeLinear": // a list of scales applies along the attribute "axis", and does not broadcast
		if scale, _ := n.Input(1); len(r.shape(scale)) == 1 && !r.shape(scale)[0].Is(1) {
			along, err := op.Axis(attributes.IntOr("axis", 1), len(to))
			return err == nil && along != axis && r.isRepeated(in, axis)
		}
	case "Gemm":
		return axis == 0 && !attributes.Flag("transA") && r.isRepeated(in, 0) && repeatedFrom(2)
	}
	return r.isElementwise[n.OpType()] && repeatedFrom(0)
}

// isRepeatedAfterTile checks a Tile or a Resize. A Resize makes copies only along an axis of size 1.
func (r *repeatCheck) isRepeatedAfterTile(isTile bool, v model.Value, axis int, size dim.Expr) bool {
	from := r.shape(v)[axis]
	quotient, isExact := dim.DivExact(size, from)
	copies, _ := quotient.Int()
	return isExact && copies > 0 && (copies%r.blocks == 0 && (isTile || from.Is(1)) || copies == 1 && isTile && r.isRepeated(v, axis))
}

func (r *repeatCheck) isRepeatedAfterBroadcast(v model.Value, axis, rank int) bool {
	if !r.frame.values.get(v).ranked {
		return false
	}
	axis -= rank - len(r.shape(v))
	return axis < 0 || r.shape(v)[axis].Is(1) || r.isRepeated(v, axis)
}

// isRepeatedAfterReshape finds the matching axis in v, the input of the Reshape, and checks that axis. The sizes before the matching axis
// have the same product as outer.
func (r *repeatCheck) isRepeatedAfterReshape(v model.Value, outer shape) bool {
	from := r.shape(v)
	for axis, d := range from {
		if size, isFixed := d.Int(); isFixed && size%r.blocks == 0 && dim.Same(dim.Product(from[:axis]), dim.Product(outer)) {
			return r.isRepeated(v, axis)
		}
	}
	return false
}

func (r *repeatCheck) isRepeatedInData(t model.Tensor, axis int) bool {
	const maxBytes = 64 << 20
	dims := t.Dims()
	if axis >= len(dims) || dims[axis]%r.blocks != 0 || t.Elem().Bits() < 8 || t.Size() == 0 || t.Size() > maxBytes {
		return false
	}
	reader, err := t.Reader()
	if err != nil {
		return false
	}
	data, err := io.ReadAll(io.LimitReader(reader, t.Size()))
	if err != nil || int64(len(data)) != t.Size() {
		return false
	}
	row := t.Size()
	for _, size := range dims[:axis] {
		row /= size
	}
	for along := range slices.Chunk(data, int(row)) {
		if block := row / r.blocks; !bytes.Equal(along[block:], along[:row-block]) {
			return false
		}
	}
	return true
}
