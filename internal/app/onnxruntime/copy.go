package onnxruntime

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A modelCopy is the model that onnxruntime receives. Each node is renamed to a tag, which can be found again in error messages and in the
// names of fused nodes.
type modelCopy struct {
	original *model.Model
	tree     *raw.Tree
	tagged   []model.Node

	// order lists the main graph's nodes in the topological order of the built-in engine.
	order       []model.Node
	weightBytes int64
}

var tagPattern = regexp.MustCompile(`onnxtui(\d+)node\d*`)

// newModelCopy prepares a model for onnxruntime. It writes files only into folder.
func newModelCopy(ctx context.Context, m *model.Model, folder, dataFolder string) (c *modelCopy, err error) {
	root := proto.CloneOf(raw.Of(m).Root)
	c = &modelCopy{original: m, tree: raw.Of(m).WithRoot(root), order: slices.Collect(m.Graph().Ordered())}
	copies := slices.Collect(model.Index(c.tree, nil).Graphs())
	for i, g := range slices.Collect(m.Graphs()) {
		tags := map[string]*string{} // nodes that share a name share a tag, so that onnxruntime still refuses them
		for n := range g.Nodes() {
			if tags[n.Name()] == nil || n.Name() == "" {
				tags[n.Name()], c.tagged = new(fmt.Sprintf("onnxtui%dnode", len(c.tagged))), append(c.tagged, n)
			}
			raw.Of(copies[i].Node(n.Index())).Name = tags[n.Name()]
		}
	}
	root.TrainingInfo = nil
	if c.weightBytes, err = linkWeights(ctx, c.tree, folder, dataFolder); err != nil {
		return nil, err
	}
	for n := range m.Graph().Nodes() {
		if call := root.GetGraph().GetNode()[n.Index()]; n.Function() != nil {
			c.specialize(n, call, call.GetName(), map[*model.Function]*string{})
		}
	}
	return c, nil
}

// specialize gives a call its own copies of the functions that it reaches, named after the call's tag. onnxruntime names an inlined node
// after its function, and not after the call.
func (c *modelCopy) specialize(n model.Node, call *onnxpb.NodeProto, tag string, names map[*model.Function]*string) {
	f := n.Function()
	if f == nil || strings.HasPrefix(n.Domain(), "ai.onnx") || strings.HasPrefix(n.Domain(), "com.microsoft") {
		return // in those domains, a kernel of the same name takes the function's place
	}
	if names[f] == nil {
		own := raw.Shallow(c.tree.Root.GetFunctions()[slices.Index(c.original.Functions(), f)])
		own.Name, own.Node = new(fmt.Sprintf("%s%d", tag, len(c.tree.Root.GetFunctions()))), slices.Clone(own.GetNode())
		names[f], c.tree.Root.Functions = own.Name, append(c.tree.Root.Functions, own)
		for inner := range f.Body().Nodes() {
			own.Node[inner.Index()] = raw.Shallow(own.GetNode()[inner.Index()])
			c.specialize(inner, own.GetNode()[inner.Index()], tag, names)
		}
	}
	call.OpType = names[f]
}

// nodeOf returns the node that has a tag. The tag must match tagPattern.
func (c *modelCopy) nodeOf(tag string) (model.Node, bool) {
	i, err := strconv.Atoi(tagPattern.FindStringSubmatch(tag)[1])
	if err != nil || i >= len(c.tagged) {
		return model.Node{}, false
	}
	return c.tagged[i], true
}

// nodesIn returns the nodes whose tags appear in a text, in order.
func (c *modelCopy) nodesIn(text string) (nodes []model.Node) {
	for _, tag := range tagPattern.FindAllString(text, -1) {
		if n, known := c.nodeOf(tag); known {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// A variant is one form in which a model is loaded.
type variant struct {
	// length is how many nodes of modelCopy.order are kept. Only at fullLength, which is one more than all nodes, does the variant also
	// keep the outputs that no node computes.
	length int

	// outputsAll makes every node's results graph outputs.
	outputsAll bool

	optimized bool
}

// fullLength returns the length of a variant that omits nothing.
func (c *modelCopy) fullLength() int { return len(c.order) + 1 }

func (c *modelCopy) nodesOf(v variant) []model.Node { return c.order[:min(v.length, len(c.order))] }

// outputsOf returns a variant's outputs in the order in which they are computed.
func (c *modelCopy) outputsOf(v variant) (outputs []*onnxpb.ValueInfoProto) {
	g, declared, isListed := c.original.Graph(), map[string]*onnxpb.ValueInfoProto{}, map[string]bool{"": true}
	for _, info := range slices.Concat(raw.Of(g).GetValueInfo(), raw.Of(g).GetOutput()) {
		declared[info.GetName()] = info
	}
	add := func(name string) {
		if isListed[name] {
			return
		}
		if declared[name] == nil {
			declared[name] = &onnxpb.ValueInfoProto{Name: &name}
		}
		isListed[name], outputs = true, append(outputs, declared[name])
	}
	for _, n := range c.nodesOf(v) {
		for slot := range n.NumOutputs() {
			if result, named := n.Output(slot); named && (v.outputsAll || result.IsOutput()) {
				add(result.Name())
			}
		}
	}
	for _, port := range g.Outputs() {
		if v.length == c.fullLength() {
			add(port.Name)
		}
	}
	return outputs
}

// A modelFile is a variant in binary form, with the names of its outputs.
type modelFile struct {
	encoded []byte
	outputs []string
}

func (c *modelCopy) marshal(v variant) (file modelFile, err error) {
	root := raw.Shallow(c.tree.Root)
	root.Graph = raw.Shallow(root.GetGraph())
	root.Graph.Output = c.outputsOf(v)
	if v.length < c.fullLength() {
		// onnxruntime does not run a model without outputs, and a truncated model might have none.
		filler := raw.Of(model.Scalar(float32(0)))
		filler.Name = new("onnxtui filler")
		root.Graph.Initializer = append(root.Graph.Initializer, filler)
		fillerOutput := &onnxpb.ValueInfoProto{Name: filler.Name, Type: model.TensorOf(model.Float32).Proto()}
		root.Graph.Output = append(root.Graph.Output, fillerOutput)
		root.Graph.Node = nil
		for _, n := range c.nodesOf(v) {
			root.Graph.Node = append(root.Graph.Node, c.tree.Root.GetGraph().GetNode()[n.Index()])
		}
	}
	for _, info := range root.GetGraph().GetOutput() {
		file.outputs = append(file.outputs, info.GetName())
	}
	file.encoded, err = proto.Marshal(root)
	return file, err
}
