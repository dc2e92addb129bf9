// Package model is the intermediate representation of an ONNX model: an index
// over its protobuf messages that adds producers, consumers, scopes and types,
// and drops nothing.
//
// A [Model] is an immutable snapshot, safe for concurrent use. It need not be
// valid: a name may be undefined or defined twice, and nodes may be in any
// order. Use package codec to read and write one, package edit to change one,
// and a [Builder] to make one.
package model

import (
	"iter"
	"sync"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

type ref[T any] = raw.Ref[T]

// A Model is one snapshot of an ONNX model.
type Model struct {
	ref[*raw.Tree]
	main      *Graph
	functions []*Function
	training  []TrainingInfo

	functionsByID func() map[functionID]*Function
	versions      *lazyVersions
}

// Index returns the model for tree. It reuses the parts of previous's index that are still valid; previous may be nil.
// Only this module can make a tree; other programs use [FromProto].
func Index(tree *raw.Tree, previous *Model) *Model {
	m := &Model{ref: raw.NewRef(tree), versions: newLazyVersions(tree.Root.GetOpsetImport())}
	m.main = newGraph(m, tree.Root.GetGraph())
	if previous != nil && sameIndex(raw.Of(previous.main), raw.Of(m.main)) {
		m.main.index = previous.main.index
	} else if previous != nil && previous.main.index.built.Load() {
		m.main.index.previous = previous.main
	}
	for i, f := range tree.Root.GetFunctions() {
		m.functions = append(m.functions, newFunction(m, f, i))
	}
	for _, info := range tree.Root.GetTrainingInfo() {
		m.training = append(m.training, newTrainingInfo(m, info))
	}
	m.functionsByID = sync.OnceValue(m.indexFunctions)
	return m
}

func (m *Model) root() *onnxpb.ModelProto { return raw.Of(m).Root }

// A Header holds the single-valued fields of a model.
type Header struct {
	IRVersion       int64
	ProducerName    string
	ProducerVersion string
	Domain          string
	ModelVersion    int64
	DocString       string
}

// Header returns the model's header. A field that is absent is zero.
func (m *Model) Header() Header {
	p := m.root()
	return Header{
		IRVersion:       p.GetIrVersion(),
		ProducerName:    p.GetProducerName(),
		ProducerVersion: p.GetProducerVersion(),
		Domain:          p.GetDomain(),
		ModelVersion:    p.GetModelVersion(),
		DocString:       p.GetDocString(),
	}
}

// An Entry is a key and its value. A list of them may repeat a key.
type Entry struct{ Key, Value string }

func entries(list []*onnxpb.StringStringEntryProto) []Entry {
	return mapSlice(list, func(e *onnxpb.StringStringEntryProto) Entry { return Entry{e.GetKey(), e.GetValue()} })
}

// Metadata returns the model's metadata_props, in order.
func (m *Model) Metadata() []Entry { return entries(m.root().GetMetadataProps()) }

// Graph returns the main graph.
func (m *Model) Graph() *Graph { return m.main }

// Graphs yields every graph, each before its subgraphs: the main graph, the
// bodies of functions, then the graphs of the training info.
func (m *Model) Graphs() iter.Seq[*Graph] {
	return func(yield func(*Graph) bool) {
		roots := []*Graph{m.main}
		for _, f := range m.functions {
			roots = append(roots, f.body)
		}
		for _, info := range m.training {
			roots = append(roots, info.Initialization, info.Algorithm)
		}
		for _, g := range roots {
			if g != nil && !g.walk(yield) {
				return
			}
		}
	}
}

func mapSlice[A, B any](list []A, f func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	out := make([]B, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
