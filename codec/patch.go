package codec

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
)

// A patcher turns the records of a message in the source into those of its
// changed copy. Fields are compared by value, so the result is right whichever
// old message is taken as the base; a good base only keeps more bytes.
type patcher struct {
	*encoder
	now, old message
	records  []placed

	replaced map[int]*rope // what stands in place of a record
	before   map[int]*rope // what is inserted in front of one, or at the end
}

// patch returns the content of now, in as many pieces as old was written in.
func (e *encoder) patch(now, old message, pieces []raw.Span) []rope {
	out := make([]rope, len(pieces))
	if now.Interface() == old.Interface() {
		for i, span := range pieces {
			out[i].addSpans(e.src.content, span)
		}
		return out
	}
	p := patcher{e, e.substitute(now), old, e.records(old.Descriptor(), pieces), map[int]*rope{}, map[int]*rope{}}
	units := unitsOf(old.Descriptor())
	for i, positions := range byUnit(p.records, len(units)) {
		p.patchUnit(i, units[i], positions)
	}
	for i, r := range p.records {
		piece := &out[r.piece]
		if inserted := p.before[i]; inserted != nil {
			piece.addRope(*inserted)
		}
		if replacement := p.replaced[i]; replacement != nil {
			piece.addRope(*replacement)
		} else {
			piece.addSpans(e.src.content, r.whole())
		}
	}
	if inserted := p.before[len(p.records)]; inserted != nil {
		out[len(out)-1].addRope(*inserted)
	}
	return out
}

func (p *patcher) patchUnit(index int, u unit, positions []int) {
	switch {
	case p.same(u):
	case len(positions) == 0:
		at := slices.IndexFunc(p.records, func(r placed) bool { return r.unit > index })
		if at < 0 {
			at = len(p.records)
		}
		p.writeUnit(ropeAt(p.before, at), p.now, u)
	case u.holdsMessages() && u[0].IsList():
		p.patchList(u[0], positions)
	case u.holdsMessages() && p.now.Has(u[0]):
		pieces := p.patch(p.now.Get(u[0]).Message(), p.old.Get(u[0]).Message(), bodies(p.records, positions))
		for i, at := range positions {
			p.writeRecord(ropeAt(p.replaced, at), p.records[at].record, pieces[i])
		}
	default:
		for _, at := range positions {
			ropeAt(p.replaced, at)
		}
		p.writeUnit(p.replaced[positions[0]], p.now, u)
	}
}

func ropeAt(ropes map[int]*rope, at int) *rope {
	if ropes[at] == nil {
		ropes[at] = &rope{}
	}
	return ropes[at]
}

func (p *patcher) same(u unit) bool {
	if len(u) == 0 {
		return bytes.Equal(unknownFields(p.now), unknownFields(p.old))
	}
	return p.payload(p.now, u) == p.payload(p.old, u) && !slices.ContainsFunc(u, func(fd field) bool {
		switch has := p.now.Has(fd); {
		case !has || !p.old.Has(fd):
			return has != p.old.Has(fd)
		case fd.Kind() == protoreflect.StringKind:
			return !p.now.Get(fd).Equal(p.old.Get(fd))
		case fd.Message() == nil:
			// Unlike ==, the wire form tells -0 from 0 and one NaN from another.
			return !bytes.Equal(p.scalars(p.now, fd), p.scalars(p.old, fd))
		}
		return !slices.EqualFunc(children(p.now, fd), children(p.old, fd), func(a, b message) bool {
			return a.Interface() == b.Interface()
		})
	})
}

// patchList lays the new items over the old ones' records, in order. An item
// that stands where a vanished one stood is taken to be its changed copy.
func (p *patcher) patchList(fd field, positions []int) {
	now, old := children(p.now, fd), children(p.old, fd)
	if len(old) != len(positions) {
		p.fail(errOutOfStep)
		return
	}
	oldIndex, kept := make(map[proto.Message]int, len(old)), make([]bool, len(old))
	for i, item := range old {
		oldIndex[item.Interface()] = i
	}
	for _, item := range now {
		if i, ok := oldIndex[item.Interface()]; ok {
			kept[i] = true
		}
	}
	next, insertAt := 0, positions[0]
	take := func(i int) { // drops the records before i that nothing took
		for ; next < i; next++ {
			ropeAt(p.replaced, positions[next])
		}
		if next++; i < len(old) {
			insertAt = positions[i] + 1
		}
	}
	for _, item := range now {
		i, known := oldIndex[item.Interface()]
		switch {
		case known && i >= next:
			take(i)
		case known:
			ropeAt(p.before, insertAt).addSpans(p.src.content, p.records[positions[i]].whole())
		case next < len(old) && !kept[next] && !p.isFromSource(item):
			r := p.records[positions[next]].record
			p.writeRecord(ropeAt(p.replaced, positions[next]), r, p.patch(item, old[next], []raw.Span{r.body})[0])
			take(next)
		default:
			ropeAt(p.before, insertAt).addField(fd.Number(), p.body(item))
		}
	}
	take(len(old))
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

// flatten reads a short rope of the source into bytes. Its parts would take more memory than those do, and a read of the file each.
func (e *encoder) flatten(r *rope) {
	const longest = 1 << 10
	if r.size > longest || slices.ContainsFunc(r.parts, func(p part) bool { return p.compute != nil }) {
		return
	}
	data := make([]byte, 0, r.size)
	for _, p := range r.parts {
		if data = append(data, p.bytes...); p.from != nil {
			var err error
			data, err = e.wire.appendSpan(data, p.span)
			e.fail(err)
		}
	}
	*r = rope{parts: r.parts[:0]}
	r.addBytes(data)
}
