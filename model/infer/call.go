package infer

import (
	"fmt"
	"slices"
	"sync"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/opset"
)

// A rule sets the shapes of an operator's outputs. The element types that the schema determines are already set. If a rule asks
// the call for something unknown, the rule stops, and the outputs keep what the rule has set so far.
type rule func(c *call)

// A family maps lists of operators, separated by spaces, to their rule.
type family map[string]rule

var allRules = sync.OnceValue(func() op.Table[rule] {
	rules := op.Table[rule]{}
	rules.Add(model.DefaultDomain,
		elementwiseRules(), generatorRules(), reshapingRules(), indexingRules(), concatSplitRules(),
		reductionRules(), matrixRules(), convolutionRules(), imageRules(), layerRules(),
		attentionRules(), signalRules(), textRules(), sequenceRules(), controlRules(),
	)
	rules.Add("ai.onnx.ml", mlRules())
	rules.Add("ai.onnx.preview.training", trainingRules())
	rules.Add("ai.onnx.preview", family{"FlexAttention": attention})
	rules.Add("com.microsoft", contribRules(), quantizedRules(), fusedAttentionRules())
	return rules
})

// A call is the evaluation of one node.
type call struct {
	*engine
	frame *frame

	node             model.Node
	schema           *opset.Schema
	inputs, outputs  []*value // an omitted input is nil
	enteredSubgraphs bool
}

func (c *call) reset(n model.Node) {
	c.node, c.inputs, c.outputs, c.enteredSubgraphs = n, c.inputs[:0], c.outputs[:0], false
	for slot, name := range raw.Of(n).GetInput() {
		v, _ := n.Input(slot)
		if name == "" || c.frame.omitted[v] {
			c.inputs = append(c.inputs, nil)
		} else {
			c.inputs = append(c.inputs, c.frame.values.get(v))
		}
	}
	for range n.NumOutputs() {
		c.outputs = append(c.outputs, &value{})
	}
}

// stopRule is the panic value that stops a rule early.
type stopRule struct{}

func (c *call) applyRule(r rule) {
	defer func() {
		if cause := recover(); cause != nil && cause != (stopRule{}) {
			c.result.panics = append(c.result.panics, fmt.Sprint(c.node.OpType(), ": ", cause))
		}
	}()
	typesAgree := c.bindTypes()
	if r != nil && (!c.options.typesOnly || slices.ContainsFunc(c.outputs, func(out *value) bool { return out.elem == model.Undefined })) {
		r(c)
		c.checkOutputs(typesAgree)
	}
}

// stopUnless stops the rule if known is false. This is not an error: the outputs keep what is already set.
func (c *call) stopUnless(known bool) {
	if !known {
		panic(stopRule{})
	}
}

// recordf records a conflict, unless the node already has one, and lets the rule continue.
func (c *call) recordf(cause Cause, format string, args ...any) {
	c.recordConflict(Conflict{Cause: cause, Message: fmt.Sprintf(format, args...)})
}

// conflict records a shape mismatch, resets the output shapes to unknown, and stops the rule.
func (c *call) conflict(format string, args ...any) {
	c.recordf(ShapeMismatch, format, args...)
	for i, out := range c.outputs {
		c.outputs[i] = &value{kind: out.kind, elem: out.elem}
	}
	panic(stopRule{})
}

// bindTypes checks the input types against the schema, and sets each output's type from an input with the same type constraint.
// It reports whether the input types are valid.
func (c *call) bindTypes() bool {
	agree := true
	for slot, in := range c.inputs {
		p, ok := c.schema.Input(slot)
		if !ok || in == nil {
			continue
		}
		if first, at := c.firstInputOfSameType(p); first != nil && at < slot && !compatibleTypes(first, in) {
			agree = false
			c.recordf(TypeMismatch, "its inputs must have the same type, but %s is %s and %s is %s",
				c.inputName(at), first, c.inputName(slot), in)
		} else if !p.Types.Admits(in.shapelessType()) {
			agree = false
			c.recordTypeNotAllowed(c.inputName(slot), in, p)
		}
	}
	for slot, out := range c.outputs {
		p, ok := c.schema.Output(slot)
		if ok && p.Types.OnlyTensors() {
			out.kind = model.TensorKind
		}
		if elem, only := p.Types.Only(); only {
			out.elem = elem
		} else if in, _ := c.firstInputOfSameType(p); in != nil && in.kind == model.TensorKind && agree {
			out.kind, out.elem = in.kind, in.elem
		}
	}
	return agree
}

// firstInputOfSameType returns the first input that has a known type and the type constraint of p, and that input's slot.
func (c *call) firstInputOfSameType(p opset.Parameter) (*value, int) {
	for slot, in := range c.inputs {
		q, ok := c.schema.Input(slot)
		sharesType := ok && q.TypeName == p.TypeName && !q.Mixed && !p.Mixed
		if sharesType && in != nil && (in.elem != model.Undefined || in.inner != nil) {
			return in, slot
		} else if slot > 64 {
			break // searching all of a long variadic list for each input would take quadratic time
		}
	}
	return nil, 0
}

func (c *call) recordTypeNotAllowed(what string, v *value, p opset.Parameter) {
	c.recordf(TypeNotAllowed, "%s is %s, but %s version %d allows only %s",
		what, v, c.schema.Name(), c.schema.Since(), display.List(p.Types.Names(), 8))
}

func (c *call) checkOutputs(typesAgree bool) {
	for slot, out := range c.outputs {
		if slices.ContainsFunc(out.shape, func(d dim.Expr) bool { size, _ := d.Int(); return size < 0 }) {
			c.conflict("its output shape %s would have a negative size; its input is %s", shapeText(out.shape), c.in(0))
		}
		if p, ok := c.schema.Output(slot); ok && typesAgree && !p.Types.Admits(out.shapelessType()) {
			c.recordTypeNotAllowed("its output", out, p)
		}
	}
}

func (c *call) inputName(slot int) string {
	if names := raw.Of(c.node).GetInput(); slot < len(names) {
		return fmt.Sprintf("%q", names[slot])
	}
	return fmt.Sprint("input ", slot)
}

// recordMACs records the node's multiply-accumulates.
func (c *call) recordMACs(macs float64) {
	if macs > 0 && !c.speculative {
		c.result.macs[c.node] = macs
		c.frame.macs += macs
	}
}
