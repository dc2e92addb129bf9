// Package summary counts what a model holds, for `info` and the Overview.
package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/train"
)

// A Summary describes the main graph unless a field says otherwise.
type Summary struct {
	Nodes, Initializers int

	// Parameters counts the initializers' elements, without training state.
	Parameters int64

	// Ops counts nodes by op type, the most frequent first.
	Ops []NamedAmount

	// NestedNodes and NestedOps count the nodes in subgraphs, functions and the training info.
	NestedNodes int
	NestedOps   []NamedAmount

	// OtherElements counts the elements of tensor attributes, and of other graphs' initializers.
	OtherElements int64

	// Bytes sums initializers and tensor attributes in every graph, and
	// BytesByType splits that by element type, the largest first.
	Bytes       int64
	BytesByType []NamedAmount

	// Training is zero if the model has no training setup that this release can read.
	Training train.Setup
}

// A NamedAmount is a name with a count or a size.
type NamedAmount struct {
	Name   string
	Amount int64
}

// Of returns the summary of m.
func Of(m *model.Model) Summary {
	s := Summary{Nodes: m.Graph().NumNodes()}
	s.Training, _ = train.Read(m) // the Training pane and the commands say what is wrong
	auxiliary := s.Training.Auxiliary()
	ops, nested, bytes := map[string]int64{}, map[string]int64{}, map[string]int64{}
	addBytes := func(t model.Tensor) {
		s.Bytes, bytes[t.Elem().String()] = saturatingAdd(s.Bytes, t.Size()), saturatingAdd(bytes[t.Elem().String()], t.Size())
	}
	for g := range m.Graphs() {
		isMain := g == m.Graph()
		for _, t := range g.Initializers() {
			if addBytes(t); isMain {
				s.Initializers++
			} else {
				s.OtherElements = saturatingAdd(s.OtherElements, t.Len())
			}
			if isMain && !auxiliary[t.Name()] {
				s.Parameters = saturatingAdd(s.Parameters, t.Len())
			}
		}
		for n := range g.Nodes() {
			if isMain {
				ops[n.OpType()]++
			} else {
				s.NestedNodes++
				nested[n.OpType()]++
			}
			for _, a := range n.Attributes() {
				for _, t := range a.Tensors() {
					addBytes(t)
					s.OtherElements = saturatingAdd(s.OtherElements, t.Len())
				}
			}
		}
	}
	s.Ops, s.NestedOps, s.BytesByType = Ranked(ops), Ranked(nested), Ranked(bytes)
	return s
}

// saturatingAdd stops at the largest int64, since a file may claim any size.
func saturatingAdd(a, b int64) int64 { return min(a, math.MaxInt64-b) + b }

// Ranked returns the amounts, the largest first.
func Ranked(amounts map[string]int64) []NamedAmount {
	var ranked []NamedAmount
	for name, amount := range amounts {
		ranked = append(ranked, NamedAmount{name, amount})
	}
	slices.SortFunc(ranked, func(a, b NamedAmount) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name))
	})
	return ranked
}

// Producer returns the name and version of the program that wrote m.
func Producer(m *model.Model) string {
	return strings.TrimSpace(m.Header().ProducerName + " " + m.Header().ProducerVersion)
}

// Opsets lists m's imports, as in "ai.onnx 17, com.microsoft 1".
func Opsets(m *model.Model) string {
	var imports []string
	for _, o := range m.Opsets() {
		imports = append(imports, fmt.Sprint(o.Domain, " ", o.Version))
	}
	return cmp.Or(display.List(imports, 12), "none")
}
