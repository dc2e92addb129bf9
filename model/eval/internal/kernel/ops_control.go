package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

func controlKernels() family {
	return family{"If": runIf, "Loop": loop, "Scan": scan, "SequenceMap": sequenceMap}
}

// subgraph returns the subgraph in an attribute, and checks its number of outputs.
func (c *call) subgraph(name string, outputs int) *model.Graph {
	for _, g := range c.Subgraphs() {
		if g.Label() == name {
			c.require(g.NumOutputs() == outputs, "its %s has %d outputs, and must have %d", name, g.NumOutputs(), outputs)
			return g
		}
	}
	c.unsupported("without an inline subgraph in " + name)
	return nil
}

func (c *call) runSubgraph(g *model.Graph, iteration int, inputs []array.Value) []array.Value {
	outputs, err := c.host.RunSubgraph(g, iteration, inputs)
	c.check(err)
	return outputs
}

// condition returns the one element of a bool tensor.
func (c *call) condition(v array.Value, what string) bool {
	a, ok := v.(*array.Array)
	if !ok || a.Elem != model.Bool || a.Len() != 1 {
		c.fail("%s is %s, and must be one bool", what, v.Type())
	}
	return array.Data[uint8](a)[0] != 0
}

func runIf(c *call) {
	name := "else_branch"
	if c.condition(c.value(0), "its condition") {
		name = "then_branch"
	}
	copy(c.outputs, c.runSubgraph(c.subgraph(name, len(c.outputs)), 0, nil))
}

// scanOutputs collects the per-iteration outputs of a Loop or Scan body, which are stacked at the end.
type scanOutputs struct {
	*call
	body  *model.Graph
	items [][]*array.Array
}

func (s scanOutputs) add(values []array.Value) {
	for i, v := range values {
		s.items[i] = append(s.items[i], s.retain(v))
	}
}

// arrayOverhead is about the memory that an array takes beside its elements.
const arrayOverhead = 128

// retain charges the memory of a subgraph's output tensor to the node, until the node is done.
func (c *call) retain(v array.Value) *array.Array {
	a, ok := v.(*array.Array)
	if !ok {
		c.fail("its body gives %s where a tensor is needed", v.Type())
	}
	if err := c.host.Reserve(a.Bytes() + arrayOverhead); err != nil {
		c.fail("the next %s from its body %w", a, err)
	}
	return a
}

// stacked stacks the items of one output. If there were no iterations, the body's declaration gives the type.
func (s scanOutputs) stacked(i int, axis int64) *array.Array {
	if items := s.items[i]; len(items) > 0 {
		return s.stack(items, s.axis(axis, items[0].Rank()+1))
	}
	declared := s.body.Output(s.body.NumOutputs() - len(s.items) + i)
	s.require(declared.Type.Kind == model.TensorKind && declared.Type.Elem.SinceIR() != 0,
		"it ran no iteration, and its body does not declare the type of %q", declared.Name)
	var shape array.Shape
	for _, d := range declared.Type.Shape {
		size, _ := d.Size()
		shape = append(shape, int(max(size, 0)))
	}
	return s.zeros(declared.Type.Elem, slices.Insert(shape, s.axis(axis, len(shape)+1), 0)...)
}

func loop(c *call) {
	carried := slices.Clone(c.inputs[min(2, len(c.inputs)):])
	n, body := len(carried), c.subgraph("body", 1+len(c.outputs))
	c.require(n <= len(c.outputs), "it has %d loop-carried values, but only %d outputs", n, len(c.outputs))
	tripCount, condition := int64(math.MaxInt64), array.Value(array.Of([]uint8{1}).Retyped(model.Bool))
	if c.hasInput(0) {
		tripCount = c.scalarInt(0)
	}
	if c.hasInput(1) {
		condition = c.in(1)
	}
	scanned := scanOutputs{c, body, make([][]*array.Array, len(c.outputs)-n)}
	for i := int64(0); i < tripCount && c.condition(condition, "its condition"); i++ {
		counter := array.Of([]int64{i})
		if body.NumDeclaredInputs() > 0 && len(body.DeclaredInput(0).Type.Shape) == 1 {
			counter = counter.Reshaped(1)
		}
		results := c.runSubgraph(body, int(i), slices.Concat([]array.Value{counter, condition}, carried))
		condition, carried = results[0], results[1:][:n]
		scanned.add(results[1+n:])
	}
	copy(c.outputs, carried)
	for i := range scanned.items {
		c.set(n+i, scanned.stacked(i, 0))
	}
}

// scanAttribute returns an attribute that has a number for each scan input or output, or else zeros.
func (c *call) scanAttribute(name string, n int) []int64 {
	values := c.Ints(name)
	if len(values) == 0 {
		return make([]int64, n)
	}
	c.require(len(values) == n, "its attribute %s has %d numbers, and must have %d", name, len(values), n)
	return values
}

func scan(c *call) {
	first := 1
	if c.Since(9) {
		first = 0
	}
	inputs := make([]*array.Array, len(c.inputs)-first)
	for i := range inputs {
		inputs[i] = c.in(first + i)
	}
	states := len(inputs) - c.positiveInt("num_scan_inputs")
	c.require(states >= 0 && states <= len(c.outputs),
		"its num_scan_inputs does not fit its %d inputs and %d outputs", len(inputs), len(c.outputs))
	if !c.Since(9) {
		scanBatch(c, inputs, states)
		return
	}
	for slot, y := range scanSequence(c, inputs, states, "scan_input_directions") {
		c.set(slot, y)
	}
}

func scanSequence(c *call, inputs []*array.Array, n int, directionsName string) []*array.Array {
	sequences, body := inputs[n:], c.subgraph("body", len(c.outputs))
	axes, backward := make([]int, len(sequences)), c.scanAttribute(directionsName, len(sequences))
	for i, axis := range c.scanAttribute("scan_input_axes", len(sequences)) {
		axes[i] = c.axis(axis, sequences[i].Rank())
		c.require(sequences[i].Shape[axes[i]] == sequences[0].Shape[axes[0]],
			"its scan inputs %s and %s differ in length", sequences[0], sequences[i])
	}
	var states []array.Value
	for _, state := range inputs[:n] {
		states = append(states, state)
	}
	scanned, length := scanOutputs{c, body, make([][]*array.Array, len(c.outputs)-n)}, sequences[0].Shape[axes[0]]
	for step := range length {
		for i, x := range sequences {
			position := step
			if backward[i] != 0 {
				position = length - 1 - step
			}
			states = append(states, c.indexAxis(x, axes[i], position))
		}
		results := c.runSubgraph(body, step, states)
		states = results[:n:n]
		scanned.add(results[n:])
	}
	var outputs []*array.Array
	for _, state := range states {
		outputs = append(outputs, c.retain(state))
	}
	prepends := c.scanAttribute("scan_output_directions", len(scanned.items))
	for i, axis := range c.scanAttribute("scan_output_axes", len(scanned.items)) {
		if prepends[i] != 0 {
			slices.Reverse(scanned.items[i])
		}
		outputs = append(outputs, scanned.stacked(i, axis))
	}
	return outputs
}

// scanBatch runs Scan version 8, in which every tensor has a batch axis. The outputs of shorter sequences are padded with zeros.
func scanBatch(c *call, inputs []*array.Array, states int) {
	longest := c.inOfMinRank(1+states, 2).Shape
	c.require(longest[0] > 0, "its batch is empty")
	batch := make([][]*array.Array, len(c.outputs))
	for b := range longest[0] {
		c.checkCancelled()
		length := longest[1]
		if c.hasInput(0) {
			length = int(as[int64](c, c.inOfLen(0, longest[0])).data[b])
		}
		sample := make([]*array.Array, len(inputs))
		for i, x := range inputs {
			c.require(x.Rank() > 0 && x.Shape[0] == longest[0], "%s differs from the other inputs in its batch size", c.operand(1+i))
			if sample[i] = c.indexAxis(x, 0, b); i >= states {
				c.require(x.Rank() > 1 && length >= 0 && length <= x.Shape[1], "%s has no sequence of length %d", c.operand(1+i), length)
				sample[i] = c.sliceAxis(sample[i], 0, 0, length)
			}
		}
		for i, y := range scanSequence(c, sample, states, "directions") {
			if none := make(array.Shape, y.Rank()); i >= states {
				y = c.pad(y, none, none.With(0, longest[1]-length), "constant", array.New(y.Elem))
			}
			batch[i] = append(batch[i], c.retain(y))
		}
	}
	for slot, samples := range batch {
		c.set(slot, c.stack(samples, 0))
	}
}

func sequenceMap(c *call) {
	body, length := c.subgraph("body", len(c.outputs)), len(c.sequence().Items)
	results := make([]array.Sequence, len(c.outputs))
	for slot := range results {
		results[slot].Elem = body.Output(slot).Type.Elem
	}
	for i := range length {
		inputs := slices.Clone(c.inputs)
		for slot, in := range inputs {
			if s, ok := in.(array.Sequence); ok {
				c.require(len(s.Items) == length, "%s and %s differ in length", c.operand(0), c.operand(slot))
				inputs[slot] = s.Items[i]
			}
		}
		for slot, v := range c.runSubgraph(body, i, inputs) {
			item := c.retain(v)
			results[slot] = array.Sequence{Elem: item.Elem, Items: append(results[slot].Items, item)}
		}
	}
	for slot, s := range results {
		c.set(slot, s)
	}
}
