package command

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/model"
	"onnxtui/model/opset"
)

// operands holds a node's inputs by slot. Each word is the name of a value, or a literal such as 0.5, [1,-1] or int32:7.
type operands struct {
	graph  *model.Graph
	schema *opset.Schema // nil for an operator that is not known
	words  []string
}

// splitOperands splits at the commas outside brackets.
func splitOperands(text string) (words []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case r == ',' && depth <= 0:
			words, start = append(words, text[start:i]), i+1
		}
	}
	return append(words, text[start:])
}

// listedOperands returns the words of inputs=. A value's name may contain commas.
func (l Line) listedOperands(g *model.Graph) []string {
	return l.splitOption(g, "inputs", splitOperands)
}

// vectorInputs lists the formal inputs that are vectors even with one element.
var vectorInputs = []string{"axes", "shape", "starts", "ends", "steps", "pads", "repeats", "split", "sizes", "scales", "K"}

// takeNamedInputs moves the options that name formal inputs to their slots, and returns the line without those options. So min=0 works for
// Clip in every opset, whether min is an attribute or an input.
func (o *operands) takeNamedInputs(l Line) (Line, error) {
	var rest []Option
	for _, option := range l.Options {
		slot := -1
		if o.schema != nil && !l.ownsOption(option.Key) {
			slot = slices.IndexFunc(formalInputs(o.schema), func(name string) bool { return strings.EqualFold(name, option.Key) })
		}
		if _, isAttribute := o.attribute(option.Key); slot < 0 || isAttribute {
			rest = append(rest, option)
			continue
		}
		if o.at(slot) != "" {
			return l, fmt.Errorf("%s= is input %d, which is %q already; give it once", option.Key, slot, o.at(slot))
		}
		o.set(slot, option.Value)
	}
	l.Options = rest
	return l, nil
}

func (o *operands) at(slot int) string {
	if slot >= len(o.words) {
		return ""
	}
	return o.words[slot]
}

func (o *operands) set(slot int, word string) {
	o.words = slices.Concat(o.words, make([]string, max(slot+1-len(o.words), 0)))
	o.words[slot] = word
}

func (o *operands) attribute(name string) (opset.Attribute, bool) {
	if o.schema == nil {
		return opset.Attribute{}, false
	}
	return o.schema.Attribute(name)
}

// formalInputs returns the names of a schema's inputs, up to the first variadic input.
func formalInputs(schema *opset.Schema) (names []string) {
	for slot := 0; schema != nil; slot++ {
		p, ok := schema.Input(slot)
		if !ok || p.Variadic {
			break
		}
		names = append(names, p.Name)
	}
	return names
}

// IsLiteral reports whether a word has the form of a literal operand.
func IsLiteral(word string) bool {
	if kind, values, isTyped := strings.Cut(word, ":"); isTyped {
		_, isElem := lookupElem(kind)
		return isElem && len(splitList(values)) > 0
	}
	return word != "" && len(splitList(word)) > 0 && !slices.ContainsFunc(splitList(word), func(item string) bool {
		_, err := strconv.ParseFloat(item, 64)
		return err != nil && item != "true" && item != "false"
	})
}

// resolve returns the input names, which are empty in the slots of literals, and the literals by slot.
func (o *operands) resolve(l Line) (names []string, literals map[int]model.Tensor, notes []string, err error) {
	names, literals = slices.Clone(o.words), map[int]model.Tensor{}
	for slot, word := range o.words {
		switch {
		case !IsLiteral(word):
		case isDefined(o.graph, word):
			notes = append(notes, fmt.Sprintf("%s was read as the name of a value. For the number, write +%[1]s.", word))
		default:
			if literals[slot], err = o.literal(l, slot); err != nil {
				return nil, nil, nil, fmt.Errorf("input %d: %w", slot, err)
			}
			names[slot] = ""
		}
	}
	return names, literals, notes, nil
}

func (o *operands) literal(l Line, slot int) (model.Tensor, error) {
	word, formal := o.words[slot], o.formal(slot)
	if slices.Contains(vectorInputs, formal.Name) && !strings.Contains(word, "[") {
		word += ","
	}
	if strings.Contains(word, ":") {
		return parseTensor(word)
	}
	elem := o.literalElem(l, slot)
	if elem == model.Undefined {
		return model.Tensor{}, fmt.Errorf("the other inputs have no known type; write the literal with one, as in float32:%s",
			o.words[slot])
	}
	return parseValues(elem, word)
}

// parseValues reads a scalar, or a vector if there is a comma or a bracket.
func parseValues(elem model.Elem, text string) (model.Tensor, error) {
	a, err := array.Parse(elem, splitList(text))
	if err != nil {
		return model.Tensor{}, err
	}
	if a.Len() == 1 && !strings.ContainsAny(text, "[,") {
		a = a.Reshaped()
	}
	return a.Tensor(), nil
}

func (o *operands) formal(slot int) (p opset.Parameter) {
	if o.schema != nil {
		p, _ = o.schema.Input(slot)
	}
	return p
}

// literalElem returns the element type for a literal: the only type that the slot allows, or the type of an input that the slot must match.
// Otherwise it prefers the type of the first input value, then int64 for integers, and then float32.
func (o *operands) literalElem(l Line, slot int) model.Elem {
	formal, first := o.formal(slot), model.Undefined
	if only, isOnly := formal.Types.Only(); o.schema != nil && isOnly {
		return only
	}
	for other, word := range o.words {
		if v, isValue := o.graph.Value(word); isValue {
			elem := l.typeOf(v).Elem
			if first = cmp.Or(first, elem); o.schema != nil && o.formal(other).TypeName == formal.TypeName && !formal.Mixed {
				return elem
			}
		}
	}
	candidates := []model.Elem{model.Int64, model.Float32}
	if strings.ContainsAny(o.words[slot], ".eEnN") {
		candidates = candidates[1:]
	}
	if o.schema == nil {
		return candidates[0]
	}
	for _, elem := range slices.Concat([]model.Elem{first}, candidates, []model.Elem{model.Int32, model.Bool}) {
		if elem != model.Undefined && formal.Types.Admits(model.TensorOf(elem)) && (elem != model.Bool || elem != first) {
			return elem
		}
	}
	return model.Undefined
}
