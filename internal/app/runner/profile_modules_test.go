package runner_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"onnxtui/internal/app/runner"
	. "onnxtui/internal/dev/fixture"
)

func TestAModuleIncludesItsSubmodules(t *testing.T) {
	m := Sketch("input x; a = Relu x name=/net/one/act/Relu; b = Neg a name=/net/one/Neg; c = Abs b name=/net/two/Abs; d = Exp c")
	var profile []runner.Timing
	for n := range m.Graph().Nodes() {
		profile = append(profile, runner.Timing{Node: n, Duration: time.Duration(1 << n.Index())})
	}
	Equal(t, runner.SumByModule(profile), []runner.Total{
		{Name: "net/two", Nodes: 1, Duration: 4}, {Name: "net/one", Nodes: 2, Duration: 3}, {Name: "net/one/act", Nodes: 1, Duration: 1},
	})
}

func TestAModuleAroundNearlyAllNodesIsLeftOut(t *testing.T) {
	var text strings.Builder
	text.WriteString("input v0; y = Neg v10 name=/head/Neg")
	for i := range 10 {
		fmt.Fprintf(&text, "; v%d = Neg v%d name=/net/layer%d/Neg_%[1]d", i+1, i, i/6)
	}
	var profile []runner.Timing
	for n := range Sketch(text.String()).Graph().Nodes() {
		profile = append(profile, runner.Timing{Node: n, Duration: 1})
	}
	Equal(t, runner.SumByModule(profile), []runner.Total{
		{Name: "net/layer0", Nodes: 6, Duration: 6}, {Name: "net/layer1", Nodes: 4, Duration: 4}, {Name: "head", Nodes: 1, Duration: 1},
	})
}
