package draft

import (
	"maps"
	"slices"
)

// A sublist is the items of one list that an excerpt includes.
type sublist[M comparable] struct {
	*indexedList[M]
	isIncluded map[*item[M]]bool

	// runs holds the ranges of the list before, between and after the placeholders. The first and the last may be empty.
	runs []span

	// These are set by compare.
	edited         [][]M // for each run
	removed, added []M
}

type span struct{ from, to int }

func newSublist[M comparable](l *indexedList[M]) *sublist[M] {
	return &sublist[M]{indexedList: l, isIncluded: map[*item[M]]bool{}}
}

func (p *sublist[M]) include(items ...*item[M]) {
	for _, it := range items {
		p.isIncluded[it] = true
	}
}

func (p *sublist[M]) includeDefiners(name string) { p.include(p.definers.get(name)...) }

// extract returns the included messages in order, with a placeholder for each range that is omitted.
func (p *sublist[M]) extract() (messages []M) {
	var positions []int
	for it := range p.isIncluded {
		positions = append(positions, p.position(it))
	}
	slices.Sort(positions)
	p.runs = []span{{0, 0}}
	for _, i := range append(positions, len(p.items)) {
		if i > p.runs[len(p.runs)-1].to {
			messages, p.runs = append(messages, p.placeholder), append(p.runs, span{i, i})
		}
		if i < len(p.items) {
			messages, p.runs[len(p.runs)-1].to = append(messages, p.items[i].message), i+1
		}
	}
	return messages
}

// compare records how an edit changed the extracted messages. It reports false if a placeholder is gone or a message has moved past one,
// since the message's position among the omitted items is then unknown.
func (p *sublist[M]) compare(edited []M) bool {
	runOf := map[M]int{}
	for run, s := range p.runs {
		for _, it := range p.items[s.from:s.to] {
			runOf[it.message] = run
		}
	}
	p.edited = [][]M{nil}
	for _, message := range edited {
		run := len(p.edited) - 1
		if message == p.placeholder {
			p.edited = append(p.edited, nil)
			continue
		}
		if was, isOld := runOf[message]; !isOld {
			p.added = append(p.added, message)
		} else if was != run {
			return false
		}
		delete(runOf, message)
		p.edited[run] = append(p.edited[run], message)
	}
	p.removed = slices.Collect(maps.Keys(runOf))
	return len(p.edited) == len(p.runs)
}

// countDefinitions adds how many more definitions and declarations each name has after the edit.
func (p *sublist[M]) countDefinitions(counts map[string]int) {
	for change, messages := range map[int][]M{-1: p.removed, 1: p.added} {
		for _, message := range messages {
			defined, _ := p.names(message)
			for _, name := range defined {
				counts[name] += change
			}
		}
	}
}

// omits reports whether an item outside the excerpt defines or declares a name, or with countsReaders, reads the name.
func (p *sublist[M]) omits(name string, countsReaders bool) bool {
	isLeftOut := func(it *item[M]) bool { return !p.isIncluded[it] }
	return slices.ContainsFunc(p.definers.get(name), isLeftOut) || countsReaders && slices.ContainsFunc(p.readers.get(name), isLeftOut)
}

// commit puts the edited messages in the list.
func (p *sublist[M]) commit() {
	for run, s := range slices.Backward(p.runs) {
		old := map[M]*item[M]{}
		for _, it := range p.items[s.from:s.to] {
			old[it.message], it.removed = it, true
		}
		items := make([]*item[M], len(p.edited[run]))
		for i, message := range p.edited[run] {
			if items[i] = old[message]; items[i] == nil {
				items[i] = p.newItem(message)
			}
			items[i].removed = false
		}
		if !slices.Equal(items, p.items[s.from:s.to]) {
			p.items = slices.Replace(p.items, s.from, s.to, items...)
			p.assignSortKeys(s.from, s.from+len(items))
		}
	}
}
