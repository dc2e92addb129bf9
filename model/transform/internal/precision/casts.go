package precision

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// typedValue is a value in one type.
type typedValue struct {
	value model.Value
	elem  model.Elem
}

// rewriter builds the model that a plan describes. In its maps, a missing entry means no change.
type rewriter struct {
	*Plan
	patch *patch.Patch

	inputElems  map[location]model.Elem    // the type that each consumer needs
	storedElems map[model.Value]model.Elem // the type in which each cast root is stored
	names       map[model.Value]string     // the new name of each cast root

	castNames map[typedValue]string
	casts     map[model.Value][]*onnxpb.NodeProto // the new Casts after each cast root

	// reused maps each float-to-float Cast that stays to its input name. outputElems holds the type of each graph output that is not
	// its own cast root, or not in its stored type. replaced holds the nodes that produce such outputs instead of the original Cast.
	reused      map[model.Value]string
	outputElems map[model.Value]model.Elem
	replaced    map[model.Value]*onnxpb.NodeProto

	nestedNames map[string]int // how many subgraphs define each name
}

func (r *rewriter) storedElem(root model.Value) model.Elem {
	if elem, changes := r.storedElems[root]; changes {
		return elem
	}
	return r.elem(root)
}

func (r *rewriter) storedName(root model.Value) string {
	if name, changes := r.names[root]; changes {
		return name
	}
	return root.Name()
}

// nameInType returns the name of a value that holds v in the type elem, and adds a Cast if necessary.
func (r *rewriter) nameInType(v model.Value, elem model.Elem) string {
	root := r.castRoot(v)
	for cast := v; cast != root; cast = r.floatCastSources[cast] {
		if r.elem(cast) == elem && r.reuseCast(cast) {
			return cast.Name()
		}
	}
	if elem == r.storedElem(root) {
		return r.storedName(root)
	}
	if r.castNames[typedValue{root, elem}] == "" {
		r.addCastTo(root, elem, r.patch.Fresh(root.Name()+"_"+elem.String()))
	}
	return r.castNames[typedValue{root, elem}]
}

// reuseCast keeps an existing Cast between float types, if the path from its cast root is unchanged. It reports whether the Cast is
// kept.
func (r *rewriter) reuseCast(cast model.Value) bool {
	if _, isReused := r.reused[cast]; isReused {
		return true
	}
	source := r.floatCastSources[cast]
	if _, isOutput := r.outputElems[cast]; isOutput {
		return false
	}
	if _, isCast := r.floatCastSources[source]; isCast && r.reuseCast(source) {
		r.reused[cast] = source.Name()
	} else if !isCast && r.storedElem(source) == r.elem(source) {
		r.reused[cast] = r.storedName(source)
	}
	return r.reused[cast] != ""
}

func (r *rewriter) addCastTo(root model.Value, elem model.Elem, name string) {
	n := r.castOf(root, elem, name)
	if n.Name = new(r.patch.FreshNodeName(name + "/Cast")); r.producers[root] != nil && !r.producers[root].isPort() {
		n.MetadataProps = raw.Of(r.producers[root].node).GetMetadataProps()
	}
	r.castNames[typedValue{root, elem}], r.casts[root] = name, append(r.casts[root], n)
}

// castOf returns an unnamed node that converts a cast root to a type. If the root is a Cast from a non-float type, the new node reads
// that Cast's input.
func (r *rewriter) castOf(root model.Value, elem model.Elem, name string) *onnxpb.NodeProto {
	n := &onnxpb.NodeProto{OpType: new("Identity"), Input: []string{r.storedName(root)}, Output: []string{name}}
	if elem != r.storedElem(root) {
		n.OpType, n.Attribute = new("Cast"), []*onnxpb.AttributeProto{raw.Of(model.IntAttr("to", int64(elem)))}
		if source, isCast := r.nonFloatCastSources[root]; isCast {
			n.Input[0] = source.Name()
		}
	}
	return n
}

// chooseTypes decides the type in which each cast root is stored. A constant, or a Cast from an integer, takes the type of its
// consumers. If the consumers need different types, it keeps its type, so that no weight is stored twice.
func (r *rewriter) chooseTypes() {
	demands := map[model.Value]model.Elem{}
	for _, u := range r.units {
		for i, s := range u.slots {
			elem := r.elem(s.value)
			if elems, changes := r.elems[u]; changes {
				elem = elems[i]
			}
			if i >= len(u.inputs) {
				r.setType(s.value, elem)
				continue
			}
			if elem != r.elem(s.value) {
				r.inputElems[s.location] = elem
			} else if s.value != s.castRoot && !r.absorbsCast(s.castRoot, elem) {
				elem = r.elem(s.castRoot)
			}
			if known, isDemanded := demands[s.castRoot]; isDemanded && known != elem {
				elem = r.elem(s.castRoot)
			}
			demands[s.castRoot] = elem
		}
	}
	for root, elem := range demands {
		_, isCast := r.nonFloatCastSources[root]
		if c := r.constants[root]; isCast || c != nil && !c.isOverridable() && c.canStore(elem) {
			r.setType(root, elem)
		}
	}
}

func (r *rewriter) setType(root model.Value, elem model.Elem) {
	if elem != r.elem(root) {
		r.storedElems[root] = elem
	}
}

// absorbsCast reports whether a weight that is only read through a Cast is to be stored in the type of that Cast.
func (r *rewriter) absorbsCast(root model.Value, elem model.Elem) bool {
	c := r.constants[root]
	return c != nil && len(r.Only) == 0 && elem == r.To && (elem == model.Float32 || !overflows(c.largest, elem))
}
