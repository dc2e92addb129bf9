package checker

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/model/stats"
)

// A tensor is an initializer, or the value of an attribute of a node or function.
type tensor struct {
	model.Tensor
	graph     *model.Graph
	node      model.Node
	isDefault bool // it is an attribute default of the function whose body is graph
}

func (t tensor) isInitializer() bool { return t.node == model.Node{} && !t.isDefault }

func (p *pass) collectTensors(g *model.Graph) {
	for _, t := range g.Initializers() {
		p.tensors = append(p.tensors, tensor{Tensor: t, graph: g})
	}
	for n := range g.Nodes() {
		for i, a := range raw.Of(n).GetAttribute() {
			if a.T != nil || a.SparseTensor != nil || len(a.Tensors)+len(a.SparseTensors) > 0 {
				for _, t := range n.Attributes()[i].Tensors() {
					p.tensors = append(p.tensors, tensor{Tensor: t, graph: g, node: n})
				}
			}
		}
	}
}

// reportTensor reports a problem whose message starts with the tensor. Problems with the same key are merged. The empty key merges problems
// with the same text.
func (p *pass) reportTensor(t tensor, key, format string, args ...any) *finding {
	predicate := fmt.Sprintf(format, args...)
	if key == "" {
		key = predicate
	}
	if t.isDefault {
		return p.reportMerged(key, Place{Graph: t.graph}, "a default of function "+quote(t.graph.Name()), "tensor", predicate)
	}
	if t.isInitializer() {
		return p.reportMerged(key, Place{Graph: t.graph, Value: t.Name()}, "weight "+quote(t.Name()), "tensor", predicate)
	}
	return p.reportMerged(key, atNode(t.node), "the tensor of "+describe(t.node), "tensor", predicate)
}

func tensorRules() []Rule {
	return []Rule{
		{"tensor-data", Error, "A tensor's data does not fit its type and shape.", checkData},
		{"sparse-indices", Error, "A sparse tensor's indices are out of range, out of order or of the wrong shape.", checkSparse},
		{"sparse-input", Warning, "A node that needs a dense tensor reads a sparse initializer.", checkSparseInputs},
		{"non-finite", Warning, "A tensor holds NaN or infinity. It runs only with `--weights`.", checkFinite},
	}
}

func checkData(p *pass) {
	for _, t := range p.tensors {
		if t.Storage() == model.ExternalStorage {
			if _, err := t.Reader(); err != nil {
				continue // a rule for external data says why
			}
		}
		if fields := dataFields(p.model, t.Tensor); t.Elem() == model.String && slices.Contains(fields, "raw_data") {
			p.reportTensor(t, "", "holds strings in raw_data, but they must be in string_data")
		} else if len(fields) > 1 {
			p.reportTensor(t, "", "has its data in several places, %s, and may have only one", strings.Join(fields, " and "))
		} else if err := t.CheckData(); err != nil {
			p.reportTensor(t, "", "is broken: %v%s", err, elemTypeHint(t.Tensor))
		}
	}
}

// elemTypeHint suggests a floating-point type that matches the size of a tensor's data.
func elemTypeHint(t model.Tensor) string {
	if !t.Elem().IsFloat() || t.Storage() == model.TypedStorage {
		return ""
	}
	for _, elem := range []model.Elem{model.Float32, model.Float16, model.Float64} {
		if size, err := t.StoredSize(); err == nil && size > 0 && size == t.Len()*int64(elem.Bits()/8) {
			return fmt.Sprintf("; the data would fit %s, so the type may have been changed without converting the data", elem)
		}
	}
	return ""
}

func checkSparse(p *pass) {
	for _, t := range p.tensors {
		if values, indices, ok := t.Sparse(); ok && t.CheckData() == nil {
			if err := sparseFault(t.Dims(), values, indices); err != nil {
				p.reportTensor(t, "", "is sparse, and %v", err)
			}
		}
	}
}

func checkSparseInputs(p *pass) {
	for _, t := range p.tensors {
		values, indices, sparse := t.Sparse()
		if !sparse || !t.isInitializer() || t.CheckData() != nil || sparseFault(t.Dims(), values, indices) != nil {
			continue
		}
		if v, named := t.graph.Value(t.Name()); named && slices.ContainsFunc(v.Uses(), needsDense) {
			p.reportTensor(t, "", "is sparse, but is read where a dense tensor is needed. onnxruntime converts it, and the onnx package's "+
				"full check refuses it; store it as a dense initializer, or as the sparse_value of a Constant node")
		}
	}
}

func needsDense(use model.Use) bool {
	schema := opset.Of(use.Node)
	if schema == nil || use.Slot < 0 {
		return false
	}
	formal, known := schema.Input(use.Slot)
	return known && !formal.Types.Admits(model.Type{Kind: model.SparseTensorKind})
}

func sparseFault(dims []int64, values, indices model.Tensor) error {
	count, limits := values.Len(), dims
	switch shape := indices.Dims(); {
	case len(values.Dims()) != 1:
		return errors.New("its values must have rank 1")
	case len(dims) == 0 || slices.Min(dims) < 1:
		return errors.New("it must have dims that are all positive")
	case indices.Elem() != model.Int64:
		return errors.New("its indices must be int64")
	case slices.Equal(shape, []int64{count}):
		limits = []int64{model.NewRawTensor(model.Bool, nil, dims...).Len()}
	case !slices.Equal(shape, []int64{count, int64(len(dims))}):
		return fmt.Errorf("its indices are %s, but must be [%d] or [%[2]d,%d]", indices.Type(), count, len(dims))
	}
	all, err := indices.Ints(math.MaxInt)
	var previous []int64
	for index := range slices.Chunk(all, len(limits)) {
		for axis, i := range index {
			if i < 0 || i >= limits[axis] {
				return fmt.Errorf("its index %v lies outside %v", index, limits)
			}
		}
		if slices.Compare(index, previous) <= 0 {
			return fmt.Errorf("its index %v follows %v, though they must ascend", index, previous)
		}
		previous = index
	}
	return err
}

func checkFinite(p *pass) {
	if !p.options.Weights {
		return
	}
	all := slices.Clip(p.tensors)
	for g := range p.model.Graphs() {
		for n := range g.Nodes() {
			if a := n.Attributes(); n.IsConstant() && len(a) == 1 && len(a[0].Tensors()) == 0 { // such as value_floats
				for _, t := range elements.OfNode(n) {
					all = append(all, tensor{Tensor: t, graph: g, node: n})
				}
			}
		}
	}
	var floats []tensor
	var data []model.Tensor
	for _, t := range all {
		if t.Elem().IsFloat() || t.Elem().IsComplex() {
			floats, data = append(floats, t), append(data, t.Tensor)
		}
	}
	for i, s := range stats.All(p.ctx, data, nil) {
		switch t := floats[i]; {
		case s.Err != nil: // another rule says why
		case s.NaN > 0:
			p.reportTensor(t, fmt.Sprint(i), "holds NaN in %s of %s, which spreads to every node that depends on it",
				display.Count(s.NaN), display.Plural(t.Len(), "element"))
		case s.Inf > 0 && t.Len() == 1 && !t.isInitializer():
			p.reportTensor(t, "", "is infinite, as masks and limits often are").withSeverity(Note)
		case s.Inf > 0:
			p.reportTensor(t, fmt.Sprint(i), "holds infinity (Inf) in %s of %s", display.Count(s.Inf), display.Plural(t.Len(), "element"))
		}
	}
}
