package onnxruntime

import (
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

// A run is one call of [session.Run].
type run struct {
	*session
	ctx     context.Context
	inputs  map[string]eval.Value
	options eval.Options

	// durations holds each node's time, if the run is profiled.
	durations map[model.Node]time.Duration
}

// prepare starts a process with the run's settings and copies the model, unless both exist already.
func (r *run) prepare() (err error) {
	wanted := processSettings{r.options.Threads, min(memory.Limit(r.options.Memory), math.MaxInt64/2), int64(r.options.Seed)}
	if r.settings != nil && *r.settings != wanted {
		r.Close()
	}
	if r.process == nil {
		if err := r.start(r.ctx); err != nil {
			return err
		}
	}
	if r.settings = &wanted; r.copy == nil {
		folder, dataFolder := r.process.folder, r.dataFolder
		r.copy, err = runCancelable(r.ctx, func() (*modelCopy, error) { return newModelCopy(r.ctx, r.model, folder, dataFolder) })
	}
	return err
}

// runCancelable returns as soon as the context is canceled, and lets the work finish in the background. Unlike interrupt.Run, it turns a
// panic into an error.
func runCancelable[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil { // the TUI can recover only on its own goroutines
				done <- fmt.Errorf("a fault in onnxtui: %v", fault)
			}
		}()
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		return value, err
	}
}

// A runResult is the outputs and the time of one variant.
type runResult struct {
	outputs  map[string]eval.Value
	duration time.Duration
}

func (r *run) runAll() (runResult, error) {
	optimized, err := r.runOptimized()
	if runErr, isRuntimeError := errors.AsType[*runtimeError](err); isRuntimeError {
		return r.explain(runErr)
	}
	if err != nil {
		return runResult{}, err
	}
	if r.options.Progress != nil {
		for _, n := range r.copy.order {
			r.options.Progress(eval.Step{Node: n, Duration: r.durations[n]})
		}
	}
	if r.options.Observer != nil {
		err = r.observe(optimized)
	}
	return optimized, err
}

func (r *run) runOptimized() (runResult, error) {
	v := variant{length: r.copy.fullLength(), optimized: true}
	var err error
	switch {
	case r.options.Progress != nil || r.provider != cpuProvider && !r.isProviderChecked:
		err = r.profile(v)
	case r.loaded == nil || *r.loaded != v:
		// A run with a cache is a timed repeat. If an observer's run has unloaded this variant, warm it up again.
		isRepeat := r.options.Cache != nil && r.loaded != nil
		if err = r.load(v, request{}); err == nil && isRepeat {
			_, err = r.execute(nil)
		}
	}
	if err != nil {
		return runResult{}, err
	}
	return r.execute(nil)
}

// load loads a variant, with the Profile and SaveAs of req. The error is a [*runtimeError] if the model is at fault.
func (r *run) load(v variant, req request) error {
	source := r.copy
	file, err := runCancelable(r.ctx, func() (modelFile, error) { return source.marshal(v) })
	if err != nil {
		return err
	}
	req.Do, req.processSettings, req.Provider, req.DataFolder, req.Optimize = "load", *r.settings, r.provider, r.dataFolder, v.optimized
	req.Memory += r.copy.weightBytes // the limit is for values, and onnxruntime counts its weights too
	r.loaded = nil
	switch answer, err := r.process.call(r.ctx, req, file.encoded); {
	case err != nil:
		return err
	case answer.Error != "":
		return &runtimeError{message: answer.Error, atLoad: true}
	case !slices.Contains(answer.Providers, r.provider):
		return fmt.Errorf("%s could not start %s%s; install the drivers and libraries that it needs, or choose another provider",
			r.runtime, r.provider, r.process.stderr.lastLineClause())
	}
	r.loaded, r.outputNames = &v, file.outputs
	return nil
}

// send gives the inputs to the loaded variant, with a request to run or to profile.
func (r *run) send(req request) (reply, error) {
	var body [][]byte
	req.Inputs, req.Outputs = []valueHeader{}, [][]byte{}
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		if h := encodeValue(raw.Of(r.inputs[name]), &body); h.Kind != "none" {
			h.Name = []byte(name)
			req.Inputs = append(req.Inputs, h)
		}
	}
	for _, name := range r.outputNames {
		req.Outputs = append(req.Outputs, []byte(name))
	}
	answer, err := r.process.call(r.ctx, req, body...)
	if err == nil && answer.Error != "" {
		err = &runtimeError{message: answer.Error}
	}
	return answer, err
}
