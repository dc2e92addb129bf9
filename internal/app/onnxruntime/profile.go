package onnxruntime

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// profile loads a variant, and records its kernels' times and providers. Profiling then ends, so later runs are not slowed.
func (r *run) profile(v variant) error {
	load, timed := request{Profile: true}, request{Do: "profile"}
	if r.options.Progress != nil {
		load.SaveAs, timed.Seconds = filepath.Join(r.process.folder, "optimized.onnx"), 0.3
		defer os.Remove(load.SaveAs)
	}
	err := r.load(v, load)
	if _, isRuntimeError := errors.AsType[*runtimeError](err); isRuntimeError && load.SaveAs != "" {
		// onnxruntime cannot save a model that a provider has compiled, or one of over 2 GiB.
		err = r.load(v, request{Profile: true})
	}
	if err != nil {
		return err
	}
	answer, err := r.send(timed)
	if err != nil {
		return err
	}
	if answer.IsTruncated {
		r.note("A run has more steps than onnxruntime's profile holds, so no node has a time, and which provider ran it is not known.")
	}
	if r.options.Progress != nil && !answer.IsTruncated {
		r.attributeTimes(answer.Kernels, load.SaveAs)
	}
	return r.checkProvider(answer.Kernels)
}

// checkProvider reports onnxruntime's fallback to the CPU, which is otherwise silent.
func (r *run) checkProvider(kernels []kernel) error {
	onCPU := 0
	for _, k := range kernels {
		if k.Provider == cpuProvider && r.provider != cpuProvider {
			onCPU++
		}
	}
	switch {
	case onCPU == 0:
	case onCPU == len(kernels):
		return fmt.Errorf("%s takes none of the model's nodes, so onnxruntime would run it on the CPU; choose another provider", r.provider)
	default:
		r.note("The CPU ran %d of onnxruntime's %d kernels, and %s the others.", onCPU, len(kernels), r.provider)
	}
	r.isProviderChecked = true
	return nil
}

// attributeTimes adds each kernel's time to a node. Without the optimized model, only the kernels' names identify the nodes.
func (r *run) attributeTimes(kernels []kernel, optimizedPath string) {
	byName, unnamed := map[string]model.Node{}, map[string][]model.Node{}
	if optimized, err := (codec.LoadOptions{}).Load(r.ctx, optimizedPath); err == nil {
		owners := r.copy.attributeKernels(optimized.Graph())
		for k := range optimized.Graph().Nodes() {
			if byName[k.Name()] = owners[k]; k.Name() == "" {
				unnamed[k.OpType()] = append(unnamed[k.OpType()], owners[k])
			}
		}
		_ = codec.Close(optimized) // it was only read
	}
	r.durations = map[model.Node]time.Duration{}
	for _, k := range kernels {
		owner, isNamed := byName[k.Name]
		if queue := unnamed[k.Op]; !isNamed && len(queue) > 0 { // the file has the kernels in the order in which they run
			owner, unnamed[k.Op] = queue[0], queue[1:]
		}
		r.durations[cmp.Or(owner, r.copy.nodeNamedIn(k.Name))] += seconds(k.Seconds)
	}
	if unowned, found := r.durations[model.Node{}]; found {
		r.note("The profile leaves out %s in kernels that cannot be matched to a node.", display.Duration(unowned))
	}
	untimed := 0
	for _, n := range r.copy.order {
		if _, ran := r.durations[n]; !ran && !n.IsConstant() {
			untimed++
		}
	}
	if untimed > 0 {
		r.note("onnxruntime fused or removed %s of %s, so those have no time. A fused kernel's time counts for its main node.",
			display.Count(untimed), display.Plural(len(r.copy.order), "node"))
	}
}
