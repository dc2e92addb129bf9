package draft

import (
	"maps"
	"slices"
)

// A sublist is the items of one list that an excerpt includes.
type sublist[M comparable] struct {
	*indexedList[M]
	isIncluded map[*item[M]]bool

	// ranges holds the positions of the included items before, between and after the placeholders. The first and the last may be empty.
	ranges []span

	// These are set by compare.
	edited         [][]M // for each range
	removed, added []M
}

type span struct{ from, to int }

func newSublist[M comparable](l *indexedList[M]) *sublist[M] {
	return &sublist[M]{indexedList: l, isIncluded: map[*item[M]]bool{}}
}

func (sub *sublist[M]) include(items ...*item[M]) {
	for _, it := range items {
		sub.isIncluded[it] = true
	}
}

func (sub *sublist[M]) includeDefiners(name string) { sub.include(sub.definers.get(name)...) }

// extract returns the included messages in order, with a placeholder for each range that is omitted.
func (sub *sublist[M]) extract() (messages []M) {
	var positions []int
	for it := range sub.isIncluded {
		positions = append(positions, sub.position(it))
	}
	slices.Sort(positions)
	sub.ranges = []span{{0, 0}}
	for _, i := range append(positions, len(sub.items)) {
		if i > sub.ranges[len(sub.ranges)-1].to {
			messages, sub.ranges = append(messages, sub.placeholder), append(sub.ranges, span{i, i})
		}
		if i < len(sub.items) {
			messages, sub.ranges[len(sub.ranges)-1].to = append(messages, sub.items[i].message), i+1
		}
	}
	return messages
}

// compare records how an edit changed the extracted messages. It reports false if a placeholder is gone or a message has moved past one,
// since the message's position among the omitted items is then unknown.
func (sub *sublist[M]) compare(edited []M) bool {
	rangeOf := map[M]int{}
	for at, s := range sub.ranges {
		for _, it := range sub.items[s.from:s.to] {
			rangeOf[it.message] = at
		}
	}
	sub.edited = [][]M{nil}
	for _, message := range edited {
		at := len(sub.edited) - 1
		if message == sub.placeholder {
			sub.edited = append(sub.edited, nil)
			continue
		}
		if was, isOld := rangeOf[message]; !isOld {
			sub.added = append(sub.added, message)
		} else if was != at {
			return false
		}
		delete(rangeOf, message)
		sub.edited[at] = append(sub.edited[at], message)
	}
	sub.removed = slices.Collect(maps.Keys(rangeOf))
	return len(sub.edited) == len(sub.ranges)
}

// countDefinitions adds how many more definitions and declarations each name has after the edit.
func (sub *sublist[M]) countDefinitions(counts map[string]int) {
	for change, messages := range map[int][]M{-1: sub.removed, 1: sub.added} {
		for _, message := range messages {
			defined, _ := sub.names(message)
			for _, name := range defined {
				counts[name] += change
			}
		}
	}
}

// omits reports whether an item outside the excerpt defines or declares a name, or with countsReaders, reads the name.
func (sub *sublist[M]) omits(name string, countsReaders bool) bool {
	isLeftOut := func(it *item[M]) bool { return !sub.isIncluded[it] }
	return slices.ContainsFunc(sub.definers.get(name), isLeftOut) || countsReaders && slices.ContainsFunc(sub.readers.get(name), isLeftOut)
}

// commit puts the edited messages in the list.
func (sub *sublist[M]) commit() {
	for at, s := range slices.Backward(sub.ranges) {
		old := map[M]*item[M]{}
		for _, it := range sub.items[s.from:s.to] {
			old[it.message], it.removed = it, true
		}
		items := make([]*item[M], len(sub.edited[at]))
		for i, message := range sub.edited[at] {
			if items[i] = old[message]; items[i] == nil {
				items[i] = sub.newItem(message)
			}
			items[i].removed = false
		}
		if !slices.Equal(items, sub.items[s.from:s.to]) {
			sub.items = slices.Replace(sub.items, s.from, s.to, items...)
			sub.assignSortKeys(s.from, s.from+len(items))
		}
	}
}
