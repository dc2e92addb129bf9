package infer

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/opset"
)

// A signature is a node's operator and element types. A large graph has few distinct signatures, so they make good cache keys.
type signature struct {
	op              string
	inputs, outputs int8
	elems           [6]int8
}

// signatureOf reports false unless the node is in the default domain and has only a few inputs and outputs. The inputs must be tensors of
// known element types. So must the outputs, if withOutputs is set.
func signatureOf(values valueTable, n model.Node, withOutputs bool) (s signature, ok bool) {
	slots := n.NumInputs()
	if withOutputs {
		slots += n.NumOutputs()
	}
	if p := raw.Of(n); n.NumInputs()+n.NumOutputs() > len(s.elems) || p.GetDomain() != "" || p.GetOverload() != "" {
		return s, false
	}
	s.op, s.inputs, s.outputs = n.OpType(), int8(n.NumInputs()), int8(n.NumOutputs())
	for slot := range slots {
		var v model.Value
		if slot < n.NumInputs() {
			v, ok = n.Input(slot)
		} else {
			v, ok = n.Output(slot - n.NumInputs())
		}
		known := values.get(v)
		if !ok || known.kind != model.TensorKind || known.elem.SinceIR() == 0 {
			return s, false
		}
		s.elems[slot] = int8(known.elem)
	}
	return s, true
}

// A typeCache speeds up inference of element types without shapes.
type typeCache struct {
	tensors map[model.Elem]*value
	results map[typeCacheKey]*value // nil if the schema does not determine the type
}

type typeCacheKey struct {
	signature
	function *model.Function
}

// tensor returns a tensor of which only the element type is known.
func (t *typeCache) tensor(elem model.Elem) *value {
	if t.tensors[elem] == nil {
		t.tensors[elem] = &value{kind: model.TensorKind, elem: elem}
	}
	return t.tensors[elem]
}

// inferNode sets the type of a node's only output if the schema determines that type, and reports whether it did.
func (t *typeCache) inferNode(c *call, n model.Node) bool {
	s, cacheable := signatureOf(c.frame.values, n, false)
	if !cacheable || n.NumOutputs() != 1 {
		return false
	}
	key := typeCacheKey{s, n.Graph().Function()}
	result, known := t.results[key]
	if version, _ := n.Graph().OpsetVersion(n.Domain()); !known {
		c.reset(n)
		c.schema = opset.Lookup(n.Domain(), n.OpType(), version)
		if c.schema != nil && c.bindTypes() && c.outputs[0].elem != model.Undefined && len(n.Subgraphs()) == 0 {
			result = c.outputs[0]
		}
		t.results[key] = result
	}
	v, defined := n.Output(0)
	if result == nil || !defined {
		return false
	}
	if producer, _, _ := v.Producer(); producer == n {
		c.frame.values.set(v, result)
	}
	return true
}
