package running

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// ScopesOf returns the iterations and calls in which a node's values were recorded. It reports false if the node did not run.
func ScopesOf(r *recording.Recording, n model.Node) ([]eval.Scope, bool) {
	for slot := range n.NumOutputs() {
		if v, named := n.Output(slot); named && r.Value(v) != nil {
			return r.Value(v).Within, true
		}
	}
	return nil, false
}

// ScopeActions returns the keys that choose the iteration or the call whose values a node shows, if there are several.
func ScopeActions(app ui.App, at ui.Place) (actions []ui.Action) {
	r := app.State().Run.Recording
	if r == nil || !at.IsNode() {
		return nil
	}
	within, _ := ScopesOf(r, at.Node)
	for depth, scope := range slices.Backward(within) {
		if count := r.Iterations(scope.Node); count > 1 {
			actions = iterationActions(app, within, depth, count)
			break
		}
	}
	for depth, scope := range slices.Backward(within) {
		if f := scope.Node.Function(); f != nil {
			choose := func() { chooseCall(app, within[:depth], scope.Node) }
			return append(actions, ui.Bind("F", "call", "Choose the call of the function whose values are shown", choose))
		}
	}
	return actions
}

func iterationActions(app ui.App, within []eval.Scope, depth, count int) []ui.Action {
	current := within[depth].Iteration
	// If the run for the previous key is still in progress, count from the iteration that it requested.
	if _, isRunning := app.Task(RunTask); isRunning {
		if focus := app.State().Run.Focus; len(focus) > depth && focus[depth].Node == within[depth].Node {
			current = focus[depth].Iteration
		}
	}
	goTo := func(iteration int) {
		focus := slices.Clone(within)
		focus[depth].Iteration = (iteration + count) % count
		rerunWithFocus(app, focus)
	}
	ask := func() {
		number := dialog.NewReplacingField(strconv.Itoa(current))
		fields := []dialog.Field{{Label: "iteration", Hint: fmt.Sprintf("From 0 to %s.", display.Count(count-1)), Control: number}}
		form := &dialog.Form{Title: runner.Label(within[depth].Node, nil), SubmitLabel: "show", Fields: dialog.FixedFields(fields...)}
		form.Plan = func() (dialog.Plan, error) {
			iteration, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(number.Value()), ",", ""))
			if err != nil || iteration < 0 || iteration >= count {
				return dialog.Plan{}, fmt.Errorf("enter a number from 0 to %s", display.Count(count-1))
			}
			return dialog.Plan{Do: func() { goTo(iteration) }}, nil
		}
		form.Open(app, 0)
	}
	return []ui.Action{
		ui.Bind("I", "iteration", "Choose the iteration whose values are shown", ask),
		ui.Bind(".", "next", "Show the next iteration", func() { goTo(current + 1) }),
		ui.Bind(",", "previous", "Show the previous iteration", func() { goTo(current - 1) }),
	}
}

// chooseCall lets the user choose among the nodes in current's graph that call the same function.
func chooseCall(app ui.App, outer []eval.Scope, current model.Node) {
	var calls []model.Node
	for n := range current.Graph().Nodes() {
		if n.Function() == current.Function() {
			calls = append(calls, n)
		}
	}
	if len(calls) == 1 {
		app.ShowInfo(runner.Label(current, nil) + " is the only call of this function in its graph")
		return
	}
	dialog.Choose(app, "Show the values of the call", widget.Rows{
		Len: len(calls), Draw: func(i, _ int) text.Line { return text.Plain(display.Truncate(runner.Label(calls[i], nil), 400)) },
		Match: func(i int, f widget.Filter) bool { return f.Matches(runner.Label(calls[i], nil)) },
	}, func(i int) { rerunWithFocus(app, append(slices.Clip(outer), eval.Scope{Node: calls[i]})) })
}

// rerunWithFocus runs the same snapshot on the same inputs again, and records another iteration or call.
func rerunWithFocus(app ui.App, focus []eval.Scope) {
	run := &app.State().Run
	earlier, options := run.Recording, run.Recording.Options
	run.Focus, options.Focus = focus, focus
	record(app, func(ctx context.Context, progress ui.Progress) (*recording.Recording, error) {
		return options.Record(ctx, earlier.Model, earlier.Inputs, progress)
	}, func() {})
}
