// Package precision changes the floating-point type in which a model computes.
//
// A [Network] sees the model as units, each of which computes in one type, and looks through the Casts between float types.
// A [Plan] gives each unit its type. Rewriting then stores each value in the type of the unit that makes it, and casts it once
// for each other type in which it is read.
package precision

import (
	"context"
	"slices"
	"sync"

	"onnxtui/model"
)

// Types returns the types between which a model can be converted.
func Types() []model.Elem { return []model.Elem{model.Float16, model.BFloat16, model.Float32} }

func isFloat(elem model.Elem) bool {
	return elem == model.Float32 || elem == model.Float16 || elem == model.BFloat16
}

// A place is an input or an output: of a node, or if there is none, of a graph.
type place struct {
	node  model.Node
	graph *model.Graph
	index int
}

// A slot is a place at which a unit reads or makes a float value.
type slot struct {
	place
	value model.Value
	root  model.Value // the value before any Casts between float types
}

// A unit is a node, or a port: a place at which one value enters or leaves a subgraph, a function or the model.
// A port reads on one side what it makes on the other. That of a loop-carried value has four slots.
type unit struct {
	node            model.Node // the zero Node for a port
	inputs, outputs []slot
	slots           []slot // both, once the network is complete
	isModelPort     bool

	// fixed is why the unit cannot change its type, if it cannot.
	fixed reason

	// leader is the next unit towards the one that stands for all that must change together.
	leader *unit
}

func (u *unit) isPort() bool { return u.node == model.Node{} }

func (u *unit) class() *unit {
	for u.leader != nil {
		if next := u.leader.leader; next != nil {
			u.leader = next
		}
		u = u.leader
	}
	return u
}

func (u *unit) join(other *unit) {
	if a, b := u.class(), other.class(); a != b {
		b.leader = a
	}
}

// A Network is the float computation of one snapshot, whose graphs must be sorted.
type Network struct {
	model *model.Model
	valueTypes

	units   []*unit // in the order in which they first run
	unitsOf map[model.Node][]*unit
	makers  map[model.Value]*unit
	readers map[model.Value][]*unit // by root

	sources   map[model.Value]model.Value // of the Casts between float types
	constants map[model.Value]*constant
	stored    []*constant                 // the same, in the model's order
	fromCasts map[model.Value]model.Value // the sources of the Casts from other types to a float type
	functions map[*model.Function]*signature
	calls     func() map[*model.Function][]model.Node
}

// Analyze returns the network of a model.
func Analyze(ctx context.Context, m *model.Model) (*Network, error) {
	types, err := inferTypes(ctx, m)
	if err != nil {
		return nil, err
	}
	w := &Network{
		model: m, valueTypes: types, unitsOf: map[model.Node][]*unit{}, makers: map[model.Value]*unit{}, readers: map[model.Value][]*unit{},
		sources: map[model.Value]model.Value{}, constants: map[model.Value]*constant{}, fromCasts: map[model.Value]model.Value{},
		functions: map[*model.Function]*signature{},
		calls:     sync.OnceValue(func() map[*model.Function][]model.Node { return callsIn(m) }),
	}
	w.addModel(ctx)
	w.link()
	w.addComputedConstants(ctx)
	return w, ctx.Err()
}

func (w *Network) root(v model.Value) model.Value {
	for {
		source, isCast := w.sources[v]
		if !isCast {
			return v
		}
		v = source
	}
}

// attach adds a slot if the value is a float. A value of an unknown type fixes the unit.
func (w *Network) attach(u *unit, slots *[]slot, at place, v model.Value) {
	switch elem := w.elem(v); {
	case isFloat(elem):
		*slots = append(*slots, slot{at, v, w.root(v)})
	case elem == model.Undefined:
		u.fixed = unknownType
	}
}

// link drops the units without floats and indexes the others. No Cast takes a sequence or an optional, so all units that touch
// one change together. So do the two ports of an input that is also an output.
func (w *Network) link() {
	w.units = slices.DeleteFunc(w.units, func(u *unit) bool { return len(u.inputs)+len(u.outputs) == 0 })
	touching := map[model.Value]*unit{}
	for _, u := range w.units {
		u.slots = slices.Concat(u.inputs, u.outputs)
		u.inputs, u.outputs = u.slots[:len(u.inputs)], u.slots[len(u.inputs):]
		for _, s := range u.inputs {
			w.readers[s.root] = append(w.readers[s.root], u)
		}
		for _, s := range u.outputs {
			w.makers[s.value] = u
		}
		for _, s := range u.slots {
			if own := w.unitsOf[s.node]; s.graph == nil && (len(own) == 0 || own[len(own)-1] != u) {
				w.unitsOf[s.node] = append(w.unitsOf[s.node], u)
			}
			if isModelInput := u.isModelPort && s.value.IsInput(); !isModelInput && w.isTensor(s.value) {
				continue
			}
			if first := touching[s.value]; first != nil {
				first.join(u)
			} else {
				touching[s.value] = u
			}
		}
	}
}
