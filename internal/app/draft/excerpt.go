package draft

import (
	"slices"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// An Excerpt is the part of a draft that one command touches. Call the Include methods, edit [Excerpt.Model], and merge the result before
// the draft changes in any other way.
type Excerpt struct {
	draft *Draft
	model *model.Model

	nodes                      *sublist[*onnxpb.NodeProto]
	initializers               *sublist[*onnxpb.TensorProto]
	inputs, outputs, valueInfo *sublist[*onnxpb.ValueInfoProto]
	metadata                   *sublist[*onnxpb.StringStringEntryProto]
}

// A valueSublist is a sublist whose items name values.
type valueSublist interface {
	includeDefiners(name string)
	countDefinitions(counts map[string]int)
	omits(name string, countsReaders bool) bool
	commit()
}

func (e *Excerpt) valueSublists() []valueSublist {
	return []valueSublist{e.nodes, e.initializers, e.inputs, e.outputs, e.valueInfo}
}

// Excerpt returns an empty excerpt.
func (d *Draft) Excerpt() *Excerpt {
	return &Excerpt{
		draft: d, nodes: newSublist(d.nodes), initializers: newSublist(d.initializers), metadata: newSublist(d.metadata),
		inputs: newSublist(d.inputs), outputs: newSublist(d.outputs), valueInfo: newSublist(d.valueInfo),
	}
}

// IncludeKey includes the model's metadata entries with a key.
func (e *Excerpt) IncludeKey(key string) { e.metadata.includeDefiners(key) }

// IncludeDefinition includes what defines or declares a value.
func (e *Excerpt) IncludeDefinition(name string) {
	for _, sub := range e.valueSublists() {
		sub.includeDefiners(name)
	}
}

// IncludeValue includes a value's definition and its consumers.
func (e *Excerpt) IncludeValue(name string) {
	e.IncludeDefinition(name)
	e.nodes.include(e.nodes.readers.get(name)...)
}

// IncludeNamed includes the nodes with a name. For a node in a subgraph, it includes the enclosing node of the main graph. It also
// includes depth levels of producers, and the nodes' outputs with their consumers.
func (e *Excerpt) IncludeNamed(name string, depth int) {
	e.includeNodes(e.nodes.definers.get(nodeNamePrefix+name), depth)
}

// IncludeProducer is like IncludeNamed for the node that computes a value.
func (e *Excerpt) IncludeProducer(value string, depth int) {
	e.includeNodes(e.nodes.definers.get(value), depth)
}

// IncludeAt is like IncludeNamed for a position in the main graph. It reports false if there is no such node.
func (e *Excerpt) IncludeAt(index, depth int) bool {
	if index >= len(e.nodes.items) {
		return false
	}
	e.includeNodes(e.nodes.items[index:index+1], depth)
	return true
}

func (e *Excerpt) includeNodes(nodes []*item[*onnxpb.NodeProto], depth int) {
	nodes = slices.Clone(nodes) // a lookup may compact the index
	e.nodes.include(nodes...)
	for _, it := range nodes {
		defined, read := namesInNode(it.message)
		for _, name := range defined {
			if !strings.HasPrefix(name, nodeNamePrefix) {
				e.IncludeValue(name)
			}
		}
		// If the node is bypassed, its input may have to take the name of the model's output.
		if slices.ContainsFunc(defined, e.outputs.mentions) && depth > 1 {
			for _, name := range read {
				e.IncludeValue(name)
			}
		}
	}
	for isSeen := map[*item[*onnxpb.NodeProto]]bool{}; depth > 0; depth-- {
		var producers []*item[*onnxpb.NodeProto]
		for _, it := range nodes {
			_, read := namesInNode(it.message)
			for _, name := range read {
				e.IncludeDefinition(name)
				for _, producer := range e.nodes.definers.get(name) {
					if !isSeen[producer] {
						isSeen[producer], producers = true, append(producers, producer)
					}
				}
			}
		}
		nodes = producers
	}
}

// Model returns the included items as a model without functions. Nothing can be included afterwards.
func (e *Excerpt) Model() *model.Model {
	root, g := raw.Shallow(e.draft.tree.Root), raw.Shallow(e.draft.tree.Root.GetGraph())
	root.Graph, root.MetadataProps, root.Functions = g, e.metadata.extract(), nil
	g.Node, g.Initializer = e.nodes.extract(), e.initializers.extract()
	g.Input, g.Output, g.ValueInfo = e.inputs.extract(), e.outputs.extract(), e.valueInfo.extract()
	e.model = model.Index(e.draft.tree.WithRoot(root), nil)
	return e.model
}

// IndexOf returns the position in [Excerpt.Model] of the node that was included at a position of the draft.
func (e *Excerpt) IndexOf(index int) int {
	before := 0
	for _, s := range e.nodes.ranges {
		if index < s.to {
			return before + index - s.from
		}
		before += s.to - s.from + 1
	}
	return before
}

// Merge applies an edit of the excerpt's model to the draft. keepsTypes promises that the edit changes no type, and renames at most one
// value. Merge reports false, and changes nothing, if the edit might have had a different result on the whole model.
func (e *Excerpt) Merge(edited *model.Model, keepsTypes bool) bool {
	root := raw.Of(edited).Root
	g := root.GetGraph()
	if !e.nodes.compare(g.GetNode()) || !e.initializers.compare(g.GetInitializer()) || !e.inputs.compare(g.GetInput()) ||
		!e.outputs.compare(g.GetOutput()) || !e.valueInfo.compare(g.GetValueInfo()) || !e.metadata.compare(root.GetMetadataProps()) {
		return false
	}
	counts := map[string]int{}
	for _, sub := range e.valueSublists() {
		sub.countDefinitions(counts)
	}
	if !e.coversNames(counts) {
		return false
	}
	d := e.draft
	d.types.update(e, edited, keepsTypes)
	for _, sub := range e.valueSublists() {
		sub.commit()
	}
	e.metadata.commit()
	for name := range counts {
		d.release(name)
	}
	for _, n := range e.nodes.removed {
		_, read := namesInNode(n)
		for _, name := range read {
			d.release(name)
		}
	}
	d.tree, d.isDirty = raw.Of(edited), true
	return true
}

// coversNames reports whether the excerpt holds every item that mentions a name which the edit added or removed.
func (e *Excerpt) coversNames(counts map[string]int) bool {
	for name, change := range counts {
		isNode := strings.HasPrefix(name, nodeNamePrefix)
		if change == 0 || change < 0 && isNode {
			continue
		}
		// An existing value may get another declaration without its consumers being in the excerpt.
		_, hasDefinition := e.model.Graph().Value(name)
		if slices.ContainsFunc(e.valueSublists(), func(sub valueSublist) bool { return sub.omits(name, change < 0 || !hasDefinition) }) ||
			change > 0 && !hasDefinition && e.draft.inFunctions[name] && !isNode {
			return false
		}
	}
	return true
}
