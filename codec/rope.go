package codec

import (
	"bufio"
	"context"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"onnxtui/internal/base/raw"
)

// A rope is a file that is yet to be written: new bytes, ranges of open files
// and computed data. Its size is known before any weight is read.
type rope struct {
	parts []part
	size  int64
}

// A part has one of bytes, from and compute.
type part struct {
	bytes   []byte
	from    io.ReaderAt
	compute func() (io.Reader, error)
	span    raw.Span
}

func (r *rope) add(p part) {
	if p.span.Size == 0 {
		return
	}
	r.size += p.span.Size
	if len(r.parts) > 0 {
		last := &r.parts[len(r.parts)-1]
		if p.bytes != nil && last.bytes != nil || p.from != nil && p.from == last.from && last.span.End() == p.span.Offset {
			last.bytes = append(last.bytes, p.bytes...)
			last.span.Size += p.span.Size
			return
		}
	}
	r.parts = append(r.parts, p)
}

// addBytes takes ownership of b.
func (r *rope) addBytes(b []byte) { r.add(part{bytes: b, span: raw.Span{Size: int64(len(b))}}) }

func (r *rope) addSpans(from io.ReaderAt, spans ...raw.Span) {
	for _, span := range spans {
		r.add(part{from: from, span: span})
	}
}

func (r *rope) addComputed(p *raw.Payload) {
	r.add(part{compute: p.Compute, span: raw.Span{Size: p.Size}})
}

// addRope takes ownership of other's parts.
func (r *rope) addRope(other rope) {
	for _, p := range other.parts {
		r.add(p)
	}
}

// addField adds body as a length-delimited record.
func (r *rope) addField(number protowire.Number, body rope) {
	r.addBytes(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), uint64(body.size)))
	r.addRope(body)
}

// A meter reports progress across the files of one save.
type meter struct {
	ctx         context.Context
	progress    Progress
	done, total int64
}

func (m *meter) advance(n int64) error {
	if m.done += n; m.progress != nil {
		m.progress(min(m.done, m.total), m.total)
	}
	return m.ctx.Err()
}

const (
	copyStep       = 16 << 20 // between reports of progress
	kernelCopyFrom = 256 << 10
)

func (r *rope) writeTo(w io.Writer, m *meter) error {
	buffer := bufio.NewWriterSize(w, kernelCopyFrom)
	for _, p := range r.parts {
		if err := p.writeTo(w, buffer, m); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func (p part) writeTo(w io.Writer, buffer *bufio.Writer, m *meter) (err error) {
	var content io.Reader
	switch {
	case p.bytes != nil:
		if _, err := buffer.Write(p.bytes); err != nil {
			return err
		}
		return m.advance(p.span.Size)
	case p.compute != nil:
		content, err = p.compute()
	default:
		content = io.NewSectionReader(p.from, p.span.Offset, p.span.Size)
	}
	file, isFile := p.from.(*openedFile)
	for done := int64(0); done < p.span.Size && err == nil; done += copyStep {
		size := min(p.span.Size-done, copyStep)
		if !isFile || p.span.Size < kernelCopyFrom {
			_, err = io.CopyN(buffer, content, size)
		} else if err = buffer.Flush(); err == nil {
			err = file.copyTo(w, p.span.Offset+done, size)
		}
		if err == nil {
			err = m.advance(size)
		}
	}
	return err
}
