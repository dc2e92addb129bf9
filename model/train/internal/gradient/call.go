package gradient

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// rule returns the gradient of the loss with respect to one input of a node, in that input's shape (a vector-Jacobian product).
type rule func(c *call, slot int) expr

// ruleTable maps operators to rules. A key may list several operators, separated by spaces. An operator outside the default domain is
// prefixed by its domain.
type ruleTable map[string]rule

var rules = sync.OnceValue(func() map[string]rule {
	all := map[string]rule{}
	for _, table := range []ruleTable{
		activationRules(), arithmeticRules(), reductionRules(), matrixRules(), windowRules(), normalizationRules(), movementRules(),
		samplingRules(), recurrentRules(), sequenceRules(), fusedRules(),
	} {
		for names, r := range table {
			for name := range strings.FieldsSeq(names) {
				all[name] = r
			}
		}
	}
	return all
})

// Operators returns the operators that have a rule, sorted.
func Operators() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq([]string{"If", "Loop"}, maps.Keys(rules()))))
}

// firstInputRule makes a rule for an operator of which only the first input has a gradient.
func firstInputRule(gradient func(c *call) expr) rule {
	return func(c *call, slot int) expr {
		if slot > 0 {
			patch.Refuse("only its first input has a gradient rule")
		}
		return gradient(c)
	}
}

// allInputsRule makes a rule from a function that computes the gradients of all inputs at once, indexed by slot.
func allInputsRule(gradients func(c *call) []expr) rule {
	return func(c *call, slot int) expr {
		if c.inputGradients == nil {
			c.inputGradients = gradients(c)
		}
		return c.inputGradients[slot]
	}
}

// hasZeroGradient reports whether the node's outputs are piecewise constant in an input.
func hasZeroGradient(n model.Node, slot int) bool {
	isPiecewiseConstant := slices.Contains([]string{"Floor", "Ceil", "Round", "Sign", "Hardmax"}, n.OpType())
	return isPiecewiseConstant && n.Domain() == model.DefaultDomain || op.IgnoresElements(n, slot)
}

// call is the context of a rule: the node, its first input and output, and the gradients of its outputs.
type call struct {
	*Backward
	node            op.Node
	outputGradients []expr // the gradient of each output, where it has one

	x, y operand // the first input and output
	dy   expr

	// These cache results that all inputs share: offsets for Concat, ties for Max and Min, and inputGradients for [allInputsRule].
	offsets        []expr
	ties           expr
	inputGradients []expr
}

func (b *Backward) newCall(n model.Node, outputGradients []expr) *call {
	c := &call{Backward: b, node: op.Of(n), outputGradients: outputGradients, dy: outputGradients[0]}
	b.elem = model.Float32
	for _, at := range []func(int) (model.Value, bool){n.Input, n.Output} {
		if v, ok := at(0); ok && b.types.Elem(v).IsFloat() {
			b.elem = Elem(b.types.Elem(v))
		}
	}
	return c
}

// Elem returns the element type of the gradient of a value with this element type. A loss has that type too.
func Elem(elem model.Elem) model.Elem {
	if elem == model.Float64 {
		return elem
	}
	return model.Float32
}

// multiOutputOps lists the operators whose rules accept gradients for outputs other than the first.
var multiOutputOps = []string{"Split", "LSTM", "GRU", "RNN", "SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}

func (c *call) gradient(slot int) expr {
	name := c.node.OpType()
	if c.node.Domain() != model.DefaultDomain {
		name = c.node.Domain() + "." + name
	}
	r := rules()[name]
	switch {
	case c.node.Function() != nil:
		patch.Refuse("its function is random, recursive, too large or has other opsets than the model (`function inline` may help)")
	case r == nil || slot < 0 || c.node.Schema == nil:
		patch.Refuse("it has no gradient rule")
	case !slices.Contains(multiOutputOps, c.node.OpType()) && slices.ContainsFunc(c.outputGradients[1:], expr.exists):
		patch.Refuse("only its first output has a gradient rule")
	}
	c.x = c.in(0)
	if _, named := c.node.Output(0); named { // a recurrent operator may omit it
		c.y = c.out(0)
	}
	return r(c, slot)
}

func (c *call) hasInput(slot int) bool {
	_, ok := c.node.Input(slot)
	return ok
}

func (c *call) in(slot int) operand  { return c.operand(c.node.Input(slot)) }
func (c *call) out(slot int) operand { return c.operand(c.node.Output(slot)) }

func (c *call) operand(v model.Value, defined bool) operand {
	if !defined {
		patch.Refuse("a required input or output is missing")
	}
	return newOperand(c.named(v.Name()), c.types.Type(v))
}

// attributesExcept returns the node's attributes without the named ones.
func (c *call) attributesExcept(names ...string) []model.Attribute {
	return slices.DeleteFunc(c.node.Attributes(), func(a model.Attribute) bool { return slices.Contains(names, a.Name()) })
}

// originalInputs returns the node's inputs, not cast to the gradient type.
func (c *call) originalInputs() (inputs []expr) {
	for _, name := range c.node.Inputs() {
		inputs = append(inputs, c.named(name))
	}
	return inputs
}

// reapply emits the node's operator with x as the first input.
func (c *call) reapply(x expr, attributes ...model.Attribute) expr {
	return c.emit(c.node.OpType(), append([]expr{x}, c.originalInputs()[1:]...), 1, attributes...)[0]
}

// constantElements returns the elements of an input that inference knows before the model runs, or nil.
func (c *call) constantElements(slot int) []string {
	if v, ok := c.node.Input(slot); ok && !c.active[v] {
		return c.types.Elements(v)
	}
	return nil
}

// constantInts returns a list that is an attribute in old opsets and an input in new ones. The list is empty if it is omitted.
func (c *call) constantInts(name string) (values []int64, constant bool) {
	slot, isInput := c.node.InputSlot(name)
	if !isInput || !c.hasInput(slot) {
		return c.node.Ints(name), true
	}
	for _, text := range c.constantElements(slot) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, false
		}
		values = append(values, n)
	}
	return values, len(values) > 0 || slices.Equal(c.in(slot).Shape, model.Dims(0))
}
