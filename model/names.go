package model

import (
	"slices"
	"strconv"
)

// A Namer hands out value names that a model does not use in any scope, so
// that a new name neither collides with nor is shadowed by an old one.
type Namer struct {
	main  *Graph
	given map[string]bool
	tried map[string]int // the last suffix of each name
}

// Namer returns a source of fresh names for values of any of its graphs.
func (m *Model) Namer() *Namer {
	n := &Namer{main: m.main, given: map[string]bool{}, tried: map[string]int{}}
	for g := range m.Graphs() {
		if g != m.main {
			for _, e := range g.nameIndex().names {
				n.given[e.name] = true
			}
		}
	}
	return n
}

// Taken reports whether the model uses name or [Namer.Fresh] has given it.
func (n *Namer) Taken(name string) bool {
	return n.given[name] || n.main.mentions(name)
}

// Fresh reserves and returns want, or want with a suffix such as "_1" if it is
// taken. The result followed by each of companions is free and reserved too.
func (n *Namer) Fresh(want string, companions ...string) string {
	name := want
	isTaken := func(companion string) bool { return n.Taken(name + companion) }
	for n.Taken(name) || slices.ContainsFunc(companions, isTaken) {
		n.tried[want]++
		name = want + "_" + strconv.Itoa(n.tried[want])
	}
	n.given[name] = true
	for _, companion := range companions {
		n.given[name+companion] = true
	}
	return name
}
