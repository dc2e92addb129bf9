package raw

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"onnxtui/model/onnxpb"
)

// A Span is a range of bytes in a tree's source.
type Span struct{ Offset, Size int64 }

// End is the offset of the first byte after the span.
func (s Span) End() int64 { return s.Offset + s.Size }

// A Payload is a tensor's data that is not held in memory. Either it still
// lies in the source, or it is computed on demand.
type Payload struct {
	// Records are the tensor's data fields in the source, with their tags.
	Records []Span
	// Raw is the content of raw_data within Records, if the tensor has it.
	Raw *Span
	// Fields are the numbers of the fields in Records that are not empty. A valid tensor has one.
	Fields []protowire.Number

	// Compute yields Size bytes in the layout of raw_data.
	Compute func() (io.Reader, error)
	Size    int64
	// External asks that computed data be saved in a data file.
	External bool
}

// A tensor refers to its payload with a stub: a trailing unknown field, which survives every kind of protobuf copy. The
// field number is reserved, so no schema uses it, and the random prefix keeps a file from forging a stub.
var stubPrefix = func() []byte {
	nonce := rand.Text()
	b := protowire.AppendTag(nil, protowire.FirstReservedNumber, protowire.BytesType)
	b = protowire.AppendVarint(b, uint64(len(nonce)+stubIndexSize))
	return append(b, nonce...)
}()

const stubIndexSize = 4

// AppendStub appends the stub for the payload at index, in protobuf wire format.
func AppendStub(b []byte, index int) []byte {
	return binary.LittleEndian.AppendUint32(append(b, stubPrefix...), uint32(index))
}

// CutStub splits a message's unknown fields into the real ones and the stub.
func CutStub(unknown []byte) (fields, stub []byte) {
	start := len(unknown) - len(stubPrefix) - stubIndexSize
	if start < 0 || !bytes.HasPrefix(unknown[start:], stubPrefix) {
		return unknown, nil
	}
	return unknown[:start:start], unknown[start:]
}

// Payload returns the data that tensor refers to, or nil if it holds its own.
func (t *Tree) Payload(tensor *onnxpb.TensorProto) *Payload {
	_, stub := CutStub(tensor.ProtoReflect().GetUnknown())
	if stub == nil {
		return nil
	}
	return &t.payloads[binary.LittleEndian.Uint32(stub[len(stubPrefix):])]
}

// IsExternal reports whether a tensor is in a data file, or is to be saved in one.
func (t *Tree) IsExternal(tensor *onnxpb.TensorProto) bool {
	pending := t.Payload(tensor)
	return tensor.GetDataLocation() == onnxpb.TensorProto_EXTERNAL || pending != nil && pending.External
}

// Attach gives a payload to tensor, which must come from [WithoutData]. Call it only on a new tree from [Tree.WithRoot],
// before that tree is shared.
func (t *Tree) Attach(tensor *onnxpb.TensorProto, p Payload) {
	m := tensor.ProtoReflect()
	m.SetUnknown(AppendStub(m.GetUnknown(), len(t.payloads)))
	t.payloads = append(t.payloads, p)
}

// WithoutData returns a shallow copy of tensor with no data of any kind.
func WithoutData(tensor *onnxpb.TensorProto) *onnxpb.TensorProto {
	t := Shallow(tensor)
	t.RawData, t.StringData = nil, nil
	t.FloatData, t.DoubleData = nil, nil
	t.Int32Data, t.Int64Data, t.Uint64Data = nil, nil, nil
	t.ExternalData, t.DataLocation = nil, nil
	unknown, _ := CutStub(t.ProtoReflect().GetUnknown())
	t.ProtoReflect().SetUnknown(slices.Clip(unknown))
	return t
}

// Read returns the bytes of the spans, one after another. The reader of a single span is an [io.Seeker].
func (t *Tree) Read(spans ...Span) io.Reader {
	if len(spans) == 1 {
		return io.NewSectionReader(t.Source, spans[0].Offset, spans[0].Size)
	}
	readers := make([]io.Reader, len(spans))
	for i, s := range spans {
		readers[i] = io.NewSectionReader(t.Source, s.Offset, s.Size)
	}
	return io.MultiReader(readers...)
}
