package codec

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
)

// A record is one field in protobuf wire format: a tag, a length if the field is length-delimited, and a body.
type record struct {
	number    protowire.Number
	wireType  protowire.Type
	tagSize   int8
	truncated bool
	start     int64
	body      raw.Span
}

func (r record) whole() raw.Span { return raw.Span{Offset: r.start, Size: r.body.End() - r.start} }

// field returns the field of md that r sets. It is nil where protobuf would
// keep r as an unknown field, which includes a known number of the wrong type.
func (r record) field(md protoreflect.MessageDescriptor) protoreflect.FieldDescriptor {
	fd := md.Fields().ByNumber(r.number)
	if fd == nil {
		return nil
	}
	want := protowire.VarintType
	switch fd.Kind() {
	case protoreflect.FloatKind:
		want = protowire.Fixed32Type
	case protoreflect.DoubleKind:
		want = protowire.Fixed64Type
	case protoreflect.MessageKind, protoreflect.StringKind, protoreflect.BytesKind:
		want = protowire.BytesType
	default:
	}
	if r.wireType == want || r.wireType == protowire.BytesType && fd.IsList() {
		return fd
	}
	return nil
}

// A corruptionError locates the first bytes that are not valid in a model.
type corruptionError struct {
	offset  int64
	number  protowire.Number // of the record that is cut short
	missing int64            // bytes that the record claims beyond its parent's end
	noGraph bool             // the top-level records are valid, but there is no graph
	nested  bool             // the damage is inside a top-level record
}

func (e *corruptionError) Error() string {
	return fmt.Sprintf("the data is damaged at byte %d", e.offset)
}

// A wireReader reads records through a window. The window grows while reading
// is sequential, and starts small again after a jump over weights.
type wireReader struct {
	file   io.ReaderAt
	window []byte
	start  int64

	// truncatedAt, if set, is the size of a file that is known to be truncated. A record that extends beyond it is
	// shortened or skipped, and is not an error.
	truncatedAt int64
}

const minWindow, maxWindow = 4 << 10, 1 << 20

func newWireReader(file io.ReaderAt) *wireReader { return &wireReader{file: file} }

// peek returns the bytes of a span of at most minWindow bytes, valid until the
// next call.
func (w *wireReader) peek(span raw.Span) ([]byte, error) {
	end := w.start + int64(len(w.window))
	if span.Offset < w.start || span.End() > end {
		size := minWindow
		if span.Offset >= w.start && span.Offset <= end {
			size = min(max(2*len(w.window), size), maxWindow)
		}
		if cap(w.window) < size {
			w.window = make([]byte, size)
		}
		n, err := w.file.ReadAt(w.window[:size], span.Offset)
		w.window, w.start = w.window[:n], span.Offset
		if int64(n) < span.Size {
			return nil, fmt.Errorf("reading at byte %d: %w", span.Offset, err)
		}
	}
	return w.window[span.Offset-w.start:][:span.Size], nil
}

func (w *wireReader) appendSpan(b []byte, span raw.Span) ([]byte, error) {
	for span.Size > 0 {
		size := min(span.Size, minWindow)
		chunk, err := w.peek(raw.Span{Offset: span.Offset, Size: size})
		if err != nil {
			return b, err
		}
		b, span = append(b, chunk...), raw.Span{Offset: span.Offset + size, Size: span.Size - size}
	}
	return b, nil
}

// each calls visit for the records of a message.
func (w *wireReader) each(message raw.Span, visit func(record) error) error {
	for at := message.Offset; at < message.End(); {
		r, err := w.record(at, message.End(), 0)
		if corruption, ok := errors.AsType[*corruptionError](err); ok && corruption.missing > 0 && message.End() == w.truncatedAt {
			if r.wireType != protowire.BytesType || r.body.Offset <= at+int64(r.tagSize) {
				return nil
			}
			r.body.Size, r.truncated, err = message.End()-r.body.Offset, true, nil
		}
		if err == nil && r.wireType == protowire.EndGroupType {
			err = &corruptionError{offset: at}
		}
		if err == nil {
			err = visit(r)
		}
		if err != nil {
			return err
		}
		at = r.body.End()
	}
	return nil
}

func (w *wireReader) record(at, end int64, groupDepth int) (record, error) {
	const maxHeaderSize = 20 // two varints
	header, err := w.peek(raw.Span{Offset: at, Size: min(maxHeaderSize, end-at)})
	if err != nil {
		return record{}, err
	}
	number, wireType, tagSize := protowire.ConsumeTag(header)
	if tagSize < 0 || number > protowire.MaxValidNumber {
		return record{}, corruptionAt(at, 0, tagSize)
	}
	r := record{number: number, wireType: wireType, tagSize: int8(tagSize), start: at}
	r.body.Offset = at + int64(tagSize)
	var n int
	switch wireType {
	case protowire.BytesType:
		var length uint64
		length, n = protowire.ConsumeVarint(header[tagSize:])
		r.body = raw.Span{Offset: r.body.Offset + int64(n), Size: int64(min(length, 1<<62))}
	case protowire.StartGroupType:
		return w.group(r, end, groupDepth+1)
	case protowire.EndGroupType:
	default:
		n = protowire.ConsumeFieldValue(number, wireType, header[tagSize:])
		r.body.Size = int64(n)
	}
	if n < 0 {
		return r, corruptionAt(at, number, n)
	}
	if r.body.End() > end {
		return r, &corruptionError{offset: at, number: number, missing: r.body.End() - end}
	}
	return r, nil
}

func corruptionAt(offset int64, number protowire.Number, code int) error {
	corruption := &corruptionError{offset: offset, number: number}
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		corruption.missing = 1
	}
	return corruption
}

// group finds the end of a group, which can only be an unknown field.
func (w *wireReader) group(r record, end int64, depth int) (record, error) {
	for at := r.body.Offset; at < end && depth <= maxDepth; {
		inner, err := w.record(at, end, depth)
		if err != nil {
			return r, err
		}
		at = inner.body.End()
		if inner.wireType == protowire.EndGroupType {
			if r.body.Size = at - r.body.Offset; inner.number == r.number {
				return r, nil
			}
			break
		}
	}
	return r, &corruptionError{offset: r.start}
}
