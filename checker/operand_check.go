package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
)

// anySize is an unknown dimension, which matches every size.
var anySize = model.Dim{}

// An operandCheck compares a node's inputs with what its operator needs. It keeps the first finding of each kind.
type operandCheck struct {
	node
	attrs op.Node
	types *infer.Result

	fault      string           // an error: the node violates the specification, and fails whenever it runs
	warning    string           // the node runs with a doubtful result, or only onnxruntime rejects it
	constraint infer.Constraint // a symbolic dimension that must have one size; Dim is empty if there is none
}

func (n node) checkOperands(types *infer.Result) operandCheck {
	check := operandChecks[operator{n.Domain(), n.OpType()}]
	if check == nil || n.schema == nil || n.hasAttributes && n.attrs().HasReferences() {
		return operandCheck{}
	}
	c := operandCheck{node: n, attrs: n.attrs(), types: types}
	check(&c)
	return c
}

func checkOperands(p *pass) {
	for n := range p.validNodes() {
		c := n.checkOperands(p.types())
		switch {
		case c.fault != "" && p.alwaysRuns(n.Graph()) && n.checkOperands(p.strictTypes()).fault != "":
			p.reportNode(n.Node, "%s", c.fault)
		case c.fault != "" || c.warning != "":
			p.warnNode(n.Node, "%s", cmp.Or(c.fault, c.warning))
		case c.constraint.Dim != "":
			p.operandConstraints = append(p.operandConstraints, c.constraint)
		}
	}
}

// alwaysRuns reports whether every run evaluates g: g is the main graph, or the body of a function called by a graph that
// always runs.
func (p *pass) alwaysRuns(g *model.Graph) bool {
	if p.alwaysRun == nil {
		p.alwaysRun = map[*model.Graph]bool{p.model.Graph(): true}
		for pending := []*model.Graph{p.model.Graph()}; len(pending) > 0; pending = pending[1:] {
			for n := range pending[0].Nodes() {
				if f := n.Function(); f != nil && !p.alwaysRun[f.Body()] {
					p.alwaysRun[f.Body()], pending = true, append(pending, f.Body())
				}
			}
		}
	}
	return p.alwaysRun[g]
}

func (c *operandCheck) fail(format string, args ...any) {
	c.fault = cmp.Or(c.fault, fmt.Sprintf(format, args...))
}

func (c *operandCheck) warn(format string, args ...any) {
	c.warning = cmp.Or(c.warning, fmt.Sprintf(format, args...))
}

// asWarnings runs check and downgrades its errors to warnings. It is for cases that onnxruntime may still run.
func (c *operandCheck) asWarnings(check func()) {
	earlier := c.fault
	c.fault = ""
	check()
	c.fault, c.warning = earlier, cmp.Or(c.warning, c.fault)
}

// failInput records that the input at slot does not meet a requirement.
func (c *operandCheck) failInput(slot int, need string) {
	t, _ := c.inputType(c.types, slot)
	formal, _ := c.schema.Input(slot)
	c.fail("needs %s %s, but %s is %s", formal.Name, need, quote(c.Inputs()[slot]), t)
}

// shape returns the shape of an input. known is false if the input is omitted, empty or of unknown rank.
func (c *operandCheck) shape(slot int) (dims []model.Dim, known bool) {
	if t, given := c.inputType(c.types, slot); given && t.Ranked {
		return t.Shape, true
	}
	return nil, false
}

func (c *operandCheck) outputShape() []model.Dim {
	v, ok := c.Output(0)
	if !ok {
		return nil
	}
	return c.types.Type(v).Shape
}

// dim returns one dimension of an input, or anySize. A negative axis counts from the end.
func (c *operandCheck) dim(slot int, axis int64) model.Dim {
	dims, _ := c.shape(slot)
	if at, err := op.Axis(axis, len(dims)); err == nil {
		return dims[at]
	}
	return anySize
}

// constantInts returns the first elements of an input that is a constant, or whose elements inference knows.
func (c *operandCheck) constantInts(slot int) []int64 {
	const maxElements = 1 << 16
	v, given := c.Input(slot)
	if !given || v.IsInput() && c.types.Model().Header().IRVersion >= irversion.UnlistedInitializers {
		return nil
	}
	if t, stored := edit.Stored(v); stored {
		values, _ := t.Ints(maxElements) // another rule says why they cannot be read
		return values
	}
	return parseInts(c.types.Elements(v))
}

// requireShape requires an input to have the given shape.
func (c *operandCheck) requireShape(slot int, want ...model.Dim) { c.requireAnyShape("", slot, want) }

// requireAnyShape requires an input to have one of several shapes. The message names the first shape, followed by reason.
func (c *operandCheck) requireAnyShape(reason string, slot int, choices ...[]model.Dim) {
	dims, known := c.shape(slot)
	if !known {
		return
	}
	i := slices.IndexFunc(choices, func(want []model.Dim) bool { return slices.EqualFunc(dims, want, compatibleDims) })
	if i < 0 {
		c.failInput(slot, strings.TrimSpace("of the shape "+shapeText(choices[0])+" "+reason))
		return
	}
	for axis, d := range dims {
		c.constrain(d, choices[i][axis])
	}
}

// constrain records that a and b must be equal, if one dimension is fixed and the other is symbolic.
func (c *operandCheck) constrain(a, b model.Dim) {
	if b.Name() != "" {
		a, b = b, a
	}
	if size := knownSize(b); size > 0 && a.Name() != "" && c.constraint.Dim == "" {
		c.constraint = infer.Constraint{Node: c.Node, Dim: a.Name(), Size: size}
	}
}

// requireSameShape requires the input at slot to have the shape of the input at other.
func (c *operandCheck) requireSameShape(slot, other int) {
	if want, known := c.shape(other); known {
		c.requireShape(slot, want...)
	}
}

// mayBeScalar reports whether an input may have exactly one element.
func (c *operandCheck) mayBeScalar(slot int) bool {
	dims, _ := c.shape(slot)
	return !slices.ContainsFunc(dims, func(d model.Dim) bool { return knownSize(d) > 1 })
}

// requireBroadcastTo requires unidirectional broadcasting from an input to the target shape. A nil target is unknown.
func (c *operandCheck) requireBroadcastTo(target []model.Dim, slot int) {
	dims, _ := c.shape(slot)
	if target == nil {
		return
	}
	fits := len(dims) <= len(target)
	for back := 1; fits && back <= len(dims); back++ {
		if own, whole := dims[len(dims)-back], target[len(target)-back]; knownSize(own) > 1 {
			fits = compatibleDims(own, whole)
			c.constrain(own, whole)
		}
	}
	if !fits {
		c.failInput(slot, "to broadcast to "+shapeText(target))
	}
}
