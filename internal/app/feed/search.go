package feed

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"onnxtui/model"
	"onnxtui/model/eval"
)

// A choice is one decision about the generated inputs. Exactly one field is set, except in the zero choice, which is the size of the
// dimensions with noRole.
type choice struct {
	role        dimRole     // the size of the dynamic dims that have this role
	key         string      // the size of one dynamic dim
	rankOf      *inputState // the rank of an input that declares none
	generatorOf *inputState // the index of an input's generator
	isStride    bool        // the stride: an image's height and width are rounded to multiples of it
}

var strideChoice = choice{isStride: true}

// A guess holds the choices that differ from the defaults.
type guess map[choice]int

// A search looks for a guess with which the model runs. It changes one choice at a time, and keeps a change with which the model runs
// further.
type search struct {
	*builder
	nodes int
	work  float64
}

// searchWork limits a search to about a second.
const searchWork = 10 * trialWork

// generateMissing returns all inputs. If no guess makes the model run, it uses the guess with which the model runs furthest.
func (b *builder) generateMissing() ([]Input, error) {
	if !slices.ContainsFunc(b.inputs, func(in *inputState) bool { return in.given == nil }) {
		return b.makeInputs(nil)
	}
	s := &search{builder: b}
	for g := range b.model.Graphs() {
		s.nodes += g.NumNodes()
	}
	first, err := s.try(guess{})
	best := first
	for err == nil && best.failure != nil {
		var better *trial
		if better, err = s.improve(best); better == nil {
			break
		}
		best = better
	}
	if err != nil {
		return nil, err
	}
	if best != first {
		n := first.failure.node
		b.note("The first guess at the inputs was changed, since %s %s fails with it: %s.",
			n.OpType(), cmp.Or(n.Name(), n.Path()), first.failure.message)
	}
	if best.failure != nil && s.runsAtDefaultSizes(best) {
		for _, name := range slices.Sorted(maps.Keys(b.Dims)) {
			b.set.SuspectDims = append(b.set.SuspectDims, fmt.Sprint(name, "=", b.Dims[name]))
		}
	}
	if best.inputs != nil {
		return best.inputs, nil
	}
	return b.makeInputs(best)
}

// runsAtDefaultSizes reports whether the model gets past a failure without the requested sizes. It is false if an array was given, since
// that array has sizes too.
func (s *search) runsAtDefaultSizes(failed *trial) bool {
	if len(s.Dims) == 0 || slices.ContainsFunc(s.inputs, func(in *inputState) bool { return in.given != nil }) {
		return false
	}
	b := *s.builder
	b.solver = newDimSolver(b.model, b.inputs, nil)
	t, err := (&search{builder: &b}).try(guess{})
	return err == nil && t.runsPast(failed)
}

// hasChoices reports false if every size is fixed or given, and the elements do not matter. A large model then needs no shape inference.
func (s *search) hasChoices(t *trial) bool {
	return slices.ContainsFunc(s.inputs, func(in *inputState) bool {
		isOpen := func(a inputAxis) bool { _, isResolved := s.solver.knownSize(a); return !isResolved }
		return in.given == nil &&
			(in.elementsMatter(t.shapes[in]) || !tensorType(in.Type).Ranked || slices.ContainsFunc(s.solver.axes[in], isOpen))
	})
}

// improve returns a trial that runs, or else the trial that gets furthest past t's failure, or nil.
func (s *search) improve(t *trial) (best *trial, err error) {
	const minTrials = 12 // however large the model is
	furthest, trials := t.progress, 0
	for decision, value := range s.changes(t) {
		if trials++; s.work > searchWork && (best != nil || trials > minTrials || s.work > 4*searchWork) {
			break
		}
		changed := maps.Clone(t.guess)
		changed[decision] = value
		next, err := s.try(changed)
		switch {
		case errors.Is(err, eval.ErrMemory):
		case err != nil:
			return nil, err
		case next.runsPast(t):
			return next, nil
		case slices.Compare(next.progress, furthest) > 0:
			best, furthest = next, next.progress
		}
	}
	return best, nil
}

// commonSizes are tried for any dimension, after the sizes that the failing node suggests.
var commonSizes = []int{1, 256, 512, 32, 64, 128, 2, 3, 4, 8, 16, 28, 224, 299, 320, 384, 640, 1024, 4096, 16000}

// changes yields the changes that may fix a trial's failure, the most likely first.
func (s *search) changes(t *trial) iter.Seq2[choice, int] {
	return func(yield func(choice, int) bool) {
		upstream := s.upstreamInputs(t)
		var others []change
		for _, in := range upstream {
			others = append(others, s.changesOf(in, t)...)
		}
		dims := s.dimChoices(upstream, t)
		sized := func(sizes []int) (changes []change) {
			for _, size := range sizes {
				for _, decision := range dims {
					changes = append(changes, change{decision, size})
				}
			}
			return changes
		}
		all := slices.Concat(others, sized(s.suggestedSizes(t)), sized(commonSizes), []change{{choice{role: pastRole}, 0}})
		if t.progress[0] == inferenceStage { // a shape mismatch does not depend on the elements
			all = slices.DeleteFunc(all, func(c change) bool { return c.generatorOf != nil })
		}
		seen := map[change]bool{}
		for _, c := range all {
			if !seen[c] && !yield(c.choice, c.value) {
				return
			}
			seen[c] = true
		}
	}
}

type change struct {
	choice
	value int
}

func (s *search) changesOf(in *inputState, t *trial) (changes []change) {
	switch {
	case in.imageSizes != nil:
		return []change{{strideChoice, 32}, {strideChoice, 64}, {strideChoice, 128}}
	case !tensorType(in.Type).Ranked:
		for _, rank := range []int{2, 3, 4, 0, 5} {
			changes = append(changes, change{choice{rankOf: in}, rank})
		}
	}
	if in.elementsMatter(t.shapes[in]) {
		for i := range s.specFor(in, t).generators() {
			if i != t.guess[choice{generatorOf: in}] {
				changes = append(changes, change{choice{generatorOf: in}, i})
			}
		}
	}
	return changes
}

// dimChoices returns the choices for the inputs' unresolved dimensions: one for each role of unknown size, and then one for each dimension
// that shares its role or whose role has a known size.
func (s *search) dimChoices(inputs []*inputState, t *trial) (choices []choice) {
	keys := map[dimRole][]string{}
	for _, in := range inputs {
		for _, a := range s.solver.axesFor(in, t.guess) {
			if _, isResolved := s.solver.knownSize(a); !isResolved && !slices.Contains(keys[a.role], a.key) {
				keys[a.role] = append(keys[a.role], a.key)
			}
		}
	}
	var singles []choice
	for _, role := range slices.Backward(slices.Sorted(maps.Keys(keys))) {
		_, isKnown := s.solver.byRole[role]
		if !isKnown {
			choices = append(choices, choice{role: role})
		}
		for _, key := range keys[role] {
			if isKnown || len(keys[role]) > 1 {
				singles = append(singles, choice{key: key})
			}
		}
	}
	return append(choices, singles...)
}

// upstreamInputs returns the inputs without a given value on which the failing node depends.
func (s *search) upstreamInputs(t *trial) []*inputState {
	reaches := dependsOnInput(t.failure.node)
	return slices.DeleteFunc(slices.Clone(s.inputs), func(in *inputState) bool { return in.given != nil || !reaches(in.Name) })
}

// dependsOnInput returns a function that reports whether a node may depend on an input. A node in a function may depend on any input.
func dependsOnInput(n model.Node) func(input string) bool {
	node, inMain := n.Within(n.Graph().Model().Graph())
	names, seen := map[string]bool{}, map[model.Node]bool{}
	for queue := []model.Node{node}; inMain && len(queue) > 0; queue = queue[1:] {
		read := queue[0].Captures()
		for slot := range queue[0].NumInputs() {
			if v, given := queue[0].Input(slot); given {
				read = append(read, v)
			}
		}
		for _, v := range read {
			if producer, _, computed := v.Producer(); !computed {
				names[v.Name()] = true
			} else if !seen[producer] {
				seen[producer], queue = true, append(queue, producer)
			}
		}
	}
	return func(input string) bool { return !inMain || names[input] }
}

// suggestedSizes returns sizes worth trying: those of the failing node's operands and of the inputs, their doubles (for a stride), and the
// total length of a cache.
func (s *search) suggestedSizes(t *trial) (sizes []int) {
	n := t.failure.node
	var found []int64
	for slot := range n.NumInputs() {
		if v, given := n.Input(slot); given {
			found = append(found, knownSizes(t.types().Type(v))...)
			found = append(found, smallConstant(n, slot)...)
		}
	}
	for _, a := range n.Attributes() {
		if a.Name() == "nodes_featureids" {
			found = append(found, slices.Max(append(a.Ints(), 0))+1)
		}
		found = append(found, int64(len(a.Floats())))
	}
	for _, in := range s.inputs {
		found = append(found, t.shapes[in].Dims()...)
	}
	const most, largest = 16, 1 << 20
	for _, size := range found {
		if size > 0 && size <= largest && len(sizes) < most && !slices.Contains(sizes, int(size)) {
			sizes = append(sizes, int(size))
		}
	}
	for _, size := range slices.Clone(sizes) {
		sizes = append(sizes, 2*size)
	}
	return append(sizes, s.sizeOfRole(totalRole, t))
}
