package train

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

const (
	functionsFromIR = 8

	// Before this version, every initializer has to be listed as an input.
	constantsFromIR = 4
)

func (d *draft) raiseIR(s Setup) {
	if d.root.GetIrVersion() >= functionsFromIR {
		return
	}
	d.formerIR, d.root.IrVersion = d.root.GetIrVersion(), new(int64(functionsFromIR))
	d.note("The IR version goes from %d to %d, which functions need.", d.formerIR, functionsFromIR)
	if d.formerIR >= constantsFromIR {
		return
	}
	// From here on, a runtime would take the listed weights for overridable.
	frozen := map[string]bool{}
	for _, t := range d.graph.GetInitializer() {
		frozen[t.GetName()] = true
	}
	for _, p := range s.Parameters {
		delete(frozen, p.Input)
	}
	d.graph.Input = withoutNames(d.graph.GetInput(), frozen)
}

// restoreIR leaves alone a version that someone has set since.
func (d *draft) restoreIR() {
	if d.formerIR <= 0 || d.root.GetIrVersion() != functionsFromIR || len(d.root.GetFunctions()) > 0 {
		return
	}
	d.root.IrVersion = new(d.formerIR)
	if d.formerIR >= constantsFromIR {
		return
	}
	declared := positions(d.graph.GetInput())
	for _, t := range d.graph.GetInitializer() {
		if _, ok := declared[t.GetName()]; !ok {
			d.graph.Input = append(d.graph.Input, declare(t.GetName(), typeOf(t)))
		}
	}
}

func typeOf(t *onnxpb.TensorProto) model.Type {
	return model.TensorOf(model.Elem(t.GetDataType()), model.Dims(t.GetDims()...)...)
}

func declare(name string, t model.Type) *onnxpb.ValueInfoProto {
	return &onnxpb.ValueInfoProto{Name: &name, Type: t.Proto()}
}

func renamed(t *onnxpb.TensorProto, name string) *onnxpb.TensorProto {
	t = raw.Shallow(t)
	t.Name = &name
	return t
}
