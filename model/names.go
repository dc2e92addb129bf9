package model

import (
	"slices"
	"strconv"
)

// A Namer generates value names that a model does not use in any scope, so that a new name never collides with or is
// shadowed by an existing name.
type Namer struct {
	main       *Graph
	reserved   map[string]bool
	lastSuffix map[string]int // the last suffix of each name
}

// Namer returns a [Namer] for the values of all of m's graphs.
func (m *Model) Namer() *Namer {
	n := &Namer{main: m.main, reserved: map[string]bool{}, lastSuffix: map[string]int{}}
	for g := range m.Graphs() {
		if g != m.main {
			for _, e := range g.nameIndex().names {
				n.reserved[e.name] = true
			}
		}
	}
	return n
}

// Taken reports whether the model uses name or [Namer.Fresh] has reserved it.
func (n *Namer) Taken(name string) bool {
	return n.reserved[name] || n.main.hasName(name)
}

// Fresh reserves and returns want, with a suffix such as "_1" if want is taken. For each of companions, the name
// result+companion is also unused, and is reserved too.
func (n *Namer) Fresh(want string, companions ...string) string {
	name := want
	isTaken := func(companion string) bool { return n.Taken(name + companion) }
	for n.Taken(name) || slices.ContainsFunc(companions, isTaken) {
		n.lastSuffix[want]++
		name = want + "_" + strconv.Itoa(n.lastSuffix[want])
	}
	n.reserved[name] = true
	for _, companion := range companions {
		n.reserved[name+companion] = true
	}
	return name
}
