package runner_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
)

var sitesPerModel = flag.Int("sites", 4, "inject each kind of fault at this many places in each model of the corpus")

// A site is a tensor of floats as a healthy run showed it.
type site struct {
	value model.Value
	elem  model.Elem
	runner.Statistics
}

// A fault returns a damaged model and the node or the weight to blame. It returns no model for a site that does not suit it.
type fault func(site) (damaged *model.Model, culprit string)

var faults = map[string]fault{
	"a Log of negatives": func(s site) (*model.Model, string) {
		return s.followedBy("a = Abs x; k = Constant value=f32[]:-0.5; b = Sub k a; y = Log b name=planted")
	},
	"a float16 overflow": func(s site) (*model.Model, string) {
		if s.Largest() < 1e-9 || s.Largest() > 1e9 || !s.IsFinite() {
			return nil, ""
		}
		// The largest elements reach 120,000, and the others keep their values.
		return s.followedBy(fmt.Sprintf(`up = Constant value=f32[]:%g; a = Mul x up; h = Cast a to=10; k = Constant value=f32[]:600
			kh = Cast k to=10; p = Mul h kh name=planted; b = Cast p to=1; c = Div b k; y = Div c up`, 200/s.Largest()))
	},
	"an impossible Reshape": func(s site) (*model.Model, string) {
		return s.followedBy("k = Constant value=i64[2]:7,1000003; y = Reshape x k name=planted")
	},
	"a NaN in a weight": func(s site) (*model.Model, string) {
		t, isWeight := s.value.Initializer()
		if !isWeight {
			return nil, ""
		}
		values := array.Data[float64](Must(array.Read(context.Background(), t)).As(model.Float64))
		values[len(values)/2] = math.NaN()
		poisoned := edit.Weight{Value: s.value, Dims: t.Dims(), Data: Must(s.elem.Encode(values))}
		return Must(edit.SetWeights(s.value.Graph().Model(), poisoned)), s.value.Name()
	},
}

// followedBy passes a node's result through a sketch from x to y, which are float32.
func (s site) followedBy(sketch string) (*model.Model, string) {
	producer, slot, computed := s.value.Producer()
	if !computed {
		return nil, ""
	}
	added := SketchProto(fmt.Sprintf("x = Cast before to=1; %s; after = Cast y to=%d", sketch, s.elem)).GetGraph().GetNode()
	for _, n := range added {
		for _, names := range [][]string{n.GetInput(), n.GetOutput()} {
			for i := range names {
				names[i] = "planted " + names[i]
			}
		}
	}
	g, changed := raw.Shallow(raw.Of(producer.Graph())), raw.Shallow(raw.Of(producer))
	changed.Output, added[len(added)-1].Output[0] = raw.Replace(changed.GetOutput(), slot, "planted before"), s.value.Name()
	g.Node = slices.Insert(raw.Replace(g.GetNode(), producer.Index(), changed), producer.Index()+1, added...)
	return producer.Graph().Rewrite(raw.NewRef(g)), "planted"
}

// sitesOf returns the weights and results of a run, in subgraphs and functions too.
func sitesOf(t *testing.T, m *model.Model, inputs map[string]eval.Value) (sites []site) {
	seen := map[model.Value]bool{}
	add := func(v model.Value, data eval.Value) {
		if elem := data.Type().Elem; !seen[v] && data.Type().Kind == model.TensorKind && elem.IsFloat() {
			if s := runner.Measure(t.Context(), raw.Of(data), 1); s.Count > 0 {
				seen[v], sites = true, append(sites, site{v, elem, s})
			}
		}
	}
	report := Must(runner.Options{Observer: func(step eval.Step) error {
		for slot, data := range step.Inputs {
			if v, given := step.Node.Input(slot); given && v.IsWeight() {
				add(v, data)
			}
		}
		for slot, data := range step.Outputs {
			if v, named := step.Node.Output(slot); named {
				add(v, data)
			}
		}
		return nil
	}}.Run(t.Context(), m, inputs))
	if report.Failure != nil || report.NonFinite != nil {
		t.Fatalf("the healthy model has the failure %v, and the cause %v", report.Failure, report.NonFinite)
	}
	return sites
}

// paddings returns a model's inputs as they are, and if it has a mask, with the first and with the last third of that zero.
func paddings(t *testing.T, m *model.Model, path string) (sets []map[string]eval.Value) {
	var options feed.Options
	if archive := strings.TrimSuffix(path, ".onnx") + ".npz"; exists(archive) {
		options.From = archive
	}
	set := Must(options.Build(t.Context(), m))
	sets = append(sets, set.Values())
	for _, in := range set.Inputs {
		if mask, isArray := in.Value.(*array.Array); isArray && strings.Contains(in.Name, "mask") {
			length := mask.Shape[mask.Rank()-1]
			for _, first := range []int{0, length - length/3} {
				padded, values := array.New(model.Int64, mask.Shape...), set.Values()
				for i := range padded.Len() {
					array.Data[int64](padded)[i] = int64(array.FromBool(i%length < first || i%length >= first+length/3))
				}
				values[in.Name] = eval.ValueOf(padded.As(mask.Elem))
				sets = append(sets, values)
			}
		}
	}
	return sets
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// blamed returns the node or the weight that a report blames, or "".
func blamed(r *runner.Report) (name, message string) {
	switch {
	case r.NonFinite != nil && r.NonFinite.Value.IsWeight():
		return r.NonFinite.Value.Name(), r.NonFinite.Message
	case r.NonFinite != nil:
		return runner.Reference(r.NonFinite.Node), r.NonFinite.Message
	case r.Failure != nil:
		return runner.Reference(r.Failure.Node), runner.FailureMessage(r.Failure)
	}
	return "", ""
}

// injectFault tries a fault at sites from the last to the first. Quantizing and comparing turn NaN into numbers, so not each one shows.
func injectFault(t *testing.T, f fault, sites []site, inputs map[string]eval.Value) (traced, hidden int) {
	stride := max(len(sites) / *sitesPerModel, 1)
	for i := len(sites) - 1; i >= 0; i-- {
		damaged, culprit := f(sites[i])
		if damaged == nil {
			continue
		}
		switch name, message := blamed(Must(runner.Options{Threads: 1}.Run(t.Context(), damaged, inputs))); name {
		case "":
			hidden++
		case culprit:
			traced++
		default:
			t.Errorf("a fault at %q is blamed on %q: %s", sites[i].value.Name(), name, message)
		}
		if traced > 0 {
			i -= stride - 1
		}
	}
	return traced, hidden
}

func TestAFaultInARealModelIsTracedToItsNode(t *testing.T) {
	traced, hidden, models, padded := map[string]int{}, map[string]int{}, 0, 0
	for _, path := range append(CorpusModels(t, "exports"), CorpusModels(t, "architectures")...) {
		if strings.Contains(path, "sklearn") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := Must(codec.Load(path))
			sets := paddings(t, m, path)
			models, padded = models+1, padded+len(sets)-1
			for _, inputs := range sets {
				sites := sitesOf(t, m, inputs)
				for name, f := range faults {
					found, unseen := injectFault(t, f, sites, inputs)
					if traced[name], hidden[name] = traced[name]+found, hidden[name]+unseen; found == 0 {
						t.Errorf("%s was never traced, and %d times did not reach an output", name, unseen)
					}
				}
			}
		})
	}
	t.Logf("%d models and %d padded masks: traced %v; reached no output %v", models, padded, traced, hidden)
	Equal(t, padded > 0, true)
}
