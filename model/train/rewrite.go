package train

import (
	"fmt"
	"slices"
	"strconv"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/model/train/internal/gradient"
)

// plan is the training setup that a model should have after an edit. The zero value means no training.
type plan struct {
	optimizer *Optimizer
	scheduler *Scheduler
	objective *Objective
	weights   []string

	// forbidFreezing makes it an error if the loss does not depend on a selected weight. By default such a weight is frozen.
	forbidFreezing bool
}

func (s Setup) plan() plan {
	p := plan{optimizer: s.Optimizer, scheduler: s.Scheduler, objective: s.Objective}
	for _, parameter := range s.Parameters {
		p.weights = append(p.weights, parameter.Weight)
	}
	return p
}

func (p plan) isEmpty() bool { return p.optimizer == nil && p.objective == nil }

// format returns the oldest format that supports the plan, so that as many releases as possible can edit the model.
func (p plan) format() int64 {
	isNew := func(o Option) bool { return o.needsFormat2 }
	if p.optimizer != nil && slices.ContainsFunc(p.optimizer.listedOptions(), isNew) ||
		p.scheduler != nil && p.scheduler.spec.needsFormat2 {
		return newestFormat
	}
	return firstFormat
}

// rewriter holds a model while its training nodes are replaced. root and graph are shallow copies of the original's.
type rewriter struct {
	plan
	original *model.Model
	tree     *raw.Tree
	root     *onnxpb.ModelProto
	graph    *onnxpb.GraphProto

	originalIR int64 // the IR version before raiseIR, or 0
	namer      *model.Namer
	renamed    []string
	notes      []string
}

// applyPlan implements every edit of this package: it removes the old training nodes and adds those of the plan.
func applyPlan(m *model.Model, old Setup, p plan) (Result, error) {
	opset, err := p.check(m)
	if err != nil {
		return Result{}, err
	}
	m, notes := constantsToInitializers(m, p.weights)
	if p.objective != nil {
		squeezed, more := removeEinsumBroadcasts(m)
		m, notes = squeezed, append(notes, more...)
	}
	r := rewriter{plan: p, original: m, notes: notes, root: raw.Shallow(raw.Of(m).Root), graph: raw.Shallow(raw.Of(m.Graph()))}
	r.root.Graph, r.tree = r.graph, raw.Of(m).WithRoot(r.root)
	r.originalIR, _ = strconv.ParseInt(metadataValue(m, originalIRKey), 10, 64)
	if err := r.removeTrainingNodes(old); err != nil {
		return Result{}, err
	}
	var setup Setup
	if p.isEmpty() {
		r.freezeUnselected(old)
		r.restoreIR()
	} else if setup, err = r.addTraining(old, opset); err != nil {
		return Result{}, err
	}
	r.setTrainingImport()
	r.writeMetadata(setup)
	r.reuseUnchanged()
	if len(r.renamed) > 0 {
		r.note("Some names got a suffix, because the model already uses them: %s.", display.List(r.renamed, 5))
	}
	return Result{model.Index(r.tree, nil), r.notes}, nil
}

// addTraining adds the plan's loss, gradient nodes and optimizer step, in that order.
func (r *rewriter) addTraining(old Setup, opset int64) (setup Setup, err error) {
	base := r.snapshot()
	setup, r.namer = Setup{Optimizer: r.optimizer, Scheduler: r.scheduler}, base.Namer()
	var backward *gradient.Backward
	var reached []model.Value
	if r.objective != nil {
		types := infer.Run(base)
		if setup.Objective, err = r.addLoss(*r.objective, types, opset); err == nil && r.optimizer != nil {
			backward, reached, err = r.differentiate(*setup.Objective, types, r.weights)
			r.weights = namesOf(reached)
		}
	}
	if err != nil {
		return setup, err
	}
	r.freezeUnselected(old)
	setup.Parameters = r.makeTrainable(r.weights, old)
	if r.raiseIR(setup); r.optimizer == nil {
		return setup, nil
	}
	beforeSteps := len(r.graph.GetNode())
	if err := r.addOptimizerStep(&setup, old, opset); err != nil || backward == nil {
		return setup, err
	}
	var gradients []string
	for _, p := range setup.Parameters {
		gradients = append(gradients, p.Gradient)
	}
	r.graph.Node = slices.Insert(r.graph.GetNode(), beforeSteps, backward.Nodes(reached, gradients)...)
	r.keepOutputs(setOf(gradients))
	return setup, nil
}

// snapshot returns the current state as a model that later changes do not affect.
func (r *rewriter) snapshot() *model.Model {
	root := raw.Shallow(r.root)
	root.Graph = raw.Shallow(r.graph)
	return model.Index(r.tree.WithRoot(root), nil)
}

// keepOutputs keeps the named values as graph outputs if they are outputs of the original model.
func (r *rewriter) keepOutputs(names map[string]bool) {
	for _, out := range raw.Of(r.original.Graph()).GetOutput() {
		if names[out.GetName()] {
			r.graph.Output = append(r.graph.Output, out)
		}
	}
}

// check validates the plan, and returns the opset that the new functions must import.
func (p plan) check(m *model.Model) (int64, error) {
	opset, imported := m.Opsets().Version(model.DefaultDomain)
	switch {
	case p.isEmpty():
		return opset, nil
	case !imported:
		return 0, fmt.Errorf("training is made of standard operators, which the model does not import; run `opset set %s 17` first",
			model.DefaultDomain)
	case p.optimizer == nil:
		return opset, nil
	case opset < oldestOpset:
		return 0, fmt.Errorf("an optimizer needs opset %d or later, and the model has %d; run `opset convert %[1]d` first",
			oldestOpset, opset)
	}
	return opset, p.optimizer.Validate()
}

func (r *rewriter) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// uniqueName returns an unused name, and records it for a note if it differs from the wanted name.
func (r *rewriter) uniqueName(want string, companions ...string) string {
	name := r.namer.Fresh(want, companions...)
	if name != want {
		r.renamed = append(r.renamed, fmt.Sprintf("%q is %q", want, name))
	}
	return name
}

func (r *rewriter) setTrainingImport() {
	isTrainingImport := func(o *onnxpb.OperatorSetIdProto) bool { return o.GetDomain() == model.TrainingDomain }
	imports := r.root.GetOpsetImport()
	trainingImport := &onnxpb.OperatorSetIdProto{Domain: new(model.TrainingDomain), Version: new(r.format())}
	switch i := slices.IndexFunc(imports, isTrainingImport); {
	case r.isEmpty():
		r.root.OpsetImport = raw.Without(imports, isTrainingImport)
	case i < 0:
		r.root.OpsetImport = append(r.root.OpsetImport, trainingImport)
	case imports[i].GetVersion() != trainingImport.GetVersion():
		r.root.OpsetImport = raw.Replace(imports, i, trainingImport)
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

type named interface {
	comparable
	GetName() string
}

func withoutNames[M named](list []M, names map[string]bool) []M {
	return raw.Without(list, func(m M) bool { return names[m.GetName()] })
}

// indexByName maps each name to its first index.
func indexByName[M named](list []M) map[string]int {
	index := make(map[string]int, len(list))
	for i, m := range slices.Backward(list) {
		index[m.GetName()] = i
	}
	return index
}
