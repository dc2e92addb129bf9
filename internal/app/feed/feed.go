// Package feed gives a model its inputs. It reads the inputs that the user names, and generates the rest so that the model runs.
package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/memory"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// Options says where the inputs come from. With the zero value, all inputs are generated.
type Options struct {
	// From is a .npz file, or a folder in the layout of ONNX's test data.
	From string

	// Sources holds texts of the form NAME=SOURCE. They take precedence over From.
	Sources []string

	// Fallbacks holds arrays for inputs that Sources and From do not give. An array whose shape does not fit its input is ignored.
	Fallbacks []Input

	// Dims gives sizes to symbolic dimensions.
	Dims map[string]int64

	Seed uint64

	// Memory is as in [eval.Options]. Inputs that would exceed it are refused with [eval.ErrMemory].
	Memory int64
}

// An Input is a value with a description of its source. IsGenerated marks a generated input.
type Input struct {
	Name        string
	Value       array.Value
	Source      string
	IsGenerated bool
}

// A Set is the inputs of one run.
type Set struct {
	// Inputs holds the inputs that the model needs, in the model's order, and then the initializers that are overridden.
	Inputs []Input

	// Notes describes conversions and choices that the user might not expect.
	Notes []string

	// Sizes holds the sizes of the inputs' dynamic dimensions, by the keys that [Options.Dims] takes. An unnamed dimension has a key too.
	Sizes map[string]int64

	// SuspectDims lists [Options.Dims] as NAME=SIZE, if a trial run failed at those sizes and not at the default sizes.
	SuspectDims []string

	// Files lists the paths that were read.
	Files []string
}

// Values returns the inputs as the engine takes them.
func (s Set) Values() map[string]eval.Value {
	values := map[string]eval.Value{}
	for _, in := range s.Inputs {
		values[in.Name] = eval.ValueOf(in.Value)
	}
	return values
}

// GeneratedInputReaches reports whether a node may depend on a generated input.
func (s Set) GeneratedInputReaches(n model.Node) bool {
	reaches := dependsOnInput(n)
	return slices.ContainsFunc(s.Inputs, func(in Input) bool { return in.IsGenerated && reaches(in.Name) })
}

// An inputState is one input of the model, with what is known of its value so far.
type inputState struct {
	model.Port
	isWeight bool

	given  array.Value
	source string // set as soon as the user gives a source

	// fill builds a value that the user asked for and that has no shape of its own, such as zeros or an image.
	fill func(tensorSpec) (a *array.Array, source string, err error)

	// imageSizes holds the sizes of a given image, by axis.
	imageSizes map[int]int
}

func (in *inputState) isNeeded() bool { return !in.isWeight || in.source != "" }

// A builder gathers a [Set].
type builder struct {
	Options
	ctx    context.Context
	model  *model.Model
	inputs []*inputState
	byName map[string]*inputState
	solver *dimSolver
	set    Set
}

// Build returns inputs for m. The same options give the same inputs.
func (o Options) Build(ctx context.Context, m *model.Model) (Set, error) {
	o.Memory = memory.Limit(o.Memory)
	b := &builder{Options: o, ctx: ctx, model: m, byName: map[string]*inputState{}}
	var weights []*inputState
	for _, port := range m.Graph().DeclaredInputs() {
		v, named := m.Graph().Value(port.Name)
		if !named || b.byName[port.Name] != nil {
			continue
		}
		input := &inputState{Port: port, isWeight: v.IsWeight()}
		if b.byName[input.Name] = input; input.isWeight {
			weights = append(weights, input)
		} else {
			b.inputs = append(b.inputs, input)
		}
	}
	b.inputs = append(b.inputs, weights...)
	b.solver = newDimSolver(m, b.inputs, o.Dims)
	if err := b.readAll(); err != nil {
		return Set{}, err
	}
	b.inputs = slices.DeleteFunc(b.inputs, func(input *inputState) bool { return !input.isNeeded() })
	inputs, err := b.generateMissing()
	b.set.Inputs, b.set.Sizes = inputs, map[string]int64{}
	for _, in := range inputs {
		shape := in.Value.Type().Shape
		for i, a := range b.solver.axes[b.byName[in.Name]] {
			if i < len(shape) && isDynamic(a.Dim) && !a.isExpression {
				b.set.Sizes[a.key], _ = shape[i].Size()
			}
		}
	}
	return b.set, err
}

func (b *builder) note(format string, args ...any) {
	b.set.Notes = append(b.set.Notes, fmt.Sprintf(format, args...))
}

// checkMemory returns an error if bytes exceeds the run's memory limit.
func (b *builder) checkMemory(what string, bytes int64) error {
	if bytes > b.Memory {
		return fmt.Errorf("%s needs %s, which %w of %s", what, display.Bytes(bytes), eval.ErrMemory, display.Bytes(b.Memory))
	}
	return nil
}

// unknownInputError reports a name that no input has, and lists the inputs.
func (b *builder) unknownInputError(name string) error {
	var names, quoted []string
	for _, in := range b.inputs {
		if names = append(names, in.Name); !in.isWeight {
			quoted = append(quoted, strconv.Quote(in.Name))
		}
	}
	if v, defined := b.model.Graph().Value(name); defined && v.IsWeight() {
		return fmt.Errorf("%q is a weight, not an input; change it with `onnxtui edit` and `weight load`", name)
	}
	hint := spell.Hint(name, slices.Values(names))
	return fmt.Errorf("the model has no input %q; it has %s%s", name, cmp.Or(display.List(quoted, 8), "none"), hint)
}

// tensorType returns the type of the tensors in a sequence, a map or an optional, or else the type itself.
func tensorType(t model.Type) model.Type {
	for t.Inner != nil {
		t = *t.Inner
	}
	return t
}

// SuspectDimsNote returns the sentence that blames a failed run on [Set.SuspectDims], or "" if there are none.
func (s *Set) SuspectDimsNote() string {
	if s.SuspectDims == nil {
		return ""
	}
	return "The model may not support " + strings.Join(s.SuspectDims, ", ") + ": at the default sizes, it gets further."
}
