package finder

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"onnxtui/internal/app/query"
	"onnxtui/internal/app/recording"
	"onnxtui/model"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/ui"
)

// A request is what was typed. An entry must satisfy all of it.
type request struct {
	words          []string
	op, elem, kind string
	pattern        *regexp.Regexp
	holds          func(*recording.Value) bool

	// structure tests the attributes and neighbours of a node. Other text is found by the attribute terms as they were typed.
	structure func(model.Node) bool
	asText    []string

	isWholeOp bool // op names an operator of the model, so that op:Relu leaves out LeakyRelu
}

// contents holds the is: words that ask about the last run. A mask's infinity is meant, so it does not count.
var contents = map[string]func(*recording.Value) bool{
	"nan":      func(v *recording.Value) bool { return v.NaN > 0 },
	"inf":      func(v *recording.Value) bool { return v.Inf > 0 && v.IsBroken() },
	"overflow": (*recording.Value).OverflowsFloat16,
}

// holdsAt finds a computed value as its node, so that it is listed once.
func (q request) holdsAt(e *entry, s *ui.State) bool {
	if e.kind > valueKind || e.at.IsValue() && ui.Source(e.at.Value).IsNode() {
		return false
	}
	return slices.ContainsFunc(describe.Values(e.at), func(v model.Value) bool {
		recorded := s.Run.Recording.Value(v)
		return recorded != nil && q.holds(recorded)
	})
}

// parse takes the last of each kind of term, so that one can be typed over.
func parse(typed string) (request, error) {
	terms, err := query.Parse(typed)
	last := func(values []string) string { return slices.Concat([]string{""}, values)[len(values)] }
	q := request{words: terms.Words, op: last(terms.Ops), elem: last(terms.Types), pattern: terms.Pattern, structure: terms.Structure()}
	for _, a := range terms.Attributes {
		q.asText = append(q.asText, a.Name+"="+a.Value)
	}
	if len(terms.Feeds)+len(terms.Reads) > 0 {
		q.asText = nil
	}
	for _, kind := range terms.Kinds {
		if holds := contents[kind]; holds != nil {
			q.holds = holds
		} else {
			q.kind = kind
		}
	}
	return q, err
}

// cost says how badly a word matches, or is -1. A whole name is best, then one
// that holds the word, and then one that holds its letters in order.
func cost(text, word string) int {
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
		return -1
	}
	at := strings.Index(text[first:], word)
	switch end := first + at + len(word); {
	case at < 0 && len(text) > longestText/2:
		return -1 // long text holds any few letters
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

func (q request) cost(e *entry, s *ui.State) int {
	if q.holds != nil && !q.holdsAt(e, s) || q.kind != "" && !strings.HasPrefix(kindNames[e.kind], q.kind) ||
		q.op != "" && !q.hasOp(e) {
		return -1
	}
	total := 0
	for _, word := range q.words {
		c := cost(e.folded, word)
		if c < 0 {
			return -1
		}
		total += c + min(len(e.folded), 150)
	}
	if q.elem != "" && !hasElem(e, s, q.elem) || q.pattern != nil && !q.pattern.MatchString(e.text) ||
		q.structure != nil && !q.hasStructure(e) {
		return -1
	}
	if q.op != "" && !strings.EqualFold(e.at.Node.OpType(), q.op) {
		total += 500
	}
	if q.holds != nil && e.kind == nodeKind {
		total += 100 // a weight or an input that holds it comes before the nodes that it reaches
	}
	return total + 20*int(e.kind)
}

// hasOp also takes several operators with commas between, as commands do.
func (q request) hasOp(e *entry) bool {
	for op := range strings.SplitSeq(q.op, ",") {
		if e.kind == nodeKind && op != "" && strings.Contains(e.folded, op) && strings.Contains(strings.ToLower(e.at.Node.OpType()), op) &&
			(!q.isWholeOp || len(op) == len(e.at.Node.OpType())) {
			return true
		}
	}
	return false
}

func (q request) hasStructure(e *entry) bool {
	if e.kind == nodeKind && q.structure(e.at.Node) {
		return true
	}
	isListed := e.kind == attributeKind && (q.kind == "" || !strings.HasPrefix(kindNames[attributeKind], q.kind)) // as its node
	return !isListed && q.asText != nil && !slices.ContainsFunc(q.asText, func(term string) bool { return !strings.Contains(e.folded, term) })
}

func hasElem(e *entry, s *ui.State, name string) bool {
	return e.kind <= valueKind && slices.ContainsFunc(describe.Values(e.at), func(v model.Value) bool {
		elem := s.Elem(v)
		return strings.HasPrefix(elem.String(), name) || elem.Short() == name
	})
}

type hit struct{ entry, cost int }

const mostHits = 500

func best(hits []hit) []hit {
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(a.cost-b.cost, a.entry-b.entry) })
	return hits[:min(len(hits), mostHits)]
}

// request waits for the index. A request that is ready may still have a regular expression that is not finished.
func (x *index) request(ctx context.Context, typed string, s *ui.State) (q request, isReady bool, err error) {
	if q, err = parse(typed); q.holds != nil && s.Run.Recording == nil {
		return q, false, errors.New("this asks about a run's values; press esc, and then r to run the model")
	}
	select {
	case <-x.ready:
	case <-ctx.Done():
		return q, false, ctx.Err()
	}
	ops := strings.Split(q.op, ",")
	for op := range x.byOp {
		q.isWholeOp = q.isWholeOp || strings.EqualFold(op, ops[len(ops)-1])
	}
	return q, true, err
}

// nodes returns every node that matches, in the model's order.
func (x *index) nodes(ctx context.Context, typed string, s *ui.State) (nodes []model.Node, err error) {
	q, _, err := x.request(ctx, typed, s)
	for i := 0; err == nil && i < len(x.entries); i, err = i+1, ctx.Err() {
		if e := &x.entries[i]; e.kind == nodeKind && q.cost(e, s) >= 0 {
			nodes = append(nodes, e.at.Node)
		}
	}
	return nodes, err
}

// search returns the best entries, and how many match. It does not change s.
func (x *index) search(ctx context.Context, typed string, s *ui.State) (found []entry, total int, err error) {
	if strings.TrimSpace(typed) == "" {
		return nil, 0, nil
	}
	q, isReady, err := x.request(ctx, typed, s)
	if !isReady {
		return nil, 0, err
	}
	var halves [2][]hit
	var counts [2]int
	var searching sync.WaitGroup
	for half := 0; half < 2 && err == nil; half++ {
		searching.Go(func() {
			halves[half], counts[half] = x.scan(ctx, q, s, half*len(x.entries)/2, (half+1)*len(x.entries)/2)
		})
	}
	searching.Wait()
	for _, h := range best(slices.Concat(halves[:]...)) {
		found = append(found, x.entries[h.entry])
	}
	if named := x.named(typed); len(found) == 0 && len(named) > 0 && q.holds == nil {
		return named, len(named), nil
	}
	return found, counts[0] + counts[1], err
}

func (x *index) scan(ctx context.Context, q request, s *ui.State, first, end int) (hits []hit, count int) {
	worst := 1 << 30
	for i := first; i < end && (i%4096 != 0 || ctx.Err() == nil); i++ {
		c := q.cost(&x.entries[i], s)
		if c >= 0 {
			count++
		}
		if c >= 0 && c < worst {
			if hits = append(hits, hit{i, c}); len(hits) == 4*mostHits {
				hits = best(hits)
				worst = hits[len(hits)-1].cost
			}
		}
	}
	return hits, count
}
