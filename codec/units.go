package codec

import (
	"cmp"
	"slices"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
)

// A unit is a set of fields that is kept or rewritten as a whole: usually one
// field, but also the members of a oneof, and a tensor's data. The empty unit
// is the unknown fields.
type unit []field

var unitCache sync.Map // protoreflect.MessageDescriptor -> []unit

// unitsOf returns a message's units in the order in which protobuf's own
// writers put them: by field number, with unknown fields last.
func unitsOf(md protoreflect.MessageDescriptor) []unit {
	if units, ok := unitCache.Load(md); ok {
		return units.([]unit)
	}
	var units []unit
	for i := range md.Fields().Len() {
		fd := md.Fields().Get(i)
		at := slices.IndexFunc(units, func(u unit) bool {
			return isDataField(fd) && isDataField(u[0]) || fd.ContainingOneof() != nil && fd.ContainingOneof() == u[0].ContainingOneof()
		})
		if at < 0 {
			units = append(units, unit{fd})
		} else {
			units[at] = append(units[at], fd)
		}
	}
	slices.SortFunc(units, func(a, b unit) int { return cmp.Compare(a.rank(), b.rank()) })
	units = append(units, unit{})
	unitCache.Store(md, units)
	return units
}

func (u unit) rank() protoreflect.FieldNumber {
	if isDataField(u[0]) {
		return rawDataField
	}
	return u[0].Number()
}

// holdsMessages reports whether u is one field of messages. A oneof is not,
// since which of its records count depends on their order.
func (u unit) holdsMessages() bool { return len(u) == 1 && u[0].Message() != nil }

// A placed record is one of the source's, with the unit that it belongs to and
// the piece of its message that it lies in.
type placed struct {
	record
	unit, piece int
}

// records lists those of a message in the source. A run of scalars of one unit
// counts as one record, so that an unpacked weight stays cheap.
func (e *encoder) records(md protoreflect.MessageDescriptor, pieces []raw.Span) []placed {
	units := unitsOf(md)
	var list []placed
	for piece, span := range pieces {
		e.fail(e.wire.each(span, func(r record) error {
			fd, at := r.field(md), len(units)-1
			if fd != nil {
				at = slices.IndexFunc(units, func(u unit) bool { return slices.Contains(u, fd) })
			}
			last := len(list) - 1
			if last >= 0 && list[last].unit == at && list[last].piece == piece && (fd == nil || fd.Message() == nil) {
				list[last].body.Size = r.body.End() - list[last].body.Offset
			} else {
				list = append(list, placed{r, at, piece})
			}
			return nil
		}))
	}
	return list
}

// byUnit groups the positions of records.
func byUnit(records []placed, units int) [][]int {
	groups := make([][]int, units)
	for i, r := range records {
		groups[r.unit] = append(groups[r.unit], i)
	}
	return groups
}

func bodies(records []placed, positions []int) []raw.Span {
	spans := make([]raw.Span, len(positions))
	for i, at := range positions {
		spans[i] = records[at].body
	}
	return spans
}
