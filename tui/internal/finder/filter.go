package finder

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"onnxtui/internal/app/query"
	"onnxtui/internal/app/recording"
	"onnxtui/model"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/ui"
)

// A filter is a parsed query. An entry must satisfy all of its terms.
type filter struct {
	words          []string
	op, elem, kind string
	pattern        *regexp.Regexp
	hasContent     func(*recording.Value) bool

	// structure tests a node's attributes and neighbours. Any other entry matches if its text contains all of attributeTerms.
	structure      func(model.Node) bool
	attributeTerms []string

	operators map[string]bool // the model's operators that op matches
}

// contentTests holds the "is:" terms that test the values of the last run. The infinity of an attention mask is intended, so it does not
// count.
var contentTests = map[string]func(*recording.Value) bool{
	"nan":      func(v *recording.Value) bool { return v.NaN > 0 },
	"inf":      func(v *recording.Value) bool { return v.Inf > 0 && v.IsBroken() },
	"overflow": (*recording.Value).OverflowsFloat16,
}

// hasContentAt matches a computed value only through its producer, so that it is listed once.
func (f *filter) hasContentAt(e *entry, s *ui.State) bool {
	if e.kind > valueKind || e.at.IsValue() && ui.ProducerPlace(e.at.Value).IsNode() {
		return false
	}
	return slices.ContainsFunc(describe.Values(e.at), func(v model.Value) bool {
		recorded := s.Run.Recording.Value(v)
		return recorded != nil && f.hasContent(recorded)
	})
}

// parse converts a query to a filter. Of several "op:", "type:" or "is:" terms that test the same thing, the last one wins.
func parse(typed string) (filter, error) {
	terms, err := query.Parse(typed)
	last := func(values []string) string { return slices.Concat([]string{""}, values)[len(values)] }
	f := filter{words: terms.Words, op: last(terms.Ops), elem: last(terms.Types), pattern: terms.Pattern, structure: terms.Structure()}
	for _, a := range terms.Attributes {
		f.attributeTerms = append(f.attributeTerms, a.Name+"="+a.Value)
	}
	if len(terms.Feeds)+len(terms.Reads) > 0 {
		f.attributeTerms = nil
	}
	for _, kind := range terms.Kinds {
		if test := contentTests[kind]; test != nil {
			f.hasContent = test
		} else {
			f.kind = kind
		}
	}
	return f, err
}

// cost ranks a record, the lower the better, or returns noMatch. The kind and the words are tested first, since they do not need the model.
func (f *filter) cost(s *shard, r record, state *ui.State) int {
	if f.kind != "" && !strings.HasPrefix(kindNames[r.kind], f.kind) || f.op != "" && r.kind != nodeKind {
		return noMatch
	}
	total, text := 20*int(r.kind), s.lowerCase(r)
	for _, word := range f.words {
		c := wordCost(text, word)
		if c == noMatch {
			return noMatch
		}
		total += c + min(len(text), 150)
	}
	if f.op == "" && f.elem == "" && f.hasContent == nil && f.pattern == nil && f.structure == nil {
		return total
	}
	e := s.entry(r)
	if !f.accepts(&e, state) {
		return noMatch
	}
	if f.hasContent != nil && e.kind == nodeKind {
		total += 100 // a weight or an input with a NaN comes before the nodes that the NaN reaches
	}
	return total
}

// accepts tests the terms that need the model or the last run.
func (f *filter) accepts(e *entry, s *ui.State) bool {
	return (f.op == "" || f.operators[e.at.Node.OpType()]) &&
		(f.hasContent == nil || f.hasContentAt(e, s)) &&
		(f.elem == "" || hasElem(e, s, f.elem)) &&
		(f.pattern == nil || f.pattern.MatchString(e.text)) &&
		(f.structure == nil || f.hasStructure(e))
}

// matchOperators returns the operators that an "op:" term matches. Each of its comma-separated items is an operator's full name, a glob, or
// else a part of a name. So op:Relu does not match LeakyRelu if the model has both.
func matchOperators(term string, operators map[string]bool) map[string]bool {
	names, matched := slices.Collect(maps.Keys(operators)), map[string]bool{}
	for item := range strings.SplitSeq(term, ",") {
		isFullName := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, item) })
		if item != "" && !isFullName && !strings.ContainsAny(item, "*?") {
			item = "*" + item + "*"
		}
		for _, name := range names {
			if isMatch, _ := path.Match(item, strings.ToLower(name)); isMatch { // an invalid glob matches nothing
				matched[name] = true
			}
		}
	}
	return matched
}

func (f *filter) hasStructure(e *entry) bool {
	if e.kind == nodeKind && f.structure(e.at.Node) {
		return true
	}
	isListedAsItsNode := e.kind == attributeKind && (f.kind == "" || !strings.HasPrefix(kindNames[attributeKind], f.kind))
	isMissing := func(term string) bool { return !strings.Contains(e.lowerCase, term) }
	return !isListedAsItsNode && f.attributeTerms != nil && !slices.ContainsFunc(f.attributeTerms, isMissing)
}

func hasElem(e *entry, s *ui.State, name string) bool {
	return e.kind <= valueKind && slices.ContainsFunc(describe.Values(e.at), func(v model.Value) bool {
		elem := s.Elem(v)
		return strings.HasPrefix(elem.String(), name) || elem.Short() == name
	})
}

const noMatch = -1

// wordCost ranks how a word matches a text, the lower the better, or returns noMatch. An equal text is best, then one that contains the
// word, and then one that contains its letters in order. It allocates nothing, because each key press runs it on every entry.
func wordCost(text, word string) int {
	first := strings.IndexByte(text, word[0])
	last := first
	for i := 1; i < len(word) && last >= 0; i++ {
		if step := strings.IndexByte(text[last+1:], word[i]); step < 0 {
			last = -1
		} else {
			last += step + 1
		}
	}
	if last < 0 {
		return noMatch
	}
	at := strings.Index(text[first:], word)
	switch end := first + at + len(word); {
	case at < 0 && len(text) > maxTextBytes/2:
		return noMatch // a long text would contain the letters in order by chance
	case at < 0:
		return 1000 + 4*(last-first)
	case len(text) == len(word):
		return 0
	case end == len(text) || !isAlphanumeric(text[end]):
		return 200
	}
	return 400
}

func isAlphanumeric(c byte) bool { return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' }
