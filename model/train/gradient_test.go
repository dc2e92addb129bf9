package train_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
	"onnxtui/model/train"
)

// gradientTolerance is a fraction of the largest element of a gradient.
const gradientTolerance = 3e-3

// A gradientCase is a model that gives y from its weights, and the same model with a loss and the gradients as outputs.
type gradientCase struct {
	label            string
	forward, trained *model.Model
	shapes           map[string][]int // of the weights
}

func withOutput(t *testing.T, m *model.Model, name string) *model.Model {
	v, _ := m.Graph().Value(name)
	return Must(edit.AddOutput(Must(infer.Options{}.Run(t.Context(), m)), v))
}

var digits = regexp.MustCompile(`\d+`)

// newGradientCase makes each weight an input too, whose dims are written as form says.
func newGradientCase(t *testing.T, opset, weights, sketch, form string) (gradientCase, error) {
	c := gradientCase{label: fmt.Sprintf("%s at opset %s with dims as %s", sketch, opset, form), shapes: map[string][]int{}}
	statements := []string{"opset ai.onnx " + opset}
	for weight := range strings.FieldsSeq(weights) {
		name, _, _ := strings.Cut(weight, "[")
		dims := weight[len(name):]
		var shape []int
		OK(t, json.Unmarshal([]byte(dims), &shape))
		declared := dims
		if name == strings.ToLower(name) {
			declared = digits.ReplaceAllString(dims, form)
		}
		statements = append(statements, "input "+name+" f32"+declared, "weight "+name+" f32"+dims)
		c.shapes[name] = shape
	}
	if c.forward = Sketch(strings.Join(append(statements, sketch), ";")); c.forward.Graph().NumOutputs() == 0 {
		c.forward = withOutput(t, c.forward, "y")
	}
	names := slices.Sorted(maps.Keys(c.shapes))
	result, err := train.AddLoss(c.forward, Must(train.NewLoss("mse")), "y")
	if err == nil {
		result, err = train.AddOptimizer(result.Model, Must(train.NewOptimizer("sgd")), names...)
	}
	if err != nil {
		return c, err
	}
	c.trained = result.Model
	for _, name := range names {
		c.trained = withOutput(t, c.trained, name+".grad")
	}
	return c, nil
}

func gradientCases(t *testing.T) (cases []gradientCase) {
	for line := range strings.Lines(string(Read(Path("gradient_cases.txt")))) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		parts := strings.Split(strings.TrimSpace(line), " | ")
		for opset := range strings.FieldsSeq(parts[0]) {
			for _, form := range []string{"$0", "size$0", "?"} {
				switch c, err := newGradientCase(t, opset, parts[1], parts[2], form); {
				case err == nil:
					cases = append(cases, c)
				case opset == "9" && form != "$0": // which cannot slice or pad by a computed size
					Refused(t, err, "the model has opset 9")
				default:
					t.Errorf("%s: %v", c.label, err)
				}
			}
		}
	}
	return cases
}

// spreadOut returns weights that keep clear of 0 and of each other, so that no step crosses a kink.
func spreadOut(shapes map[string][]int, random *rand.Rand) map[string]*array.Array {
	weights, count := map[string]*array.Array{}, 0
	for name, shape := range shapes {
		weights[name] = array.New(model.Float32, shape...)
		count += weights[name].Len()
	}
	count += count % 2
	places := random.Perm(count)
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		for i := range weights[name].Len() {
			value := 4.1*float64(places[0])/float64(count-1) - 2.05
			if strings.EqualFold(name[:1], "p") {
				value = math.Abs(value) + 0.3
			}
			array.Data[float32](weights[name])[i], places = float32(value), places[1:]
		}
	}
	return weights
}

func numbersOf(v eval.Value) []float64 {
	t, _ := v.Tensor()
	return Must(t.Floats(math.MaxInt))
}

// centralDifferences moves each element of a weight in place, and puts it back.
func centralDifferences(weight []float32, loss func() float64) []float64 {
	const step = 1. / 512
	derivatives := make([]float64, len(weight))
	for i, middle := range weight {
		for _, sign := range []float32{1, -1} {
			weight[i] = middle + sign*step
			derivatives[i] += float64(sign) * loss() / (2 * step)
		}
		weight[i] = middle
	}
	return derivatives
}

// relativeError returns the largest difference as a fraction of the largest wanted number. It is NaN or infinite if those are all zero.
func relativeError(got, want []float64) float64 {
	var difference, largest float64
	for i := range want {
		difference, largest = max(difference, math.Abs(got[i]-want[i])), max(largest, math.Abs(want[i]))
	}
	return difference / largest
}

func (c gradientCase) checkNumerically(t *testing.T) {
	random, forward := rand.New(rand.NewPCG(1, 1)), eval.NewPlan(c.forward)
	weights, inputs := spreadOut(c.shapes, random), map[string]eval.Value{}
	for name, weight := range weights {
		inputs[name] = eval.ValueOf(weight)
	}
	predict := func() eval.Value { return Must(forward.Run(t.Context(), inputs, eval.Options{}))["y"] }
	y, _ := predict().Tensor()
	target := make([]float32, y.Len())
	for i := range target {
		target[i] = float32(random.NormFloat64())
	}
	loss := func() (mean float64) {
		for i, v := range numbersOf(predict()) {
			mean += math.Pow(v-float64(target[i]), 2) / float64(len(target))
		}
		return mean
	}
	withTarget := maps.Clone(inputs)
	withTarget["target"] = Must(eval.NewTensor(model.NewTensor(target, y.Dims()...)))
	outputs, err := eval.Run(t.Context(), c.trained, withTarget)
	if err != nil {
		t.Errorf("%s: %v", c.label, err)
		return
	}
	if got, want := numbersOf(outputs["loss"]), []float64{loss()}; !(relativeError(got, want) <= 1e-4) {
		t.Errorf("%s: the loss is %v, want %v", c.label, got, want)
	}
	for name, weight := range weights {
		gradient, want := outputs[name+".grad"], centralDifferences(array.Data[float32](weight), loss)
		if !gradient.Type().Equal(weight.Type()) {
			t.Errorf("%s: %s.grad is %s, want %s", c.label, name, gradient.Type(), weight)
		} else if off := relativeError(numbersOf(gradient), want); !(off <= gradientTolerance) {
			t.Errorf("%s: %s.grad is off by %.2g", c.label, name, off)
		}
	}
}

// differentiated returns the operators that lie between the weights and y just once, since two wrong signs cancel.
func (c gradientCase) differentiated() []string {
	isActive, uses := map[string]bool{}, map[string]int{}
	for n := range c.forward.Graph().Ordered() {
		reads := n.Inputs()
		for _, v := range n.Captures() {
			reads = append(reads, v.Name())
		}
		if slices.ContainsFunc(reads, func(name string) bool { return isActive[name] || c.shapes[name] != nil }) {
			for _, name := range n.Outputs() {
				isActive[name] = name != ""
			}
			uses[strings.TrimPrefix(n.Domain()+"."+n.OpType(), model.DefaultDomain+".")]++
		}
	}
	maps.DeleteFunc(uses, func(_ string, count int) bool { return count > 1 })
	return slices.Collect(maps.Keys(uses))
}

func TestEveryRuleMatchesNumericalDifferentiation(t *testing.T) {
	var covered []string
	for _, c := range gradientCases(t) {
		for _, p := range checker.Check(c.trained) {
			if p.Severity == checker.Error || p.Rule == "dead-node" {
				t.Errorf("%s: %s", c.label, p.Message)
			}
		}
		c.checkNumerically(t)
		if stripped := Must(train.Strip(c.trained)).Model; !strings.Contains(c.label, "Einsum") { // which may get a Squeeze
			Equal(t, Must(codec.Marshal(stripped)), Must(codec.Marshal(c.forward)))
		}
		covered = append(covered, c.differentiated()...)
	}
	for _, operator := range train.Differentiable() {
		if !slices.Contains(covered, operator) {
			t.Errorf("the gradient rule of %s has no case in testdata/gradient_cases.txt", operator)
		}
	}
}

func TestAReductionOverNoAxesIsRefusedWithItsReason(t *testing.T) {
	_, err := newGradientCase(t, "17", "a[2,3]", "y = ReduceSum a noop_with_empty_axes=1", "$0")
	Refused(t, err, "noop_with_empty_axes")
}

func saved(t *testing.T, m *model.Model) string {
	return Write(t, "model.onnx", Must(codec.Marshal(m)))
}

func TestGradientsHoldInOnnxruntime(t *testing.T) {
	Python(t)
	// onnxruntime has no recurrent operator with the batch first.
	cases := slices.DeleteFunc(gradientCases(t), func(c gradientCase) bool { return strings.Contains(c.label, "layout=1") })
	var jobs []map[string]any
	for _, c := range cases {
		jobs = append(jobs, map[string]any{
			"Forward": saved(t, c.forward), "Trained": saved(t, c.trained),
			"Shapes": c.shapes, "Random": strings.Contains(c.label, "seed"),
			"Checked": !strings.Contains(c.label, "= SimplifiedLayerNormalization"), // which onnxruntime adds to the standard domain
		})
	}
	for i, off := range Ask[float64](t, "gradients.py", jobs) {
		if off > gradientTolerance {
			t.Errorf("%s: off by %.2g", cases[i].label, off)
		}
	}
}
