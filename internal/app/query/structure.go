package query

import (
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// Structure returns the predicate for a query's attributes and neighbours, or nil if the query has none. These terms mean the same in
// Find and in a command.
//
// An omitted attribute has its default value. NAME= and NAME=* match a node that sets the attribute. feeds: and reads: take globs for the
// operator of a consumer or of a producer.
func (q Query) Structure() func(model.Node) bool {
	var predicates []predicate
	for _, term := range q.Attributes {
		predicates = append(predicates, term.predicate())
	}
	for _, ops := range q.Feeds {
		isWanted := matchOperator(ops)
		predicates = append(predicates, func(n model.Node) bool { return hasConsumer(n, isWanted) })
	}
	for _, ops := range q.Reads {
		isWanted := matchOperator(ops)
		predicates = append(predicates, func(n model.Node) bool { return hasProducer(n, isWanted) })
	}
	if len(predicates) == 0 {
		return nil
	}
	return func(n model.Node) bool { return matchesAll(predicates, n) }
}

func hasConsumer(n model.Node, isWanted predicate) bool {
	for slot := range n.NumOutputs() {
		if v, isNamed := n.Output(slot); isNamed && slices.ContainsFunc(v.Uses(), func(use model.Use) bool { return isWanted(use.Node) }) {
			return true
		}
	}
	return false
}

func hasProducer(n model.Node, isWanted predicate) bool {
	for slot := range n.NumInputs() {
		if v, isDefined := n.Input(slot); isDefined {
			if producer, _, isComputed := v.Producer(); isComputed && isWanted(producer) {
				return true
			}
		}
	}
	return false
}

func (term Attribute) predicate() predicate {
	pattern := compileGlobs(term.Value)
	words := strings.FieldsFunc(term.Value, func(r rune) bool { return strings.ContainsRune(",[]()", r) })
	return func(n model.Node) bool {
		a, isGiven := term.findIn(n)
		if term.Value == "" || term.Value == "*" {
			return isGiven
		}
		if !isGiven {
			a = term.defaultOf(n)
		}
		if a.Reference() != "" {
			return false
		}
		switch a.Kind() {
		case onnxpb.AttributeProto_INT:
			return len(words) == 1 && term.matchesInteger(words[0], a.Int())
		case onnxpb.AttributeProto_INTS:
			return slices.EqualFunc(words, a.Ints(), term.matchesInteger)
		case onnxpb.AttributeProto_FLOAT:
			return len(words) == 1 && matchesFloat(words[0], a.Float())
		case onnxpb.AttributeProto_FLOATS:
			return slices.EqualFunc(words, a.Floats(), matchesFloat)
		case onnxpb.AttributeProto_STRING:
			return pattern.MatchString(a.Text())
		case onnxpb.AttributeProto_STRINGS:
			return pattern.MatchString(strings.Join(a.Texts(), ","))
		default:
			return false
		}
	}
}

func (term Attribute) findIn(n model.Node) (model.Attribute, bool) {
	for _, a := range n.Attributes() {
		if strings.EqualFold(a.Name(), term.Name) {
			return a, true
		}
	}
	return model.Attribute{}, false
}

func (term Attribute) defaultOf(n model.Node) (defaultValue model.Attribute) {
	if schema := opset.Of(n); schema != nil {
		for formal := range schema.Attributes() {
			if strings.EqualFold(formal.Name, term.Name) {
				defaultValue, _ = formal.Default()
			}
		}
	}
	return defaultValue
}

// matchesInteger also accepts *, true and false, and the name of an element type for attributes such as to and dtype.
func (term Attribute) matchesInteger(word string, value int64) bool {
	if number, err := strconv.ParseInt(word, 10, 64); err == nil {
		return number == value
	}
	namesType := (term.Name == "to" || strings.HasSuffix(term.Name, "type")) &&
		(word == model.Elem(value).String() || word == model.Elem(value).Short())
	return word == "*" || namesType || word == "true" && value == 1 || word == "false" && value == 0
}

func matchesFloat(word string, value float32) bool {
	number, err := strconv.ParseFloat(word, 32)
	return word == "*" || err == nil && float32(number) == value
}
