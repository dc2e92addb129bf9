// Package precision changes the floating-point type in which a model computes.
//
// A [Dataflow] divides the model into units, each of which computes in one type. It looks through Casts between float types. A [Plan]
// gives each unit the target type, or excludes the unit for a reason. The rewriter then stores each value in its producer's type, and
// adds one Cast for each other type that consumers need.
//
// "Narrow" means float16 or bfloat16. The cast root of a value is the value before any Casts between float types.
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

// location identifies an input or output of a node, or of a graph if node is zero.
type location struct {
	node  model.Node
	graph *model.Graph
	index int
}

// slot is a location at which a unit reads or produces a float value.
type slot struct {
	location
	value    model.Value
	castRoot model.Value // the value before any Casts between float types
}

// unit is the smallest part of a model that has one compute type: a node or a port. A port is the point where one value enters or
// leaves a subgraph, a function or the model. A port reads the value on one side and produces it on the other. The port of a
// loop-carried value has four slots.
type unit struct {
	node            model.Node // the zero Node for a port
	inputs, outputs []slot
	slots           []slot // the inputs and then the outputs; set by indexUnits
	isModelPort     bool

	// fixedReason is why the unit cannot change its type, if it cannot.
	fixedReason exclusion

	// parent links the units that must change type together, as a union-find forest.
	parent *unit
}

func (u *unit) isPort() bool { return u.node == model.Node{} }

// group returns the representative of all units that must change type together with u.
func (u *unit) group() *unit {
	for u.parent != nil {
		if next := u.parent.parent; next != nil {
			u.parent = next
		}
		u = u.parent
	}
	return u
}

func (u *unit) union(other *unit) {
	if a, b := u.group(), other.group(); a != b {
		b.parent = a
	}
}

// A Dataflow is the graph of float computation in one snapshot. The snapshot must be in topological order.
type Dataflow struct {
	model *model.Model
	valueTypes

	units     []*unit // in the order in which they first run
	unitsOf   map[model.Node][]*unit
	producers map[model.Value]*unit
	consumers map[model.Value][]*unit // by cast root

	floatCastSources    map[model.Value]model.Value // from the output of each Cast between float types to its input
	constants           map[model.Value]*constant
	constantList        []*constant                 // those of constants, and also the float64 and computed constants
	nonFloatCastSources map[model.Value]model.Value // the same, for the Casts from other types to a float type
	functions           map[*model.Function]*signature
	calls               func() map[*model.Function][]model.Node
}

// Analyze builds the dataflow graph of a model.
func Analyze(ctx context.Context, m *model.Model) (*Dataflow, error) {
	types, err := inferTypes(ctx, m)
	if err != nil {
		return nil, err
	}
	d := &Dataflow{
		model: m, valueTypes: types, unitsOf: map[model.Node][]*unit{},
		producers: map[model.Value]*unit{}, consumers: map[model.Value][]*unit{},
		floatCastSources: map[model.Value]model.Value{},
		constants:        map[model.Value]*constant{}, nonFloatCastSources: map[model.Value]model.Value{},
		functions: map[*model.Function]*signature{},
		calls:     sync.OnceValue(func() map[*model.Function][]model.Node { return callsIn(m) }),
	}
	d.addModel(ctx)
	d.indexUnits()
	d.addComputedConstants(ctx)
	return d, ctx.Err()
}

func (d *Dataflow) castRoot(v model.Value) model.Value {
	for {
		source, isCast := d.floatCastSources[v]
		if !isCast {
			return v
		}
		v = source
	}
}

// addSlot adds a slot if the value is a float. A value of unknown type prevents the conversion of the unit.
func (d *Dataflow) addSlot(u *unit, slots *[]slot, at location, v model.Value) {
	switch elem := d.elem(v); {
	case isFloat(elem):
		*slots = append(*slots, slot{at, v, d.castRoot(v)})
	case elem == model.Undefined:
		u.fixedReason = unknownType
	}
}

// indexUnits drops the units without floats, and indexes the others. Cast does not accept a sequence or an optional, so all units that
// use the same one are grouped. So are the two ports of a model input that is also an output.
func (d *Dataflow) indexUnits() {
	d.units = slices.DeleteFunc(d.units, func(u *unit) bool { return len(u.inputs)+len(u.outputs) == 0 })
	firstUser := map[model.Value]*unit{}
	for _, u := range d.units {
		u.slots = slices.Concat(u.inputs, u.outputs)
		u.inputs, u.outputs = u.slots[:len(u.inputs)], u.slots[len(u.inputs):]
		for _, s := range u.inputs {
			d.consumers[s.castRoot] = append(d.consumers[s.castRoot], u)
		}
		for _, s := range u.outputs {
			d.producers[s.value] = u
		}
		for _, s := range u.slots {
			if nodeUnits := d.unitsOf[s.node]; s.graph == nil && (len(nodeUnits) == 0 || nodeUnits[len(nodeUnits)-1] != u) {
				d.unitsOf[s.node] = append(d.unitsOf[s.node], u)
			}
			if isModelInput := u.isModelPort && s.value.IsInput(); !isModelInput && d.isTensor(s.value) {
				continue
			}
			if first := firstUser[s.value]; first != nil {
				first.union(u)
			} else {
				firstUser[s.value] = u
			}
		}
	}
}
