package patch

import (
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// Lazy returns an unnamed tensor whose bytes, in the layout of raw_data, are computed each time that they are read.
// An external one is saved in a data file.
func (p *Patch) Lazy(elem model.Elem, dims []int64, isExternal bool, compute func() (io.Reader, error)) *onnxpb.TensorProto {
	t := model.NewRawTensor(elem, nil, dims...)
	message := raw.WithoutData(raw.Of(t))
	p.tree.Attach(message, raw.Payload{Compute: compute, Size: t.Size(), External: isExternal})
	return message
}

// AddWeight stores a tensor of this model, of memory or from [Patch.Lazy] under a fresh name, and returns that.
// In a function's body it becomes a Constant node.
func (p *Patch) AddWeight(g *model.Graph, want string, t *onnxpb.TensorProto) string {
	name := p.Fresh(want)
	p.storeTensor(g, withName(t, name))
	return name
}

func (p *Patch) storeTensor(g *model.Graph, t *onnxpb.TensorProto) {
	if allowsInitializers(g) {
		p.graphChanges(g).newInitializers = append(p.graphChanges(g).newInitializers, t)
	} else {
		p.Prepend(g, constantNode(t, t.GetName()))
	}
}

// Constant is like AddWeight for a small tensor in memory. It stores equal ones once.
func (p *Patch) Constant(g *model.Graph, want string, t model.Tensor) string {
	content, _ := proto.Marshal(raw.Of(t)) // it has no required field
	shared := p.graphChanges(g).constantsByContent
	if shared[string(content)] == "" {
		shared[string(content)] = p.AddWeight(g, want, raw.Of(t))
	}
	return shared[string(content)]
}

// SetWeight gives an initializer other data, for all its readers. It keeps its name, its place and its metadata.
func (p *Patch) SetWeight(v model.Value, t *onnxpb.TensorProto) {
	old, _ := v.Initializer()
	now := withName(t, v.Name())
	now.DocString, now.MetadataProps = raw.Of(old).DocString, raw.Of(old).GetMetadataProps()
	p.graphChanges(v.Graph()).changedInitializers[v.Name()] = now
}

// Fold replaces a node by its results, one for each slot, of which unread ones may be nil. Each becomes a weight of the same name.
// An output of the graph, and a value of a function's body, becomes a Constant node.
func (p *Patch) Fold(n model.Node, results ...*onnxpb.TensorProto) {
	var nodes []*onnxpb.NodeProto
	for slot, t := range results {
		switch v, isNamed := n.Output(slot); {
		case !isNamed || t == nil:
		case BecomesWeight(v) || allowsInitializers(n.Graph()) && !constantNodeAccepts(n.Graph(), t):
			p.graphChanges(n.Graph()).newInitializers = append(p.graphChanges(n.Graph()).newInitializers, withName(t, v.Name()))
		default:
			node := constantNode(t, v.Name())
			if node.MetadataProps = raw.Of(n).GetMetadataProps(); len(nodes) == 0 {
				node.Name = raw.Of(n).Name
			}
			nodes = append(nodes, node)
		}
	}
	p.Replace(n, nodes...)
}

// BecomesWeight reports whether [Patch.Fold] leaves no node for a value.
func BecomesWeight(v model.Value) bool { return allowsInitializers(v.Graph()) && !v.IsOutput() }

// constantNodeAccepts is false for integers at an opset whose Constant holds only floats.
func constantNodeAccepts(g *model.Graph, t *onnxpb.TensorProto) bool {
	version, _ := g.OpsetVersion(model.DefaultDomain)
	schema := opset.Lookup(model.DefaultDomain, "Constant", version)
	if schema == nil {
		return true
	}
	result, _ := schema.Output(0)
	return result.Types.Admits(model.TensorOf(model.Elem(t.GetDataType())))
}

func allowsInitializers(g *model.Graph) bool { return g.Function() == nil }

func withName(t *onnxpb.TensorProto, name string) *onnxpb.TensorProto {
	t = raw.Shallow(t)
	t.Name = &name
	return t
}

func constantNode(t *onnxpb.TensorProto, name string) *onnxpb.NodeProto {
	value := &onnxpb.AttributeProto{Name: new("value"), Type: onnxpb.AttributeProto_TENSOR.Enum(), T: t}
	return &onnxpb.NodeProto{OpType: new("Constant"), Output: []string{name}, Attribute: []*onnxpb.AttributeProto{value}}
}

// optionalInputsSince is the IR version from which a weight need not be an input, and one that is can be overridden.
const optionalInputsSince = 4

// IsConstant reports whether a value is a weight that neither a caller nor the training info can change.
func IsConstant(v model.Value) bool {
	m := v.Graph().Model()
	isAssigned := func(info model.TrainingInfo) bool {
		return slices.ContainsFunc(append(info.InitializationBindings(), info.UpdateBindings()...), func(b model.Entry) bool { return b.Key == v.Name() })
	}
	return v.IsWeight() && (!v.IsInput() || v.Graph() == m.Graph() && m.Header().IRVersion < optionalInputsSince) &&
		!slices.ContainsFunc(m.TrainingInfo(), isAssigned)
}

// UnlistWeights raises an IR version that has every weight listed as an input. It takes them off the list, so that they stay constants.
func UnlistWeights(root *onnxpb.ModelProto) {
	if root.GetIrVersion() >= optionalInputsSince {
		return
	}
	isWeight := map[string]bool{}
	for _, t := range root.GetGraph().GetInitializer() {
		isWeight[t.GetName()] = true
	}
	root.IrVersion, root.Graph = new(int64(optionalInputsSince)), raw.Shallow(root.GetGraph())
	root.Graph.Input = raw.Without(root.GetGraph().GetInput(), func(in *onnxpb.ValueInfoProto) bool { return isWeight[in.GetName()] })
}
