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

// Run is how the model is run, and what the last run showed. After an edit, that is of the model before.
type Run struct {
	Settings RunSettings
	View     RunView

	// Recording is nil before the first run.
	Recording *recording.Recording
	Profile   *profile.Profile

	// Focus is the iteration or the call that the person has chosen since the last run, if any.
	Focus []eval.Scope

	// Err is why the last run could not start.
	Err error

	// Reference is what each run is compared with, if anything. Comparison and Quantization are nil until they are made.
	Reference    *Reference
	Comparison   *Comparison
	Quantization *Quantization
}

// RunSettings holds what the person has chosen. The sizes of named dims are [State.Sizes].
type RunSettings struct {
	// From and Seed are as in the options of package feed. Sources holds a SOURCE by input.
	From    string
	Sources map[string]string
	Seed    uint64

	// Sample, if it is set, gives the inputs that would otherwise be made up.
	Sample *trainer.Sample

	// OnRuntime chooses Runtime instead of the built-in engine.
	OnRuntime bool
	Runtime   onnxruntime.Engine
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

// A Reference is another model, or with a nil Model, the same one on the other engine.
type Reference struct {
	Title string
	Model *model.Model
}

// A Comparison is that of the recorded model with the reference. It has a Report or an Err.
type Comparison struct {
	*compare.Report
	Err error

	// Pairs holds the Report's by the recorded model's values.
	Pairs map[model.Value]*compare.Pair
}

// Quantization lists the quantized tensors of the recorded model, or if that has none, of the reference.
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
	own, _ := r.Recording.Own(v)
	return r.Comparison.Pairs[own]
}
