// Package onnxruntime runs models on the user's own onnxruntime, in a Python child process.
//
// The outputs and the time come from a run with onnxruntime's default optimizations. An observer sees a second run, of a copy that has no
// optimizations and returns every value of the main graph. Nodes in subgraphs and functions give no steps.
package onnxruntime

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// An Engine is a [runner.Engine]. The zero value works.
type Engine struct {
	// Python is a path or a command. By default it is $ONNXTUI_PYTHON, or else python3.
	Python string

	// Provider is an execution provider, such as "CUDA" or "CUDAExecutionProvider". By default it is the CPU.
	Provider string
}

// Name implements [runner.Engine].
func (Engine) Name() string { return "onnxruntime" }

// Load implements [runner.Engine]. An invalid model is reported as a failure of the first run.
func (e Engine) Load(ctx context.Context, m *model.Model) (runner.Session, error) {
	s := &session{engine: e, model: m}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s, nil
}

func (s *session) start(ctx context.Context) error {
	python, err := findPython(s.engine.Python)
	if err != nil {
		return err
	}
	if s.process, err = startProcess(python); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, s.process.kill)()
	s.loaded, s.settings, s.copy = nil, nil, nil
	hello, err := s.process.handshake(ctx)
	switch {
	case err != nil:
		return err
	case hello.Missing == "numpy" || hello.Missing == "onnxruntime":
		return fmt.Errorf("%s has no module %s; install it with `%[1]s -m pip install onnxruntime`, or %[3]s",
			python, hello.Missing, pythonAdvice)
	case hello.Error != "":
		return fmt.Errorf("%s cannot import onnxruntime and numpy (%s); install them again, or %s",
			python, cleanMessage(hello.Error), pythonAdvice)
	}
	s.runtime = "onnxruntime " + display.Truncate(hello.Version, 40)
	s.dataFolder = dataFolderFor(hello.Version, s.process.folder)
	s.provider, err = s.chooseProvider(hello)
	return err
}

const (
	providerSuffix = "ExecutionProvider"
	cpuProvider    = "CPU" + providerSuffix
)

func (s *session) chooseProvider(hello reply) (string, error) {
	wanted := cmp.Or(s.engine.Provider, cpuProvider)
	isWanted := func(name string) bool {
		return strings.EqualFold(name, wanted) || strings.EqualFold(name, wanted+providerSuffix)
	}
	if i := slices.IndexFunc(hello.Providers, isWanted); i >= 0 {
		return hello.Providers[i], nil
	}
	available := strings.ReplaceAll(strings.Join(hello.Providers, ", "), providerSuffix, "")
	if i := slices.IndexFunc(hello.KnownProviders, isWanted); i >= 0 {
		return "", fmt.Errorf("%s in %s was built without %s; "+
			"install a package that has it, such as onnxruntime-gpu for CUDA, or choose from %s",
			s.runtime, s.process.python, hello.KnownProviders[i], available)
	}
	return "", fmt.Errorf("%s knows no provider %q; choose from %s", s.runtime, wanted, available)
}
