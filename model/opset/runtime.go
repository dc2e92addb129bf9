package opset

import (
	"slices"

	"onnxtui/model"
)

// Runtime is the release of onnxruntime that [Schema.Runs] describes.
const Runtime = "1.26"

// Runs reports whether onnxruntime's CPU provider can run this operator at an opset, with a kernel or by expanding its
// function body. inputs and outputs are the node's types by slot; an unknown or missing type matches any kernel.
func (s *Schema) Runs(opset int64, inputs, outputs []model.Type) bool {
	// The runtime turns a Constant into an initializer.
	if s.name == "Constant" && s.domain == model.DefaultDomain || s.hasBodyAt(opset) {
		return true
	}
	matches := func(widen bool) bool {
		return slices.ContainsFunc(s.record.Kernels, func(kernel map[string]TypeSet) bool {
			return kernelAccepts(kernel, s.record.Inputs, inputs, widen) && kernelAccepts(kernel, s.record.Outputs, outputs, widen)
		})
	}
	// Where float16 has no kernel, the runtime casts to float32 and back.
	return matches(false) || matches(true)
}

// brokenBodies maps an operator to the first opset at which onnxruntime cannot run its function body. The body of
// Bernoulli calls an operator that has no kernel, and the body of Swish is registered only for its first opset.
var brokenBodies = map[string]int64{"Bernoulli": 22, "Swish": 25}

func (s *Schema) hasBodyAt(opset int64) bool {
	from, breaks := brokenBodies[s.name]
	return s.record.BodySince != 0 && s.record.BodySince <= opset && (!breaks || opset < from)
}

func kernelAccepts(kernel map[string]TypeSet, parameters []Parameter, types []model.Type, widen bool) bool {
	for slot, t := range types {
		p, _ := parameterAt(parameters, slot)
		set, constrained := kernel[p.TypeName]
		if !constrained {
			set, constrained = kernel[p.Name]
		}
		if widen && t.Elem == model.Float16 {
			t.Elem = model.Float32
		}
		if constrained && !set.Admits(t) {
			return false
		}
	}
	return true
}

// KernelTypes returns the types that some kernel takes for a parameter.
func (s *Schema) KernelTypes(p Parameter) TypeSet {
	var all TypeSet
	for _, kernel := range s.record.Kernels {
		all.tensors |= kernel[p.TypeName].tensors
		all.others = append(all.others, kernel[p.TypeName].others...)
	}
	slices.Sort(all.others)
	all.others = slices.Compact(all.others)
	return all
}
