package runner_test

import (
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
