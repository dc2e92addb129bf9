package train

import (
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// addedInput is the doc string by which a weight that we made an input is told
// from one that was an input before.
const addedInput = "Trained by " + model.TrainingDomain

// adopt makes each weight an input that can be updated, unless it is one of old's.
func (d *draft) adopt(weights []string, old Setup) []Parameter {
	known := map[string]Parameter{}
	for _, p := range old.Parameters {
		known[p.Weight] = p
	}
	d.graph.Initializer, d.graph.Input = slices.Clone(d.graph.GetInitializer()), slices.Clone(d.graph.GetInput())
	tensorAt, inputAt := positions(d.graph.GetInitializer()), positions(d.graph.GetInput())
	parameters, halves := make([]Parameter, len(weights)), 0
	var copies []*onnxpb.NodeProto
	for i, weight := range weights {
		if p, ok := known[weight]; ok {
			parameters[i] = p
			d.namer.Fresh(p.Input + nextSuffix)
			continue
		}
		t := &d.graph.Initializer[tensorAt[weight]]
		elem := model.Elem((*t).GetDataType())
		if isHalf(elem) {
			halves++
		}
		if isHalf(elem) || d.namer.Taken(weight+nextSuffix) {
			copies = append(copies, d.makeMaster(t))
		} else {
			d.namer.Fresh(weight + nextSuffix)
		}
		parameters[i] = Parameter{Weight: weight, Input: (*t).GetName()}
		if at, ok := inputAt[weight]; ok {
			d.graph.Input[at] = redeclare(d.graph.GetInput()[at], *t)
		} else {
			input := declare((*t).GetName(), typeOf(*t))
			input.DocString = new(addedInput)
			d.graph.Input = append(d.graph.Input, input)
		}
	}
	d.graph.Node = slices.Concat(copies, d.graph.GetNode())
	if halves > 0 {
		d.note("%s of 16 bits will be trained through float32 copies named NAME.master.", display.Plural(halves, "weight"))
	}
	return parameters
}

// isHalf reports whether elem is too narrow to train in: moments underflow,
// and onnxruntime crashes on such an initializer that is also an input.
func isHalf(elem model.Elem) bool { return elem == model.Float16 || elem == model.BFloat16 }

// makeMaster replaces a weight by its master, and returns the node that makes
// the weight from it.
func (d *draft) makeMaster(t **onnxpb.TensorProto) *onnxpb.NodeProto {
	weight, _ := initializer(d.from.Graph(), (*t).GetName())
	master := d.fresh(weight.Name()+".master", nextSuffix)
	n := &onnxpb.NodeProto{Name: new(nodePrefix + "master/" + weight.Name()), OpType: new("Identity"), Input: []string{master}, Output: []string{weight.Name()}}
	if isHalf(weight.Elem()) {
		n.OpType, n.Attribute = new("Cast"), []*onnxpb.AttributeProto{raw.Of(model.IntAttr("to", int64(weight.Elem())))}
		*t = d.converted(weight, model.Float32)
	} else {
		d.renamed = append(d.renamed, weight.Name()+" is trained as "+master)
	}
	*t = renamed(*t, master)
	return n
}

// releaseUnwanted undoes adopt for the weights that are no longer to be trained.
func (d *draft) releaseUnwanted(old Setup) {
	wanted := setOf(d.weights)
	parameters := raw.Without(old.Parameters, func(p Parameter) bool { return wanted[p.Weight] })
	d.graph.Initializer, d.graph.Input = slices.Clone(d.graph.GetInitializer()), slices.Clone(d.graph.GetInput())
	tensorAt, inputAt := positions(d.graph.GetInitializer()), positions(d.graph.GetInput())
	dropped, copies := map[string]bool{}, map[*onnxpb.NodeProto]bool{}
	for _, p := range parameters {
		t := &d.graph.Initializer[tensorAt[p.Input]]
		if p.Input != p.Weight {
			copies[d.dissolveMaster(t, p)] = true
		}
		if at, ok := inputAt[p.Input]; ok && d.graph.GetInput()[at].GetDocString() == addedInput {
			dropped[p.Input] = true
		} else if ok {
			d.graph.Input[at] = redeclare(d.graph.GetInput()[at], *t)
		}
	}
	d.graph.Input = withoutNames(d.graph.GetInput(), dropped)
	d.graph.Node = raw.Without(d.graph.GetNode(), func(n *onnxpb.NodeProto) bool { return copies[n] })
}

// dissolveMaster undoes makeMaster, and returns the node that it made.
func (d *draft) dissolveMaster(t **onnxpb.TensorProto, p Parameter) *onnxpb.NodeProto {
	master, _ := initializer(d.from.Graph(), p.Input)
	weight, _ := d.from.Graph().Value(p.Weight)
	n, _, _ := weight.Producer()
	if to, ok := n.Attribute("to"); ok && isHalf(model.Elem(to.Int())) && master.Elem() == model.Float32 {
		*t = d.converted(master, model.Elem(to.Int()))
	}
	*t = renamed(*t, p.Weight)
	return raw.Of(n)
}

// redeclare makes the declaration of a weight follow it to or from its master.
func redeclare(input *onnxpb.ValueInfoProto, t *onnxpb.TensorProto) *onnxpb.ValueInfoProto {
	if input.GetName() == t.GetName() {
		return input
	}
	input = raw.Shallow(input)
	input.Name, input.Type = t.Name, typeOf(t).Proto()
	return input
}
