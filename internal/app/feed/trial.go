package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
)

// A trial is one guess, and how far the model gets with it.
type trial struct {
	guess  guess
	shapes map[*inputState]array.Shape
	model  *model.Model // with those input shapes
	inputs []Input      // set if the dry run needed them

	// types infers the model's types when they are first needed.
	types func() *infer.Result

	// failure is where the model fails, or nil if no failure was found.
	failure *trialFailure

	// progress orders trials by how far the model is known to get, up to a failure or the end of the dry run's budget. It starts with a
	// stage, and goes on with a position in that stage.
	progress []int
}

// The stages of a trial.
const (
	inferenceStage = iota
	dryRunStage
	finishedStage
)

// runsPast reports whether t has no failure, and is known to get past the failure of another trial.
func (t *trial) runsPast(failed *trial) bool {
	return t.failure == nil && slices.Compare(t.progress, failed.progress) > 0
}

// A trialFailure is a node that fails with a guess.
type trialFailure struct {
	node    model.Node
	message string
}

// The limits of a dry run, which only has to find the guesses that fail early. Work is counted in elements and multiply-accumulates.
const (
	trialWork   = 200e6
	trialMemory = 256 << 20
	workPerNode = 20e3 // what inferring or running a small node costs
)

func (b *builder) newTrial(g guess) (*trial, error) {
	shapes, err := b.solver.shapes(b.ctx, b.inputs, g)
	if err != nil {
		return nil, err
	}
	t := &trial{guess: g, shapes: shapes, model: b.withShapes(shapes)}
	t.types = sync.OnceValue(func() *infer.Result {
		types, _ := infer.Options{Fresh: true}.Run(context.WithoutCancel(b.ctx), t.model) // only a context can fail it
		return types
	})
	return t, nil
}

// elementsMatter reports whether other elements in an input could make the model run further.
func (in *inputState) elementsMatter(shape array.Shape) bool {
	return in.given == nil && in.fill == nil && (!cmp.Or(tensorType(in.Type).Elem, model.Float32).IsFloat() || len(shape) < 2)
}

// inferenceSuffices reports whether a guess needs no dry run: shape inference finds every size, and the elements do not matter.
func (s *search) inferenceSuffices(t *trial) bool {
	for n := range t.model.Graph().Nodes() {
		if n.Domain() != model.DefaultDomain || len(n.Subgraphs()) > 0 { // a tree ensemble has a shape even if features are missing
			return false
		}
	}
	for v := range t.model.Graph().Values() {
		found := t.types().Type(v)
		if !found.Ranked || slices.ContainsFunc(found.Shape, isDynamic) || slices.Contains(found.Shape, model.Fixed(0)) {
			return false
		}
	}
	return !slices.ContainsFunc(s.inputs, func(in *inputState) bool { return in.elementsMatter(t.shapes[in]) })
}

// try infers the shapes for a guess. If inference finds no mismatch but is not conclusive, try also does a dry run.
func (s *search) try(g guess) (*trial, error) {
	t, err := s.newTrial(g)
	if err != nil || len(g) == 0 && !s.hasChoices(t) {
		return t, err
	}
	s.work += workPerNode * float64(s.nodes)
	for _, c := range t.types().Conflicts() {
		if c.Cause == infer.ShapeMismatch && !c.Conditional {
			t.failure, t.progress = &trialFailure{c.Node, c.Message}, append([]int{inferenceStage}, positionOf(c.Node)...)
			return t, nil
		}
	}
	if s.inferenceSuffices(t) {
		t.progress = []int{finishedStage}
		return t, nil
	}
	var elements float64
	for _, shape := range t.shapes {
		elements += float64(shape.Len())
	}
	if t.progress = []int{dryRunStage}; elements > trialMemory/16 {
		return t, nil
	}
	s.work += 20 * elements
	if t.inputs, err = s.makeInputs(t); err != nil {
		return nil, err
	}
	s.dryRun(t)
	return t, s.ctx.Err()
}

func positionOf(n model.Node) []int {
	if owner, nested := n.Graph().Owner(); nested {
		return append(positionOf(owner), n.Index())
	}
	return []int{n.Index()}
}

// withShapes returns the model with fixed shapes for its inputs.
func (b *builder) withShapes(shapes map[*inputState]array.Shape) *model.Model {
	g := raw.Shallow(raw.Of(b.model.Graph()))
	g.Input = slices.Clone(g.Input)
	for i, info := range g.Input {
		in := b.byName[info.GetName()]
		if in == nil || !in.isNeeded() || in.Type.Inner != nil {
			continue
		}
		t := model.TensorOf(cmp.Or(in.Type.Elem, model.Float32), model.Dims(shapes[in].Dims()...)...)
		if in.given != nil {
			t = in.given.Type()
		}
		g.Input[i] = raw.Shallow(info)
		g.Input[i].Type = t.Proto()
	}
	return b.model.Graph().Rewrite(raw.NewRef(g))
}

// workOf estimates the work of a node. An output of unknown size counts as fairly large.
func (t *trial) workOf(n model.Node) float64 {
	cost := t.types().Cost(n)
	work := workPerNode + cost.MACs + cost.Bytes
	if v, named := n.Output(0); named && (cost.Partial || slices.ContainsFunc(t.types().Type(v).Shape, isDynamic)) {
		work += 10 * workPerNode
	}
	return work
}

// dryRun runs the start of the model within a budget, and sets the trial's progress and failure. The budget counts work and not time, so
// the outcome is the same on any machine.
func (s *search) dryRun(t *trial) {
	m, affordable, planned := t.model, 0, 0.0
	for n := range m.Graph().Ordered() {
		if planned += t.types().Cost(n).MACs; planned > trialWork {
			break
		}
		affordable++
	}
	if affordable == 0 {
		return
	}
	work, done, inner := 0.0, 0, 0
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	// An observer would know the true sizes, but would make the engine read whole embedding tables.
	count := func(step eval.Step) {
		work += t.workOf(step.Node)
		if inner++; len(step.Within) == 0 {
			done, inner = done+1, 0
		}
		if work > trialWork || done == affordable && done < m.Graph().NumNodes() {
			cancel()
		}
	}
	options := eval.Options{Memory: min(s.Memory, trialMemory), Seed: s.Seed, Progress: count}
	_, err := eval.NewPlan(m).Run(ctx, Set{Inputs: t.inputs}.Values(), options)
	s.work += work
	t.progress = []int{dryRunStage, done, inner}
	if f, failed := errors.AsType[*eval.Failure](err); failed && !errors.Is(err, eval.ErrMemory) && !errors.Is(err, eval.ErrUnsupported) {
		t.failure = &trialFailure{f.Node, f.Cause.Error()}
	}
}

func (b *builder) makeInputs(t *trial) (inputs []Input, err error) {
	var bytes int64
	for _, input := range b.inputs {
		in := Input{Name: input.Name, Value: input.given, Source: input.source}
		if input.given == nil {
			spec := b.specFor(input, t)
			bytes += min(array.BytesFor(spec.elem, spec.shape), b.Memory+1<<50)
			if err = b.checkMemory(spec.elem.String()+spec.shape.String(), bytes); err == nil {
				in, err = makeInput(input, spec, t.guess)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", input.Name, err)
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func (b *builder) specFor(in *inputState, t *trial) tensorSpec {
	v, _ := t.model.Graph().Value(in.Name)
	spec := tensorSpec{
		ctx: b.ctx, name: in.Name, elem: cmp.Or(tensorType(in.Type).Elem, model.Float32), shape: t.shapes[in],
		uses: usesOf(v), types: t.types, seed: b.Seed,
		size: func(wanted dimRole) int { return b.sizeOfRole(wanted, t) },
	}
	for _, a := range b.solver.axesFor(in, t.guess) {
		spec.roles = append(spec.roles, a.role)
	}
	return spec
}

// sizeOfRole returns the size of the first dimension with a role. Without an audio input, a number of samples is the sequence length.
func (b *builder) sizeOfRole(wanted dimRole, t *trial) int {
	for _, in := range b.inputs {
		if i := slices.IndexFunc(b.solver.axesFor(in, t.guess), func(a inputAxis) bool { return a.role == wanted }); i >= 0 {
			return t.shapes[in][i]
		}
	}
	switch wanted {
	case pastRole:
		return 0
	case totalRole:
		return b.sizeOfRole(pastRole, t) + b.sizeOfRole(sequenceRole, t)
	case samplesRole:
		return b.sizeOfRole(sequenceRole, t)
	}
	return b.solver.ofRole(wanted, t.guess)
}
