package onnxruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"onnxtui/internal/base/memory"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A session is a [runner.Session]. After an error that is no failure of the model, its next run starts a new process.
type session struct {
	engine Engine
	model  *model.Model
	notes  []string

	process           *process
	runtime, provider string
	copy              *modelCopy
	settings          *settings

	// loaded is the variant that the process holds, and outputs are its outputs.
	loaded  *variant
	outputs []string

	isProviderChecked bool
}

func (s *session) IsLive() bool { return false }

func (s *session) Notes() []string { return slices.Clone(s.notes) }

func (s *session) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}

func (s *session) Close() {
	if s.process != nil {
		s.process.kill()
		s.process = nil
	}
}

// A run is one call of [session.Run].
type run struct {
	*session
	ctx     context.Context
	inputs  map[string]eval.Value
	options eval.Options

	// durations holds the profile.
	durations map[model.Node]time.Duration
}

func (s *session) Run(ctx context.Context, inputs map[string]eval.Value, o eval.Options) (map[string]eval.Value, time.Duration, error) {
	if err := checkInputs(s.model.Graph(), inputs); err != nil {
		return nil, 0, err
	}
	r := &run{session: s, ctx: ctx, inputs: inputs, options: o}
	var result result
	err := r.prepare()
	if err == nil {
		stop := context.AfterFunc(ctx, s.process.kill)
		result, err = r.runAll()
		stop()
	}
	err = cmp.Or(ctx.Err(), err)
	if _, isFailure := errors.AsType[*eval.Failure](err); err != nil && !isFailure {
		s.Close()
		return nil, 0, err
	}
	return result.outputs, result.duration, err
}

// checkInputs keeps a wrong input from being taken for the failure of a node.
func checkInputs(g *model.Graph, inputs map[string]eval.Value) error {
	for _, port := range g.Inputs() {
		if inputs[port.Name].IsZero() {
			return fmt.Errorf("the input %q (%s) is not given", port.Name, port.Type)
		}
	}
	for name, given := range inputs {
		switch v, defined := g.Value(name); {
		case !defined || !v.IsInput():
			return fmt.Errorf("the model has no input %q", name)
		case given.IsZero():
		case v.IsWeight() && g.Model().Header().IRVersion < 4:
			return fmt.Errorf("onnxruntime takes no value for the weight %q in a model before IR 4; use the built-in engine", name)
		case v.Type().Kind != model.OptionalKind && given.Type().Contradicts(v.Type()):
			return fmt.Errorf("the input %q must be %s, and is %s", name, v.Type(), given.Type())
		}
	}
	return nil
}

// prepare makes sure of a process with the run's settings, and of a copy of the model.
func (r *run) prepare() (err error) {
	wanted := settings{r.options.Threads, min(memory.Limit(r.options.Memory), math.MaxInt64/2), int64(r.options.Seed)}
	if r.settings != nil && *r.settings != wanted {
		r.Close()
	}
	if r.process == nil {
		if err := r.start(r.ctx); err != nil {
			return err
		}
	}
	if r.settings = &wanted; r.copy == nil {
		r.copy, err = newCopy(r.ctx, r.model, r.process.folder)
	}
	return err
}

// A result is what one variant gave.
type result struct {
	outputs  map[string]eval.Value
	duration time.Duration
}

func (r *run) runAll() (result, error) {
	plain, err := r.runOptimized()
	if refused, isRefusal := errors.AsType[*refusal](err); isRefusal {
		return r.explain(refused)
	}
	if err != nil {
		return result{}, err
	}
	if r.options.Progress != nil {
		for _, n := range r.copy.order {
			r.options.Progress(eval.Step{Node: n, Duration: r.durations[n]})
		}
	}
	if r.options.Observer != nil {
		err = r.observe(plain)
	}
	return plain, err
}

func (r *run) runOptimized() (result, error) {
	v := variant{length: r.copy.whole(), optimized: true}
	var err error
	switch {
	case r.options.Progress != nil || r.provider != cpuProvider && !r.isProviderChecked:
		err = r.profile(v)
	case r.loaded == nil || *r.loaded != v:
		// A cache asks for a warm run, and an observer has made the process let go of this variant.
		isRepeat := r.options.Cache != nil && r.loaded != nil
		if err = r.load(v, request{}); err == nil && isRepeat {
			_, err = r.execute(nil)
		}
	}
	if err != nil {
		return result{}, err
	}
	return r.execute(nil)
}

// load takes the request's Profile and SaveAs. Its error is a [*refusal] if the model is at fault.
func (r *run) load(v variant, q request) error {
	file, outputs, err := r.copy.marshal(v)
	if err != nil {
		return err
	}
	q.Do, q.settings, q.Provider, q.DataFolder, q.Optimize = "load", *r.settings, r.provider, r.copy.dataFolder, v.optimized
	q.Memory += r.copy.bytes // the limit is for values, and onnxruntime counts its weights too
	r.loaded = nil
	switch answer, err := r.process.call(r.ctx, q, file); {
	case err != nil:
		return err
	case answer.Error != "":
		return &refusal{message: answer.Error, atLoad: true}
	case !slices.Contains(answer.Providers, r.provider):
		return fmt.Errorf("%s could not start %s%s; install the drivers and libraries that it needs, or choose another provider",
			r.runtime, r.provider, r.process.lastWords())
	}
	r.loaded, r.outputs = &v, outputs
	return nil
}

// send gives the inputs to the loaded variant, with a request to run or to profile.
func (r *run) send(q request) (reply, error) {
	var body [][]byte
	q.Inputs, q.Outputs = []valueHeader{}, [][]byte{}
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		if h := describe(raw.Of(r.inputs[name]), &body); h.Kind != "none" {
			h.Name = []byte(name)
			q.Inputs = append(q.Inputs, h)
		}
	}
	for _, name := range r.outputs {
		q.Outputs = append(q.Outputs, []byte(name))
	}
	answer, err := r.process.call(r.ctx, q, body...)
	if err == nil && answer.Error != "" {
		err = &refusal{message: answer.Error}
	}
	return answer, err
}
