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

// A plan is the training that a model is to have. The zero plan is none.
type plan struct {
	optimizer *Optimizer
	scheduler *Scheduler
	objective *Objective
	weights   []string

	// keepWeights refuses to freeze a weight that the loss does not depend on.
	keepWeights bool
}

func (s Setup) plan() plan {
	p := plan{optimizer: s.Optimizer, scheduler: s.Scheduler, objective: s.Objective}
	for _, parameter := range s.Parameters {
		p.weights = append(p.weights, parameter.Weight)
	}
	return p
}

func (p plan) isEmpty() bool { return p.optimizer == nil && p.objective == nil }

// format returns the oldest format that has all of the plan, so that as many releases as possible can change the model.
func (p plan) format() int64 {
	isNew := func(o Option) bool { return o.needsFormat2 }
	if p.optimizer != nil && slices.ContainsFunc(p.optimizer.written(), isNew) || p.scheduler != nil && p.scheduler.rule.needsFormat2 {
		return newestFormat
	}
	return firstFormat
}

// A draft is a model on its way from one setup to another. Its root and graph
// are shallow copies.
type draft struct {
	plan
	from  *model.Model
	tree  *raw.Tree
	root  *onnxpb.ModelProto
	graph *onnxpb.GraphProto

	formerIR int64 // from before functions made us raise it, or 0
	namer    *model.Namer
	renamed  []string
	notes    []string
}

// rewrite is every edit of this package: it takes the old update steps out and
// puts those of the plan in.
func rewrite(m *model.Model, old Setup, p plan) (Result, error) {
	opset, err := p.check(m)
	if err != nil {
		return Result{}, err
	}
	m, notes := withInitializers(m, p.weights)
	if p.objective != nil {
		squeezed, more := withoutEinsumBroadcasts(m)
		m, notes = squeezed, append(notes, more...)
	}
	d := draft{plan: p, from: m, notes: notes, root: raw.Shallow(raw.Of(m).Root), graph: raw.Shallow(raw.Of(m.Graph()))}
	d.root.Graph, d.tree = d.graph, raw.Of(m).WithRoot(d.root)
	d.formerIR, _ = strconv.ParseInt(lookUp(m, formerIRKey), 10, 64)
	if err := d.removeSteps(old); err != nil {
		return Result{}, err
	}
	var now Setup
	if p.isEmpty() {
		d.releaseUnwanted(old)
		d.restoreIR()
	} else if now, err = d.add(old, opset); err != nil {
		return Result{}, err
	}
	d.setImport()
	d.record(now)
	d.keepUnchanged()
	if len(d.renamed) > 0 {
		d.note("Names that the model already uses got a suffix: %s.", display.List(d.renamed, 5))
	}
	return Result{model.Index(d.tree, nil), d.notes}, nil
}

// add writes what the plan has: the loss, the gradients, and then the updates.
func (d *draft) add(old Setup, opset int64) (now Setup, err error) {
	base := d.snapshot()
	now, d.namer = Setup{Optimizer: d.optimizer, Scheduler: d.scheduler}, base.Namer()
	var backward *gradient.Backward
	var reached []model.Value
	if d.objective != nil {
		types := infer.Run(base)
		if now.Objective, err = d.addLoss(*d.objective, types, opset); err == nil && d.optimizer != nil {
			backward, reached, err = d.differentiate(*now.Objective, types, d.weights)
			d.weights = namesOf(reached)
		}
	}
	if err != nil {
		return now, err
	}
	d.releaseUnwanted(old)
	now.Parameters = d.adopt(d.weights, old)
	if d.raiseIR(now); d.optimizer == nil {
		return now, nil
	}
	beforeSteps := len(d.graph.GetNode())
	if err := d.addSteps(&now, old, opset); err != nil || backward == nil {
		return now, err
	}
	var gradients []string
	for _, p := range now.Parameters {
		gradients = append(gradients, p.Gradient)
	}
	d.graph.Node = slices.Insert(d.graph.GetNode(), beforeSteps, backward.Nodes(reached, gradients)...)
	d.keepOutputs(setOf(gradients))
	return now, nil
}

// snapshot returns the draft as it stands, which later changes leave alone.
func (d *draft) snapshot() *model.Model {
	root := raw.Shallow(d.root)
	root.Graph = raw.Shallow(d.graph)
	return model.Index(d.tree.WithRoot(root), nil)
}

// keepOutputs keeps as outputs those of the values that someone has made outputs.
func (d *draft) keepOutputs(names map[string]bool) {
	for _, out := range raw.Of(d.from.Graph()).GetOutput() {
		if names[out.GetName()] {
			d.graph.Output = append(d.graph.Output, out)
		}
	}
}

// check returns the version of the standard operators that functions must import.
func (p plan) check(m *model.Model) (int64, error) {
	opset, imported := m.Opsets().Version(model.DefaultDomain)
	switch {
	case p.isEmpty():
		return opset, nil
	case !imported:
		return 0, fmt.Errorf("training is made of standard operators, which the model does not import; run `opset set %s 17` first", model.DefaultDomain)
	case p.optimizer == nil:
		return opset, nil
	case opset < oldestOpset:
		return 0, fmt.Errorf("an optimizer needs opset %d or later, and the model has %d; run `opset convert %[1]d` first", oldestOpset, opset)
	}
	return opset, p.optimizer.Validate()
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *draft) fresh(want string, companions ...string) string {
	name := d.namer.Fresh(want, companions...)
	if name != want {
		d.renamed = append(d.renamed, fmt.Sprintf("%q is %q", want, name))
	}
	return name
}

func (d *draft) setImport() {
	isOurs := func(o *onnxpb.OperatorSetIdProto) bool { return o.GetDomain() == model.TrainingDomain }
	imports, ours := d.root.GetOpsetImport(), &onnxpb.OperatorSetIdProto{Domain: new(model.TrainingDomain), Version: new(d.format())}
	switch i := slices.IndexFunc(imports, isOurs); {
	case d.isEmpty():
		d.root.OpsetImport = raw.Without(imports, isOurs)
	case i < 0:
		d.root.OpsetImport = append(d.root.OpsetImport, ours)
	case imports[i].GetVersion() != ours.GetVersion():
		d.root.OpsetImport = raw.Replace(imports, i, ours)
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

// positions maps each name to its first index.
func positions[M named](list []M) map[string]int {
	index := make(map[string]int, len(list))
	for i, m := range slices.Backward(list) {
		index[m.GetName()] = i
	}
	return index
}
