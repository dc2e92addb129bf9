package precision

import (
	"context"
	"slices"

	"onnxtui/model"
)

// exclusion is the reason why a unit is not converted to the target type.
type exclusion int

const (
	notExcluded exclusion = iota
	keptByUser
	notSelected
	alreadyMixed
	modelPort
	uncalledFunction
	unknownType
	unsupported
	quantized
	needsExactValues
	outOfRange
	mayOverflow
	unboundedInput
	loopAccumulator
	avoidsCasts
)

// A Request holds the options of a conversion.
type Request struct {
	To        model.Elem
	ConvertIO bool

	// Precautions also excludes the nodes that often overflow.
	Precautions bool

	// Only, if it is not empty, lists the nodes to convert. Keep lists nodes that must compute in float32, or that stay unchanged if
	// the target type is float32.
	Only, Keep []model.Node
}

// A Plan assigns a type to each slot of a [Dataflow].
type Plan struct {
	*Dataflow
	Request

	excluded map[*unit]exclusion    // by group
	elems    map[*unit][]model.Elem // the types of the slots of each unit that changes

	// masked holds the values that an attention mask reaches. clamped holds the constants that are clamped to the type's range.
	masked  map[model.Value]bool
	clamped map[model.Value]clampRange

	// outOfRangeConstants holds the constants that stay unconverted because they are outside the type's range.
	outOfRangeConstants []*constant

	// excludedProducers holds the units upstream of an out-of-range computed constant.
	excludedProducers map[*unit]bool

	singularities
}

// Plan decides the type of each unit for a request.
func (d *Dataflow) Plan(ctx context.Context, r Request) (*Plan, error) {
	p := &Plan{
		Dataflow: d, Request: r, excluded: map[*unit]exclusion{}, elems: map[*unit][]model.Elem{},
		masked: map[model.Value]bool{}, clamped: map[model.Value]clampRange{}, excludedProducers: map[*unit]bool{},
	}
	p.excludeAsRequested()
	for _, u := range d.units {
		if p.converts(u) && ctx.Err() == nil {
			var reason exclusion
			if p.elems[u], reason = d.retype(u, r.To); reason != notExcluded {
				p.exclude(u, reason)
			}
		}
	}
	var masks map[model.Value]bool
	var epsilons []*constant
	for _, step := range []func(){
		func() { p.singularities = d.findSingularities() },
		func() { masks = p.findMasks() },
		p.excludeIndexArithmetic,
		func() { epsilons = p.excludeOutOfRange(masks) },
		p.excludeOverflowProne,
		p.excludeToAvoidCasts,
		func() { p.clampMasks(masks) },
		func() { p.clampEpsilons(epsilons) },
	} {
		if r.To != model.Float32 && ctx.Err() == nil {
			step()
		}
	}
	if ctx.Err() == nil {
		p.assignTypes()
	}
	return p, ctx.Err()
}

// exclude keeps a unit's group from being converted. Only the first reason is recorded.
func (p *Plan) exclude(u *unit, reason exclusion) {
	if p.exclusionOf(u) == notExcluded {
		p.excluded[u.group()] = reason
	}
}

func (p *Plan) exclusionOf(u *unit) exclusion { return p.excluded[u.group()] }

// hasTypeOtherThan reports whether any slot of a unit has a type other than elem.
func (d *Dataflow) hasTypeOtherThan(u *unit, elem model.Elem) bool {
	return slices.ContainsFunc(u.slots, func(s slot) bool { return d.elem(s.value) != elem })
}

// converts reports whether a unit is not excluded so far, and does not have the target type yet.
func (p *Plan) converts(u *unit) bool {
	return p.exclusionOf(u) == notExcluded && p.hasTypeOtherThan(u, p.To)
}

// groupsOf returns the groups of the nodes' units. The units of a call or a loop are its ports.
func (d *Dataflow) groupsOf(nodes []model.Node) map[*unit]bool {
	groups := map[*unit]bool{}
	for _, n := range nodes {
		for _, u := range d.unitsOf[n] {
			groups[u.group()] = true
		}
	}
	return groups
}

func (p *Plan) excludeAsRequested() {
	kept, chosen := p.groupsOf(p.Keep), p.groupsOf(p.Only)
	for _, u := range p.units {
		if u.isModelPort && !p.ConvertIO {
			p.exclude(u, modelPort)
		}
	}
	isMixed := p.To != model.Float32 && len(p.Only) == 0 && p.isMostlyNarrow()
	for _, u := range p.units {
		switch {
		case kept[u.group()]:
			p.exclude(u, keptByUser)
		case u.isModelPort:
		case len(p.Only) > 0 && !chosen[u.group()]:
			p.exclude(u, notSelected)
		case isMixed && u.fixedReason == notExcluded && !p.hasTypeOtherThan(u, model.Float32):
			p.exclude(u, alreadyMixed)
		}
	}
}

// isMostlyNarrow reports whether most nodes already compute in 16 bits. The float32 nodes are then assumed to be intentional.
func (d *Dataflow) isMostlyNarrow() bool {
	balance := 0
	for _, u := range d.units {
		switch {
		case u.isPort():
		case d.hasTypeOtherThan(u, model.Float32):
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}

// excludeToAvoidCasts saves pairs of Casts. It excludes a data-movement node between excluded units, and a port that has only excluded
// units on one side.
func (p *Plan) excludeToAvoidCasts() {
	for _, u := range p.units {
		isConverted := func(other *unit) bool {
			return other != u && (other == nil || other.isModelPort || p.exclusionOf(other) == notExcluded)
		}
		followsExcluded := len(u.inputs) > 0 && !slices.ContainsFunc(u.inputs, func(s slot) bool {
			return isConverted(p.producers[s.castRoot])
		})
		var consumers []*unit
		for _, s := range u.outputs {
			consumers = append(consumers, p.consumers[s.value]...)
		}
		precedesExcluded := len(consumers) > 0 && !slices.ContainsFunc(consumers, isConverted)
		if u.onlyMovesData() && !u.isModelPort &&
			(followsExcluded && precedesExcluded || u.isPort() && (followsExcluded || precedesExcluded)) {
			p.exclude(u, avoidsCasts)
		}
	}
}

// assignTypes finalizes the types of the units. A narrow unit that the request keeps in float32 is widened.
func (p *Plan) assignTypes() {
	cannotWiden := map[*unit]bool{}
	for _, u := range p.units {
		switch reason := p.exclusionOf(u); {
		case reason == notExcluded:
		case reason == keptByUser && p.To != model.Float32 && p.hasTypeOtherThan(u, model.Float32):
			if p.elems[u], reason = p.retype(u, model.Float32); reason != notExcluded {
				cannotWiden[u.group()] = true
			}
		default:
			delete(p.elems, u)
		}
	}
	for u, elems := range p.elems {
		isUnchanged := slices.EqualFunc(u.slots, elems, func(s slot, elem model.Elem) bool { return p.elem(s.value) == elem })
		if cannotWiden[u.group()] || isUnchanged {
			delete(p.elems, u)
		}
	}
}

// walkForward visits the consumers of a value, and continues with the outputs of each unit for which visit returns true. It skips the
// values in seen.
func (d *Dataflow) walkForward(v model.Value, seen map[model.Value]bool, visit func(u *unit, read model.Value) bool) {
	for next := []model.Value{v}; len(next) > 0; {
		if v, next = next[len(next)-1], next[:len(next)-1]; seen[v] {
			continue
		}
		seen[v] = true
		for _, u := range d.consumers[v] {
			if visit(u, v) {
				for _, s := range u.outputs {
					next = append(next, s.value)
				}
			}
		}
	}
}

// reads reports whether the unit's input with this index has the cast root v.
func (u *unit) reads(v model.Value, index int) bool {
	return slices.ContainsFunc(u.inputs, func(s slot) bool { return s.castRoot == v && s.index == index })
}
