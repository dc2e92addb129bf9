package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"onnxtui/internal/app/trainer"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/hints"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

func TestThePageOfKeysIsCurrent(t *testing.T) {
	p := openSketch(t, `graph b {; t = Relu x; output t; }; input x f32[n,2]; input c bool[]; weight w f32[2,2]; weight unused f32[1]
		h = MatMul x w name=/a/MatMul; y = If c then_branch=@b else_branch=@b; output y f32[n,2]`)
	p.run("meta set k v").run("optimizer add sgd params=w").run("scheduler add step")
	navigation := widget.NavigationActions(nil, 0, 0)
	rowsByPane := map[string][]string{}
	for _, kind := range paneKinds() {
		rowsByPane[kind.title] = without(keyRows(paneActions(t, p, kind.title)), keyRows(navigation))
	}
	onlyNodes := without(rowsByPane["Nodes"], rowsByPane["Graph"])
	shared := without(rowsByPane["Nodes"], onlyNodes)
	rowsByPane["Nodes"], rowsByPane["Graph"] = onlyNodes, without(rowsByPane["Graph"], shared)

	var page strings.Builder
	table := func(title string, rows []string) {
		fmt.Fprintf(&page, "\n### %s\n\n| keys | action |\n| --- | --- |\n%s", title, strings.Join(rows, ""))
	}
	p.goToPane("Nodes").press("end left left [")
	p.pressWithoutWaiting("r")
	p.hints = hints.Shapes()
	p.jumps.forward = p.jumps.back
	table("Everywhere", keyRows(slices.Concat(navigation, p.globalActions())))
	for _, kind := range paneKinds() {
		if kind.title == "Nodes" {
			table("Nodes and Graph", shared)
		}
		table(kind.title, rowsByPane[kind.title])
	}
	Documented(t, "keys.md", page.String())
}

// keyRows returns a table row for each action that has help, without repeats.
func keyRows(actions []ui.Action) (rows []string) {
	for _, a := range actions {
		if row := fmt.Sprintf("| `%s` | %s |\n", strings.Join(a.Keys, "` `"), a.Help); a.Help != "" && !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func without(rows, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(unwanted, row) })
}

// paneActions collects a pane's actions in the situations that offer different ones.
func paneActions(t *testing.T, p *user, title string) (actions []ui.Action) {
	collect := func(q *user) { actions = append(actions, q.pane(q.active).Actions()...) }
	if title == ui.RunPane {
		return runPaneActions(t)
	}
	p.goToPane(title).press("home")
	for range 12 {
		collect(p)
		p.press("down")
	}
	switch title {
	case "Overview":
		collect(openSketch(t, fork).press("right"))
	case "Nodes", "Graph":
		p.JumpTo(ui.AtNode(p.state.Model().Graph().Node(1).Subgraphs()[0].Node(0)))
		collect(p)
		p.press("o end")
		collect(inLoop(t).goToPane(title))
		inFunction := openSketch(t, calledTwice).press("r").goToPane(title)
		inFunction.JumpTo(ui.AtNode(inFunction.state.Model().Functions()[0].Body().Node(0)))
		collect(inFunction.press("home").goToPane(title).press("down"))
	case "Training":
		collect(openSketch(t, fork).run("loss add mse").goToPane(title))
		collect(trainedOnce(t).press("t"))
	}
	return actions
}

func runPaneActions(t *testing.T) (actions []ui.Action) {
	p := inLoop(t)
	users := []*user{
		p, openSketch(t, calledTwice).press("r down"), openSketch(t, quantized).press("r p"), openSketch(t, halfNorm+"output n").press("r"),
	}
	for _, q := range users {
		actions = append(actions, q.pane(q.active).Actions()...)
	}
	p.press("home")
	p.state.Training.Data = &trainer.Data{}
	return append(actions, p.pane(p.active).Actions()...)
}
