package model

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// Reader returns the stored data in the layout of raw_data, however it is
// stored: little-endian, with elements narrower than a byte packed from the low
// bits. An invalid tensor yields more or less than [Tensor.Size]. Strings and
// sparse tensors have no such layout.
func (t Tensor) Reader() (io.Reader, error) {
	payload := t.payload()
	switch {
	case t.sparse != nil:
		return nil, errors.New("a sparse tensor is read through its values and indices")
	case t.Storage() == ExternalStorage:
		return t.externalReader()
	case payload != nil && payload.Compute != nil:
		return payload.Compute()
	case payload != nil && payload.Raw != nil:
		return t.tree.Read(*payload.Raw), nil
	case t.Storage() == RawStorage:
		return bytes.NewReader(raw.Of(t).GetRawData()), nil
	case t.Elem().Bits() == 0:
		return nil, errors.New("a tensor of type " + t.Elem().String() + " has no fixed-width data")
	}
	if span, ok := t.packedFloats(); ok {
		return t.tree.Read(span), nil
	}
	records, err := t.typedRecords()
	return &typedReader{records: records, width: max(t.Elem().Bits()/8, 1)}, err
}

// packedFloats returns the span of a tensor's data in the file, if the data is one packed list of floats or doubles. Such
// a list has the same layout as raw_data.
func (t Tensor) packedFloats() (raw.Span, bool) {
	field, item := typedField(t.Elem())
	payload := t.payload()
	if payload == nil || len(payload.Records) != 1 || item != protowire.Fixed32Type && item != protowire.Fixed64Type {
		return raw.Span{}, false
	}
	whole, head := payload.Records[0], make([]byte, 2*binary.MaxVarintLen64)
	read, _ := io.ReadFull(t.tree.Read(whole), head) // on failure, Reader falls back to typedReader, which reports the error
	number, wireType, tagSize := protowire.ConsumeTag(head[:read])
	if number != field || wireType != protowire.BytesType {
		return raw.Span{}, false
	}
	size, lengthSize := protowire.ConsumeVarint(head[tagSize:read])
	content := raw.Span{Offset: whole.Offset + int64(tagSize+lengthSize), Size: int64(size)}
	return content, lengthSize > 0 && content.End() == whole.End()
}

// dataRecords iterates over a tensor's typed fields in protobuf wire format. It skips the fields that the element type
// does not use.
type dataRecords struct {
	*bufio.Reader
	field protowire.Number
	item  protowire.Type
}

func (t Tensor) typedRecords() (dataRecords, error) {
	var r dataRecords
	r.field, r.item = typedField(t.Elem())
	if payload := t.payload(); payload != nil {
		r.Reader = bufio.NewReaderSize(t.tree.Read(payload.Records...), 64<<10)
		return r, nil
	}
	p := raw.Of(t)
	encoded, err := proto.Marshal(&onnxpb.TensorProto{
		FloatData: p.GetFloatData(), DoubleData: p.GetDoubleData(), StringData: p.GetStringData(),
		Int32Data: p.GetInt32Data(), Int64Data: p.GetInt64Data(), Uint64Data: p.GetUint64Data(),
	})
	r.Reader = bufio.NewReaderSize(bytes.NewReader(encoded), min(len(encoded), 4<<10))
	return r, err
}

// typedField returns the field of TensorProto that lists elements of type e,
// and the wire type of one item.
func typedField(e Elem) (protowire.Number, protowire.Type) {
	const floatData, int32Data, stringData, int64Data, doubleData, uint64Data = 4, 5, 6, 7, 10, 11
	switch e {
	case Float32, Complex64:
		return floatData, protowire.Fixed32Type
	case Float64, Complex128:
		return doubleData, protowire.Fixed64Type
	case Int64:
		return int64Data, protowire.VarintType
	case Uint32, Uint64:
		return uint64Data, protowire.VarintType
	case String:
		return stringData, protowire.BytesType
	default:
		return int32Data, protowire.VarintType
	}
}

// next returns the size of the next record's content, or io.EOF.
func (r dataRecords) next() (int64, error) {
	for {
		tag, err := binary.ReadUvarint(r)
		if err != nil {
			return 0, err
		}
		field, wireType := protowire.DecodeTag(tag)
		size, err := r.contentSize(wireType)
		if err != nil || field == r.field {
			return size, err
		}
		if _, err := io.CopyN(io.Discard, r, size); err != nil {
			return 0, err
		}
	}
}

func (r dataRecords) contentSize(wireType protowire.Type) (int64, error) {
	switch wireType {
	case protowire.Fixed32Type:
		return 4, nil
	case protowire.Fixed64Type:
		return 8, nil
	case protowire.VarintType:
		_, size, err := r.peekVarint()
		return int64(size), err
	default:
		size, err := binary.ReadUvarint(r)
		return int64(min(size, math.MaxInt64)), err
	}
}

func (r dataRecords) peekVarint() (value uint64, size int, err error) {
	ahead, err := r.Peek(binary.MaxVarintLen64)
	value, size = protowire.ConsumeVarint(ahead)
	switch {
	case size > 0:
		return value, size, nil
	case err != nil && !errors.Is(err, io.EOF):
		return 0, 0, err
	}
	return 0, 0, errors.New("its list of values is damaged")
}

// typedReader turns the items of a typed field into raw layout.
type typedReader struct {
	records dataRecords
	width   int   // the size of a decoded varint element, in bytes
	left    int64 // the bytes left in the current record
	pending []byte
	scratch [8]byte
}

func (r *typedReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		switch {
		case len(r.pending) > 0:
			copied := copy(p[n:], r.pending)
			r.pending, n = r.pending[copied:], n+copied
		case r.left <= 0:
			r.left, err = r.records.next()
		case r.records.item == protowire.VarintType:
			err = r.decodeVarint()
		default:
			var copied int
			copied, err = r.records.Read(p[n : n+int(min(int64(len(p)-n), r.left))])
			r.left, n = r.left-int64(copied), n+copied
		}
	}
	return n, err
}

func (r *typedReader) decodeVarint() error {
	value, size, err := r.records.peekVarint()
	if err != nil {
		return err
	}
	binary.LittleEndian.PutUint64(r.scratch[:], value)
	r.pending, r.left = r.scratch[:r.width], r.left-int64(size)
	_, err = r.records.Discard(size)
	return err
}
