package quant

import "onnxtui/model"

// An Encoding is the scale and zero point that one node applies to a quantized value.
type Encoding struct {
	Value, Scale model.Value
	ZeroPoint    model.Value // the zero point; model.Value{} if the node omits it
	Node         model.Node
	axis         int
}

// Of returns the encodings of a node's inputs and results, as far as their scales can be known.
func Of(n model.Node) (found []Encoding) {
	if !IsQuantized(n) {
		return nil
	}
	add := func(e Encoding) {
		if e.Node = n; e.Value != (model.Value{}) && e.Scale != (model.Value{}) {
			found = append(found, e)
		}
	}
	switch n.OpType() {
	case "DynamicQuantizeLinear":
		add(Encoding{Value: Output(n, 0), Scale: Output(n, 1), ZeroPoint: Output(n, 2)})
	case "MatMulInteger":
		add(Encoding{Value: Input(n, 1), Scale: dynamicWeightScale(n), ZeroPoint: Input(n, 3), axis: -1})
	case "ConvInteger":
		add(Encoding{Value: Input(n, 1), Scale: dynamicWeightScale(n), ZeroPoint: Input(n, 3)})
	}
	for _, o := range operandsOf(n) {
		v := Output(n, 0)
		if o.slot != outputSlot {
			v = Input(n, o.slot)
		}
		add(Encoding{Value: v, Scale: Input(n, o.scale), ZeroPoint: Input(n, o.zero), axis: o.axis})
	}
	return found
}

// dynamicWeightScale finds the weight's scale in the pattern of dynamic quantization: Mul(Cast(sums), Mul(input scale,
// weight scale)).
func dynamicWeightScale(n model.Node) (none model.Value) {
	v := Output(n, 0)
	var use model.Use
	for _, opType := range []string{"Cast", "Mul"} {
		if v == none || len(v.Uses()) != 1 || v.Uses()[0].Node.OpType() != opType {
			return none
		}
		use = v.Uses()[0]
		v = Output(use.Node, 0)
	}
	scales, isComputed := Producer(Input(use.Node, max(1-use.Slot, 0)))
	for slot := 0; isComputed && scales.OpType() == "Mul" && slot < 2; slot++ {
		if source, _ := Producer(Input(scales, slot)); source != (model.Node{}) && source.OpType() == "DynamicQuantizeLinear" {
			return Input(scales, 1-slot)
		}
	}
	return none
}

// Find returns an encoding for each quantized value of a graph and its subgraphs: the encoding of the producer, or else of
// the first consumer. A per-tensor encoding is propagated through nodes that only move elements.
func Find(main *model.Graph) map[model.Value]Encoding {
	found := map[model.Value]Encoding{}
	for g := range main.Graphs() {
		for n := range g.Ordered() {
			for _, e := range Of(n) {
				propagateUpstream(found, e)
			}
			if e, isQuantized := found[Input(n, 0)]; isQuantized && IsDataMovement(n) && Output(n, 0) != (model.Value{}) {
				e.Value, e.axis = Output(n, 0), unknownAxis
				found[e.Value] = e
			}
		}
	}
	return found
}

// unknownAxis marks an encoding that was carried through a node, so that only a single scale still applies.
const unknownAxis = 1 << 30

func propagateUpstream(found map[model.Value]Encoding, e Encoding) {
	if known, isKnown := found[e.Value]; isKnown && known.axis == unknownAxis && known.Scale == e.Scale {
		found[e.Value] = e // the consumer knows the axis
	}
	for e.Value != (model.Value{}) && found[e.Value] == (Encoding{}) {
		found[e.Value] = e
		n, isComputed := Producer(e.Value)
		if !isComputed || !IsDataMovement(n) {
			return
		}
		e.Value, e.axis = Input(n, 0), unknownAxis
	}
}
