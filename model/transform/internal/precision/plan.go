package precision

import (
	"context"
	"slices"

	"onnxtui/model"
)

// A reason is why a unit does not take the type that was asked for.
type reason int

const (
	free reason = iota
	asked
	notAsked
	deliberate
	modelPort
	uncalled
	unknownType
	unsupported
	quantized
	exact
	outOfRange
	growing
	unbounded
	accumulating
	surrounded
)

// A Request is what a plan is to do.
type Request struct {
	To        model.Elem
	ConvertIO bool

	// IsCautious also holds the nodes that often overflow.
	IsCautious bool

	// Only, if it is not empty, holds the nodes to convert. Keep holds nodes that are to compute in float32, or if that is the
	// type asked for, to stay as they are.
	Only, Keep []model.Node
}

// A Plan is the type of each slot of a network.
type Plan struct {
	*Network
	Request

	held  map[*unit]reason       // by class
	elems map[*unit][]model.Elem // the types of the slots of each unit that changes

	// masked holds the values that a mask reaches, and bounded the constants whose numbers are moved into the type's range.
	masked  map[model.Value]bool
	bounded map[model.Value]bounds

	// unfit holds the constants that the type cannot hold, and that would have been converted.
	unfit []*constant

	// calculated holds the units that lead to a computed constant which is held.
	calculated map[*unit]bool

	poles
}

// Plan decides the types.
func (w *Network) Plan(ctx context.Context, r Request) (*Plan, error) {
	p := &Plan{
		Network: w, Request: r, held: map[*unit]reason{}, elems: map[*unit][]model.Elem{},
		masked: map[model.Value]bool{}, bounded: map[model.Value]bounds{}, calculated: map[*unit]bool{},
	}
	p.holdAsRequested()
	for _, u := range w.units {
		if p.converts(u) && ctx.Err() == nil {
			var why reason
			if p.elems[u], why = w.retype(u, r.To); why != free {
				p.hold(u, why)
			}
		}
	}
	var masks map[model.Value]bool
	var epsilons []*constant
	for _, step := range []func(){
		func() { p.poles = w.findPoles() },
		func() { masks = p.findMasks() },
		p.holdExact,
		func() { epsilons = p.holdOutOfRange(masks) },
		p.holdAsPrecaution,
		p.holdSurrounded,
		func() { p.boundMasks(masks) },
		func() { p.boundEpsilons(epsilons) },
	} {
		if r.To != model.Float32 && ctx.Err() == nil {
			step()
		}
	}
	if ctx.Err() == nil {
		p.assign()
	}
	return p, ctx.Err()
}

// hold keeps a unit from taking the type. The first reason counts.
func (p *Plan) hold(u *unit, why reason) {
	if p.why(u) == free {
		p.held[u.class()] = why
	}
}

func (p *Plan) why(u *unit) reason { return p.held[u.class()] }

// differs reports whether a unit has a slot of another type.
func (w *Network) differs(u *unit, elem model.Elem) bool {
	return slices.ContainsFunc(u.slots, func(s slot) bool { return w.elem(s.value) != elem })
}

// converts reports whether a unit is to take the type, as far as that is decided, and does not have it yet.
func (p *Plan) converts(u *unit) bool { return p.why(u) == free && p.differs(u, p.To) }

// classesOf returns the classes of the nodes' units. For a call or a loop, those are its ports.
func (w *Network) classesOf(nodes []model.Node) map[*unit]bool {
	classes := map[*unit]bool{}
	for _, n := range nodes {
		for _, u := range w.unitsOf[n] {
			classes[u.class()] = true
		}
	}
	return classes
}

func (p *Plan) holdAsRequested() {
	kept, chosen := p.classesOf(p.Keep), p.classesOf(p.Only)
	for _, u := range p.units {
		if u.isModelPort && !p.ConvertIO {
			p.hold(u, modelPort)
		}
	}
	isMixed := p.To != model.Float32 && len(p.Only) == 0 && p.isMostlyNarrow()
	for _, u := range p.units {
		switch {
		case kept[u.class()]:
			p.hold(u, asked)
		case u.isModelPort:
		case len(p.Only) > 0 && !chosen[u.class()]:
			p.hold(u, notAsked)
		case isMixed && u.fixed == free && !p.differs(u, model.Float32):
			p.hold(u, deliberate)
		}
	}
}

// isMostlyNarrow reports whether most nodes compute in 16 bits. Somebody has then chosen the others to be in float32.
func (w *Network) isMostlyNarrow() bool {
	lead := 0
	for _, u := range w.units {
		switch {
		case u.isPort():
		case w.differs(u, model.Float32):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

// holdSurrounded saves pairs of Casts. It holds a node that only moves elements between units that keep their type, and a port
// that has only such units on either side.
func (p *Plan) holdSurrounded() {
	for _, u := range p.units {
		isFree := func(other *unit) bool {
			return other != u && (other == nil || other.isModelPort || p.why(other) == free)
		}
		followsHeld := len(u.inputs) > 0 && !slices.ContainsFunc(u.inputs, func(s slot) bool { return isFree(p.makers[s.root]) })
		var readers []*unit
		for _, s := range u.outputs {
			readers = append(readers, p.readers[s.value]...)
		}
		leadsToHeld := len(readers) > 0 && !slices.ContainsFunc(readers, isFree)
		if u.moves() && !u.isModelPort && (followsHeld && leadsToHeld || u.isPort() && (followsHeld || leadsToHeld)) {
			p.hold(u, surrounded)
		}
	}
}

// assign gives the units their types. Those that were asked to stay in float32 are widened if they are narrow.
func (p *Plan) assign() {
	cannotWiden := map[*unit]bool{}
	for _, u := range p.units {
		switch why := p.why(u); {
		case why == free:
		case why == asked && p.To != model.Float32 && p.differs(u, model.Float32):
			if p.elems[u], why = p.retype(u, model.Float32); why != free {
				cannotWiden[u.class()] = true
			}
		default:
			delete(p.elems, u)
		}
	}
	for u, elems := range p.elems {
		if cannotWiden[u.class()] || slices.EqualFunc(u.slots, elems, func(s slot, elem model.Elem) bool { return p.elem(s.value) == elem }) {
			delete(p.elems, u)
		}
	}
}

// spread visits the units that read a value, and goes on with the results of those for which visit returns true.
// It passes over the values that it has seen.
func (w *Network) spread(v model.Value, seen map[model.Value]bool, visit func(u *unit, read model.Value) bool) {
	for next := []model.Value{v}; len(next) > 0; {
		if v, next = next[len(next)-1], next[:len(next)-1]; seen[v] {
			continue
		}
		seen[v] = true
		for _, u := range w.readers[v] {
			if visit(u, v) {
				for _, s := range u.outputs {
					next = append(next, s.value)
				}
			}
		}
	}
}

// reads reports whether a node has a value at an input slot.
func (u *unit) reads(v model.Value, index int) bool {
	return slices.ContainsFunc(u.inputs, func(s slot) bool { return s.root == v && s.index == index })
}
