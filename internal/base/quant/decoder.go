package quant

import (
	"context"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// A Decoder finds the quantization parameters of a model's quantized values during a run.
type Decoder struct {
	Encodings map[model.Value]Encoding

	ctx context.Context

	// parameters has a key for each scale and zero point. The array is nil until the run has computed it.
	parameters map[model.Value]*array.Array
}

// NewDecoder returns the decoder of a graph and its subgraphs.
func NewDecoder(ctx context.Context, g *model.Graph) *Decoder {
	d := &Decoder{Find(g), ctx, map[model.Value]*array.Array{}}
	for _, e := range d.Encodings {
		d.parameters[e.Scale], d.parameters[e.ZeroPoint] = nil, nil
	}
	return d
}

// IsParameter reports whether a value is a scale or a zero point.
func (d *Decoder) IsParameter(v model.Value) bool {
	_, found := d.parameters[v]
	return found
}

// Record keeps a copy of a value if it is a scale or a zero point.
func (d *Decoder) Record(v model.Value, data array.Value) {
	if a, isArray := data.(*array.Array); isArray && d.IsParameter(v) {
		d.parameters[v] = array.New(a.Elem, a.Shape...)
		d.parameters[v].CopyRun(0, a, 0, a.Len())
	}
}

// Parameter returns a scale or a zero point, or nil if it is not known.
func (d *Decoder) Parameter(v model.Value) *array.Array {
	a := d.parameters[v]
	if a == nil {
		a = Constant(d.ctx, v)
	}
	if a == nil || !array.IsReal(a.Elem) {
		return nil
	}
	return a
}

// Decode returns a value's quantized numbers, unpacked to one per element, and their quantization parameters. The Params are
// nil if the value is not quantized, or if its parameters are unknown or have the wrong shape. The weight of MatMulNBits
// gets the shape [N,K].
func (d *Decoder) Decode(v model.Value, stored *array.Array) (*array.Array, *Params) {
	e, isQuantized := d.Encodings[v]
	if !isQuantized || !stored.Elem.IsInteger() && (!stored.Elem.IsFloat() || stored.Elem.Bits() > 8) {
		return stored, nil
	}
	scales, zeros := d.Parameter(e.Scale), d.Parameter(e.ZeroPoint)
	if scales == nil || zeros == nil && e.ZeroPoint != (model.Value{}) {
		return stored, nil
	}
	codes, p := stored, &Params{Elem: stored.Elem, Scales: floats(scales), ZeroPoints: make([]float32, scales.Len())}
	if bits := PackedBits(e.Node); bits > 0 && stored.Elem == model.Uint8 {
		if codes = p.unpack(e.Node, bits, stored, zeros); codes == nil {
			return stored, nil
		}
	} else if zeros != nil {
		p.ZeroPoints = floats(zeros)
	}
	axis, block := e.axis, int(op.Of(e.Node).IntOr("block_size", 0))
	if e.Node.OpType() == "DynamicQuantizeLSTM" && scales.Rank() == 2 && codes.Rank() == 3 {
		axis, block = 1, codes.Shape[1] // a scale for each direction and column
	}
	if !p.setGranularity(codes.Shape, axis, block) {
		return stored, nil
	}
	return codes, p
}

func floats(a *array.Array) []float32 { return array.Data[float32](a.As(model.Float32)) }

// unpack unpacks a weight that has several numbers in each byte, and sets p's type and zero points. It returns nil on failure.
func (p *Params) unpack(n model.Node, bits int, packed, zeros *array.Array) *array.Array {
	p.Elem = map[int]model.Elem{2: model.Uint2, 4: model.Uint4, 8: model.Uint8}[bits]
	if p.Elem == model.Undefined || packed.Rank() == 0 {
		return nil
	}
	shape := packed.Shape.With(packed.Rank()-1, packed.Shape[packed.Rank()-1]*8/bits)
	if n.OpType() == "MatMulNBits" {
		if shape = (array.Shape{int(op.Of(n).Int("N")), int(op.Of(n).Int("K"))}); Input(n, 4) != (model.Value{}) {
			return nil // the input g_idx reorders the blocks, which is not supported
		}
	}
	rows := shape[:len(shape)-1].Len()
	codes := unpackRows(packed, rows, shape[len(shape)-1], bits)
	switch {
	case codes == nil || slices.Min(shape) < 1:
		return nil
	case zeros == nil:
		p.ZeroPoints = slices.Repeat([]float32{float32(int(1) << (bits - 1))}, len(p.Scales))
	case zeros.Elem != model.Uint8:
		p.ZeroPoints = floats(zeros)
	default:
		if zeros = unpackRows(zeros, rows, len(p.Scales)/rows, bits); zeros == nil {
			return nil
		}
		p.ZeroPoints = floats(zeros)
	}
	return codes.Reshaped(shape...).Retyped(p.Elem)
}

// unpackRows returns the first n numbers of each row, which are packed from the low bits. It returns nil if the rows are too short.
func unpackRows(packed *array.Array, rows, n, bits int) *array.Array {
	if rows < 1 || n < 1 || packed.Len()/rows*8/bits < n {
		return nil
	}
	data, width, codes := array.Data[uint8](packed), packed.Len()/rows, make([]uint8, 0, rows*n)
	for row := range rows {
		for bit := 0; bit < n*bits; bit += bits {
			codes = append(codes, data[row*width+bit/8]>>(bit%8)&(1<<bits-1))
		}
	}
	return array.Of(codes, len(codes))
}
