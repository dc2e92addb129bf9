package codec

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
)

// A patcher turns the source records of an old message into the records of its changed copy. Fields are compared by value,
// so the result is correct for any choice of old message; a good choice only preserves more bytes.
type patcher struct {
	*encoder
	updated, old message
	records      []sourceRecord

	replaced map[int]*rope // by record index: the bytes that replace the record
	inserted map[int]*rope // by record index: the bytes to insert before the record, or at the end
}

// patch returns the encoded content of updated. Protobuf allows a message to be written in several pieces; the result has
// one rope for each piece of old.
func (e *encoder) patch(updated, old message, pieces []raw.Span) []rope {
	out := make([]rope, len(pieces))
	if updated.Interface() == old.Interface() {
		for i, span := range pieces {
			out[i].addSpans(e.src.content, span)
		}
		return out
	}
	p := patcher{e, e.applyMove(updated), old, e.records(old.Descriptor(), pieces), map[int]*rope{}, map[int]*rope{}}
	groups := fieldGroupsOf(old.Descriptor())
	for i, positions := range indexByGroup(p.records, len(groups)) {
		p.patchGroup(i, groups[i], positions)
	}
	for i, r := range p.records {
		piece := &out[r.piece]
		if inserted := p.inserted[i]; inserted != nil {
			piece.addRope(*inserted)
		}
		if replacement := p.replaced[i]; replacement != nil {
			piece.addRope(*replacement)
		} else {
			piece.addSpans(e.src.content, r.whole())
		}
	}
	if inserted := p.inserted[len(p.records)]; inserted != nil {
		out[len(out)-1].addRope(*inserted)
	}
	return out
}

func (p *patcher) patchGroup(index int, group fieldGroup, positions []int) {
	switch {
	case p.isUnchanged(group):
	case len(positions) == 0:
		at := slices.IndexFunc(p.records, func(r sourceRecord) bool { return r.group > index })
		if at < 0 {
			at = len(p.records)
		}
		p.writeGroup(ropeAt(p.inserted, at), p.updated, group)
	case group.isMessageField() && group[0].IsList():
		p.patchList(group[0], positions)
	case group.isMessageField() && p.updated.Has(group[0]):
		pieces := p.patch(p.updated.Get(group[0]).Message(), p.old.Get(group[0]).Message(), bodies(p.records, positions))
		for i, at := range positions {
			p.writeRecord(ropeAt(p.replaced, at), p.records[at].record, pieces[i])
		}
	default:
		for _, at := range positions {
			ropeAt(p.replaced, at)
		}
		p.writeGroup(p.replaced[positions[0]], p.updated, group)
	}
}

func ropeAt(ropes map[int]*rope, at int) *rope {
	if ropes[at] == nil {
		ropes[at] = &rope{}
	}
	return ropes[at]
}

func (p *patcher) isUnchanged(group fieldGroup) bool {
	if len(group) == 0 {
		return bytes.Equal(unknownFields(p.updated), unknownFields(p.old))
	}
	return p.payload(p.updated, group) == p.payload(p.old, group) && !slices.ContainsFunc(group, func(fd field) bool {
		switch has := p.updated.Has(fd); {
		case !has || !p.old.Has(fd):
			return has != p.old.Has(fd)
		case fd.Kind() == protoreflect.StringKind:
			return !p.updated.Get(fd).Equal(p.old.Get(fd))
		case fd.Message() == nil:
			// Unlike ==, the wire format distinguishes -0 from 0, and one NaN from another.
			return !bytes.Equal(p.scalars(p.updated, fd), p.scalars(p.old, fd))
		}
		return !slices.EqualFunc(children(p.updated, fd), children(p.old, fd), func(a, b message) bool {
			return a.Interface() == b.Interface()
		})
	})
}

// patchList matches the new items of a list with the records of the old items, in order. A new item at the position of a
// removed item is assumed to be a changed copy of the removed item.
func (p *patcher) patchList(fd field, positions []int) {
	updated, old := children(p.updated, fd), children(p.old, fd)
	if len(old) != len(positions) {
		p.fail(errSourceMismatch)
		return
	}
	oldIndex, kept := make(map[proto.Message]int, len(old)), make([]bool, len(old))
	for i, item := range old {
		oldIndex[item.Interface()] = i
	}
	for _, item := range updated {
		if i, ok := oldIndex[item.Interface()]; ok {
			kept[i] = true
		}
	}
	next, insertAt := 0, positions[0]
	advanceTo := func(i int) { // drops the unmatched records before i
		for ; next < i; next++ {
			ropeAt(p.replaced, positions[next])
		}
		if next++; i < len(old) {
			insertAt = positions[i] + 1
		}
	}
	for _, item := range updated {
		i, known := oldIndex[item.Interface()]
		switch {
		case known && i >= next:
			advanceTo(i)
		case known:
			ropeAt(p.inserted, insertAt).addSpans(p.src.content, p.records[positions[i]].whole())
		case next < len(old) && !kept[next] && !p.isFromSource(item):
			r := p.records[positions[next]].record
			p.writeRecord(ropeAt(p.replaced, positions[next]), r, p.patch(item, old[next], []raw.Span{r.body})[0])
			advanceTo(next)
		default:
			ropeAt(p.inserted, insertAt).addField(fd.Number(), p.body(item))
		}
	}
	advanceTo(len(old))
}

// writeRecord keeps as much of a record's header as its new body allows.
func (p *patcher) writeRecord(out *rope, r record, body rope) {
	if body.size == r.body.Size {
		out.addSpans(p.src.content, raw.Span{Offset: r.start, Size: r.body.Offset - r.start})
	} else {
		out.addSpans(p.src.content, raw.Span{Offset: r.start, Size: int64(r.tagSize)})
		out.addBytes(protowire.AppendVarint(nil, uint64(body.size)))
	}
	out.addRope(body)
	p.flatten(out)
}

// flatten reads a short rope into one byte slice. Separate segments would need more memory, and one file read each.
func (e *encoder) flatten(r *rope) {
	const maxSize = 1 << 10
	if r.size > maxSize || slices.ContainsFunc(r.segments, func(s segment) bool { return s.compute != nil }) {
		return
	}
	data := make([]byte, 0, r.size)
	for _, s := range r.segments {
		if data = append(data, s.bytes...); s.from != nil {
			var err error
			data, err = e.reader.appendSpan(data, s.span)
			e.fail(err)
		}
	}
	*r = rope{segments: r.segments[:0]}
	r.addBytes(data)
}
