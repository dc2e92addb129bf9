package cli

import (
	"math"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/quantization"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/module"
	"onnxtui/model"
)

type compareJSON struct {
	Agree     bool            `json:"agree"`
	Outputs   []pairJSON      `json:"outputs"`
	Values    []pairJSON      `json:"values"`
	Cause     *causeJSON      `json:"cause"`
	Rtol      float64         `json:"rtol"`
	Atol      *float64        `json:"atol"`
	Engines   []string        `json:"engines"`
	Inputs    []inputJSON     `json:"inputs"`
	Quantized []quantizedJSON `json:"quantized"`
	Notes     []string        `json:"notes"`
}

// A pairJSON has large finite numbers instead of infinities, so that a script can compare any pair with a limit.
type pairJSON struct {
	A        string  `json:"a"`
	B        string  `json:"b"`
	Agree    bool    `json:"agree"`
	MaxAbs   float64 `json:"max_abs"`
	Cosine   float64 `json:"cosine"`
	SNR      float64 `json:"snr_db"`
	Error    float64 `json:"error"`
	Added    float64 `json:"added"`
	Node     string  `json:"node"`
	Mismatch string  `json:"mismatch,omitzero"`
}

type causeJSON struct {
	Node    string `json:"node"`
	Value   string `json:"value"`
	Message string `json:"message"`
}

type quantizedJSON struct {
	Name       string   `json:"name"`
	Node       string   `json:"node"`
	Weight     bool     `json:"weight"`
	Module     string   `json:"module,omitzero"`
	Type       string   `json:"type"`
	ScaleName  string   `json:"scale_name"`
	Scales     int      `json:"scales"`
	Scale      *float64 `json:"scale"`
	ZeroPoint  *float64 `json:"zero_point"`
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
	Min        *float64 `json:"min"`
	Max        *float64 `json:"max"`
	Clipped    float64  `json:"clipped"`
	LevelsUsed int      `json:"levels_used"`
	Levels     int      `json:"levels"`
	SNR        *float64 `json:"snr_db"`
	Warning    string   `json:"warning"`
}

func decibelsJSON(snr float64) float64 {
	const infinite = 999
	return min(max(snr, -infinite), infinite)
}

func nameJSON(v model.Value) string {
	if v == (model.Value{}) {
		return ""
	}
	return jsonText(v.Name())
}

func newPairJSON(p compare.Pair) pairJSON {
	return pairJSON{
		nameJSON(p.A), nameJSON(p.B), p.Agree, min(p.MaxAbs, math.MaxFloat64), p.Cosine, decibelsJSON(p.SNR),
		min(p.Error, math.MaxFloat64), min(p.Added, math.MaxFloat64), jsonText(runner.Reference(p.Node())), jsonText(p.Mismatch),
	}
}

func newQuantizedJSON(t quantization.Tensor) quantizedJSON {
	return quantizedJSON{
		nameJSON(t.Value), jsonText(runner.Reference(t.Node)), t.IsWeight, jsonText(module.OfWeight(t.Value)),
		t.Elem.String(), nameJSON(t.ScaleValue), t.Scales,
		finiteOrNull(t.Scale), finiteOrNull(t.ZeroPoint), finiteOrNull(t.Low),
		finiteOrNull(t.High), finiteOrNull(t.Min), finiteOrNull(t.Max),
		t.Clipped, t.LevelsUsed, t.Levels, finiteOrNull(decibelsJSON(t.SNR)), jsonText(t.Warning),
	}
}

func newCompareJSON(c compareResult) compareJSON {
	j := compareJSON{
		Agree: c.Agree, Outputs: mapSlice(c.AllOutputs(), newPairJSON), Values: mapSlice(c.Values, newPairJSON),
		Rtol: c.Tolerance.Rtol, Atol: c.Tolerance.Atol, Engines: []string{c.a.Engine.Name(), c.b.Engine.Name()},
		Inputs:    mapSlice(c.inputSet.Inputs, newInputJSON),
		Quantized: mapSlice(c.quantized, newQuantizedJSON), Notes: mapSlice(c.Notes, jsonText),
	}
	if c.Cause != nil {
		j.Cause = &causeJSON{jsonText(runner.Reference(c.Cause.Node)), nameJSON(c.Cause.Value), jsonText(c.Cause.Message)}
	}
	return j
}
