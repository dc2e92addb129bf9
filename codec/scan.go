package codec

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

const (
	// maxDepth allows about a hundred subgraphs inside one another, three
	// times what protobuf's C++ and Python parsers take.
	maxDepth = 320

	// largeMessage is the size from which a tensor's data stays in the file.
	largeMessage = 1 << 10

	// maxMessage is protobuf's limit on the size of a message.
	maxMessage = math.MaxInt32

	// maxParts bounds memory, since a part of two bytes in the file takes hundreds there.
	maxParts = 10_000_000

	graphField   protowire.Number = 7
	rawDataField protowire.Number = 9
)

var (
	modelMessage  = (&onnxpb.ModelProto{}).ProtoReflect().Descriptor()
	tensorMessage = (&onnxpb.TensorProto{}).ProtoReflect().Descriptor()
	sparseMessage = (&onnxpb.SparseTensorProto{}).ProtoReflect().Descriptor()

	errTooDeep  = fmt.Errorf("its messages are nested more than %d deep, the limit; no runtime could load it", maxDepth)
	errTooMany  = errors.New("it has more than 10,000,000 nodes, weights and declarations, the limit; cut it with onnx.utils.extract_model")
	errTooLarge = errors.New("it has more than 2 GiB apart from its weights, the limit; no runtime could load it")
)

// isDataField reports whether a field of TensorProto holds elements.
func isDataField(fd protoreflect.FieldDescriptor) bool {
	if fd == nil || fd.Parent() != tensorMessage {
		return false
	}
	n := fd.Number()
	return n >= 4 && n <= 7 || n >= rawDataField && n <= 11
}

// A scanner writes a file's skeleton: its wire form, with a stub in place of
// each large tensor's data.
type scanner struct {
	ctx       context.Context
	wire      *wireReader
	size      int64
	progress  Progress
	enterFrom int64 // smaller messages are copied unread

	skeleton   []byte
	payloads   []raw.Payload
	parts      int
	nextReport int64
}

func (s *scanner) scanFile() error {
	whole := raw.Span{Size: s.size}
	// A foreign file is turned away on its outermost records, before any is read.
	hasGraph := false
	err := s.wire.each(whole, func(r record) error {
		hasGraph = hasGraph || r.number == graphField && r.wireType == protowire.BytesType
		return s.ctx.Err()
	})
	if err != nil {
		return err
	}
	if !hasGraph {
		return &damageError{offset: s.size, noGraph: true}
	}
	err = s.message(modelMessage, whole, 1)
	if damage, ok := errors.AsType[*damageError](err); ok {
		damage.nested = true
	}
	return err
}

// locateDamage finds out why protobuf refused the skeleton.
func (s *scanner) locateDamage() error {
	s.skeleton, s.enterFrom, s.parts = s.skeleton[:0], 0, 0
	if err := s.scanFile(); err != nil {
		return err
	}
	return errors.New("a list of numbers in it is damaged; download or export it again")
}

func (s *scanner) message(md protoreflect.MessageDescriptor, body raw.Span, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if md == tensorMessage && body.Size >= largeMessage {
		return s.tensor(body)
	}
	start, seen := len(s.skeleton), uint64(0)
	err := s.wire.each(body, func(r record) error {
		fd := r.field(md)
		if r.cut && (fd == nil || fd.Message() == nil) {
			return nil
		}
		if fd == nil || fd.Message() == nil {
			return s.keep(r.whole())
		}
		if s.parts++; s.parts > maxParts {
			return errTooMany
		}
		if !fd.IsList() && (fd.Message() == tensorMessage || fd.Message() == sparseMessage) {
			if seen&(1<<r.number) != 0 {
				return errTensorInPieces
			}
			seen |= 1 << r.number
		}
		if r.body.Size < s.enterFrom && !r.cut {
			return s.keep(r.whole())
		}
		return s.enter(fd, r, depth)
	})
	if errors.Is(err, errTensorInPieces) {
		s.skeleton = s.skeleton[:start]
		return s.keep(body)
	}
	return err
}

// Protobuf merges a message that is written in pieces. Leaving a tensor like
// that to it costs memory, and keeps a payload from having to span the pieces.
var errTensorInPieces = errors.New("tensor in pieces")

// enter scans a child. Its length is known only afterwards, so room is left
// for a varint padded to a fixed width.
func (s *scanner) enter(fd protoreflect.FieldDescriptor, r record, depth int) error {
	const width = 5
	s.skeleton = append(protowire.AppendTag(s.skeleton, r.number, protowire.BytesType), make([]byte, width)...)
	start := len(s.skeleton)
	if err := s.message(fd.Message(), r.body, depth+1); err != nil {
		return err
	}
	for i, length := 0, len(s.skeleton)-start; i < width; i, length = i+1, length>>7 {
		s.skeleton[start-width+i] = byte(length) | 0x80
	}
	s.skeleton[start-1] &^= 0x80
	return nil
}

func (s *scanner) tensor(body raw.Span) error {
	var payload raw.Payload
	err := s.wire.each(body, func(r record) error {
		if r.cut {
			return nil
		}
		if !isDataField(r.field(tensorMessage)) {
			return s.keep(r.whole())
		}
		if r.number == rawDataField {
			payload.Raw = &raw.Span{Offset: r.body.Offset, Size: r.body.Size}
		}
		if r.body.Size > 0 && !slices.Contains(payload.Fields, r.number) {
			payload.Fields = append(payload.Fields, r.number)
		}
		payload.Records = appendSpan(payload.Records, r.whole())
		return s.report(r.start)
	})
	if err == nil && payload.Records != nil {
		s.skeleton = raw.AppendStub(s.skeleton, len(s.payloads))
		s.payloads = append(s.payloads, payload)
	}
	return err
}

// appendSpan joins next to the last span if they touch.
func appendSpan(spans []raw.Span, next raw.Span) []raw.Span {
	if last := len(spans) - 1; last >= 0 && spans[last].End() == next.Offset {
		spans[last].Size += next.Size
		return spans
	}
	return append(spans, next)
}

func (s *scanner) keep(span raw.Span) (err error) {
	if int64(len(s.skeleton))+span.Size > maxMessage {
		return errTooLarge
	}
	if free := cap(s.skeleton) - len(s.skeleton); int64(free) < span.Size {
		// Large steps copy far less than append's own growth does, and pages
		// that are never written cost nothing.
		const slack = 1 << 10 // for lengths that grow when padded
		grown := make([]byte, 0, int64(len(s.skeleton))+min(15*int64(len(s.skeleton))+span.Size, s.size-span.Offset+slack))
		s.skeleton = append(grown, s.skeleton...)
	}
	if s.skeleton, err = s.wire.appendSpan(s.skeleton, span); err != nil {
		return err
	}
	return s.report(span.End())
}

func (s *scanner) report(offset int64) error {
	if offset < s.nextReport {
		return nil
	}
	s.nextReport = offset + 1<<20
	if s.progress != nil {
		s.progress(offset, s.size)
	}
	return s.ctx.Err()
}
