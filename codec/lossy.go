package codec

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/codec/internal/syntax"
	"onnxtui/internal/base/display"
	"onnxtui/model/onnxpb"
)

// ErrLossy is the error, to be tested with [errors.Is], for a save in a format that
// cannot hold all of the model. Its message lists what would be lost.
var ErrLossy = errors.New("would lose")

// lostFields lists the fields of a that are missing or different in b, as in "doc_string of 3 nodes". It ignores whether a
// default value is explicit, and which field holds a tensor's data.
func lostFields(a, b *onnxpb.ModelProto) (list []string) {
	lost := lossCounts{}
	lost.compare(a.ProtoReflect(), b.ProtoReflect())
	for _, key := range slices.SortedFunc(maps.Keys(lost), func(x, y [2]string) int { return slices.Compare(x[:], y[:]) }) {
		if key[0] == "model" {
			list = append(list, "the model's "+key[1])
		} else {
			list = append(list, fmt.Sprintf("the %s of %s", key[1], display.Plural(lost[key], key[0])))
		}
	}
	return list
}

// lossCounts counts lost fields by message type and field name.
type lossCounts map[[2]string]int

func (l lossCounts) compare(a, b message) {
	x, isTensor := a.Interface().(*onnxpb.TensorProto)
	if y, _ := b.Interface().(*onnxpb.TensorProto); isTensor && (x.GetRawData() == nil) != (y.GetRawData() == nil) {
		a, b = syntax.Typed(x).ProtoReflect(), syntax.Typed(y).ProtoReflect()
	}
	noun := strings.NewReplacer("proto", "", "valueinfo", "value").Replace(strings.ToLower(string(a.Descriptor().Name())))
	if !bytes.Equal(a.GetUnknown(), b.GetUnknown()) {
		l[[2]string{noun, "unknown fields"}]++
	}
	for f, value := range a.Range {
		switch other := b.Get(f); {
		case f.Message() == nil && value.Equal(other):
		case f.Message() == nil,
			f.IsList() && value.List().Len() != other.List().Len(),
			!f.IsList() && !b.Has(f) && proto.Size(value.Message().Interface()) > 0:
			l[[2]string{noun, string(f.Name())}]++
		case f.IsList():
			for i := range value.List().Len() {
				l.compare(value.List().Get(i).Message(), other.List().Get(i).Message())
			}
		default:
			l.compare(value.Message(), other.Message())
		}
	}
}

// withValidUTF8 returns a copy in which every string is UTF-8, as JSON requires.
func withValidUTF8(root *onnxpb.ModelProto) *onnxpb.ModelProto {
	root = proto.CloneOf(root)
	var sanitize func(m message)
	valid := func(f field, v protoreflect.Value) protoreflect.Value {
		if f.Message() != nil {
			sanitize(v.Message())
		} else if f.Kind() == protoreflect.StringKind && strings.ToValidUTF8(v.String(), "") != v.String() {
			return protoreflect.ValueOfString(display.Escape(v.String()))
		}
		return v
	}
	sanitize = func(m message) {
		for f, value := range m.Range {
			if !f.IsList() {
				m.Set(f, valid(f, value))
			}
			for i := 0; f.IsList() && (f.Message() != nil || f.Kind() == protoreflect.StringKind) && i < value.List().Len(); i++ {
				value.List().Set(i, valid(f, value.List().Get(i)))
			}
		}
	}
	sanitize(root.ProtoReflect())
	return root
}
