package cli

import (
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
)

type runJSON struct {
	Engine    string         `json:"engine"`
	Inputs    []inputJSON    `json:"inputs"`
	Outputs   []valueJSON    `json:"outputs"`
	Values    []valueJSON    `json:"values"`
	Seconds   float64        `json:"seconds"`
	Profile   []timingJSON   `json:"profile"`
	Failure   *failureJSON   `json:"failure"`
	NonFinite *nonFiniteJSON `json:"non_finite"`
	Notes     []string       `json:"notes"`
}

type inputJSON struct {
	portJSON
	Source string `json:"source"`
}

type valueJSON struct {
	portJSON
	statisticsJSON
	Classes []classJSON `json:"top_classes,omitempty"`
}

type classJSON struct {
	Index int      `json:"index"`
	Label string   `json:"label,omitzero"`
	Score *float64 `json:"score"`
}

type timingJSON struct {
	Node    string  `json:"node"`
	Op      string  `json:"op"`
	Seconds float64 `json:"seconds"`
	Calls   int     `json:"calls"`
}

type failureJSON struct {
	Node    string `json:"node"`
	Message string `json:"message"`
}

type nonFiniteJSON struct {
	Node    string `json:"node"`
	Value   string `json:"value"`
	Message string `json:"message"`
}

func newValueJSON(v runner.Value) valueJSON {
	j := valueJSON{portJSON: portJSON{jsonText(v.Name), newTypeJSON(v.Type)}}
	j.Zeros, j.NaN, j.Inf = v.Zeros, v.NaN, v.Inf
	if v.Count > 0 {
		j.Min, j.Max = extremeJSON(v.Min, v.ExactMin), extremeJSON(v.Max, v.ExactMax)
		j.Mean, j.Std = finiteOrNull(v.Mean), finiteOrNull(v.Std())
	}
	return j
}

func newRunJSON(r runResult) runJSON {
	j := runJSON{
		Engine: r.Engine.Name(), Seconds: r.Duration.Seconds(),
		Values: mapSlice(r.Values, newValueJSON), Notes: mapSlice(r.notes, jsonText),
		Inputs: mapSlice(r.inputSet.Inputs, newInputJSON),
		Outputs: mapSlice(r.Outputs, func(v runner.Value) valueJSON {
			output := newValueJSON(v)
			for _, c := range runner.TopClasses(r.model, v, shownClasses) {
				output.Classes = append(output.Classes, classJSON{c.Index, jsonText(c.Label), finiteOrNull(c.Score)})
			}
			return output
		}),
		Profile: mapSlice(r.Timings, func(t runner.Timing) timingJSON {
			return timingJSON{jsonText(runner.Reference(t.Node)), jsonText(t.Node.OpType()), t.Duration.Seconds(), t.Calls}
		}),
	}
	if r.Failure != nil {
		j.Failure = &failureJSON{jsonText(runner.Reference(r.Failure.Node)), jsonText(runner.FailureMessage(r.Failure))}
	}
	if c := r.NonFinite; c != nil {
		j.NonFinite = &nonFiniteJSON{jsonText(runner.Reference(c.Node)), jsonText(c.Value.Name()), jsonText(c.Message)}
	}
	return j
}

func newInputJSON(in feed.Input) inputJSON {
	return inputJSON{portJSON{jsonText(in.Name), newTypeJSON(in.Value.Type())}, jsonText(in.Source)}
}
