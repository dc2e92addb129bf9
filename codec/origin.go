package codec

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
)

// errSourceMismatch means that the file's records no longer correspond to the parsed messages, so the file has changed.
var errSourceMismatch = errors.New("the file no longer matches what was read from it; open it again")

// origin returns the source spans of a message that an edit has moved to another parent.
func (e *encoder) origin(m message) ([]raw.Span, bool) {
	if !e.isFromSource(m) {
		return nil, false
	}
	if e.origins == nil {
		e.origins = make(map[proto.Message][]raw.Span, len(e.sourceMessages))
		e.indexChildren(e.src.root.ProtoReflect(), []raw.Span{{Size: e.src.size}})
	}
	spans, ok := e.origins[m.Interface()]
	return spans, ok
}

// isFromSource reports whether m was parsed from the source rather than made by an edit. It does not read the file.
func (e *encoder) isFromSource(m message) bool {
	if e.sourceMessages == nil && e.src.root != nil {
		e.sourceMessages = map[proto.Message]struct{}{}
		e.listChildren(e.src.root.ProtoReflect())
	}
	_, ok := e.sourceMessages[m.Interface()]
	return ok
}

func (e *encoder) listChildren(m message) {
	for _, group := range fieldGroupsOf(m.Descriptor()) {
		for _, fd := range group {
			if fd.Message() == nil {
				continue
			}
			for _, child := range children(m, fd) {
				e.sourceMessages[child.Interface()] = struct{}{}
				e.listChildren(child)
			}
		}
	}
}

func (e *encoder) indexChildren(m message, pieces []raw.Span) {
	groups := fieldGroupsOf(m.Descriptor())
	records := e.records(m.Descriptor(), pieces)
	index := func(child message, positions []int) {
		spans := bodies(records, positions)
		e.origins[child.Interface()] = spans
		e.indexChildren(child, spans)
	}
	for group, positions := range indexByGroup(records, len(groups)) {
		if len(positions) == 0 {
			continue
		}
		for _, fd := range groups[group] {
			if fd.Message() == nil || !m.Has(fd) {
				continue
			}
			list := children(m, fd)
			switch {
			case !fd.IsList():
				index(list[0], dropOverridden(records, positions))
			case len(list) != len(positions):
				e.fail(errSourceMismatch)
			default:
				for i, child := range list {
					index(child, positions[i:i+1])
				}
			}
		}
	}
}

// dropOverridden drops the records that a later member of the same oneof overrode.
func dropOverridden(records []sourceRecord, positions []int) []int {
	first := len(positions) - 1
	for first > 0 && records[positions[first-1]].number == records[positions[first]].number {
		first--
	}
	return positions[first:]
}
