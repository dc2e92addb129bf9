package opset

import (
	"iter"
	"slices"

	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A Schema is one version of an operator.
type Schema struct {
	domain, name string
	record       schemaRecord
}

// A schemaRecord is one operator version as stored in operators.txt.
type schemaRecord struct {
	Since                   int64
	Deprecated, RuntimeOnly bool
	Inputs, Outputs         []Parameter
	InputCount, OutputCount [2]int
	Attributes              []attributeRecord
	Kernels                 []map[string]TypeSet
	BodySince               int64
}

// Domain returns the operator's domain.
func (s *Schema) Domain() string { return s.domain }

// Name returns the operator's name.
func (s *Schema) Name() string { return s.name }

// Since returns the opset in which this version appeared.
func (s *Schema) Since() int64 { return s.record.Since }

// Deprecated reports whether the operator is deprecated from this version on.
func (s *Schema) Deprecated() bool { return s.record.Deprecated }

// RuntimeOnly reports whether onnxruntime defines this version, and ONNX does not.
func (s *Schema) RuntimeOnly() bool { return s.record.RuntimeOnly }

// A Parameter is a formal input or output.
type Parameter struct {
	Name string

	// Parameters with the same TypeName take the same type, which is one of Types.
	TypeName string
	Types    TypeSet

	Optional bool
	Variadic bool // it takes this slot and all later ones
	Mixed    bool // the slots of a variadic parameter may differ in type
}

// Input returns the parameter that takes an input slot.
func (s *Schema) Input(slot int) (Parameter, bool) { return parameterAt(s.record.Inputs, slot) }

// Output is like [Schema.Input] for an output slot.
func (s *Schema) Output(slot int) (Parameter, bool) { return parameterAt(s.record.Outputs, slot) }

func parameterAt(list []Parameter, slot int) (Parameter, bool) {
	switch last := len(list) - 1; {
	case slot >= 0 && slot <= last:
		return list[slot], true
	case slot > last && last >= 0 && list[last].Variadic:
		return list[last], true
	}
	return Parameter{}, false
}

// InputCount returns the minimum and maximum number of inputs that a node may have.
func (s *Schema) InputCount() (minCount, maxCount int) {
	return s.record.InputCount[0], s.record.InputCount[1]
}

// OutputCount is like [Schema.InputCount] for outputs.
func (s *Schema) OutputCount() (minCount, maxCount int) {
	return s.record.OutputCount[0], s.record.OutputCount[1]
}

// An Attribute is a formal attribute.
type Attribute struct {
	Name     string
	Kind     onnxpb.AttributeProto_AttributeType
	Required bool

	values *attributeRecord
}

type attributeRecord struct {
	Attribute
	HasDefault bool
	Ints       []int64
	Floats     []float32
	Texts      []string
}

func (r *attributeRecord) attribute() Attribute { return Attribute{r.Name, r.Kind, r.Required, r} }

// Attributes yields the formal attributes, sorted by name.
func (s *Schema) Attributes() iter.Seq[Attribute] {
	return func(yield func(Attribute) bool) {
		for i := range s.record.Attributes {
			if !yield(s.record.Attributes[i].attribute()) {
				return
			}
		}
	}
}

// Attribute returns the formal attribute with this name.
func (s *Schema) Attribute(name string) (Attribute, bool) {
	i := slices.IndexFunc(s.record.Attributes, func(r attributeRecord) bool { return r.Name == name })
	if i < 0 {
		return Attribute{}, false
	}
	return s.record.Attributes[i].attribute(), true
}

// Default returns the value that an omitted attribute has, if the schema states one.
func (a Attribute) Default() (model.Attribute, bool) {
	if a.values == nil || !a.values.HasDefault {
		return model.Attribute{}, false
	}
	switch v := a.values; a.Kind {
	case onnxpb.AttributeProto_INT:
		return model.IntAttr(a.Name, v.Ints[0]), true
	case onnxpb.AttributeProto_INTS:
		return model.IntsAttr(a.Name, v.Ints...), true
	case onnxpb.AttributeProto_FLOAT:
		return model.FloatAttr(a.Name, v.Floats[0]), true
	case onnxpb.AttributeProto_FLOATS:
		return model.FloatsAttr(a.Name, v.Floats...), true
	case onnxpb.AttributeProto_STRING:
		return model.TextAttr(a.Name, v.Texts[0]), true
	default:
		return model.TextsAttr(a.Name, v.Texts...), true
	}
}
