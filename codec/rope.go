package codec

import (
	"bufio"
	"context"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"onnxtui/internal/base/raw"
)

// A rope is the planned content of a file: a sequence of new bytes, ranges of open files and computed data. Its size is
// known before any weight is read.
type rope struct {
	segments []segment
	size     int64
}

// A segment is one piece of a rope. Exactly one of bytes, from and compute is set.
type segment struct {
	bytes   []byte
	from    io.ReaderAt
	compute func() (io.Reader, error)
	span    raw.Span
}

func (r *rope) add(s segment) {
	if s.span.Size == 0 {
		return
	}
	r.size += s.span.Size
	if len(r.segments) > 0 {
		last := &r.segments[len(r.segments)-1]
		if s.bytes != nil && last.bytes != nil || s.from != nil && s.from == last.from && last.span.End() == s.span.Offset {
			last.bytes = append(last.bytes, s.bytes...)
			last.span.Size += s.span.Size
			return
		}
	}
	r.segments = append(r.segments, s)
}

// addBytes takes ownership of b.
func (r *rope) addBytes(b []byte) { r.add(segment{bytes: b, span: raw.Span{Size: int64(len(b))}}) }

func (r *rope) addSpans(from io.ReaderAt, spans ...raw.Span) {
	for _, span := range spans {
		r.add(segment{from: from, span: span})
	}
}

func (r *rope) addComputed(p *raw.Payload) {
	r.add(segment{compute: p.Compute, span: raw.Span{Size: p.Size}})
}

// addRope takes ownership of other's segments.
func (r *rope) addRope(other rope) {
	for _, s := range other.segments {
		r.add(s)
	}
}

// addField adds body as a length-delimited record.
func (r *rope) addField(number protowire.Number, body rope) {
	r.addBytes(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), uint64(body.size)))
	r.addRope(body)
}

// A progressMeter reports progress across the files of one save.
type progressMeter struct {
	ctx         context.Context
	progress    Progress
	done, total int64
}

func (m *progressMeter) advance(n int64) error {
	if m.done += n; m.progress != nil {
		m.progress(min(m.done, m.total), m.total)
	}
	return m.ctx.Err()
}

const (
	copyChunkSize     = 16 << 20 // between reports of progress
	minKernelCopySize = 256 << 10
)

func (r *rope) writeTo(w io.Writer, m *progressMeter) error {
	buffer := bufio.NewWriterSize(w, minKernelCopySize)
	for _, s := range r.segments {
		if err := s.writeTo(w, buffer, m); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func (s segment) writeTo(w io.Writer, buffer *bufio.Writer, m *progressMeter) (err error) {
	var content io.Reader
	switch {
	case s.bytes != nil:
		if _, err := buffer.Write(s.bytes); err != nil {
			return err
		}
		return m.advance(s.span.Size)
	case s.compute != nil:
		content, err = s.compute()
	default:
		content = io.NewSectionReader(s.from, s.span.Offset, s.span.Size)
	}
	file, isFile := s.from.(*openedFile)
	for done := int64(0); done < s.span.Size && err == nil; done += copyChunkSize {
		size := min(s.span.Size-done, copyChunkSize)
		if !isFile || s.span.Size < minKernelCopySize {
			_, err = io.CopyN(buffer, content, size)
		} else if err = buffer.Flush(); err == nil {
			err = file.copyTo(w, s.span.Offset+done, size)
		}
		if err == nil {
			err = m.advance(size)
		}
	}
	return err
}
