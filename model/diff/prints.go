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

// fingerprints hashes each node with all that it depends on, and without any name.
func (c *comparison) fingerprints(g *model.Graph, own []uint64) []uint64 {
	for i, in := range g.Inputs() {
		if v, ok := g.Value(in.Name); ok {
			c.prints[v] = maphash.Comparable(seed, i)
		}
	}
	prints := make([]uint64, g.NumNodes())
	for n := range g.Ordered() {
		h := own[n.Index()]
		for slot := range n.NumInputs() {
			if v, ok := n.Input(slot); ok {
				h = mix(h, c.fingerprint(v))
			}
		}
		prints[n.Index()] = h
		for slot := range n.NumOutputs() {
			if v, ok := n.Output(slot); ok {
				c.prints[v] = prints[n.Index()] + uint64(slot)
			}
		}
	}
	return prints
}

// ownPrints hashes each node's operator and attributes.
func ownPrints(g *model.Graph) []uint64 {
	prints := make([]uint64, g.NumNodes())
	for n := range g.Nodes() {
		h := maphash.Comparable(seed, [2]string{n.Domain(), n.OpType()})
		for _, a := range n.Attributes() {
			h = mix(h, maphash.String(seed, outline(a)))
		}
		prints[n.Index()] = h
	}
	return prints
}

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// footprints hashes each node with all that depends on it. A change spoils the
// fingerprints of the nodes after it, and the footprints of those before.
func footprints(g *model.Graph, own []uint64) []uint64 {
	prints := make([]uint64, g.NumNodes())
	for _, n := range slices.Backward(slices.Collect(g.Ordered())) {
		h := own[n.Index()]
		for slot := range n.NumOutputs() {
			v, ok := n.Output(slot)
			if !ok {
				continue
			}
			readers := uint64(v.OutputIndex()) // a sum, since their order means nothing
			for _, use := range v.Uses() {
				if use.Node.Graph() == g {
					readers += mix(prints[use.Node.Index()], uint64(use.Slot))
				}
			}
			h = mix(h, readers)
		}
		prints[n.Index()] = h
	}
	return prints
}

func (c *comparison) fingerprint(v model.Value) uint64 {
	if t, isWeight := v.Initializer(); isWeight {
		return maphash.String(seed, t.Type().String())
	}
	return c.prints[v]
}

// outline returns an attribute without its graphs, and without large tensors' data.
func outline(a model.Attribute) string {
	p := raw.Of(a)
	if p.G != nil || len(p.GetGraphs()) > 0 {
		return a.Name()
	}
	if tensors := a.Tensors(); len(tensors) > 0 {
		var values []float64
		if tensors[0].InMemory() && tensors[0].Len() <= 8 {
			values, _ = tensors[0].Floats(8) // what is no number goes by its type
		}
		return fmt.Sprint(a.Name(), tensors[0].Type(), values)
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(p) // it was parsed, so it encodes
	return string(encoded)
}
