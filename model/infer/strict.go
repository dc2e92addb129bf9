package infer

import (
	"onnxtui/internal/base/irversion"
	"onnxtui/model"
)

// trustsDeclarations reports whether inference uses the types that g declares for node outputs.
func (e *engine) trustsDeclarations(g *model.Graph) bool {
	return !e.options.Strict && (!e.options.Fresh || g != e.result.model.Graph())
}

// isOverridable reports whether a caller may feed an input of g in place of its initializer.
func isOverridable(g *model.Graph) bool {
	return g == g.Model().Graph() && g.Model().Header().IRVersion >= irversion.UnlistedInitializers
}

// dropTrainedData drops the tracked elements of the initializers that the training info assigns to.
func dropTrainedData(f *frame, g *model.Graph) {
	for _, info := range g.Model().TrainingInfo() {
		for _, binding := range append(info.InitializationBindings(), info.UpdateBindings()...) {
			if v, ok := g.Value(binding.Key); ok {
				f.values.set(v, f.values.get(v).withoutData())
			}
		}
	}
}
