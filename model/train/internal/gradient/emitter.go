package gradient

import (
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// An emitter writes nodes. One that it has written before is shared, so a rule
// may ask for the same value once for each input.
type emitter struct {
	opset int64
	scope string     // starts the names
	elem  model.Elem // of numbers
	fresh func(want string) string

	nodes   []*onnxpb.NodeProto
	written map[string]*onnxpb.NodeProto
}

func newEmitter(version int64, fresh func(string) string) emitter {
	return emitter{opset: version, fresh: fresh, written: map[string]*onnxpb.NodeProto{}}
}

func (e *emitter) named(name string) wire { return wire{e: e, name: name} }

// emit adds a standard operator, or refuses if the opset does not have it in this form.
func (e *emitter) emit(op string, inputs []wire, outputs int, attributes ...model.Attribute) []wire {
	n := &onnxpb.NodeProto{OpType: &op, Output: make([]string, outputs)}
	for _, in := range inputs {
		n.Input = append(n.Input, in.name)
	}
	for _, a := range attributes {
		n.Attribute = append(n.Attribute, raw.Of(a))
	}
	key, _ := proto.Marshal(n) // it has no required field
	if e.written[string(key)] == nil {
		e.require(n)
		for i := range n.Output {
			n.Output[i] = e.fresh(e.scope + op + "_" + strconv.Itoa(len(e.nodes)))
		}
		n.Name = new(n.Output[0])
		e.written[string(key)], e.nodes = n, append(e.nodes, n)
	}
	var results []wire
	for _, name := range e.written[string(key)].GetOutput() {
		results = append(results, e.named(name))
	}
	return results
}

func (e *emitter) require(n *onnxpb.NodeProto) {
	fits := func(s *opset.Schema) bool {
		if s == nil || s.RuntimeOnly() {
			return false
		}
		_, hasInput := s.Input(len(n.GetInput()) - 1)
		_, hasOutput := s.Output(len(n.GetOutput()) - 1)
		return (hasInput || len(n.GetInput()) == 0) && hasOutput && !slices.ContainsFunc(n.GetAttribute(), func(a *onnxpb.AttributeProto) bool {
			_, known := s.Attribute(a.GetName())
			return !known
		})
	}
	for version := e.opset; version <= max(e.opset, opset.Newest(model.DefaultDomain)); version++ {
		switch {
		case !fits(opset.Lookup(model.DefaultDomain, n.GetOpType(), version)):
		case version == e.opset:
			return
		default:
			refuse("that needs %s of opset %d, and the model has opset %d", n.GetOpType(), version, e.opset)
		}
	}
	refuse("it has attributes that %s does not take", n.GetOpType())
}

func (e *emitter) op(op string, inputs ...wire) wire { return e.emit(op, inputs, 1)[0] }

// give makes a value available under a name.
func (e *emitter) give(w wire, name string) {
	e.nodes = append(e.nodes, &onnxpb.NodeProto{
		Name: new(fmt.Sprintf("%sIdentity_%d", e.scope, len(e.nodes))), OpType: new("Identity"), Input: []string{w.name}, Output: []string{name},
	})
}

// neededFor returns the nodes that lead to these values.
func (e *emitter) neededFor(names ...string) (needed []*onnxpb.NodeProto) {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	for _, n := range slices.Backward(e.nodes) {
		if slices.ContainsFunc(n.GetOutput(), func(name string) bool { return wanted[name] }) {
			needed = append(needed, n)
			for _, name := range n.GetInput() {
				wanted[name] = true
			}
		}
	}
	slices.Reverse(needed)
	return needed
}

func (e *emitter) constant(t model.Tensor) wire {
	return e.emit("Constant", nil, 1, model.TensorAttr("value", t))[0]
}

func (e *emitter) tensor(values []float64, dims ...int64) model.Tensor {
	data, _ := e.elem.Encode(values) // float32 and float64 take any number
	return model.NewRawTensor(e.elem, data, dims...)
}

func (e *emitter) number(value float64) wire { return e.constant(e.tensor([]float64{value})) }

func (e *emitter) filled(shape wire, value float64) wire {
	return shape.apply("ConstantOfShape", model.TensorAttr("value", e.tensor([]float64{value}, 1)))
}

// list returns a vector of int64 whose elements stay known.
func (e *emitter) list(values ...int64) wire {
	w := e.constant(model.NewTensor(values, int64(len(values))))
	w.known = append([]int64{}, values...)
	return w
}

func (e *emitter) concat(axis int64, parts ...wire) wire {
	return e.emit("Concat", parts, 1, model.IntAttr("axis", axis))[0]
}

// join concatenates vectors of int64.
func (e *emitter) join(parts ...wire) wire {
	var known []int64
	for _, p := range parts {
		if p.known == nil {
			return e.concat(0, parts...)
		}
		known = append(known, p.known...)
	}
	return e.list(known...)
}
