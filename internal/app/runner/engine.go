package runner

import (
	"context"
	"time"

	"onnxtui/model"
	"onnxtui/model/eval"
)

// An Engine runs models.
type Engine interface {
	// Name returns the engine as --engine takes it.
	Name() string

	// Load prepares runs of a model. The caller must close the session.
	Load(ctx context.Context, m *model.Model) (Session, error)
}

// A Session runs one model, one run at a time.
type Session interface {
	// Run is like [eval.Plan.Run]. The duration excludes loading and the observer.
	Run(ctx context.Context, inputs map[string]eval.Value, o eval.Options) (map[string]eval.Value, time.Duration, error)

	// IsLive reports whether [eval.Options.Progress] is called as the nodes run, at no cost. Otherwise, setting Progress requests a
	// profile, Progress is called after the run, and nodes in subgraphs and functions give no steps.
	IsLive() bool

	// Notes returns remarks about the runs so far, such as which values could not be shown.
	Notes() []string

	Close()
}

// Builtin is the engine of package eval.
type Builtin struct{}

// Name implements [Engine].
func (Builtin) Name() string { return "builtin" }

// Load implements [Engine].
func (Builtin) Load(_ context.Context, m *model.Model) (Session, error) {
	return builtinSession{eval.NewPlan(m)}, nil
}

type builtinSession struct{ plan *eval.Plan }

func (s builtinSession) Run(
	ctx context.Context, inputs map[string]eval.Value, o eval.Options,
) (map[string]eval.Value, time.Duration, error) {
	var observing time.Duration
	if observe := o.Observer; observe != nil {
		o.Observer = func(step eval.Step) error {
			start := time.Now()
			defer func() { observing += time.Since(start) }()
			return observe(step)
		}
	}
	start := time.Now()
	outputs, err := s.plan.Run(ctx, inputs, o)
	return outputs, time.Since(start) - observing, err
}

func (builtinSession) IsLive() bool { return true }

func (builtinSession) Notes() []string { return nil }

func (builtinSession) Close() {}
