package reference_test

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/create"
)

func TestNewMLPsMatchNumpy(t *testing.T) {
	Python(t)
	type job struct {
		Path    string
		Network create.Network
	}
	var jobs []job
	for _, activation := range []string{"tanh", "sigmoid", "relu", "linear"} {
		for opset, final := range map[int64]string{0: "", 7: "linear", 26: "sigmoid"} {
			n := create.Network{Activation: activation, Final: final, Layers: Must(create.RandomLayers([]int{7, 5, 5, 3}, 1))}
			jobs = append(jobs, job{save(t, Must(create.MLP(n, create.Header{Opset: opset}))), n})
		}
	}
	for i, difference := range Ask[float64](t, "mlp_outputs.py", jobs) {
		if difference > 1e-5 {
			t.Errorf("%s then %q differs by %g", jobs[i].Network.Activation, jobs[i].Network.Final, difference)
		}
	}
}
