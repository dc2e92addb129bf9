package train

import (
	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

const functionsSinceIR = 8

func (r *rewriter) raiseIR(s Setup) {
	if r.root.GetIrVersion() >= functionsSinceIR {
		return
	}
	r.originalIR, r.root.IrVersion = r.root.GetIrVersion(), new(int64(functionsSinceIR))
	r.note("Raised the IR version from %d to %d, because local functions need it.", r.originalIR, functionsSinceIR)
	if r.originalIR >= irversion.UnlistedInitializers {
		return
	}
	// From IR version 4 on, an initializer that is also listed as an input can be overridden, so unlist the frozen weights.
	frozen := map[string]bool{}
	for _, t := range r.graph.GetInitializer() {
		frozen[t.GetName()] = true
	}
	for _, p := range s.Parameters {
		delete(frozen, p.Input)
	}
	r.graph.Input = withoutNames(r.graph.GetInput(), frozen)
}

// restoreIR undoes raiseIR, unless the user has changed the IR version or the model still has functions.
func (r *rewriter) restoreIR() {
	if r.originalIR <= 0 || r.root.GetIrVersion() != functionsSinceIR || len(r.root.GetFunctions()) > 0 {
		return
	}
	r.root.IrVersion = new(r.originalIR)
	if r.originalIR >= irversion.UnlistedInitializers {
		return
	}
	declared := indexByName(r.graph.GetInput())
	for _, t := range r.graph.GetInitializer() {
		if _, ok := declared[t.GetName()]; !ok {
			r.graph.Input = append(r.graph.Input, valueInfo(t.GetName(), typeOf(t)))
		}
	}
}

func typeOf(t *onnxpb.TensorProto) model.Type {
	return model.TensorOf(model.Elem(t.GetDataType()), model.Dims(t.GetDims()...)...)
}

func valueInfo(name string, t model.Type) *onnxpb.ValueInfoProto {
	return &onnxpb.ValueInfoProto{Name: &name, Type: t.Proto()}
}

func renamed(t *onnxpb.TensorProto, name string) *onnxpb.TensorProto {
	t = raw.Shallow(t)
	t.Name = &name
	return t
}
