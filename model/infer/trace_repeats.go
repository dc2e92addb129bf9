package infer

import (
	"bytes"
	"io"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A repetition is the question whether a value consists of some equal blocks along an axis, as a stored state of zeros does, or a
// class token that was expanded to the batch. Such a value serves any size once the first block is repeated more or less often.
type repetition struct {
	*follower
	frame  *frame
	blocks int64
	budget int // of nodes to look at
}

func (f *follower) repeats(c *call, slot, axis int, blocks int64) bool {
	v, isDefined := c.node.Input(slot)
	return blocks == 1 || isDefined && (&repetition{f, c.frame, blocks, 64}).holds(v, axis)
}

func (r *repetition) shape(v model.Value) shape { return r.frame.values.get(v).itemShape() }

func (r *repetition) holds(v model.Value, axis int) bool {
	if r.budget--; r.budget < 0 || axis >= len(r.shape(v)) {
		return false
	}
	if t, isWeight := v.Initializer(); isWeight {
		return (!v.IsInput() || !isOverridable(v.Graph())) && r.holdsInData(t, axis)
	}
	n, _, isComputed := v.Producer()
	if !isComputed || n.Domain() != model.DefaultDomain {
		return false
	}
	if value, has := n.Attribute("value"); n.IsConstant() {
		return has && len(value.Tensors()) == 1 && r.holdsInData(value.Tensors()[0], axis)
	}
	in, hasInput := n.Input(0)
	if !hasInput {
		return false
	}
	from, to := r.shape(in), r.shape(v)
	switch n.OpType() {
	case "ConstantOfShape":
		return true
	case "Expand":
		return r.holdsWhenBroadcast(in, axis, len(to))
	case "Tile", "Resize", "Upsample":
		copies, isExact := dim.Exact(to[axis], from[min(axis, len(from)-1)])
		count, _ := copies.Int()
		isCopied := isExact && count > 0 && count%r.blocks == 0 && (n.OpType() == "Tile" || from[axis].Is(1))
		return len(from) == len(to) && (isCopied || count == 1 && n.OpType() == "Tile" && r.holds(in, axis))
	case "Reshape", "Flatten", "Squeeze", "Unsqueeze":
		return r.holdsWhenReshaped(in, to[:axis])
	case "Transpose":
		perm, _ := n.Attribute("perm")
		return axis < len(perm.Ints()) && perm.Ints()[axis] >= 0 && r.holds(in, int(perm.Ints()[axis]))
	case "Slice", "Split":
		return len(from) == len(to) && dim.Same(from[axis], to[axis]) && r.holds(in, axis)
	}
	return r.isElementwise[n.OpType()] && !slices.ContainsFunc(n.Inputs(), func(name string) bool {
		operand, isDefined := n.Graph().Value(name)
		return isDefined && !r.holdsWhenBroadcast(operand, axis, len(to))
	})
}

func (r *repetition) holdsWhenBroadcast(v model.Value, axis, rank int) bool {
	if !r.frame.values.get(v).ranked {
		return false
	}
	axis -= rank - len(r.shape(v))
	return axis < 0 || r.shape(v)[axis].Is(1) || r.holds(v, axis)
}

// holdsWhenReshaped looks for the axis of v that starts where the one after some outer axes does.
func (r *repetition) holdsWhenReshaped(v model.Value, outer shape) bool {
	from := r.shape(v)
	for axis, d := range from {
		if size, isFixed := d.Int(); isFixed && size%r.blocks == 0 && dim.Same(dim.Product(from[:axis]), dim.Product(outer)) {
			return r.holds(v, axis)
		}
	}
	return false
}

func (r *repetition) holdsInData(t model.Tensor, axis int) bool {
	const largest = 64 << 20
	dims := t.Dims()
	if axis >= len(dims) || dims[axis]%r.blocks != 0 || t.Elem().Bits() < 8 || t.Size() == 0 || t.Size() > largest {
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
