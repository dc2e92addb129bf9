package convert

import (
	"math"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// builder emits the nodes that replace one node of the model, the original. It refers to values by name.
type builder struct {
	*Conversion
	original model.Node
	emitter  *patch.Emitter
	values   map[string]*value // the values that this builder created

	sometimesOmitted []string // the original node's inputs that only some callers of its function pass

	checkOnly  bool // see [Conversion.Keep]
	isExpanded bool
	caveats    []Caveat
	depth      int
}

// maxDepth stops the recursion if rules define two operators in terms of each other.
const maxDepth = 16

func (b *builder) warn(caveat Caveat) {
	if !slices.Contains(b.caveats, caveat) {
		b.caveats = append(b.caveats, caveat)
	}
}

// addOp emits an operator, given in the form of the newest opset and converted to the target opset. It returns the only output.
func (b *builder) addOp(op string, inputs []string, attributes ...model.Attribute) string {
	if b.depth++; b.depth > maxDepth {
		patch.Refuse("cannot be written in the operators of opset %d", b.target)
	}
	defer func() { b.depth-- }()
	r := b.route(model.DefaultDomain, op, opset.Newest(model.DefaultDomain), b.target)
	n := &node{
		builder: b, op: op,
		inputs: slices.Clone(inputs), outputs: []string{""}, attributes: slices.Clone(attributes), schema: r.source,
	}
	n.followRoute(r)
	return n.results[0]
}

// apply is like addOp without attributes.
func (b *builder) apply(op string, inputs ...string) string { return b.addOp(op, inputs) }

// applyUnary is like addOp for one input.
func (b *builder) applyUnary(op, x string, attributes ...model.Attribute) string {
	return b.addOp(op, []string{x}, attributes...)
}

func (b *builder) constant(t model.Tensor) string {
	const anyConstantSince = 9
	if b.target < anyConstantSince && b.original.Graph().Function() != nil && !t.Elem().IsFloat() {
		patch.Refuse("needs a constant of %s, which a function cannot hold before opset 9 (run `function inline` first)", t.Elem())
	}
	name := b.emitter.Constant(t)
	b.recordValue(name, value{dataType: model.Type{Kind: model.TensorKind, Elem: t.Elem()}, constant: &t})
	return name
}

// storeIfConstant stores the result as an initializer if the original node became a constant. That avoids an Identity of the constant.
func (n *node) storeIfConstant() {
	out, _ := n.original.Output(0)
	v := n.values[n.results[0]]
	if n.original.NumOutputs() == 1 && v != nil && v.constant != nil && patch.FoldsToWeight(out) && out.IsUsed() {
		n.Patch.Fold(n.original, raw.Of(*v.constant))
	}
}

func (b *builder) vector(elements ...int64) string {
	return b.constant(model.NewTensor(elements, int64(len(elements))))
}

func (b *builder) scalar(number int64) string { return b.constant(model.Scalar(number)) }

func (b *builder) floatVector(elements ...float32) string {
	return b.constant(model.NewTensor(elements, int64(len(elements))))
}

// typedConstant returns a constant of any real type.
func (b *builder) typedConstant(elem model.Elem, elements []float64, dims ...int64) string {
	data, err := elem.Encode(elements)
	if err != nil {
		patch.Refuse("needs a constant, and %v", err)
	}
	return b.constant(model.NewRawTensor(elem, data, dims...))
}

// scalarLike returns a scalar constant with the element type of x. A number too large for float16 becomes infinite, as in a Cast.
func (b *builder) scalarLike(x string, number float64) string {
	const castLikeSince, float16Overflow = 15, 65520
	if b.dataType(x).Elem == model.Undefined && b.target >= castLikeSince {
		return b.apply("CastLike", b.constant(model.Scalar(number)), x)
	}
	if b.elem(x) == model.Float16 && math.Abs(number) >= float16Overflow {
		number = math.Copysign(math.Inf(1), number)
	}
	return b.typedConstant(b.elem(x), []float64{number})
}

func (b *builder) cast(x string, to model.Elem) string {
	if b.dataType(x).Elem == to {
		return x
	}
	return b.applyUnary("Cast", x, model.IntAttr("to", int64(to)))
}

// atLeastFloat32 casts x to float32, unless x is float64.
func (b *builder) atLeastFloat32(x string) string {
	if b.elem(x) == model.Float64 {
		return x
	}
	return b.cast(x, model.Float32)
}

func (b *builder) shape(x string) string { return b.apply("Shape", x) }

// dimSize returns the size of an axis as a vector of one element, which is a constant if it is known.
func (b *builder) dimSize(x string, axis int64) string {
	if size, fixed := b.dim(x, axis).Size(); fixed {
		return b.vector(size)
	}
	if b.typeOf(x).Ranked {
		axis = b.normalizeAxis(axis, b.rank(x))
	}
	return b.apply("Gather", b.shape(x), b.vector(axis))
}

// toScalar converts a one-element vector to a scalar.
func (b *builder) toScalar(x string) string {
	if known, ok := b.knownInts(x); ok && b.elem(x) == model.Int64 {
		return b.scalar(known[0])
	}
	return b.apply("Reshape", x, b.vector())
}

// arange returns the vector 0, 1, …, size-1 for an axis of x.
func (b *builder) arange(x string, axis int64) string {
	return b.apply("Range", b.scalar(0), b.toScalar(b.dimSize(x, axis)), b.scalar(1))
}

func (b *builder) reshape(x string, dims ...int64) string {
	return b.apply("Reshape", x, b.vector(dims...))
}

// reshapeLike reshapes x to the shape of another value.
func (b *builder) reshapeLike(x, other string) string {
	const allowZeroSince = 14
	if b.target < allowZeroSince && b.isNonEmpty(other) {
		return b.apply("Reshape", x, b.shape(other))
	}
	return b.addOp("Reshape", []string{x, b.shape(other)}, model.IntAttr("allowzero", 1))
}

func (b *builder) unsqueeze(x string, axes ...int64) string {
	return b.apply("Unsqueeze", x, b.vector(axes...))
}

func (b *builder) squeeze(x string, axes ...int64) string {
	return b.apply("Squeeze", x, b.vector(axes...))
}

func (b *builder) transpose(x string, perm ...int64) string {
	return b.applyUnary("Transpose", x, model.IntsAttr("perm", perm...))
}

func (b *builder) concat(axis int64, parts ...string) string {
	return b.addOp("Concat", parts, model.IntAttr("axis", axis))
}

func (b *builder) gather(x, indices string, axis int64) string {
	return b.addOp("Gather", []string{x, indices}, model.IntAttr("axis", axis))
}

func (b *builder) slice(x string, axis, start, end int64) string {
	return b.apply("Slice", x, b.vector(start), b.vector(end), b.vector(axis))
}

// reduce applies a reduction with keepdims=1. With no axes, it reduces all of them.
func (b *builder) reduce(op, x string, axes ...int64) string {
	return b.apply(op, x, b.vector(axes...))
}

func (b *builder) requireSmall(count int64) {
	if count > maxElements {
		patch.Refuse("would need a constant of %d elements", count)
	}
}
