package draft

import (
	"cmp"
	"slices"
)

// An indexedList is one repeated field of a model, with an index by name.
type indexedList[M comparable] struct {
	items       []*item[M]
	placeholder M // replaces the omitted items in an excerpt

	// names returns what a message defines or declares, and what it only reads.
	names             func(M) (defined, read []string)
	definers, readers nameIndex[M]
}

type item[M comparable] struct {
	message M
	sortKey int64 // increases along the list, and leaves room for new items
	removed bool
}

// A nameIndex finds items by name. Removed items are dropped lazily, on lookup.
type nameIndex[M comparable] map[string][]*item[M]

func (x nameIndex[M]) get(name string) []*item[M] {
	found, isThere := x[name]
	if isThere {
		found = slices.DeleteFunc(found, func(it *item[M]) bool { return it.removed })
		x[name] = found
	}
	return found
}

// has reports whether a name has an item that is not removed. It is faster than get for a name with many items.
func (x nameIndex[M]) has(name string) bool {
	for len(x[name]) > 0 && x[name][0].removed {
		x[name] = x[name][1:]
	}
	return len(x[name]) > 0
}

const sortKeyStep = 1 << 32

func newIndexedList[M comparable](messages []M, placeholder M, names func(M) (defined, read []string)) *indexedList[M] {
	l := &indexedList[M]{placeholder: placeholder, names: names, definers: make(nameIndex[M], len(messages)), readers: nameIndex[M]{}}
	for _, message := range messages {
		l.items = append(l.items, l.newItem(message))
	}
	l.assignSortKeys(0, len(l.items))
	return l
}

func (l *indexedList[M]) newItem(message M) *item[M] {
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
func (l *indexedList[M]) assignSortKeys(from, to int) {
	low, step := int64(0), int64(sortKeyStep)
	if from > 0 {
		low = l.items[from-1].sortKey
	}
	if to < len(l.items) {
		step = (l.items[to].sortKey - low) / int64(to-from+1)
	}
	if step == 0 {
		l.assignSortKeys(0, len(l.items))
		return
	}
	for i, it := range l.items[from:to] {
		it.sortKey = low + int64(i+1)*step
	}
}

func (l *indexedList[M]) position(it *item[M]) int {
	i, _ := slices.BinarySearchFunc(l.items, it.sortKey, func(other *item[M], key int64) int { return cmp.Compare(other.sortKey, key) })
	return i
}

func (l *indexedList[M]) mentions(name string) bool {
	return l.definers.has(name) || l.readers.has(name)
}

func (l *indexedList[M]) messages() (all []M) {
	for _, it := range l.items {
		all = append(all, it.message)
	}
	return all
}
