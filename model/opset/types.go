package opset

import (
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
)

// A TypeSet is the types that a parameter takes, whatever their shapes.
type TypeSet struct {
	tensors uint64   // one bit for each element type
	others  []string // the other types, as formatted by typeKey
}

// UnmarshalText reads a set as the generator writes it.
func (s *TypeSet) UnmarshalText(text []byte) error {
	for name := range strings.FieldsSeq(string(text)) {
		if elem, err := strconv.Atoi(name); err == nil {
			s.tensors |= 1 << elem
		} else {
			s.others = append(s.others, name)
		}
	}
	return nil
}

// Admits reports whether t may be in the set. The unknown parts of t match anything.
func (s TypeSet) Admits(t model.Type) bool {
	switch {
	case t.Kind == model.UnknownKind:
		return true
	case t.Kind == model.TensorKind && t.Elem == model.Undefined:
		return s.tensors != 0
	case t.Kind == model.TensorKind:
		return t.Elem > 0 && s.tensors>>t.Elem&1 != 0
	}
	known, _, _ := strings.Cut(typeKey(&t), "?")
	return slices.ContainsFunc(s.others, func(name string) bool { return strings.HasPrefix(name, known) })
}

func typeKey(t *model.Type) string {
	if t == nil {
		return "?"
	}
	elem := strconv.Itoa(int(t.Elem))
	if t.Elem == model.Undefined {
		elem = "?"
	}
	switch t.Kind {
	case model.TensorKind:
		return elem
	case model.SparseTensorKind:
		return "sparse_tensor(" + elem + ")"
	case model.SequenceKind:
		return "seq(" + typeKey(t.Inner) + ")"
	case model.OptionalKind:
		return "optional(" + typeKey(t.Inner) + ")"
	case model.MapKind:
		return "map(" + elem + "," + typeKey(t.Inner) + ")"
	case model.OpaqueKind:
		return "opaque"
	default:
		return "?"
	}
}

// Only returns the element type of a set that holds exactly one type, if that is a tensor type.
func (s TypeSet) Only() (model.Elem, bool) {
	if len(s.others) > 0 || bits.OnesCount64(s.tensors) != 1 {
		return model.Undefined, false
	}
	return model.Elem(bits.TrailingZeros64(s.tensors)), true
}

// OnlyTensors reports whether every type in the set is a dense tensor.
func (s TypeSet) OnlyTensors() bool { return len(s.others) == 0 }

var elemNumber = regexp.MustCompile(`\d+`)

// Names returns the names of the types, such as "float32".
func (s TypeSet) Names() []string {
	var names []string
	for rest := s.tensors; rest != 0; rest &= rest - 1 {
		names = append(names, model.Elem(bits.TrailingZeros64(rest)).String())
	}
	for _, other := range s.others {
		names = append(names, elemNumber.ReplaceAllStringFunc(other, func(number string) string {
			elem, _ := strconv.ParseInt(number, 10, 32)
			return model.Elem(elem).String()
		}))
	}
	return names
}
