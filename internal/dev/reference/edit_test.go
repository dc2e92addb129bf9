package reference_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// A comparison has no Original if the edited model only has to load.
type comparison struct {
	Original, Edited string
	about            string
}

func edited(t *testing.T, path string, script ...string) string {
	t.Helper()
	m := Must(codec.Load(path))
	for _, text := range script {
		result, err := Must(command.Edits().Parse(text)).Run(m)
		if err != nil {
			t.Fatalf("%s: %s: %v", filepath.Base(path), text, err)
		}
		m = result.Model
	}
	return savedModel(t, m)
}

func savedModel(t *testing.T, m *model.Model) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "model.onnx")
	OK(t, codec.Save(m, out))
	return out
}

func compareAll(t *testing.T, jobs []comparison) {
	t.Helper()
	for i, same := range Ask[bool](t, "same_outputs.py", jobs) {
		if !same {
			t.Errorf("%s changes the outputs of %s", jobs[i].about, jobs[i].Original)
		}
	}
}

// onExports runs a script on every export, which must leave its outputs as they are.
func onExports(t *testing.T, script func(m *model.Model) []string) {
	t.Helper()
	var jobs []comparison
	for _, path := range CorpusModels(t, "exports") {
		commands := script(Must(codec.Load(path)))
		out := edited(t, path, commands...)
		if problems := checker.Check(Must(codec.Load(out))); checker.Count(problems, checker.Error) > 0 {
			t.Errorf("%s has, after %.80q: %s", path, commands, problems[0].Message)
		}
		jobs = append(jobs, comparison{path, out, strings.Join(commands[:1], "; ")})
	}
	compareAll(t, jobs)
}

func TestFixedModelsPassBothReferences(t *testing.T) {
	var jobs []comparison
	for _, name := range []string{
		"unsorted-nodes", "duplicate-node-names", "missing-opset-import", "stale-value-info", "external-renamed",
		"ir-too-new", "opset-too-new", "ir3-initializer-not-input",
		"subgraph-returns-outer-value", "external-shape-tensor", "dim-minus-one",
	} {
		jobs = append(jobs, comparison{Edited: edited(t, Corpus(t, "reports", name, "model.onnx"), "fix")})
	}
	compareAll(t, jobs)
}

func TestFixAndAnnotateKeepTheOutputs(t *testing.T) {
	onExports(t, func(*model.Model) []string { return []string{"fix", "graph annotate"} })
}

// middle returns a floating-point value from the middle of a model that an output depends on.
func middle(m *model.Model) (model.Value, bool) {
	g, types := m.Graph(), infer.Run(m)
	for i := g.NumNodes()/2 - 1; i >= 0 && i < g.NumNodes(); i++ {
		if v, _ := g.Node(i).Output(0); g.Node(i).OpType() != "Constant" && v.IsUsed() && !v.IsOutput() && len(types.Type(v).Shape) > 1 {
			return v, true
		}
	}
	return model.Value{}, false
}

func TestRenamingPruningSortingAndExposingKeepTheOutputs(t *testing.T) {
	onExports(t, func(m *model.Model) []string {
		script := []string{"graph prune", "graph sort"}
		if v, ok := middle(m); ok {
			script = append(script, "output add "+command.Quote(v.Name()))
		}
		for v := range m.Graph().Values() {
			if v.IsUsed() {
				script = append(script, command.ForValue("value rename", v, fmt.Sprint("renamed_", v.Index())).String())
			}
		}
		return script
	})
}

type surgery struct {
	Original string
	Parts    []string
	Batch    int
}

func operate(t *testing.T, jobs []surgery) {
	t.Helper()
	for i, same := range Ask[bool](t, "surgery.py", jobs) {
		if !same {
			t.Errorf("%s gives other results", jobs[i].Original)
		}
	}
}

func TestExtractedHalvesChain(t *testing.T) {
	var jobs []surgery
	for _, path := range CorpusModels(t, "exports") {
		m := Must(codec.Load(path))
		v, ok := middle(m)
		if Equal(t, ok, m.Graph().NumNodes() > 1); !ok {
			continue
		}
		second := command.New("graph extract", nil, command.Option{Key: "from", Value: v.Name()})
		for _, out := range m.Graph().Outputs() {
			second.Options = append(second.Options, command.Option{Key: "to", Value: out.Name})
		}
		jobs = append(jobs, surgery{
			Original: path, Parts: []string{edited(t, path, "graph extract to="+command.Quote(v.Name())), edited(t, path, second.String())},
		})
	}
	operate(t, jobs)
}

func TestFixedBatchesBecomeThree(t *testing.T) {
	var jobs []surgery
	for _, path := range CorpusModels(t, "fixed-batch") {
		for _, d := range []string{"batch", "3", "?"} {
			jobs = append(jobs, surgery{path, []string{edited(t, path, "dim set input 0 "+d)}, 3})
		}
	}
	operate(t, jobs)
}

func TestArraysLoadHoweverNumpySavesThem(t *testing.T) {
	type job struct{ Path, Type, Order string }
	var jobs []job
	for _, code := range []string{"<f4", ">f4", "<f8", "<f2", "u1", ">i8"} {
		for _, order := range []string{"C", "F"} {
			jobs = append(jobs, job{filepath.Join(t.TempDir(), "w.npy"), code, order})
		}
	}
	Ask[bool](t, "npy_files.py", jobs)
	for _, j := range jobs {
		loaded := Must(command.New("weight load", []string{"w", j.Path}).Run(Sketch("weight w f32[2,3]"))).Model
		Equal(t, Must(loaded.Graph().Initializers()[0].Floats(9)), []float64{0, 1, 2, 3, 4, 5})
	}
}

func TestALoadedWeightLeavesTheDataFileAlone(t *testing.T) {
	path := edited(t, Corpus(t, "exports", "llama_dynamo_external.onnx"))
	m, data := Must(codec.Load(path)), filepath.Join(filepath.Dir(path), "llama_dynamo_external.onnx.data")
	before := Read(data)
	weight := slices.MaxFunc(m.Graph().Initializers(), func(a, b model.Tensor) int { return int(a.Size() - b.Size()) })
	OK(t, codec.Save(Must(command.New("weight set", []string{weight.Name(), "0.25"}).Run(m)).Model, path))
	v, _ := Must(codec.Load(path)).Graph().Value(weight.Name())
	saved, _ := v.Initializer()
	Equal(t, saved.Storage(), model.ExternalStorage)
	Equal(t, Must(saved.Floats(2)), []float64{0.25, 0.25})
	Equal(t, Read(data), before)
	compareAll(t, []comparison{{Edited: path}})
}
