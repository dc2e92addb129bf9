// Package runner runs a model and reports on the run: statistics, times, the node that failed, and the cause of a NaN.
package runner

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// Options says what to find out. The zero value gives the outputs.
type Options struct {
	// Engine is [Builtin] if it is nil.
	Engine Engine

	// Memory, Threads, Seed and Reseed are as in [eval.Options].
	Memory  int64
	Threads int
	Seed    uint64
	Reseed  bool

	// All asks for [Report.Values], and Profile for [Report.Timings].
	All, Profile bool

	// Repeat is the number of timed runs after a warm-up run.
	Repeat int

	// NoWeightCache makes each repeated run read the weights again, which takes less memory.
	NoWeightCache bool

	// Keep receives each of [Report.Values] with its data, which is valid only during the call. An error ends the run.
	Keep func(Value) error

	// Observer receives each step of the first run. The step's values are valid only during the call.
	Observer func(eval.Step) error

	// Progress receives the number of finished nodes of the main graph, over all runs of a stage. With a session that is not live, it
	// receives the number of finished runs.
	Progress func(stage string, done, total int64)
}

// A Report is what a run showed.
type Report struct {
	// Outputs holds the outputs that were computed, in the model's order.
	Outputs []Value

	// Values holds the main graph's inputs and then its nodes' results, without their data.
	Values []Value

	// Duration excludes the time for statistics. With [Options.Repeat], Duration and Timings are medians.
	Duration time.Duration

	// Timings has the nodes in the order in which they first finished.
	Timings []Timing

	// Failure has the zero Node if the engine names none.
	Failure *eval.Failure

	// NonFinite is the cause of a NaN or an infinity that is in an output, or that the failing node reads as a size or an index.
	NonFinite *Cause

	// Notes holds the notes of the [Session].
	Notes []string
}

// A Value is one value of the main graph.
type Value struct {
	Name string
	Type model.Type
	Data array.Value
	Statistics
}

// A job is one call of [Options.Run].
type job struct {
	Options
	ctx     context.Context
	graph   *model.Graph
	session Session
	inputs  map[string]eval.Value
	report  Report
	cache   *eval.Cache
}

// Run runs a model. A node that fails is reported in [Report.Failure], and is not an error.
func (o Options) Run(ctx context.Context, m *model.Model, inputs map[string]eval.Value) (*Report, error) {
	o.Threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	session, err := cmp.Or[Engine](o.Engine, Builtin{}).Load(ctx, m)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	j := &job{Options: o, ctx: ctx, graph: m.Graph(), session: session, inputs: inputs}
	if o.Repeat > 0 && !o.NoWeightCache {
		j.cache = new(eval.Cache)
	}
	err = j.runFirst()
	if err == nil && o.Repeat > 0 && j.report.Failure == nil {
		err = j.repeat()
	}
	if j.cache = nil; err == nil {
		err = j.findCause()
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	j.report.Notes = session.Notes()
	return &j.report, nil
}

func (j *job) engineOptions() eval.Options {
	return eval.Options{Memory: j.Memory, Threads: j.Threads, Seed: j.Seed, Reseed: j.Reseed, Transient: true, Cache: j.cache}
}

// A pass is one run of the model within a job.
type pass struct {
	stage    string
	index    int // among the runs of the stage
	count    int
	observer func(eval.Step) error
	profiler *profiler
}

func (j *job) run(p pass) (map[string]eval.Value, time.Duration, error) {
	options, nodes := j.engineOptions(), int64(j.graph.NumNodes())
	countsNodes := j.Progress != nil && j.session.IsLive()
	if !countsNodes {
		nodes = 1
	}
	done := int64(p.index) * nodes
	if options.Observer = p.observer; p.profiler != nil || countsNodes {
		options.Progress = func(step eval.Step) {
			if p.profiler != nil {
				p.profiler.add(step)
			}
			if countsNodes && len(step.Within) == 0 {
				done++
				j.Progress(p.stage, done, int64(p.count)*nodes)
			}
		}
	}
	if j.Progress != nil {
		j.Progress(p.stage, done, int64(p.count)*nodes)
	}
	return j.session.Run(j.ctx, j.inputs, options)
}

const runningStage = "Running"

func (j *job) runFirst() error {
	p := pass{stage: runningStage, count: j.Repeat + 1, observer: j.Observer, profiler: j.newProfiler()}
	if j.All {
		p.observer = j.observe
		for _, port := range j.graph.DeclaredInputs() {
			if err := j.record(port.Name, j.inputs[port.Name]); err != nil {
				return err
			}
		}
	}
	outputs, duration, err := j.run(p)
	if j.report.Failure, _ = errors.AsType[*eval.Failure](err); err != nil && j.report.Failure == nil {
		return err
	}
	j.report.Duration, j.report.Timings = duration, p.profiler.timings()
	for _, port := range j.graph.Outputs() {
		if v, computed := outputs[port.Name]; computed {
			j.report.Outputs = append(j.report.Outputs, j.describe(port.Name, v))
		}
	}
	return nil
}

func (j *job) describe(name string, v eval.Value) Value {
	return Value{name, v.Type(), raw.Of(v), Measure(j.ctx, raw.Of(v), j.Threads)}
}

func (j *job) observe(step eval.Step) error {
	if j.Observer != nil {
		if err := j.Observer(step); err != nil {
			return err
		}
	}
	if len(step.Within) > 0 {
		return nil
	}
	for slot, v := range step.Outputs {
		if result, named := step.Node.Output(slot); named {
			if err := j.record(result.Name(), v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *job) record(name string, v eval.Value) (err error) {
	if v.IsZero() {
		return nil
	}
	described := j.describe(name, v)
	if j.Keep != nil {
		err = j.Keep(described)
	}
	described.Data = nil
	j.report.Values = append(j.report.Values, described)
	return err
}

func (j *job) repeat() error {
	var durations []time.Duration
	samples := map[model.Node][]time.Duration{}
	for i := range j.Repeat {
		p := pass{stage: runningStage, index: i + 1, count: j.Repeat + 1}
		if j.session.IsLive() { // otherwise each profile would load the model again
			p.profiler = j.newProfiler()
		}
		_, duration, err := j.run(p)
		if failure, failed := errors.AsType[*eval.Failure](err); failed {
			j.report.Failure = failure
			return nil
		} else if err != nil {
			return err
		}
		durations = append(durations, duration)
		for _, t := range p.profiler.timings() {
			samples[t.Node] = append(samples[t.Node], t.Duration)
		}
	}
	j.report.Duration = median(durations)
	for i, t := range j.report.Timings {
		if len(samples[t.Node]) > 0 {
			j.report.Timings[i].Duration = median(samples[t.Node])
		}
	}
	return nil
}

func median(durations []time.Duration) time.Duration {
	slices.Sort(durations)
	return (durations[(len(durations)-1)/2] + durations[len(durations)/2]) / 2
}
