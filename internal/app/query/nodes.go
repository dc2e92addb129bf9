package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// Nodes returns the nodes of all graphs that match a query, in the model's order. It fails if no node matches.
//
// A word is a glob for a whole name, in which * is any text and ? any character. An unnamed node is matched by the names of its outputs.
// op: and type: take comma-separated globs for the operator and for the element type of an output. Matching ignores case. See
// [Query.Structure] for attributes and neighbours.
func Nodes(ctx context.Context, m *model.Model, text string) ([]model.Node, error) {
	q, err := Parse(text)
	if err != nil {
		return nil, err
	}
	predicates, err := q.predicates(ctx, m)
	if err != nil {
		return nil, err
	}
	var found []model.Node
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if matchesAll(predicates, n) {
				found = append(found, n)
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no node matches %q%s", display.Truncate(text, 100), q.hint(m))
	}
	return found, nil
}

const syntaxHelp = "write op:OPERATOR, type:TYPE, ATTRIBUTE=VALUE, feeds:OPERATOR, reads:OPERATOR, re:PATTERN or a glob such as *norm*"

type predicate func(model.Node) bool

func matchesAll(predicates []predicate, n model.Node) bool {
	return !slices.ContainsFunc(predicates, func(passes predicate) bool { return !passes(n) })
}

// matchAnyText returns a predicate that is true if one of a node's texts matches the pattern.
func matchAnyText(pattern *regexp.Regexp, texts func(model.Node) []string) predicate {
	return func(n model.Node) bool { return slices.ContainsFunc(texts(n), pattern.MatchString) }
}

// matchOperator returns a predicate for comma-separated globs of operators.
func matchOperator(ops string) predicate {
	pattern := compileGlobs(strings.Split(ops, ",")...)
	return func(n model.Node) bool { return pattern.MatchString(n.OpType()) }
}

func (q Query) predicates(ctx context.Context, m *model.Model) (predicates []predicate, err error) {
	if i := slices.IndexFunc(q.Kinds, func(kind string) bool { return kind != "node" }); i >= 0 {
		return nil, fmt.Errorf("is:%s works only in Find; %s", display.Truncate(q.Kinds[i], 40), syntaxHelp)
	}
	for _, word := range q.Words {
		predicates = append(predicates, matchAnyText(compileGlobs(word), searchNames))
	}
	for _, ops := range q.Ops {
		predicates = append(predicates, matchOperator(ops))
	}
	if q.Pattern != nil {
		predicates = append(predicates, matchAnyText(q.Pattern, searchNames))
	}
	if structure := q.Structure(); structure != nil {
		predicates = append(predicates, structure)
	}
	var types *infer.Result
	if len(q.Types) > 0 {
		types, err = infer.Options{}.Run(ctx, m)
	}
	for _, elems := range q.Types {
		pattern := compileGlobs(strings.Split(elems, ",")...)
		predicates = append(predicates, matchAnyText(pattern, func(n model.Node) []string { return elemNames(types, n) }))
	}
	if len(predicates)+len(q.Kinds) == 0 {
		return nil, errors.New("the query is empty; " + syntaxHelp)
	}
	return predicates, err
}

// compileGlobs returns a pattern that matches any of the globs.
func compileGlobs(list ...string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".")
	for i, glob := range list {
		list[i] = wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(glob, "\ufffd")))
	}
	return regexp.MustCompile("(?is)^(?:" + strings.Join(list, "|") + ")$")
}

func searchNames(n model.Node) []string {
	if n.Name() == "" {
		return n.Outputs()
	}
	return []string{n.Name()}
}

func elemNames(types *infer.Result, n model.Node) (texts []string) {
	for slot := range n.NumOutputs() {
		if v, named := n.Output(slot); named {
			texts = append(texts, types.Elem(v).String(), types.Elem(v).Short())
		}
	}
	return texts
}

// hint names the likely reason why nothing matches.
func (q Query) hint(m *model.Model) string {
	operators := map[string]string{}
	var all []string
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if lower := strings.ToLower(n.OpType()); operators[lower] == "" {
				operators[lower], all = n.OpType(), append(all, n.OpType())
			}
		}
	}
	for _, word := range q.Words {
		if operators[word] != "" {
			return fmt.Sprintf("; for the operator, write op:%s", display.Escape(operators[word]))
		}
		if !strings.Contains(word, "*") {
			return fmt.Sprintf("; a word must match a whole name, so write *%s* for a part of one",
				display.Escape(display.Truncate(word, 100)))
		}
	}
	switch {
	case len(q.Ops) > 1:
		return "; a node must satisfy every term, so write op:A,B for either of two operators"
	case len(q.Ops) == 1 && operators[q.Ops[0]] == "":
		return spell.Hint(q.Ops[0], slices.Values(all))
	}
	return ""
}
