package ui

import (
	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/onnxruntime"
	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/quantization"
	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/trainer"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// RunPane is the title of the pane that shows a [Run].
const RunPane = "Run"

// Run holds the settings for running the model, and the results of the last run. After an edit, the results are outdated.
type Run struct {
	Settings RunSettings
	View     RunView

	// Recording is nil before the first run.
	Recording *recording.Recording
	Profile   *profile.Profile

	// Focus is the loop iteration or function call that the user has chosen since the last run, if any.
	Focus []eval.Scope

	// Err is why the last run could not start.
	Err error

	// Reference is what each run is compared with, or nil. Comparison and Quantization are nil until they have been computed.
	Reference    *Reference
	Comparison   *Comparison
	Quantization *Quantization
}

// RunSettings holds the user's choice of inputs and engine. The sizes of symbolic dimensions are in [State.DimSizes].
type RunSettings struct {
	// From and Seed are as in [feed.Options]. Sources maps an input's name to its source, such as a file or "zeros".
	From    string
	Sources map[string]string
	Seed    uint64

	// Sample, if set, replaces the generated inputs.
	Sample *trainer.Sample

	// UseRuntime selects onnxruntime instead of the built-in engine.
	UseRuntime bool
	Runtime    onnxruntime.Engine
}

// A RunView is one of the Run pane's tables.
type RunView int

// The views.
const (
	ValuesView RunView = iota
	ProfileView
	CompareView
	QuantizationView
)

// A Reference is the model to compare values with. A nil Model means the same model on the other engine.
type Reference struct {
	Title string
	Model *model.Model
}

// A Comparison compares the values of the last run with those of the reference. Either Report or Err is set.
type Comparison struct {
	*compare.Report
	Err error

	// Pairs indexes the Report's pairs by the values of the recorded model.
	Pairs map[model.Value]*compare.Pair
}

// Quantization lists the quantized tensors of the recorded model, or of the reference if the recorded model has none.
type Quantization struct {
	Tensors     []quantization.Tensor
	OfReference bool
	IsPartial   bool // a node failed
	Err         error
}

// RunIsOutdated reports whether the model has been edited since it ran.
func (s *State) RunIsOutdated() bool {
	return s.Run.Recording != nil && s.Run.Recording.Model != s.Model()
}

// Pair returns how a value of any snapshot compared with the reference, or nil.
func (r *Run) Pair(v model.Value) *compare.Pair {
	if r.Comparison == nil {
		return nil
	}
	recorded, _ := r.Recording.Own(v)
	return r.Comparison.Pairs[recorded]
}
