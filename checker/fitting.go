package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
)

// anySize stands for a size that is not a known number.
const anySize = -1

// A fitting compares a node's inputs with what its operator needs, as far as their
// sizes are numbers. It keeps the first fault.
type fitting struct {
	node
	pass  *pass
	fault string
}

func checkOperands(p *pass) {
	for n := range p.sound() {
		if check := operands[n.OpType()]; check != nil && n.schema != nil && n.Domain() == model.DefaultDomain && !hasReferences(n) {
			f := fitting{node: n, pass: p}
			if check(&f); f.fault != "" {
				p.node(n.Node, "%s", f.fault)
			}
		}
	}
}

// hasReferences reports whether attributes depend on a function's caller.
func hasReferences(n node) bool {
	return n.hasAttributes && slices.ContainsFunc(n.Attributes(), func(a model.Attribute) bool { return a.Reference() != "" })
}

func (f *fitting) fail(format string, args ...any) {
	f.fault = cmp.Or(f.fault, fmt.Sprintf(format, args...))
}

// misfit records that an input is not as described.
func (f *fitting) misfit(slot int, need string) {
	t, _ := f.pass.input(f.node, slot)
	formal, _ := f.schema.Input(slot)
	f.fail("needs %s %s, but %s is %s", formal.Name, need, quote(f.Inputs()[slot]), t)
}

func sizesOf(t model.Type) []int64 {
	sizes := make([]int64, len(t.Shape))
	for axis, d := range t.Shape {
		if size, fixed := d.Size(); fixed && size > 0 {
			sizes[axis] = size
		} else {
			sizes[axis] = anySize
		}
	}
	return sizes
}

// sizes fails for an input that is omitted, empty or of unknown rank.
func (f *fitting) sizes(slot int) (sizes []int64, known bool) {
	t, given := f.pass.input(f.node, slot)
	return sizesOf(t), given && t.Ranked
}

// size counts a negative axis from the end.
func (f *fitting) size(slot int, axis int64) int64 {
	sizes, _ := f.sizes(slot)
	if rank := int64(len(sizes)); axis >= -rank && axis < rank {
		return sizes[(axis+rank)%rank]
	}
	return anySize
}

func (f *fitting) setting(name string, standard int64) int64 {
	if a, given := f.Attribute(name); given {
		return a.Int()
	}
	return standard
}

func (f *fitting) text(name string) string {
	a, _ := f.Attribute(name)
	return a.Text()
}

func times(size, factor int64) int64 {
	if size < 0 || factor < 0 {
		return anySize
	}
	return size * factor
}

func agree(a, b int64) bool { return a < 0 || b < 0 || a == b }

func shapeText(sizes []int64) string {
	texts := make([]string, len(sizes))
	for i, size := range sizes {
		if texts[i] = "?"; size >= 0 {
			texts[i] = strconv.FormatInt(size, 10)
		}
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// shaped requires a shape of an input.
func (f *fitting) shaped(slot int, want ...int64) {
	if sizes, known := f.sizes(slot); known && !slices.EqualFunc(sizes, want, agree) {
		f.misfit(slot, "of the shape "+shapeText(want))
	}
}

// like requires the shape of another input.
func (f *fitting) like(slot, other int) {
	if want, known := f.sizes(other); known {
		f.shaped(slot, want...)
	}
}

// isSingle reports whether an input may be one value.
func (f *fitting) isSingle(slot int) bool {
	sizes, _ := f.sizes(slot)
	return !slices.ContainsFunc(sizes, func(size int64) bool { return size > 1 })
}

// broadcasts requires that some inputs stretch over the first.
func (f *fitting) broadcasts(slots ...int) {
	whole, _ := f.sizes(0)
	for _, slot := range slots {
		sizes, _ := f.sizes(slot)
		for back := 1; back <= min(len(sizes), len(whole)); back++ {
			if own, first := sizes[len(sizes)-back], whole[len(whole)-back]; own > 1 && first > 1 && own != first {
				f.misfit(slot, "to broadcast to "+shapeText(whole))
			}
		}
	}
}
