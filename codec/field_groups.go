package codec

import (
	"cmp"
	"slices"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
)

// A fieldGroup is a set of fields that is kept or rewritten as a whole: a single field, the members of a oneof, or the
// data fields of a tensor. The empty group represents the unknown fields.
type fieldGroup []field

var fieldGroupCache sync.Map // protoreflect.MessageDescriptor -> []fieldGroup

// fieldGroupsOf returns a message's field groups in protobuf's standard order: by field number, with unknown fields last.
func fieldGroupsOf(md protoreflect.MessageDescriptor) []fieldGroup {
	if groups, ok := fieldGroupCache.Load(md); ok {
		return groups.([]fieldGroup)
	}
	var groups []fieldGroup
	for i := range md.Fields().Len() {
		fd := md.Fields().Get(i)
		at := slices.IndexFunc(groups, func(group fieldGroup) bool {
			return isDataField(fd) && isDataField(group[0]) ||
				fd.ContainingOneof() != nil && fd.ContainingOneof() == group[0].ContainingOneof()
		})
		if at < 0 {
			groups = append(groups, fieldGroup{fd})
		} else {
			groups[at] = append(groups[at], fd)
		}
	}
	slices.SortFunc(groups, func(a, b fieldGroup) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	groups = append(groups, fieldGroup{})
	fieldGroupCache.Store(md, groups)
	return groups
}

func (group fieldGroup) sortKey() protoreflect.FieldNumber {
	if isDataField(group[0]) {
		return rawDataField
	}
	return group[0].Number()
}

// isMessageField reports whether the group is a single field of message type. A oneof does not qualify, because the order
// of its records decides which of them count.
func (group fieldGroup) isMessageField() bool { return len(group) == 1 && group[0].Message() != nil }

// A sourceRecord is a record of the source, with the index of its field group and of the piece of its message that contains it.
type sourceRecord struct {
	record
	group, piece int
}

// records lists the records of a message in the source. Consecutive scalars of one field group count as one record, so
// that an unpacked weight needs little memory.
func (e *encoder) records(md protoreflect.MessageDescriptor, pieces []raw.Span) []sourceRecord {
	groups := fieldGroupsOf(md)
	var list []sourceRecord
	for piece, span := range pieces {
		e.fail(e.reader.each(span, func(r record) error {
			fd, at := r.field(md), len(groups)-1
			if fd != nil {
				at = slices.IndexFunc(groups, func(group fieldGroup) bool { return slices.Contains(group, fd) })
			}
			last := len(list) - 1
			if last >= 0 && list[last].group == at && list[last].piece == piece && (fd == nil || fd.Message() == nil) {
				list[last].body.Size = r.body.End() - list[last].body.Offset
			} else {
				list = append(list, sourceRecord{r, at, piece})
			}
			return nil
		}))
	}
	return list
}

// indexByGroup lists the positions of the records of each field group.
func indexByGroup(records []sourceRecord, groups int) [][]int {
	positions := make([][]int, groups)
	for i, r := range records {
		positions[r.group] = append(positions[r.group], i)
	}
	return positions
}

func bodies(records []sourceRecord, positions []int) []raw.Span {
	spans := make([]raw.Span, len(positions))
	for i, at := range positions {
		spans[i] = records[at].body
	}
	return spans
}
