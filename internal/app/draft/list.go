package draft

import (
	"cmp"
	"slices"
)

// A list is one repeated field of a model, with an index by name.
type list[M comparable] struct {
	items  []*item[M]
	spacer M // replaces the omitted items in an excerpt

	// names returns what a message defines or declares, and what it only reads.
	names             func(M) (defined, read []string)
	definers, readers index[M]
}

type item[M comparable] struct {
	message M
	rank    int64 // increases along the list, and leaves room for new items
	removed bool
}

// A nameIndex finds items by name. Removed items are dropped lazily, on lookup.
type index[M comparable] map[string][]*item[M]

func (x index[M]) get(name string) []*item[M] {
	found, isThere := x[name]
	if isThere {
		found = slices.DeleteFunc(found, func(it *item[M]) bool { return it.removed })
		x[name] = found
	}
	return found
}

// has reports whether a name has an item. It is faster than get for a name with many items.
func (x index[M]) has(name string) bool {
	for len(x[name]) > 0 && x[name][0].removed {
		x[name] = x[name][1:]
	}
	return len(x[name]) > 0
}

const rankStep = 1 << 32

func newList[M comparable](messages []M, spacer M, names func(M) (defined, read []string)) *list[M] {
	l := &list[M]{spacer: spacer, names: names, definers: make(index[M], len(messages)), readers: index[M]{}}
	for _, message := range messages {
		l.items = append(l.items, l.newItem(message))
	}
	l.rank(0, len(l.items))
	return l
}

func (l *list[M]) newItem(message M) *item[M] {
	it := &item[M]{message: message}
	defined, read := l.names(message)
	for _, name := range defined {
		l.definers[name] = append(l.definers[name], it)
	}
	for _, name := range read {
		l.readers[name] = append(l.readers[name], it)
	}
	return it
}

// assignSortKeys spreads the keys of items[from:to] between those of their neighbours. If there is no room, it renumbers all items.
func (l *list[M]) rank(from, to int) {
	low, step := int64(0), int64(rankStep)
	if from > 0 {
		low = l.items[from-1].rank
	}
	if to < len(l.items) {
		step = (l.items[to].rank - low) / int64(to-from+1)
	}
	if step == 0 {
		l.rank(0, len(l.items))
		return
	}
	for i, it := range l.items[from:to] {
		it.rank = low + int64(i+1)*step
	}
}

func (l *list[M]) position(it *item[M]) int {
	i, _ := slices.BinarySearchFunc(l.items, it.rank, func(other *item[M], rank int64) int { return cmp.Compare(other.rank, rank) })
	return i
}

func (l *list[M]) mentions(name string) bool { return l.definers.has(name) || l.readers.has(name) }

func (l *list[M]) messages() (all []M) {
	for _, it := range l.items {
		all = append(all, it.message)
	}
	return all
}
