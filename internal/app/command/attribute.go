package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// An AttributeKind is the type of an attribute.
type AttributeKind = onnxpb.AttributeProto_AttributeType

func attributeSuggestions(schema *opset.Schema) (list []Suggestion) {
	if schema != nil {
		for a := range schema.Attributes() {
			list = append(list, Suggestion{a.Name, strings.ToLower(a.Kind.String())})
		}
	}
	return list
}

// attributes parses the options that the command does not define as node attributes. An attribute with the name of one of the command's
// options is written attr.NAME.
func (l Line) attributes(schema *opset.Schema, present []model.Attribute) (attributes []model.Attribute, err error) {
	kinds := map[string]AttributeKind{}
	for _, a := range present {
		kinds[a.Name()] = a.Kind()
	}
	if schema != nil {
		for a := range schema.Attributes() {
			kinds[a.Name] = a.Kind
		}
	}
	names := slices.Sorted(maps.Keys(kinds))
	for _, o := range l.Options {
		if l.ownsOption(o.Key) {
			continue
		}
		name := strings.TrimPrefix(o.Key, "attr.")
		if i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 && kinds[name] == 0 {
			name = names[i]
		} else if i < 0 && schema != nil {
			return nil, fmt.Errorf("%s version %d has no attribute %q (it has %s)%s",
				schema.Name(), schema.Since(), name, cmp.Or(strings.Join(names, ", "), "none"), spell.Hint(name, slices.Values(names)))
		}
		if slices.ContainsFunc(attributes, func(a model.Attribute) bool { return a.Name() == name }) {
			return nil, fmt.Errorf("%s= is given twice; keep one", name)
		}
		a, err := ParseAttribute(name, kinds[name], o.Value)
		if err != nil {
			return nil, err
		}
		attributes = append(attributes, a)
	}
	return attributes, nil
}

// splitList splits a list at commas, spaces and brackets.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",[]() \t\r\n", r) })
}

// inferAttributeKind infers the type of an attribute that has no schema from its text.
func inferAttributeKind(text string) AttributeKind {
	words, isList := splitList(text), strings.ContainsAny(text, ",[")
	all := func(parses func(string) error) bool {
		return (isList || len(words) == 1) && !slices.ContainsFunc(words, func(w string) bool { return parses(w) != nil })
	}
	intKind, floatKind := onnxpb.AttributeProto_INT, onnxpb.AttributeProto_FLOAT
	if isList {
		intKind, floatKind = onnxpb.AttributeProto_INTS, onnxpb.AttributeProto_FLOATS
	}
	switch {
	case all(func(w string) error { _, err := strconv.ParseInt(w, 10, 64); return err }):
		return intKind
	case all(func(w string) error { _, err := strconv.ParseFloat(w, 32); return err }):
		return floatKind
	}
	return onnxpb.AttributeProto_STRING
}

// ParseAttribute parses the value of an attribute. If kind is undefined, the kind is inferred from the text.
func ParseAttribute(name string, kind AttributeKind, text string) (model.Attribute, error) {
	if kind == onnxpb.AttributeProto_UNDEFINED {
		kind = inferAttributeKind(text)
	}
	words := splitList(text)
	if isSingle := kind == onnxpb.AttributeProto_INT || kind == onnxpb.AttributeProto_FLOAT; isSingle && len(words) != 1 {
		return model.Attribute{}, fmt.Errorf("%s takes one number, with a point for decimals, and not %q", name, text)
	}
	switch kind {
	case onnxpb.AttributeProto_INT, onnxpb.AttributeProto_INTS:
		ints, err := parseEach(name, words, func(word string) (int64, error) { return parseInteger(name, word) })
		if err == nil && kind == onnxpb.AttributeProto_INT {
			return model.IntAttr(name, ints[0]), nil
		}
		return model.IntsAttr(name, ints...), err
	case onnxpb.AttributeProto_FLOAT, onnxpb.AttributeProto_FLOATS:
		floats, err := parseEach(name, words, func(word string) (float32, error) {
			f, err := strconv.ParseFloat(word, 32)
			return float32(f), err
		})
		if err == nil && kind == onnxpb.AttributeProto_FLOAT {
			return model.FloatAttr(name, floats[0]), nil
		}
		return model.FloatsAttr(name, floats...), err
	case onnxpb.AttributeProto_STRING:
		return model.TextAttr(name, text), nil
	case onnxpb.AttributeProto_STRINGS:
		return model.TextsAttr(name, strings.FieldsFunc(text, func(r rune) bool { return r == ',' })...), nil
	case onnxpb.AttributeProto_TENSOR:
		t, err := parseTensor(text)
		return model.TensorAttr(name, t), err
	default:
		return model.Attribute{}, fmt.Errorf("%s is of type %s, which cannot be typed in", name, strings.ToLower(kind.String()))
	}
}

func parseEach[T any](name string, words []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(words))
	for i, word := range words {
		var err error
		if values[i], err = parse(word); err != nil {
			return nil, fmt.Errorf("%s cannot hold %q; it takes numbers of type %T", name, word, values[i])
		}
	}
	return values, nil
}

// parseInteger also accepts true and false, and the name of an element type for attributes such as to and dtype.
func parseInteger(name, word string) (int64, error) {
	if elem, ok := lookupElem(word); ok && (name == "to" || strings.HasSuffix(name, "type")) {
		return int64(elem), nil
	}
	if i := slices.Index([]string{"false", "true"}, strings.ToLower(word)); i >= 0 {
		return int64(i), nil
	}
	return strconv.ParseInt(word, 10, 64)
}

func lookupElem(name string) (model.Elem, bool) {
	for elem := model.Float32; elem.SinceIR() > 0; elem++ {
		spellings := []string{elem.String(), elem.Short(), onnxpb.TensorProto_DataType(elem).String()}
		if slices.ContainsFunc(spellings, func(s string) bool { return strings.EqualFold(s, name) }) {
			return elem, true
		}
	}
	return 0, false
}

// parseTensor parses a type and values, as in "int64:1,2" and "float32:0.5". Brackets make a single value a vector.
func parseTensor(text string) (model.Tensor, error) {
	name, values, _ := strings.Cut(text, ":")
	elem, known := lookupElem(strings.TrimSpace(name))
	words := splitList(values)
	if !known || len(words) == 0 {
		return model.Tensor{}, errors.New("a tensor is written as its type and its values, as in int64:1,2 or float32:0.5")
	}
	return parseValues(elem, values)
}

// FormatAttribute is the inverse of [ParseAttribute]. It reports false for an attribute that has no text form.
func FormatAttribute(a model.Attribute) (string, bool) {
	if a.Reference() != "" {
		return "", false
	}
	list := func(values any) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ",") }
	switch a.Kind() {
	case onnxpb.AttributeProto_INT:
		return fmt.Sprint(a.Int()), true
	case onnxpb.AttributeProto_FLOAT:
		return fmt.Sprint(a.Float()), true
	case onnxpb.AttributeProto_INTS:
		return list(a.Ints()), true
	case onnxpb.AttributeProto_FLOATS:
		return list(a.Floats()), true
	case onnxpb.AttributeProto_STRING:
		return a.Text(), true
	case onnxpb.AttributeProto_STRINGS:
		isAmbiguous := func(s string) bool { return s == "" || strings.Contains(s, ",") }
		return strings.Join(a.Texts(), ","), !slices.ContainsFunc(a.Texts(), isAmbiguous)
	default:
		return "", false
	}
}

// AttributeOption returns the option that sets an attribute, whatever its name.
func AttributeOption(name, value string) Option {
	if addCommand().hasOption(name) || replaceCommands()[0].hasOption(name) || strings.HasPrefix(name, "attr.") {
		name = "attr." + name
	}
	return Option{name, value}
}
