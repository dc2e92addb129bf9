package op

import (
	"slices"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// SoftmaxFlattens reports whether a Softmax, LogSoftmax or Hardmax also spans the axes after its own.
func (n Node) SoftmaxFlattens() bool { return !n.Since(13) }

// ScalesByGroup reports whether a GroupNormalization has a scale and a bias for each group, and not for each channel.
func (n Node) ScalesByGroup() bool { return !n.Since(21) }

// MayBeEmpty reports whether a symbolic dim may be 0, like the initial length of a KV cache. Other dims are assumed to be at least 1.
func MayBeEmpty(dim string) bool {
	lower := strings.ToLower(dim)
	return strings.Contains(lower, "past") || strings.Contains(lower, "cache")
}

// A Feature is a part of the ONNX format that a model uses, and the IR version that introduced it.
type Feature struct {
	Since int64
	What  string
}

// NewestFeature returns the model's feature that needs the highest IR version. It omits features that older readers can ignore,
// such as metadata.
func NewestFeature(m *model.Model, elemOf func(model.Value) model.Elem) Feature {
	newest := Feature{3, "opset imports"}
	has := func(present bool, since int64, what string) {
		if present && since > newest.Since {
			newest = Feature{since, what}
		}
	}
	elem := func(e model.Elem) {
		if e.SinceIR() > newest.Since {
			newest = Feature{e.SinceIR(), e.String() + " tensors"}
		}
	}
	has(len(m.TrainingInfo()) > 0, 7, "training info")
	has(len(m.Functions()) > 0, 8, "local functions")
	has(len(m.DeviceConfigurations()) > 0, 11, "device configurations")
	for _, f := range m.Functions() {
		has(len(f.AttributeDefaults()) > 0, 9, "default attributes of functions")
		has(f.Overload() != "", 10, "function overloads")
	}
	raw.EachTensor(raw.Of(m).Root, func(t *onnxpb.TensorProto) { elem(model.Elem(t.GetDataType())) })
	for g := range m.Graphs() {
		has(len(raw.Of(g).GetSparseInitializer()) > 0 || slices.ContainsFunc(raw.Of(g).GetNode(), hasSparseAttribute), 6, "sparse tensors")
		for v := range g.Values() {
			has(v.IsWeight() && !v.IsInput(), 4, "weights that are not inputs")
			elem(elemOf(v))
		}
	}
	return newest
}

func hasSparseAttribute(n *onnxpb.NodeProto) bool {
	return slices.ContainsFunc(n.GetAttribute(), func(a *onnxpb.AttributeProto) bool {
		return a.GetSparseTensor() != nil || len(a.GetSparseTensors()) > 0
	})
}

// CastTarget returns the element type in the attribute "to" of a Cast. Before version 6, the attribute is the type's name.
func (n Node) CastTarget() model.Elem {
	if n.Since(6) {
		return model.Elem(n.Int("to"))
	}
	return model.Elem(onnxpb.TensorProto_DataType_value[strings.ToUpper(n.Text("to"))])
}
