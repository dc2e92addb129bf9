package diff

import (
	"fmt"
	"hash/maphash"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

var seed = maphash.MakeSeed()

// upstreamHashes hashes each node together with all nodes that it depends on. Names are not hashed.
func (c *comparison) upstreamHashes(g *model.Graph, localHashes []uint64) []uint64 {
	for i, in := range g.Inputs() {
		if v, ok := g.Value(in.Name); ok {
			c.valueHashes[v] = maphash.Comparable(seed, i)
		}
	}
	hashes := make([]uint64, g.NumNodes())
	for n := range g.Ordered() {
		h := localHashes[n.Index()]
		for slot := range n.NumInputs() {
			if v, ok := n.Input(slot); ok {
				h = combineHashes(h, c.valueHash(v))
			}
		}
		hashes[n.Index()] = h
		for slot := range n.NumOutputs() {
			if v, ok := n.Output(slot); ok {
				c.valueHashes[v] = hashes[n.Index()] + uint64(slot)
			}
		}
	}
	return hashes
}

// localHashesOf hashes each node's operator and attributes, and nothing about its neighbors.
func localHashesOf(g *model.Graph) []uint64 {
	hashes := make([]uint64, g.NumNodes())
	for n := range g.Nodes() {
		h := maphash.Comparable(seed, [2]string{n.Domain(), n.OpType()})
		for _, a := range n.Attributes() {
			h = combineHashes(h, maphash.String(seed, attributeKey(a)))
		}
		hashes[n.Index()] = h
	}
	return hashes
}

func combineHashes(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// downstreamHashes hashes each node together with all nodes that depend on it. Changing a node changes the upstream hashes
// of the nodes after it, and the downstream hashes of the nodes before it.
func downstreamHashes(g *model.Graph, localHashes []uint64) []uint64 {
	hashes := make([]uint64, g.NumNodes())
	for _, n := range slices.Backward(slices.Collect(g.Ordered())) {
		h := localHashes[n.Index()]
		for slot := range n.NumOutputs() {
			v, ok := n.Output(slot)
			if !ok {
				continue
			}
			consumers := uint64(v.OutputIndex()) // a sum, because the order of consumers is irrelevant
			for _, use := range v.Uses() {
				if use.Node.Graph() == g {
					consumers += combineHashes(hashes[use.Node.Index()], uint64(use.Slot))
				}
			}
			h = combineHashes(h, consumers)
		}
		hashes[n.Index()] = h
	}
	return hashes
}

func (c *comparison) valueHash(v model.Value) uint64 {
	if t, isWeight := v.Initializer(); isWeight {
		return maphash.String(seed, t.Type().String())
	}
	return c.valueHashes[v]
}

// attributeKey returns the text to hash for an attribute. It omits subgraphs and the data of large tensors.
func attributeKey(a model.Attribute) string {
	p := withoutDocString(raw.Of(a))
	if p.G != nil || len(p.GetGraphs()) > 0 {
		return a.Name()
	}
	if tensors := a.Tensors(); len(tensors) > 0 {
		var elements []float64
		if tensors[0].InMemory() && tensors[0].Len() <= 8 {
			elements, _ = tensors[0].Floats(8) // a non-numeric tensor is hashed by its type only
		}
		return fmt.Sprint(a.Name(), tensors[0].Type(), elements)
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(p) // an AttributeProto has no required fields, so this cannot fail
	return string(encoded)
}
