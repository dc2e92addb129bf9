package train

import (
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// addedInputDoc is the doc string that marks the inputs that this package added for weights.
const addedInputDoc = "Trained by " + model.TrainingDomain

// makeTrainable makes each weight a graph input that can be updated. Weights that the old setup trains are left as they are.
func (r *rewriter) makeTrainable(weights []string, old Setup) []Parameter {
	known := map[string]Parameter{}
	for _, p := range old.Parameters {
		known[p.Weight] = p
	}
	r.graph.Initializer, r.graph.Input = slices.Clone(r.graph.GetInitializer()), slices.Clone(r.graph.GetInput())
	tensorAt, inputAt := indexByName(r.graph.GetInitializer()), indexByName(r.graph.GetInput())
	parameters, numHalfWeights := make([]Parameter, len(weights)), 0
	var masterCasts []*onnxpb.NodeProto
	for i, weight := range weights {
		if p, ok := known[weight]; ok {
			parameters[i] = p
			r.namer.Fresh(p.Input + NextSuffix)
			continue
		}
		t := &r.graph.Initializer[tensorAt[weight]]
		elem := model.Elem((*t).GetDataType())
		if isHalf(elem) {
			numHalfWeights++
		}
		if isHalf(elem) || r.namer.Taken(weight+NextSuffix) {
			masterCasts = append(masterCasts, r.addMasterWeight(t))
		} else {
			r.namer.Fresh(weight + NextSuffix)
		}
		parameters[i] = Parameter{Weight: weight, Input: (*t).GetName()}
		if at, ok := inputAt[weight]; ok {
			r.graph.Input[at] = redeclare(r.graph.GetInput()[at], *t)
		} else {
			input := valueInfo((*t).GetName(), typeOf(*t))
			input.DocString = new(addedInputDoc)
			r.graph.Input = append(r.graph.Input, input)
		}
	}
	r.graph.Node = slices.Concat(masterCasts, r.graph.GetNode())
	if numHalfWeights > 0 {
		r.note("%s of 16 bits will be trained through float32 copies named NAME.master.", display.Plural(numHalfWeights, "weight"))
	}
	return parameters
}

// isHalf reports whether elem is a 16-bit float. Such a weight is not trained directly: its moments would underflow, and onnxruntime
// crashes on a 16-bit initializer that is also an input.
func isHalf(elem model.Elem) bool { return elem == model.Float16 || elem == model.BFloat16 }

// addMasterWeight replaces a weight's initializer by a master weight, and returns the node that computes the weight from the master.
func (r *rewriter) addMasterWeight(t **onnxpb.TensorProto) *onnxpb.NodeProto {
	weight, _ := r.original.Graph().Initializer((*t).GetName())
	master := r.uniqueName(weight.Name()+".master", NextSuffix)
	n := &onnxpb.NodeProto{
		Name: new(nodePrefix + "master/" + weight.Name()), OpType: new("Identity"),
		Input: []string{master}, Output: []string{weight.Name()},
	}
	if isHalf(weight.Elem()) {
		n.OpType, n.Attribute = new("Cast"), []*onnxpb.AttributeProto{raw.Of(model.IntAttr("to", int64(weight.Elem())))}
		*t = r.castTensor(weight, model.Float32)
	} else {
		r.renamed = append(r.renamed, weight.Name()+" is trained as "+master)
	}
	*t = renamed(*t, master)
	return n
}

// freezeUnselected undoes makeTrainable for the weights that are no longer trained.
func (r *rewriter) freezeUnselected(old Setup) {
	wanted := setOf(r.weights)
	parameters := raw.Without(old.Parameters, func(p Parameter) bool { return wanted[p.Weight] })
	r.graph.Initializer, r.graph.Input = slices.Clone(r.graph.GetInitializer()), slices.Clone(r.graph.GetInput())
	tensorAt, inputAt := indexByName(r.graph.GetInitializer()), indexByName(r.graph.GetInput())
	dropped, masterCasts := map[string]bool{}, map[*onnxpb.NodeProto]bool{}
	for _, p := range parameters {
		t := &r.graph.Initializer[tensorAt[p.Input]]
		if p.Input != p.Weight {
			masterCasts[r.removeMasterWeight(t, p)] = true
		}
		if at, ok := inputAt[p.Input]; ok && r.graph.GetInput()[at].GetDocString() == addedInputDoc {
			dropped[p.Input] = true
		} else if ok {
			r.graph.Input[at] = redeclare(r.graph.GetInput()[at], *t)
		}
	}
	r.graph.Input = withoutNames(r.graph.GetInput(), dropped)
	r.graph.Node = raw.Without(r.graph.GetNode(), func(n *onnxpb.NodeProto) bool { return masterCasts[n] })
}

// removeMasterWeight undoes addMasterWeight, and returns the node to remove.
func (r *rewriter) removeMasterWeight(t **onnxpb.TensorProto, p Parameter) *onnxpb.NodeProto {
	master, _ := r.original.Graph().Initializer(p.Input)
	weight, _ := r.original.Graph().Value(p.Weight)
	n, _, _ := weight.Producer()
	if to, ok := n.Attribute("to"); ok && isHalf(model.Elem(to.Int())) && master.Elem() == model.Float32 {
		*t = r.castTensor(master, model.Elem(to.Int()))
	}
	*t = renamed(*t, p.Weight)
	return raw.Of(n)
}

// redeclare updates the name and type of a graph input when its initializer changes to or from a master weight.
func redeclare(input *onnxpb.ValueInfoProto, t *onnxpb.TensorProto) *onnxpb.ValueInfoProto {
	if input.GetName() == t.GetName() {
		return input
	}
	input = raw.Shallow(input)
	input.Name, input.Type = t.Name, typeOf(t).Proto()
	return input
}
