package onnxruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"onnxtui/internal/base/irversion"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A session is a [runner.Session]. After an error other than a failure of the model, the next run starts a new process.
type session struct {
	engine Engine
	model  *model.Model
	notes  []string

	process           *process
	runtime, provider string
	dataFolder        string
	copy              *modelCopy
	settings          *processSettings

	// loaded is the variant that the process holds, and outputNames are its outputs.
	loaded      *variant
	outputNames []string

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

func (s *session) Run(ctx context.Context, inputs map[string]eval.Value, o eval.Options) (map[string]eval.Value, time.Duration, error) {
	if err := checkInputs(s.model.Graph(), inputs); err != nil {
		return nil, 0, err
	}
	r := &run{session: s, ctx: ctx, inputs: inputs, options: o}
	var result runResult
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

// checkInputs rejects missing and invalid inputs, which onnxruntime's errors would make look like a failure of the model.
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
		case v.IsWeight() && g.Model().Header().IRVersion < irversion.UnlistedInitializers:
			return fmt.Errorf("onnxruntime takes no value for the weight %q in a model before IR 4; use the built-in engine", name)
		case v.Type().Kind != model.OptionalKind && given.Type().Contradicts(v.Type()):
			return fmt.Errorf("the input %q must be %s, and is %s", name, v.Type(), given.Type())
		}
	}
	return nil
}
