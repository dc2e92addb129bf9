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
	var page strings.Builder
	shared := widget.NavigationActions(nil, 0, 0)
	table := func(title string, actions []ui.Action) {
		fmt.Fprintf(&page, "\n### %s\n\n| keys | action |\n| --- | --- |\n", title)
		var listed []string
		for _, a := range actions {
			row := fmt.Sprintf("| `%s` | %s |\n", strings.Join(a.Keys, "` `"), a.Help)
			isShared := title != "Everywhere" && slices.ContainsFunc(shared, func(s ui.Action) bool { return s.Help == a.Help })
			if a.Help != "" && !isShared && !slices.Contains(listed, row) {
				listed = append(listed, row)
			}
		}
		page.WriteString(strings.Join(listed, ""))
	}
	for _, kind := range paneKinds() {
		var actions []ui.Action
		p.goToPane(kind.title).press("home")
		for range 12 {
			actions = append(actions, p.pane(p.active).Actions()...)
			p.press("down")
		}
		if kind.title == "Nodes" || kind.title == "Graph" {
			p.JumpTo(ui.AtNode(p.state.Model().Graph().Node(1).Subgraphs()[0].Node(0)))
			actions = append(actions, p.pane(p.active).Actions()...)
			p.press("o end")
		}
		if kind.title == "Training" {
			actions = append(actions, openSketch(t, fork).run("loss add mse").goToPane(kind.title).pane(p.active).Actions()...)
			actions = append(actions, trainedOnce(t).press("t").pane(p.active).Actions()...)
		}
		if kind.title == ui.RunPane {
			actions = runPaneActions(t)
		}
		if kind.title == "Nodes" || kind.title == "Graph" {
			actions = append(actions, inLoop(t).goToPane(kind.title).pane(p.active).Actions()...)
		}
		table(kind.title, actions)
	}
	p.goToPane("Nodes").press("end left left [")
	p.pressWithoutWaiting("r")
	p.hints = hints.Shapes()
	table("Everywhere", append(shared, p.globalActions()...))
	Documented(t, "keys.md", page.String())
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
