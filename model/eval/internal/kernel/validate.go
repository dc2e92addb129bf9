package kernel

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/opset"
)

func checkOperator(n op.Node) error {
	version, imported := n.Graph().OpsetVersion(n.Domain())
	versions := opset.Versions(n.Domain(), n.OpType())
	switch {
	case !imported && n.Schema == nil:
		return fmt.Errorf("its domain %s is not imported; add it with `opset set`", n.Domain())
	case n.Schema == nil && len(versions) > 0:
		return fmt.Errorf("%s exists from opset %d, and the model imports %d", n.OpType(), versions[0].Since(), version)
	case !Has(n):
		return fmt.Errorf("%w the operator %s of the domain %s", ErrUnsupported, n.OpType(), n.Domain())
	case version > opset.Newest(n.Domain()) && !n.Schema.RuntimeOnly():
		return fmt.Errorf("%w %s at opset %d, since the newest that it knows is %d",
			ErrUnsupported, n.OpType(), version, opset.Newest(n.Domain()))
	}
	return nil
}

func checkSlots(n op.Node) error {
	count := func(what string, have, minimum, maximum int) error {
		switch {
		case have < minimum:
			return fmt.Errorf("it has %s, and %s needs at least %d", display.Plural(have, what), n.OpType(), minimum)
		case have > maximum:
			return fmt.Errorf("it has %s, and %s version %d has at most %d",
				display.Plural(have, what), n.OpType(), n.Schema.Since(), maximum)
		}
		return nil
	}
	minimum, maximum := n.Schema.InputCount()
	if err := count("input", n.NumInputs(), minimum, maximum); err != nil {
		return err
	}
	minimum, maximum = n.Schema.OutputCount()
	return count("output", n.NumOutputs(), minimum, maximum)
}

// checkAttributes refuses an attribute that the kernel would ignore or misread.
func (c *call) checkAttributes() {
	for _, written := range raw.Of(c.Node.Node).GetAttribute() {
		name := written.GetName()
		a, given := c.Attr(name)
		switch formal, known := c.Schema.Attribute(name); {
		case !given && c.Caller == nil:
			c.fail("its attribute %s refers to a function's attribute, but the node is not in a function", name)
		case !given:
		case !known && strings.HasPrefix(name, "__"):
		case !known && c.Schema.RuntimeOnly(): // onnxruntime adds attributes without a new version
			c.unsupported("with the attribute " + name)
		case !known:
			c.fail("%s version %d has no attribute %s", c.OpType(), c.Schema.Since(), name)
		case a.Kind() != formal.Kind:
			c.fail("its attribute %s is %s, and must be %s", name, a.Kind(), formal.Kind)
		}
	}
	for formal := range c.Schema.Attributes() {
		if !formal.Required {
			continue
		}
		if _, given := c.Attr(formal.Name); !given {
			c.fail("its required attribute %s is missing", formal.Name)
		}
	}
}

// checkInputTypes checks the input types against the schema, and sets c.elem from input 0.
func (c *call) checkInputTypes() {
	type binding struct {
		typeName string
		slot     int
	}
	bindings := make([]binding, 0, 4)
	for slot, in := range c.inputs {
		p, _ := c.Schema.Input(slot)
		if in == nil {
			if !p.Optional {
				c.fail("its required input %s is missing", p.Name)
			}
			continue
		}
		t := shapelessType(in)
		if slot == 0 {
			c.elem = t.Elem
		}
		if !p.Types.Admits(t) {
			c.fail("%s version %d takes %s as its input %s, and got %s",
				c.OpType(), c.Schema.Since(), display.List(p.Types.Names(), 8), p.Name, c.operand(slot))
		}
		switch i := slices.IndexFunc(bindings, func(b binding) bool { return b.typeName == p.TypeName }); {
		case p.Mixed || strings.HasSuffix(p.TypeName, ")"):
		case i < 0:
			bindings = append(bindings, binding{p.TypeName, slot})
		case shapelessType(c.inputs[bindings[i].slot]).Contradicts(t):
			c.fail("%s and %s must have the same type", c.operand(bindings[i].slot), c.operand(slot))
		}
	}
}

func (c *call) checkOutputs() {
	for slot, out := range c.outputs {
		switch p, _ := c.Schema.Output(slot); {
		case out == nil && c.hasOutput(slot):
			c.fail("%s has no output %s with these inputs and attributes", c.OpType(), p.Name)
		case out != nil && c.hasOutput(slot) && !p.Types.Admits(shapelessType(out)):
			c.fail("its output would be %s, and %s version %d gives %s",
				out.Type(), c.OpType(), c.Schema.Since(), display.List(p.Types.Names(), 8))
		}
	}
}

// shapelessType returns a value's type without its shapes, at a cost that does not depend on the value.
func shapelessType(v array.Value) model.Type {
	switch v := v.(type) {
	case *array.Array:
		return model.UnrankedTensorOf(v.Elem)
	case array.Sequence:
		v.Items = v.Items[:min(len(v.Items), 1)]
		t := v.Type()
		if t.Inner != nil {
			t.Inner.Ranked = false
		}
		return t
	case array.Optional:
		if v.Value != nil {
			return model.Type{Kind: model.OptionalKind, Inner: new(shapelessType(v.Value))}
		}
	}
	return v.Type()
}
