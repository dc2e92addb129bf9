package draft

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// A typeCache holds the types of the main graph's values for as long as edits provably keep them. A nil cache is empty.
type typeCache map[string]knownType

type knownType struct {
	model.Type

	// hasElements is set if inference knows the value's elements, on which other types may depend.
	hasElements bool
}

// isInterchangeable reports whether a node's output types are the same whichever of two values the node reads.
func (t knownType) isInterchangeable(other knownType) bool {
	return t.isComplete() && t.Equal(other.Type) && !t.hasElements && !other.hasElements
}

func (t knownType) isComplete() bool {
	return t.Kind == model.TensorKind && t.Elem != model.Undefined && t.Ranked && !slices.Contains(t.Shape, model.Dim{})
}

func typeOf(types *infer.Result, v model.Value) knownType {
	return knownType{types.Declarable(v), types.Elements(v) != nil}
}

// Type returns the type that a value of the main graph may be declared with. It infers all types again only if the cache lacks the value.
func (d *Draft) Type(name string) model.Type {
	if _, isKnown := d.types[name]; !isKnown {
		types := infer.Run(d.Model())
		d.types = typeCache{}
		for v := range d.Model().Graph().Values() {
			d.types[v.Name()] = typeOf(types, v)
		}
	}
	return d.types[name].Type
}

// update applies an edit to the cache. The excerpt must have been compared with the edit, and not yet committed.
func (c *typeCache) update(e *Excerpt, edited *model.Model, keepsTypes bool) {
	switch {
	case *c == nil:
	case keepsTypes:
		c.updateRenamed(e, edited)
	case len(e.initializers.added)+len(e.inputs.added)+len(e.outputs.removed) > 0 || !c.updateNodes(e, edited):
		*c = nil
	}
}

func (c typeCache) updateRenamed(e *Excerpt, edited *model.Model) {
	for v := range e.model.Graph().Values() {
		if _, stays := edited.Graph().Value(v.Name()); stays {
			continue
		}
		for now := range edited.Graph().Values() {
			if _, isOld := e.model.Graph().Value(now.Name()); !isOld {
				delete(c, now.Name())
				if t, isKnown := c[v.Name()]; isKnown {
					c[now.Name()] = t
				}
			}
		}
		delete(c, v.Name())
	}
}

// updateNodes adds the types of new values, and reports whether the old types are certainly unchanged.
func (c typeCache) updateNodes(e *Excerpt, edited *model.Model) bool {
	before := map[string]*onnxpb.NodeProto{}
	for _, n := range e.nodes.removed {
		for _, name := range n.GetOutput() {
			before[name] = n
		}
	}
	for _, n := range e.nodes.added {
		if len(n.GetOutput()) == 0 || c.hasSameOutputTypes(before[n.GetOutput()[0]], n) {
			continue
		}
		for slot, t := range c.inferInIsolation(edited, n) {
			name := n.GetOutput()[slot]
			if _, isOld := e.model.Graph().Value(name); isOld && !t.isInterchangeable(c[name]) {
				return false
			}
			if delete(c, name); t.isComplete() {
				c[name] = t
			}
		}
	}
	for name := range before {
		if _, stays := edited.Graph().Value(name); !stays && name != "" {
			delete(c, name)
			if slices.ContainsFunc(raw.Of(edited.Graph()).GetNode(), func(n *onnxpb.NodeProto) bool { return reads(n, name) }) {
				return false
			}
		}
	}
	return true
}

func reads(n *onnxpb.NodeProto, name string) bool {
	_, read := namesInNode(n)
	return slices.Contains(read, name)
}

// hasSameOutputTypes reports whether n differs from old only in reading other values of the same types.
func (c typeCache) hasSameOutputTypes(old, n *onnxpb.NodeProto) bool {
	return old != nil && old.GetOpType() == n.GetOpType() && old.GetDomain() == n.GetDomain() &&
		slices.Equal(old.GetAttribute(), n.GetAttribute()) && slices.Equal(old.GetOutput(), n.GetOutput()) &&
		slices.EqualFunc(old.GetInput(), n.GetInput(), func(was, now string) bool { return was == now || c[now].isInterchangeable(c[was]) })
}

// inferInIsolation returns the types of a node's outputs. A type is unknown if it may depend on more than the types of the inputs.
func (c typeCache) inferInIsolation(edited *model.Model, n *onnxpb.NodeProto) []knownType {
	outputs, g := make([]knownType, len(n.GetOutput())), &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{n}}
	var dims []model.Dim
	_, read := namesInNode(n)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(read))) {
		if !c[name].isComplete() {
			return outputs
		}
		g.Input, dims = append(g.Input, &onnxpb.ValueInfoProto{Name: &name, Type: c[name].Proto()}), append(dims, c[name].Shape...)
	}
	root := &onnxpb.ModelProto{IrVersion: raw.Of(edited).Root.IrVersion, OpsetImport: raw.Of(edited).Root.GetOpsetImport(), Graph: g}
	alone := model.Index(raw.Of(edited).WithRoot(root), nil)
	types := infer.Run(alone)
	// A symbolic dimension that is derived from others gets its name only from the whole model.
	isDerived := func(d model.Dim) bool { return d.Name() != "" && !slices.Contains(dims, d) }
	for slot := range outputs {
		if v, isNamed := alone.Graph().Node(0).Output(slot); isNamed && !slices.ContainsFunc(types.Type(v).Shape, isDerived) {
			outputs[slot] = typeOf(types, v)
			outputs[slot].hasElements = outputs[slot].hasElements || len(read) > 0 && c[read[0]].hasElements
		}
	}
	return outputs
}
