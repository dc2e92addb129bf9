package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
)

// anySize stands for a size that is not known, and so fits every other.
var anySize = model.Dim{}

// An operandCheck compares a node's inputs with what its operator needs. It keeps the first finding of each kind.
type operandCheck struct {
	node
	settings op.Node
	types    *infer.Result

	fault   string           // breaks the specification, and fails whenever the node runs
	warning string           // runs with a doubtful result, or is a limit of onnxruntime alone
	pin     infer.Constraint // its Dim is empty if there is none
}

func (n node) checkOperands(types *infer.Result) operandCheck {
	check := operands[operator{n.Domain(), n.OpType()}]
	if check == nil || n.schema == nil || n.hasAttributes && n.settings().HasReferences() {
		return operandCheck{}
	}
	c := operandCheck{node: n, settings: n.settings(), types: types}
	check(&c)
	return c
}

func checkOperands(p *pass) {
	for n := range p.sound() {
		c := n.checkOperands(p.types())
		switch {
		case c.fault != "" && p.alwaysRuns(n.Graph()) && n.checkOperands(p.strictTypes()).fault != "":
			p.node(n.Node, "%s", c.fault)
		case c.fault != "" || c.warning != "":
			p.node(n.Node, "%s", cmp.Or(c.fault, c.warning)).as(Warning)
			delete(p.faulty, n.Node)
		case c.pin.Dim != "":
			p.operandPins = append(p.operandPins, c.pin)
		}
	}
}

// alwaysRuns reports whether every run evaluates g: it is the main graph, or the body of a function that such a graph calls.
func (p *pass) alwaysRuns(g *model.Graph) bool {
	if p.unconditional == nil {
		p.unconditional = map[*model.Graph]bool{p.model.Graph(): true}
		for pending := []*model.Graph{p.model.Graph()}; len(pending) > 0; pending = pending[1:] {
			for n := range pending[0].Nodes() {
				if f := n.Function(); f != nil && !p.unconditional[f.Body()] {
					p.unconditional[f.Body()], pending = true, append(pending, f.Body())
				}
			}
		}
	}
	return p.unconditional[g]
}

func (c *operandCheck) fail(format string, args ...any) {
	c.fault = cmp.Or(c.fault, fmt.Sprintf(format, args...))
}

func (c *operandCheck) warn(format string, args ...any) {
	c.warning = cmp.Or(c.warning, fmt.Sprintf(format, args...))
}

// tolerated makes warnings of the faults that check finds, where onnxruntime may run the node all the same.
func (c *operandCheck) tolerated(check func()) {
	earlier := c.fault
	c.fault = ""
	check()
	c.fault, c.warning = earlier, cmp.Or(c.warning, c.fault)
}

// misfit records that an input is not as described.
func (c *operandCheck) misfit(slot int, need string) {
	t, _ := c.inputType(c.types, slot)
	formal, _ := c.schema.Input(slot)
	c.fail("needs %s %s, but %s is %s", formal.Name, need, quote(c.Inputs()[slot]), t)
}

// shape fails for an input that is omitted, empty or of unknown rank.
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

// dim counts a negative axis from the end.
func (c *operandCheck) dim(slot int, axis int64) model.Dim {
	dims, _ := c.shape(slot)
	if at, err := op.Axis(axis, len(dims)); err == nil {
		return dims[at]
	}
	return anySize
}

// integers returns the first elements of an input that is a constant.
func (c *operandCheck) integers(slot int) []int64 {
	const mostRead = 1 << 16
	v, given := c.Input(slot)
	if !given || v.IsInput() && c.types.Model().Header().IRVersion >= 4 {
		return nil
	}
	if t, stored := edit.Stored(v); stored {
		values, _ := t.Ints(mostRead) // another rule says why they cannot be read
		return values
	}
	return wholeNumbers(c.types.Elements(v))
}

// shaped requires a shape of an input.
func (c *operandCheck) shaped(slot int, want ...model.Dim) { c.shapedFor("", slot, want) }

// shapedFor requires one of several shapes. The reason, if any, follows the first in the message.
func (c *operandCheck) shapedFor(reason string, slot int, choices ...[]model.Dim) {
	dims, known := c.shape(slot)
	if !known {
		return
	}
	i := slices.IndexFunc(choices, func(want []model.Dim) bool { return slices.EqualFunc(dims, want, agree) })
	if i < 0 {
		c.misfit(slot, strings.TrimSpace("of the shape "+shapeText(choices[0])+" "+reason))
		return
	}
	for axis, d := range dims {
		c.constrain(d, choices[i][axis])
	}
}

// constrain records that a and b must be equal, if one is a number and the other is named.
func (c *operandCheck) constrain(a, b model.Dim) {
	if b.Name() != "" {
		a, b = b, a
	}
	if size := number(b); size > 0 && a.Name() != "" && c.pin.Dim == "" {
		c.pin = infer.Constraint{Node: c.Node, Dim: a.Name(), Size: size}
	}
}

// like requires the shape of another input.
func (c *operandCheck) like(slot, other int) {
	if want, known := c.shape(other); known {
		c.shaped(slot, want...)
	}
}

// isSingle reports whether an input may be one value.
func (c *operandCheck) isSingle(slot int) bool {
	dims, _ := c.shape(slot)
	return !slices.ContainsFunc(dims, func(d model.Dim) bool { return number(d) > 1 })
}

// broadcastsTo requires unidirectional broadcasting: an input may stretch to the target, but not the target to it.
// A nil target is unknown.
func (c *operandCheck) broadcastsTo(target []model.Dim, slot int) {
	dims, _ := c.shape(slot)
	if target == nil {
		return
	}
	fits := len(dims) <= len(target)
	for back := 1; fits && back <= len(dims); back++ {
		if own, whole := dims[len(dims)-back], target[len(target)-back]; number(own) > 1 {
			fits = agree(own, whole)
			c.constrain(own, whole)
		}
	}
	if !fits {
		c.misfit(slot, "to broadcast to "+shapeText(target))
	}
}
