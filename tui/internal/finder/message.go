package finder

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

var (
	quoted = regexp.MustCompile(`'([^']+)'|"([^"]+)"|\(([^()]+)\)`)
	tokens = regexp.MustCompile(`[^\s'"(),;\[\]]+`)
)

// namedIn returns the entries that an error message names: nodes first, and otherwise quoted names first. If it names no node, the nodes of
// an operator that it names are added.
func (idx *index) namedIn(ctx context.Context, message string) []entry {
	var quotedNames, otherNames []string
	for _, match := range quoted.FindAllStringSubmatch(message, 64) {
		quotedNames = append(quotedNames, match[1]+match[2]+match[3])
	}
	words := tokens.FindAllString(message, 256)
	for _, word := range words {
		otherNames = append(otherNames, word)
		if _, after, labelled := strings.Cut(word, ":"); labelled {
			otherNames = append(otherNames, after)
		}
	}
	byName := idx.lookUp(ctx, slices.Concat(quotedNames, otherNames))

	found := appendNamed(nil, byName, quotedNames)
	numQuoted := len(found)
	found = appendNamed(found, byName, otherNames)
	slices.SortStableFunc(found[numQuoted:], func(a, b entry) int { return len(b.text) - len(a.text) })
	slices.SortStableFunc(found, func(a, b entry) int { return int(min(a.kind, 1)) - int(min(b.kind, 1)) })
	if len(found) == 0 || found[0].kind != nodeKind {
		found = slices.Insert(found, numQuoted, idx.nodesOfOperatorIn(words)...)
	}
	return found
}

// stems returns a name, and then its prefixes that end at a separator and keep more than half of it, since runtimes add suffixes to the
// names of fused nodes.
func stems(name string) (list []string) {
	for least := len(name) / 2; len(name) > least; name = name[:max(strings.LastIndexAny(name, "_/.:"), 0)] {
		list = append(list, name)
	}
	return list
}

// appendNamed appends the entry of each name's longest stem, unless it is already there.
func appendNamed(found []entry, byName map[string]entry, names []string) []entry {
	for _, name := range names {
		for _, stem := range stems(name) {
			if e, ok := byName[stem]; ok {
				if !slices.Contains(found, e) {
					found = append(found, e)
				}
				break
			}
		}
	}
	return found
}

// lookUp finds the first node, value or function that is named by each stem of the names. An undefined name gives a node that reads it.
func (idx *index) lookUp(ctx context.Context, names []string) map[string]entry {
	wanted := map[string]bool{}
	for _, name := range names {
		for _, stem := range stems(name) {
			wanted[stem] = true
		}
	}
	byShard := make([][]entry, len(idx.shards))
	idx.eachShard(ctx, func(_, i int) {
		for _, r := range idx.shards[i].records {
			if r.kind > functionKind {
				continue
			}
			if e := idx.shards[i].entry(r); wanted[e.text] {
				byShard[i] = append(byShard[i], e)
			}
		}
	})
	byName := map[string]entry{}
	for _, e := range slices.Backward(slices.Concat(byShard...)) {
		byName[e.text] = e
	}
	for _, s := range idx.shards {
		for name, i := range s.undefinedInputs {
			if wanted[name] {
				byName[name] = s.entry(s.records[i])
			}
		}
	}
	return byName
}

// nodesOfOperatorIn returns the nodes of the first operator that one of the words names, as in "Op" or "domain:Op".
func (idx *index) nodesOfOperatorIn(words []string) (found []entry) {
	for _, word := range words {
		operator := word[strings.LastIndex(word, ":")+1:]
		if !idx.operators[operator] {
			continue
		}
		for _, s := range idx.shards {
			for _, r := range s.records {
				if r.kind == nodeKind && len(found) < maxHits && s.graph.Node(int(r.position)).OpType() == operator {
					found = append(found, s.entry(r))
				}
			}
		}
		break
	}
	return found
}
