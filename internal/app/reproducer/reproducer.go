// Package reproducer saves the part of a model around a node, with that part's input values, in the layout of ONNX's test data.
package reproducer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/onnxruntime"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// Options says which fragment to save, and how to compute its values. With the zero value, the fragment is the node alone.
type Options struct {
	// Engine, Memory, Threads, Seed and Progress are as in [runner.Options].
	Engine   runner.Engine
	Memory   int64
	Threads  int
	Seed     uint64
	Progress func(stage string, done, total int64)

	// Before is the number of levels of producers in the fragment, and After that of consumers.
	Before, After int

	// Within chooses the call and the iteration of a node that is not in the main graph. By default it is the first.
	Within []eval.Scope
}

// Save runs a model, and atomically writes model.onnx and test_data_set_0 into a folder that is new or empty. The summary says in whole
// sentences what was saved, and what the saved model does when it runs.
func (o Options) Save(
	ctx context.Context, m *model.Model, inputs map[string]eval.Value, node model.Node, folder string,
) (summary string, err error) {
	if node == (model.Node{}) || node.Graph().Model() != m {
		return "", errors.New("a reproducer needs a node of the model; choose one")
	}
	if err := CheckFolder(folder); err != nil {
		return "", err
	}
	o.Engine = cmp.Or[runner.Engine](o.Engine, runner.Builtin{})
	var remarks []string
	frag, err := o.capture(ctx, inputs, node)
	if outer, isCalled := o.enclosing(node); isCalled && errors.Is(err, errCannotExtract) {
		const format = "%s %v, so the reproducer has all of %s."
		remarks = append(remarks, fmt.Sprintf(format, runner.Label(node, nil), err, runner.Label(outer, nil)))
		o.Within = nil
		frag, err = o.capture(ctx, inputs, outer)
	}
	if errors.Is(err, errCannotExtract) {
		err = fmt.Errorf("%s does not run, since nothing calls it; choose another node", runner.Label(node, nil))
	}
	if err != nil {
		return "", err
	}
	saved, given, err := frag.build()
	if err != nil {
		return "", err
	}
	o.progress("Checking the reproducer", 0, 0)
	report, err := runner.Options{Engine: o.Engine, Memory: o.Memory, Threads: o.Threads, Seed: o.Seed}.Run(ctx, saved, given.Values())
	if err != nil {
		return "", err
	}
	o.progress("Saving", 0, 0)
	if err := write(ctx, folder, saved, given.Inputs, report.Outputs); err != nil {
		return "", err
	}
	what := fmt.Sprintf("Saved %s around %s in %s, with %s and %s.",
		display.Plural(len(frag.nodes), "node"), runner.Label(frag.center, frag.within), folder,
		display.Plural(len(given.Inputs), "input"), display.Plural(len(report.Outputs), "output"))
	sentences := slices.Concat([]string{what}, remarks, []string{frag.describeOutcome(report), o.howToRun(folder, len(given.Inputs))})
	return strings.Join(sentences, " "), nil
}

func (o Options) progress(stage string, done, total int64) {
	if o.Progress != nil {
		o.Progress(stage, done, total)
	}
}

// enclosing returns a node of the main graph inside which a node runs.
func (o Options) enclosing(n model.Node) (model.Node, bool) {
	if len(o.Within) > 0 {
		return o.Within[0].Node, true
	}
	m := n.Graph().Model()
	for range len(m.Functions()) + 1 { // functions may call each other in a cycle
		if outer, isInMain := n.Within(m.Graph()); isInMain {
			return outer, true
		}
		n = cmp.Or(firstCall(m, n.Graph().Function()), n)
	}
	return model.Node{}, false
}

func firstCall(m *model.Model, f *model.Function) model.Node {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if f != nil && n.Function() == f {
				return n
			}
		}
	}
	return model.Node{}
}

// describeOutcome says what the fragment does alone, and whether it reproduces the center node's failure or NaN.
func (frag *fragment) describeOutcome(report *runner.Report) string {
	switch {
	case report.Failure != nil:
		return fmt.Sprintf("When it runs, %s.", runner.FailureMessage(report.Failure))
	case frag.failed:
		return "It does not reproduce the failure: alone, it runs."
	case report.NonFinite != nil:
		return fmt.Sprintf("When it runs: %s.", report.NonFinite.Message)
	case frag.isNonFinite:
		return "It does not reproduce the NaN or the infinity: alone, its outputs are finite."
	}
	return "It runs, and its outputs are finite."
}

func (o Options) howToRun(folder string, inputs int) string {
	line := "onnxtui run " + command.Quote(filepath.Join(folder, modelName))
	if inputs > 0 {
		line += " --inputs " + command.Quote(filepath.Join(folder, dataName))
	}
	if engine, isRuntime := o.Engine.(onnxruntime.Engine); isRuntime {
		line += " --engine " + engine.Name()
		if engine.Provider != "" {
			line += " --provider " + command.Quote(engine.Provider)
		}
		if engine.Python != "" {
			line += " --python " + command.Quote(engine.Python)
		}
	}
	if o.Seed != 0 {
		line += fmt.Sprint(" --seed ", o.Seed)
	}
	return "Run it with `" + line + "`."
}
