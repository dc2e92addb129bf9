package transform

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/transform/internal/precision"
)

// PrecisionOptions selects the part of a model that is converted to another floating-point type. The zero value converts as much as
// possible, and keeps the types of the inputs and outputs.
type PrecisionOptions struct {
	// ConvertIO also converts the model's floating-point inputs and outputs.
	ConvertIO bool

	// Only, if it is not empty, lists the nodes to convert. Keep lists nodes that must compute in float32, or that stay unchanged if
	// the target type is float32. A loop or a function call selects the values that enter and leave it, not its body.
	Only, Keep []model.Node

	// Inputs, if it is not nil, is calibration data. The model runs on it to find the nodes that must compute in float32.
	Inputs map[string]eval.Value

	// NoPrecautions also converts the nodes that often overflow, such as the squares in a decomposed normalization. Inputs and Only
	// imply NoPrecautions.
	NoPrecautions bool

	// Progress may be nil.
	Progress Progress
}

// A PrecisionResult is what [PrecisionOptions.Set] did.
type PrecisionResult struct {
	Result

	// Kept lists the nodes of the original model that calibration kept in float32. Passing them in Keep, with NoPrecautions instead of
	// Inputs, gives the same result.
	Kept []model.Node
}

// Set converts a model to float16, bfloat16 or float32. Nodes that cannot use the type keep their own, between Casts, and the notes
// list them. The new weights are computed when they are read, so the model's file must stay open.
func (o PrecisionOptions) Set(ctx context.Context, m *model.Model, elem model.Elem) (r PrecisionResult, err error) {
	if err := o.check(m, elem); err != nil {
		return r, err
	}
	sorted, err := validateAndSort(m)
	if err != nil {
		return r, err
	}
	if o.Progress == nil {
		o.Progress = func(string, int64, int64) {}
	}
	o.Progress("Inferring types", 0, 0)
	dataflow, err := precision.Analyze(ctx, sorted)
	if err == nil {
		err = dataflow.Measure(ctx, elem, func(done, total int64) { o.Progress("Reading the weights", done, total) })
	}
	if err != nil {
		return r, err
	}
	request := precision.Request{To: elem, ConvertIO: o.ConvertIO, Only: nodesIn(sorted, o.Only), Keep: nodesIn(sorted, o.Keep)}
	request.Precautions = !o.NoPrecautions && o.Inputs == nil && len(o.Only) == 0
	var calibration precision.CalibrationResult
	if o.Inputs != nil {
		calibrator := &precision.Calibration{Dataflow: dataflow, Request: request, Inputs: o.Inputs, Progress: o.Progress}
		if calibration, err = calibrator.Run(ctx); err != nil {
			return r, err
		}
		kept := slices.Concat(calibration.Overflowing, calibration.Sensitive)
		request.Keep, r.Kept = slices.Concat(request.Keep, kept), nodesIn(m, kept)
	}
	o.Progress("Converting", 0, 0)
	plan, err := dataflow.Plan(ctx, request)
	if err != nil {
		return r, err
	}
	outcome, err := plan.Apply(ctx)
	r.Result = Result(outcome)
	switch {
	case o.Inputs != nil:
		r.Notes = append(r.Notes, calibrationNotes(calibration, elem)...)
	case elem == model.Float16 && r.Model != sorted:
		r.Notes = append(r.Notes, "The value ranges were not measured, so values may overflow float16. "+
			"`precision set float16 inputs=FILE.npz` keeps the nodes that would overflow in float32.")
	}
	if r.Model == sorted {
		r.Model = m
	}
	return r, err
}

func (o PrecisionOptions) check(m *model.Model, elem model.Elem) error {
	version, isImported := m.Opsets().Version(model.DefaultDomain)
	switch first := precision.FirstOpset(elem); {
	case !slices.Contains(precision.Types(), elem):
		return fmt.Errorf("the type is float16, bfloat16 or float32, not %s", elem)
	case o.Inputs != nil && elem == model.Float32:
		return errors.New("inputs= finds the nodes that must stay in float32, so it needs float16 or bfloat16 as the type")
	case isImported && version < first && elem != model.Float32:
		return fmt.Errorf("a Cast to %s needs opset %d, and the model has opset %d; run `opset convert %d` first",
			elem, first, version, max(first, OldestOpset))
	}
	return checkNoTraining(m)
}

// nodesIn maps nodes to the same nodes in the snapshot m, where their order may differ.
func nodesIn(m *model.Model, nodes []model.Node) (mapped []model.Node) {
	for _, n := range nodes {
		if current, exists := n.In(m); exists {
			mapped = append(mapped, current)
		}
	}
	return mapped
}

func calibrationNotes(result precision.CalibrationResult, elem model.Elem) (notes []string) {
	list := func(nodes []model.Node, why string) {
		var labels []string
		for _, n := range nodes {
			label := n.OpType() + " " + n.Path()
			if n.Name() != "" {
				label = fmt.Sprintf("%s %q", n.OpType(), n.Name())
			}
			labels = append(labels, label)
		}
		if len(nodes) > 0 {
			note := fmt.Sprintf("Kept %s in float32, %s: %s.", display.Plural(len(nodes), "node"), why, display.List(labels, 4))
			notes = append(notes, note)
		}
	}
	list(result.Overflowing, "because values would overflow "+elem.String())
	list(result.Sensitive, "because the output error would exceed the tolerance")
	size := fmt.Sprintf("by %.2g%%", 100*result.Error)
	if result.Error >= 1 {
		size = "completely"
	}
	if math.IsInf(result.Error, 0) {
		size = "in its shape or by numbers that are not finite"
	}
	switch {
	case result.ExceedsTolerance:
		return append(notes, fmt.Sprintf("On these inputs the output %q still differs from float32's %s, "+
			"and the search found no small set of float32 nodes that fixes this. "+
			"`onnxtui compare` shows where the error arises, and except= keeps that part in float32.", result.Output, size))
	case result.Error > 0:
		return append(notes, fmt.Sprintf("On these inputs the outputs agree with float32's. %q differs the most, %s.", result.Output, size))
	}
	return append(notes, "On these inputs the outputs agree with float32's.")
}
