package diff

import (
	"fmt"
	"hash/maphash"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/raw"
	"onnxtui/model"
)

var seed = maphash.MakeSeed()

// fingerprints hashes each node with all that it depends on, and without any name.
func (c *comparison) fingerprints(g *model.Graph) []uint64 {
	for i, in := range g.Inputs() {
		if v, ok := g.Value(in.Name); ok {
			c.prints[v] = maphash.Comparable(seed, i)
		}
	}
	prints := make([]uint64, g.NumNodes())
	for n := range g.Ordered() {
		h := hashOf(n)
		for slot := range n.NumInputs() {
			if v, ok := n.Input(slot); ok {
				maphash.WriteComparable(h, c.fingerprint(v))
			}
		}
		prints[n.Index()] = h.Sum64()
		for slot := range n.NumOutputs() {
			if v, ok := n.Output(slot); ok {
				c.prints[v] = prints[n.Index()] + uint64(slot)
			}
		}
	}
	return prints
}

// hashOf starts a hash with a node's operator and attributes.
func hashOf(n model.Node) *maphash.Hash {
	h := &maphash.Hash{}
	h.SetSeed(seed)
	maphash.WriteComparable(h, [2]string{n.Domain(), n.OpType()})
	for _, a := range n.Attributes() {
		maphash.WriteComparable(h, outline(a))
	}
	return h
}

// footprints hashes each node with all that depends on it. A change spoils the
// fingerprints of the nodes after it, and the footprints of those before.
func footprints(g *model.Graph) []uint64 {
	prints := make([]uint64, g.NumNodes())
	for _, n := range slices.Backward(slices.Collect(g.Ordered())) {
		h := hashOf(n)
		for slot := range n.NumOutputs() {
			v, ok := n.Output(slot)
			if !ok {
				continue
			}
			readers := uint64(v.OutputIndex()) // a sum, since their order means nothing
			for _, use := range v.Uses() {
				if use.Node.Graph() == g {
					readers += maphash.Comparable(seed, [2]uint64{prints[use.Node.Index()], uint64(use.Slot)})
				}
			}
			maphash.WriteComparable(h, readers)
		}
		prints[n.Index()] = h.Sum64()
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
