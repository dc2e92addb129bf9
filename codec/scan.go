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

	// largeMessageSize is the size from which a tensor's data stays in the file.
	largeMessageSize = 1 << 10

	// maxMessageSize is protobuf's limit on the size of a message.
	maxMessageSize = math.MaxInt32

	// maxMessages bounds memory use: a message of two bytes in the file takes hundreds of bytes in memory.
	maxMessages = 10_000_000

	graphField   protowire.Number = 7
	rawDataField protowire.Number = 9
)

var (
	modelMessage  = (&onnxpb.ModelProto{}).ProtoReflect().Descriptor()
	tensorMessage = (&onnxpb.TensorProto{}).ProtoReflect().Descriptor()
	sparseMessage = (&onnxpb.SparseTensorProto{}).ProtoReflect().Descriptor()

	errTooDeep = fmt.Errorf("its messages are nested more than %d deep, the limit; no runtime could load it", maxDepth)
	errTooMany = errors.New("it has more than 10,000,000 nodes, weights and declarations, the limit; " +
		"split it with onnx.utils.extract_model")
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

// A scanner builds a file's skeleton: the file's wire format, with the data of each large tensor replaced by a stub.
type scanner struct {
	ctx         context.Context
	reader      *wireReader
	size        int64
	progress    Progress
	minScanSize int64 // smaller messages are copied without being scanned

	skeleton   []byte
	payloads   []raw.Payload
	messages   int
	nextReport int64
}

func (s *scanner) scanFile() error {
	whole := raw.Span{Size: s.size}
	// Check the top-level records first, so that a file of another format is rejected without reading its content.
	hasGraph := false
	err := s.reader.each(whole, func(r record) error {
		hasGraph = hasGraph || r.number == graphField && r.wireType == protowire.BytesType
		return s.ctx.Err()
	})
	if err != nil {
		return err
	}
	if !hasGraph {
		return &corruptionError{offset: s.size, noGraph: true}
	}
	err = s.message(modelMessage, whole, 1)
	if corruption, ok := errors.AsType[*corruptionError](err); ok {
		corruption.nested = true
	}
	return err
}

// locateCorruption scans the file again, including small messages, to find out why the skeleton failed to parse.
func (s *scanner) locateCorruption() error {
	s.skeleton, s.minScanSize, s.messages = s.skeleton[:0], 0, 0
	if err := s.scanFile(); err != nil {
		return err
	}
	return errors.New("a list of numbers in it is damaged; download or export it again")
}

func (s *scanner) message(md protoreflect.MessageDescriptor, body raw.Span, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if md == tensorMessage && body.Size >= largeMessageSize {
		return s.tensor(body)
	}
	start, seen := len(s.skeleton), uint64(0)
	err := s.reader.each(body, func(r record) error {
		fd := r.field(md)
		if r.truncated && (fd == nil || fd.Message() == nil) {
			return nil
		}
		if fd == nil || fd.Message() == nil {
			return s.copySpan(r.whole())
		}
		if s.messages++; s.messages > maxMessages {
			return errTooMany
		}
		if !fd.IsList() && (fd.Message() == tensorMessage || fd.Message() == sparseMessage) {
			if seen&(1<<r.number) != 0 {
				return errSplitTensor
			}
			seen |= 1 << r.number
		}
		if r.body.Size < s.minScanSize && !r.truncated {
			return s.copySpan(r.whole())
		}
		return s.scanChild(fd, r, depth)
	})
	if errors.Is(err, errSplitTensor) {
		s.skeleton = s.skeleton[:start]
		return s.copySpan(body)
	}
	return err
}

// errSplitTensor means that a tensor is written in several pieces, which protobuf merges. The scanner copies the message that holds such a
// tensor unchanged. That costs memory, but no payload has to span several pieces.
var errSplitTensor = errors.New("tensor in pieces")

// scanChild scans a nested message. The length is known only afterwards, so it is written as a varint padded to a fixed width.
func (s *scanner) scanChild(fd protoreflect.FieldDescriptor, r record, depth int) error {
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
	err := s.reader.each(body, func(r record) error {
		if r.truncated {
			return nil
		}
		if !isDataField(r.field(tensorMessage)) {
			return s.copySpan(r.whole())
		}
		if r.number == rawDataField {
			payload.Raw = &raw.Span{Offset: r.body.Offset, Size: r.body.Size}
		}
		if r.body.Size > 0 && !slices.Contains(payload.Fields, r.number) {
			payload.Fields = append(payload.Fields, r.number)
		}
		payload.Records = appendSpan(payload.Records, r.whole())
		return s.reportProgress(r.start)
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

func (s *scanner) copySpan(span raw.Span) (err error) {
	if int64(len(s.skeleton))+span.Size > maxMessageSize {
		return errTooLarge
	}
	if free := cap(s.skeleton) - len(s.skeleton); int64(free) < span.Size {
		// Large steps copy far less than append's own growth does, and pages
		// that are never written cost nothing.
		const slack = 1 << 10 // for lengths that grow when padded
		grown := make([]byte, 0, int64(len(s.skeleton))+min(15*int64(len(s.skeleton))+span.Size, s.size-span.Offset+slack))
		s.skeleton = append(grown, s.skeleton...)
	}
	if s.skeleton, err = s.reader.appendSpan(s.skeleton, span); err != nil {
		return err
	}
	return s.reportProgress(span.End())
}

func (s *scanner) reportProgress(offset int64) error {
	if offset < s.nextReport {
		return nil
	}
	s.nextReport = offset + 1<<20
	if s.progress != nil {
		s.progress(offset, s.size)
	}
	return s.ctx.Err()
}
