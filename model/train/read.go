package train

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"onnxtui/model"
)

// Read returns a model's training setup. It reads the graph, and uses the metadata only for options that no node reads.
func Read(m *model.Model) (Setup, error) {
	switch version, imported := m.Opsets().Version(model.TrainingDomain); {
	case !imported:
		return Setup{}, nil
	case version < firstFormat || version > newestFormat:
		return Setup{}, fmt.Errorf("the model's training nodes have format %d, and this release knows up to %d; "+
			"use a newer onnxtui to change them", version, newestFormat)
	}
	r := setupReader{graph: m.Graph(), masters: map[string]string{}}
	for n := range m.Graph().Nodes() {
		if Added(n) && !r.readNode(n) {
			return Setup{}, fmt.Errorf("training node @%d (%s) was changed after onnxtui wrote it; "+
				"go back to the model from before that change", n.Index(), n.OpType())
		}
	}
	if r.Optimizer == nil {
		return Setup{Objective: r.Objective}, nil
	}
	if r.Scheduler == nil {
		r.LearningRate = r.optimizerRate
	}
	r.loadOption(&r.Optimizer.settings, "lr", r.LearningRate)
	if r.normLimit != "" {
		r.loadConstants(&r.Optimizer.settings, []string{clipOption}, []string{r.normLimit})
	}
	for i, p := range r.Parameters {
		if weight, ok := r.masters[p.Input]; ok {
			r.Parameters[i].Weight = weight
		}
	}
	return r.Setup, nil
}

type setupReader struct {
	Setup
	graph         *model.Graph
	masters       map[string]string // from each master weight to the weight that is computed from it
	optimizerRate string
	normLimit     string
}

// readNode records a training node in the setup. It reports whether n has a form that this package writes.
func (r *setupReader) readNode(n model.Node) bool {
	inputs, outputs := n.Inputs(), n.Outputs()
	switch {
	case len(outputs) == 0:
		return false
	case isBackward(n), n.Domain() == model.TrainingDomain && (r.readScheduler(n) || r.readLoss(n) || r.readClipping(n)):
		return true
	case n.Domain() == model.TrainingDomain:
		return r.readUpdate(n)
	case len(inputs) == 1:
		r.masters[inputs[0]] = outputs[0]
		return true
	case len(inputs) == 2 && n.OpType() == "Add":
		r.constants = append(r.constants, inputs[1])
		return true
	}
	return false
}

func (r *setupReader) readLoss(n model.Node) bool {
	i := slices.IndexFunc(lossSpecs, func(spec lossSpec) bool { return spec.op == n.OpType() })
	inputs, outputs := n.Inputs(), n.Outputs()
	if i < 0 || len(inputs) != 2 || len(outputs) != 2 {
		return false
	}
	r.Objective = &Objective{Loss{&lossSpecs[i]}, inputs[0], inputs[1], outputs[0], outputs[1]}
	return true
}

func (r *setupReader) readScheduler(n model.Node) bool {
	i := slices.IndexFunc(schedulerSpecs, func(spec schedulerSpec) bool { return spec.op == n.OpType() })
	inputs := n.Inputs()
	if i < 0 || len(inputs) != 2+len(schedulerSpecs[i].options) {
		return false
	}
	r.Scheduler, r.LearningRate, r.ScheduledRate = &Schedulers()[i], inputs[1], n.Outputs()[0]
	r.loadConstants(&r.Scheduler.settings, r.Scheduler.constants(), inputs[2:])
	return true
}

func (r *setupReader) readUpdate(n model.Node) bool {
	const fixedInputs = 4
	first, inputs := r.Optimizer == nil, n.Inputs()
	if first {
		o, ok := optimizerForOp(n.OpType())
		if !ok {
			return false
		}
		r.Optimizer = &o
	}
	sig := r.Optimizer.signature(model.Float32)
	numInputs := fixedInputs + len(sig.constants) + len(sig.moments) + sig.numClipFactors
	if strings.TrimSuffix(n.OpType(), doubleSuffix) != sig.op || len(inputs) != numInputs {
		return false
	}
	if _, ok := r.graph.Initializer(inputs[0]); !ok {
		return false
	}
	moments := inputs[fixedInputs+len(sig.constants):][:len(sig.moments)]
	r.Parameters = append(r.Parameters, Parameter{inputs[0], inputs[0], inputs[1], moments, sig.moments})
	if first {
		r.Step, r.optimizerRate = inputs[2], inputs[3]
		restoreOptions(r.graph.Model(), r.Optimizer)
		r.loadConstants(&r.Optimizer.settings, sig.constants, inputs[fixedInputs:])
	}
	return true
}

func (r *setupReader) loadConstants(s *settings, options, inputs []string) {
	for i, name := range options {
		r.loadOption(s, name, inputs[i])
		r.constants = append(r.constants, inputs[i])
	}
}

// loadOption reads an option from an initializer. The option stays unchanged if the initializer is unreadable, or if the value would
// select another variant.
func (r *setupReader) loadOption(s *settings, option, name string) {
	t, ok := r.graph.Initializer(name)
	if !ok {
		return
	}
	selectsVariant := option == "momentum" || option == clipOption
	if values, err := t.Floats(math.MaxInt16); err == nil && len(values) > 0 && (!selectsVariant || values[0] != 0) {
		s.assign(option, values...)
	}
}
