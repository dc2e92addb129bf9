package patch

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

// A Refusal says why a rewrite rule does not apply. [Refuse] panics with it, and [Attempt] returns it as an error.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refuse ends the rule that is running.
func Refuse(format string, args ...any) { panic(Refusal(fmt.Sprintf(format, args...))) }

// Attempt runs a rule, and returns its [Refusal], if any. A rule may assume that its node is valid, so any other panic, such as
// an axis out of range, also becomes a Refusal.
func Attempt(rule func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case Refusal:
			err = cause
		default:
			err = Refusal("its inputs or attributes are not valid for its operator")
		}
	}()
	rule()
	return nil
}

// An Emitter builds nodes in the default domain. It reuses an identical earlier node, so a rule may ask for the same value
// twice. Values are names, and "" is an omitted input.
type Emitter struct {
	Opset  int64
	Prefix string // prefix of the new names
	Nodes  []*onnxpb.NodeProto

	fresh   func(want string) string
	emitted map[string]*onnxpb.NodeProto

	// addInitializer is optional. If set, it stores constants as initializers instead of Constant nodes.
	addInitializer func(want string, t model.Tensor) string
}

// NewEmitter returns an emitter for an opset version. The function fresh makes each new name unique.
func NewEmitter(version int64, fresh func(want string) string) *Emitter {
	return &Emitter{Opset: version, fresh: fresh, emitted: map[string]*onnxpb.NodeProto{}}
}

// Emit adds an operator and returns its outputs. It refuses if the opset does not have the operator in this form.
func (e *Emitter) Emit(op string, inputs []string, outputs int, attributes ...model.Attribute) []string {
	for len(inputs) > 0 && inputs[len(inputs)-1] == "" {
		inputs = inputs[:len(inputs)-1]
	}
	n := &onnxpb.NodeProto{OpType: &op, Input: slices.Clone(inputs), Output: make([]string, outputs)}
	for _, a := range attributes {
		n.Attribute = append(n.Attribute, raw.Of(a))
	}
	key, _ := proto.Marshal(n) // it has no required field
	if e.emitted[string(key)] == nil {
		e.checkOpset(n)
		for i := range n.Output {
			n.Output[i] = e.fresh(e.Prefix + op + "_" + strconv.Itoa(len(e.Nodes)))
		}
		n.Name = new(n.Output[0])
		e.emitted[string(key)], e.Nodes = n, append(e.Nodes, n)
	}
	return slices.Clone(e.emitted[string(key)].GetOutput())
}

// Op is like Emit for one output and no attribute.
func (e *Emitter) Op(op string, inputs ...string) string { return e.Emit(op, inputs, 1)[0] }

// Constant returns a value that holds a tensor.
func (e *Emitter) Constant(t model.Tensor) string {
	if e.addInitializer != nil {
		return e.addInitializer(e.Prefix+"constant", t)
	}
	return e.Emit("Constant", nil, 1, model.TensorAttr("value", t))[0]
}

// Ints returns a constant vector of int64.
func (e *Emitter) Ints(elements ...int64) string {
	return e.Constant(model.NewTensor(elements, int64(len(elements))))
}

func (e *Emitter) checkOpset(n *onnxpb.NodeProto) {
	var reason string
	for version := e.Opset; version <= max(e.Opset, opset.Newest(model.DefaultDomain)); version++ {
		switch reason = schemaMismatch(n, opset.Lookup(model.DefaultDomain, n.GetOpType(), version)); {
		case reason != "":
		case version == e.Opset:
			return
		default:
			Refuse("that needs %s of opset %d, and the model has opset %d", n.GetOpType(), version, e.Opset)
		}
	}
	Refuse("%s", reason)
}

// schemaMismatch says why a node does not match a schema, which may be nil. It returns "" if the node matches.
func schemaMismatch(n *onnxpb.NodeProto, s *opset.Schema) string {
	if s == nil || s.RuntimeOnly() {
		return "that needs " + n.GetOpType() + ", which is not a standard operator"
	}
	_, hasInput := s.Input(len(n.GetInput()) - 1)
	if _, hasOutput := s.Output(len(n.GetOutput()) - 1); !hasInput && len(n.GetInput()) > 0 || !hasOutput {
		return "that needs more inputs or outputs than " + n.GetOpType() + " has"
	}
	for _, a := range n.GetAttribute() {
		if _, known := s.Attribute(a.GetName()); !known {
			return "it has attributes that " + n.GetOpType() + " does not take"
		}
	}
	return ""
}

// Alias adds an Identity node that makes a value available under a name.
func (e *Emitter) Alias(value, name string) {
	e.Nodes = append(e.Nodes, &onnxpb.NodeProto{
		Name: new(fmt.Sprintf("%sIdentity_%d", e.Prefix, len(e.Nodes))), OpType: new("Identity"),
		Input: []string{value}, Output: []string{name},
	})
}

// NeededFor returns the emitted nodes that the named values depend on.
func (e *Emitter) NeededFor(names ...string) (needed []*onnxpb.NodeProto) {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	for _, n := range slices.Backward(e.Nodes) {
		if slices.ContainsFunc(n.GetOutput(), func(name string) bool { return wanted[name] }) {
			needed = append(needed, n)
			collectInputNames(n, wanted)
		}
	}
	slices.Reverse(needed)
	return needed
}

// collectInputNames adds to names a node's inputs, and the node inputs and graph outputs in its subgraphs.
func collectInputNames(n *onnxpb.NodeProto, names map[string]bool) {
	for _, name := range n.GetInput() {
		names[name] = true
	}
	for _, a := range n.GetAttribute() {
		for _, g := range graphsOf(a) {
			for _, inner := range g.GetNode() {
				collectInputNames(inner, names)
			}
			for _, out := range g.GetOutput() {
				names[out.GetName()] = true
			}
		}
	}
}

func graphsOf(a *onnxpb.AttributeProto) []*onnxpb.GraphProto {
	if a.GetG() != nil {
		return []*onnxpb.GraphProto{a.GetG()}
	}
	return a.GetGraphs()
}
