package patch

import (
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// Lazy returns an unnamed tensor whose raw_data bytes are computed on every read. If isExternal is set, the tensor is saved as
// external data.
func (p *Patch) Lazy(elem model.Elem, dims []int64, isExternal bool, compute func() (io.Reader, error)) *onnxpb.TensorProto {
	t := model.NewRawTensor(elem, nil, dims...)
	message := raw.WithoutData(raw.Of(t))
	p.tree.Attach(message, raw.Payload{Compute: compute, Size: t.Size(), External: isExternal})
	return message
}

// AddConstant adds a tensor under a new unique name, and returns the name. The tensor becomes an initializer, or a Constant node in a
// function's body. It must belong to this model, be in memory, or come from [Patch.Lazy].
func (p *Patch) AddConstant(g *model.Graph, want string, t *onnxpb.TensorProto) string {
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

// SharedConstant is like [Patch.AddConstant] for a small tensor in memory. Equal tensors are stored once.
func (p *Patch) SharedConstant(g *model.Graph, want string, t model.Tensor) string {
	content, _ := proto.Marshal(raw.Of(t)) // it has no required field
	shared := p.graphChanges(g).constantsByContent
	if shared[string(content)] == "" {
		shared[string(content)] = p.AddConstant(g, want, raw.Of(t))
	}
	return shared[string(content)]
}

// SetWeight replaces an initializer's data for all consumers. The initializer keeps its name, position and metadata.
func (p *Patch) SetWeight(v model.Value, t *onnxpb.TensorProto) {
	old, _ := v.Initializer()
	updated := withName(t, v.Name())
	updated.DocString, updated.MetadataProps = raw.Of(old).DocString, raw.Of(old).GetMetadataProps()
	p.graphChanges(v.Graph()).changedInitializers[v.Name()] = updated
}

// Fold replaces a node by its constant results, one for each slot. An unused result may be nil. Each result becomes an
// initializer with the output's name. A value in a function's body becomes a Constant node instead. So does a graph output, if Constant
// allows its type.
func (p *Patch) Fold(n model.Node, results ...*onnxpb.TensorProto) {
	var nodes []*onnxpb.NodeProto
	for slot, t := range results {
		switch v, isNamed := n.Output(slot); {
		case !isNamed || t == nil:
		case FoldsToWeight(v) || allowsInitializers(n.Graph()) && !constantNodeAccepts(n.Graph(), t):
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

// FoldsToWeight reports whether [Patch.Fold] turns a value into an initializer, whatever its type.
func FoldsToWeight(v model.Value) bool { return allowsInitializers(v.Graph()) && !v.IsOutput() }

// constantNodeAccepts reports whether a Constant node can hold t. In early opsets, Constant holds only floats.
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

// IsConstant reports whether a value is a weight that neither a caller nor the training info can change.
func IsConstant(v model.Value) bool {
	m := v.Graph().Model()
	isAssigned := func(info model.TrainingInfo) bool {
		bindings := append(info.InitializationBindings(), info.UpdateBindings()...)
		return slices.ContainsFunc(bindings, func(b model.Entry) bool { return b.Key == v.Name() })
	}
	return v.IsWeight() && (!v.IsInput() || v.Graph() == m.Graph() && m.Header().IRVersion < irversion.UnlistedInitializers) &&
		!slices.ContainsFunc(m.TrainingInfo(), isAssigned)
}

// UnlistWeights upgrades a model from an IR version that lists every initializer as an input. It removes the initializers from
// the inputs, so that they stay constant.
func UnlistWeights(root *onnxpb.ModelProto) {
	if root.GetIrVersion() >= irversion.UnlistedInitializers {
		return
	}
	isWeight := map[string]bool{}
	for _, t := range root.GetGraph().GetInitializer() {
		isWeight[t.GetName()] = true
	}
	root.IrVersion, root.Graph = new(int64(irversion.UnlistedInitializers)), raw.Shallow(root.GetGraph())
	root.Graph.Input = raw.Without(root.GetGraph().GetInput(), func(in *onnxpb.ValueInfoProto) bool { return isWeight[in.GetName()] })
}
