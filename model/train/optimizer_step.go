package train

import (
	"fmt"
	"maps"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// removeTrainingNodes removes the old setup's nodes, state and functions. It leaves the changes to the weights, which
// [rewriter.freezeUnselected] undoes.
func (r *rewriter) removeTrainingNodes(old Setup) error {
	g := r.original.Graph()
	removedNames, isRemoved := map[string]bool{}, map[*onnxpb.NodeProto]bool{}
	maps.Copy(removedNames, old.Auxiliary())
	for _, p := range old.Parameters {
		if v, ok := g.Value(p.Gradient); ok && v.IsInput() {
			removedNames[p.Gradient] = true
		}
	}
	if old.Objective != nil {
		removedNames[old.Objective.Target] = true
	}
	trains := old.Optimizer != nil || old.Objective != nil
	for n := range g.Nodes() {
		if trains && (isBackward(n) || Added(n) && n.NumInputs() > 1) {
			isRemoved[raw.Of(n)] = true
			maps.Copy(removedNames, setOf(n.Outputs()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(removedNames)) {
		v, ok := g.Value(name)
		if !ok {
			continue
		}
		for _, use := range v.Uses() {
			if !Added(use.Node) {
				return fmt.Errorf("a %s node of the model reads the training value %q; disconnect it first", use.Node.OpType(), name)
			}
		}
	}
	r.graph.Node = raw.Without(r.graph.GetNode(), func(n *onnxpb.NodeProto) bool { return isRemoved[n] })
	r.graph.Initializer = withoutNames(r.graph.GetInitializer(), removedNames)
	r.graph.Input, r.graph.Output = withoutNames(r.graph.GetInput(), removedNames), withoutNames(r.graph.GetOutput(), removedNames)
	r.graph.ValueInfo = withoutNames(r.graph.GetValueInfo(), removedNames)
	r.root.Functions = userFunctions(r.root)
	return nil
}

// userFunctions returns the functions that this package did not add.
func userFunctions(root *onnxpb.ModelProto) []*onnxpb.FunctionProto {
	return raw.Without(root.GetFunctions(), func(f *onnxpb.FunctionProto) bool { return f.GetDomain() == model.TrainingDomain })
}

// addOptimizerStep adds the scheduler, the parameter updates and the step counter, and stores the value names in s.
func (r *rewriter) addOptimizerStep(s *Setup, old Setup, opset int64) error {
	s.Step = r.addState("step", old.Step, raw.Of(model.Scalar(int64(0))), model.TensorOf(model.Int64))
	s.LearningRate = r.uniqueName("learning_rate")
	r.addInput(s.LearningRate, raw.Of(model.Scalar(s.Optimizer.LearningRate())), model.TensorOf(model.Float64))
	shared := []string{s.Step, s.LearningRate}
	constants := r.addConstants("optimizer.", s.Optimizer.settings, s.Optimizer.signature(model.Float32).constants)
	if s.Scheduler != nil {
		if err := r.addScheduler(s, opset); err != nil {
			return err
		}
		shared[1] = s.ScheduledRate
	}
	weights, oldMoments := indexByName(r.graph.GetInitializer()), old.momentsByRole(s.Optimizer)
	types := make([]model.Type, len(s.Parameters))
	for i := range s.Parameters {
		p := &s.Parameters[i]
		if p.Gradient == "" || r.namer.Taken(p.Gradient) {
			p.Gradient = p.Input + ".grad"
		}
		p.Gradient, types[i] = r.uniqueName(p.Gradient), r.typeOfParameter(r.graph.GetInitializer()[weights[p.Input]])
	}
	clipFactors, err := r.addClipping(s, types, opset)
	if err != nil {
		return err
	}
	defined := map[model.Elem]bool{}
	for i, t := range types {
		p := &s.Parameters[i]
		r.addUpdate(*s.Optimizer, p, t, slices.Concat(shared, constants), clipFactors, oldMoments)
		if s.Objective == nil {
			r.graph.Input = append(r.graph.Input, valueInfo(p.Gradient, t))
		}
		if !defined[t.Elem] {
			f, err := s.Optimizer.function(t.Elem, opset)
			if err != nil {
				return err
			}
			defined[t.Elem], r.root.Functions = true, append(r.root.Functions, f)
		}
	}
	increment := r.uniqueName(s.Step + ".increment")
	r.addInitializer(increment, raw.Of(model.Scalar(int64(1))))
	r.addNode("", "Add", []string{s.Step, increment}, model.TensorOf(model.Int64), s.Step+NextSuffix)
	return nil
}

// typeOfParameter keeps the dynamic dims of a weight that the model declares as an input.
func (r *rewriter) typeOfParameter(weight *onnxpb.TensorProto) model.Type {
	if v, ok := r.original.Graph().Value(weight.GetName()); ok && v.IsInput() {
		if t := v.Declarations()[0]; t.Ranked && !t.Contradicts(typeOf(weight)) {
			return t
		}
	}
	return typeOf(weight)
}

func (r *rewriter) addScheduler(s *Setup, opset int64) error {
	constants := r.addConstants("scheduler.", s.Scheduler.settings, s.Scheduler.constants())
	s.ScheduledRate = r.uniqueName(scheduledRateName)
	inputs := append([]string{s.Step, s.LearningRate}, constants...)
	r.addNode(model.TrainingDomain, s.Scheduler.spec.op, inputs, model.TensorOf(model.Float64), s.ScheduledRate)
	f, err := s.Scheduler.function(opset)
	r.root.Functions = append(r.root.Functions, f)
	return err
}

type momentRole struct{ weight, role string }

// momentsByRole returns the moments that carry over to the next optimizer.
func (s Setup) momentsByRole(next *Optimizer) map[momentRole]string {
	moments := map[momentRole]string{}
	if s.Optimizer == nil || s.Optimizer.initialMoment() != next.initialMoment() {
		return moments
	}
	for _, p := range s.Parameters {
		for i, role := range p.momentRoles {
			moments[momentRole{p.Weight, role}] = p.Moments[i]
		}
	}
	return moments
}

func (r *rewriter) addUpdate(o Optimizer, p *Parameter, t model.Type, scalars, clipFactors []string, oldMoments map[momentRole]string) {
	sig := o.signature(t.Elem)
	p.Moments = nil

	// A moment starts as one element, which broadcasts on the first step.
	ones := slices.Repeat([]int64{1}, len(t.Shape))
	initial := model.NewTensor([]float64{o.initialMoment()}, ones...)
	if t.Elem == model.Float32 {
		initial = model.NewTensor([]float32{float32(o.initialMoment())}, ones...)
	}
	outputs := []string{p.Input + NextSuffix}
	for _, role := range sig.moments {
		anySize := model.TensorOf(t.Elem, make([]model.Dim, len(t.Shape))...)
		predecessor := oldMoments[momentRole{p.Weight, role}]
		if old, ok := r.original.Graph().Initializer(predecessor); ok && !slices.Equal(old.Dims(), ones) && t.Contradicts(old.Type()) {
			r.note("%s was reset, because the type or shape of its weight changed.", predecessor)
			predecessor = ""
		}
		moment := r.addState(p.Input+"."+role, predecessor, raw.Of(initial), anySize)
		p.Moments, outputs = append(p.Moments, moment), append(outputs, moment+NextSuffix)
	}
	r.addNode(model.TrainingDomain, sig.op, slices.Concat([]string{p.Input, p.Gradient}, scalars, p.Moments, clipFactors), t, outputs...)
}

// addState adds an input that is carried between steps. If the old setup had a matching input, the predecessor, its name and value are
// kept.
func (r *rewriter) addState(want, predecessor string, initial *onnxpb.TensorProto, t model.Type) string {
	if old, ok := r.original.Graph().Initializer(predecessor); ok {
		want, initial = predecessor, raw.Of(old)
	}
	name := r.uniqueName(want, NextSuffix)
	r.addInput(name, initial, t)
	return name
}

func (r *rewriter) addInitializer(name string, t *onnxpb.TensorProto) {
	r.graph.Initializer = append(r.graph.Initializer, renamed(t, name))
}

func (r *rewriter) addInput(name string, initial *onnxpb.TensorProto, t model.Type) {
	r.addInitializer(name, initial)
	r.graph.Input = append(r.graph.Input, valueInfo(name, t))
}

func (r *rewriter) addConstants(prefix string, s settings, options []string) []string {
	names := make([]string, len(options))
	for i, name := range options {
		value := model.Scalar(s.number(name))
		if o, _ := s.option(name); o.allowed.isList {
			value = model.NewTensor(s.values[name], int64(len(s.values[name])))
		}
		names[i] = r.uniqueName(prefix + name)
		r.addInitializer(names[i], raw.Of(value))
	}
	return names
}

// addNode adds a node whose outputs, all of type t, are outputs of the graph.
func (r *rewriter) addNode(domain, op string, inputs []string, t model.Type, outputs ...string) {
	n := &onnxpb.NodeProto{Name: new(nodePrefix + "update/" + outputs[0]), OpType: &op, Input: inputs, Output: outputs}
	if domain != "" {
		n.Domain = &domain
	}
	r.graph.Node = append(r.graph.Node, n)
	for _, name := range outputs {
		r.graph.Output = append(r.graph.Output, valueInfo(name, t))
	}
}
