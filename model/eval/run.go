package eval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval/internal/workers"
	"onnxtui/model/onnxpb"
)

// A run is the state of one evaluation of a plan.
type run struct {
	ctx        context.Context
	plan       *Plan
	options    Options
	memory     *memoryBudget
	workers    *workers.Pool
	cache      *Cache
	prefetched prefetchQueue

	current activeNode
	scopes  []Scope

	// overhead is the total time spent on reading weights and in the observer. [Step.Duration] leaves it out.
	overhead time.Duration

	generators map[model.Node]*rand.Rand
}

// activeNode is the innermost node that is running.
type activeNode struct {
	frame   *frame
	planned *plannedNode
	mark    memoryMark // from when the node started
}

// maxThreads caps [Options.Threads], except on a machine with more cores, so that a huge value does not start that many goroutines.
const maxThreads = 64

func newRun(ctx context.Context, p *Plan, o Options) *run {
	threads := runtime.GOMAXPROCS(0)
	if o.Threads > 0 {
		threads = min(o.Threads, max(threads, maxThreads))
	}
	r := &run{ctx: ctx, plan: p, options: o, memory: newMemoryBudget(o.Memory), workers: workers.New(threads)}
	r.prefetched = prefetchQueue{upcoming: p.largeWeights, reads: map[*onnxpb.TensorProto]*weightRead{}}
	r.memory.reusesMemory = o.Observer == nil || o.Transient
	r.memory.evictCaches = func() {
		r.cancelReads()
		r.clearCache()
	}
	r.useCache()
	return r
}

// close releases the run's memory, so that the cache's next run can reuse it.
func (r *run) close(main *frame) {
	r.cancelReads()
	r.workers.Close()
	r.clear(main)
	r.memory.releaseSince(memoryMark{})
}

// A frame holds the values of one run of one graph.
type frame struct {
	graph          *model.Graph
	values         []array.Value // by [model.Value.Index]
	outer          *frame
	callAttributes op.CallAttributes // of the call of the function that the graph is in

	plan  *graphPlan
	memos []memo // by [plannedNode.index]; nil unless the run is [Options.Stepping]
}

// owner returns the frame that holds a value.
func (f *frame) owner(v model.Value) *frame {
	for f.graph != v.Graph() {
		f = f.outer
	}
	return f
}

// omitted marks, in a function's frame, an input that the caller omits.
type omitted struct{}

func (omitted) Type() model.Type { return model.Type{} }

// An observerError is passed up unchanged, since no node is at fault.
type observerError struct{ error }

func (e observerError) Unwrap() error { return e.error }

func (r *run) newFrame(g *model.Graph, outer *frame, callAttributes op.CallAttributes) *frame {
	plan := r.plan.graphs[g]
	f := &frame{graph: g, values: make([]array.Value, plan.numValues), outer: outer, callAttributes: callAttributes, plan: plan}
	if r.options.Stepping {
		f.memos = r.cache.memosOf(plan)
	}
	return f
}

// store puts a value in a frame, and releases the value that was there. A nil v only releases.
func (r *run) store(f *frame, valueIndex int, v array.Value) {
	r.memory.addRef(v, 1)
	r.memory.addRef(f.values[valueIndex], -1)
	f.values[valueIndex] = v
}

func (r *run) clear(f *frame) {
	for valueIndex := range f.values {
		r.store(f, valueIndex, nil)
	}
}

// load returns a value, which is nil if it is omitted. It reads a weight on its first use.
func (r *run) load(f *frame, v model.Value) (array.Value, error) {
	f = f.owner(v)
	switch known := f.values[v.Index()]; known.(type) {
	case nil:
	case omitted:
		return nil, nil
	default:
		return known, nil
	}
	t, isWeight := v.Initializer()
	if !isWeight {
		return nil, fmt.Errorf("%q is needed before it can be computed, since the graph has a cycle", v.Name())
	}
	defer r.memory.releaseSince(r.memory.mark())
	weight, err := r.Read(t)
	if err != nil {
		return nil, fmt.Errorf("the weight %q cannot be read: %w", v.Name(), err)
	}
	r.store(f, v.Index(), weight)
	return weight, nil
}

func (r *run) output(f *frame, out port) (array.Value, error) {
	if out.value == (model.Value{}) {
		return nil, fmt.Errorf("nothing defines %q, which is an output of %s", out.Name, f.graph.Label())
	}
	value, err := r.load(f, out.value)
	if value == nil && err == nil {
		err = fmt.Errorf("%q is an output of %s, but it is also an input that the caller omits", out.Name, f.graph.Label())
	}
	return value, err
}

func (r *run) runNodes(f *frame) error {
	nodes := f.plan.nodes
	for i := range nodes {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if len(r.scopes) == 0 {
			r.prefetch(f, i)
		}
		if err := r.runNode(f, &nodes[i]); err != nil {
			_, isInner := errors.AsType[*Failure](err)
			if _, isObserver := errors.AsType[observerError](err); isInner || isObserver {
				return err
			}
			return &Failure{nodes[i].node.Node, slices.Clone(r.scopes), err}
		}
	}
	return r.ctx.Err()
}

func (r *run) runNode(f *frame, p *plannedNode) error {
	if p.err != nil {
		return p.err
	}
	n := p.node
	n.Caller = f.callAttributes
	inputs, err := r.loadInputs(f, p)
	if err != nil {
		return err
	}
	var start time.Time
	if r.options.Progress != nil || r.options.Observer != nil {
		start = time.Now()
	}
	overhead := r.overhead
	outputs, err := r.compute(f, p, n, inputs)
	if err != nil {
		return err
	}
	if progress := r.options.Progress; progress != nil {
		progress(Step{Node: n.Node, Within: slices.Clone(r.scopes), Duration: time.Since(start) - (r.overhead - overhead)})
	}
	if observe := r.options.Observer; observe != nil {
		done := time.Now()
		err := observe(Step{n.Node, slices.Clone(r.scopes), wrapAll(inputs), wrapAll(outputs), done.Sub(start) - (r.overhead - overhead)})
		if r.overhead += time.Since(done); err != nil {
			return observerError{err}
		}
	}
	for _, valueIndex := range p.lastUses {
		r.store(f, valueIndex, nil)
	}
	return nil
}

func (r *run) loadInputs(f *frame, p *plannedNode) (inputs []array.Value, err error) {
	inputs = make([]array.Value, p.node.NumInputs())
	for slot := range inputs {
		v, given := p.node.Input(slot)
		if !given {
			continue
		}
		// An observer is shown the whole input.
		if v.IsWeight() && p.readsPartially(slot) && r.options.Observer == nil && f.owner(v).values[v.Index()] == nil {
			t, _ := v.Initializer()
			if lazy, isLarge := openLarge(t); isLarge {
				inputs[slot] = lazy
				continue
			}
		}
		if inputs[slot], err = r.load(f, v); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// compute runs a node, and stores the outputs that it names.
func (r *run) compute(f *frame, p *plannedNode, n op.Node, inputs []array.Value) (outputs []array.Value, err error) {
	outer := r.current
	r.current = activeNode{f, p, r.memory.mark()}
	defer func() {
		r.memory.releaseSince(r.current.mark)
		if r.current = outer; len(r.scopes) == 0 && r.options.Cache == nil {
			r.clearCache()
		}
	}()
	switch {
	case p.function != nil:
		outputs, err = r.callFunction(n, p.function, inputs)
	case f.memos != nil && p.isPure:
		outputs, err = r.runMemoized(&f.memos[p.index], p.kernel, n, inputs)
	default:
		outputs, err = p.kernel.Run(r, n, inputs)
	}
	if err != nil {
		return nil, err
	}
	for slot := range outputs {
		if v, named := n.Output(slot); named {
			r.store(f, v.Index(), outputs[slot])
		} else {
			outputs[slot] = nil
		}
	}
	return outputs, nil
}
