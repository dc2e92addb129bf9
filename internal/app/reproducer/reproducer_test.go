package reproducer_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/reproducer"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

const (
	chain = "weight w f32[2] 2 3; a = Neg x name=a; b = Mul a w name=b; c = Log b name=it; d = Add c x name=d; y = Relu d name=e"
	loop  = "weight n i64[] 4; weight one f32[] 1; o = Neg x; graph body {; input i i64[]; input c bool[]; input s f32[2]; " +
		"d = Identity c; output d bool[]; "
	endLoop = "; v = Sub s one; output v; output u; }; z,y = Loop n _ x body=@body name=loop"
)

func inputs() map[string]eval.Value {
	return map[string]eval.Value{"x": eval.ValueOf(array.Of([]float32{2, 9}, 2))}
}

func sketch(text string) *model.Model { return Sketch("input x f32[2]; output y; " + text) }

// faultOf returns the node that fails or gives NaN, and what is said of it apart from the scopes in which it ran.
func faultOf(r *runner.Report) (n model.Node, within []eval.Scope, message string) {
	if r.Failure != nil {
		return r.Failure.Node, r.Failure.Within, r.Failure.Cause.Error()
	}
	c := r.NonFinite
	return c.Node, c.Within, strings.TrimPrefix(c.Message, runner.Label(c.Node, c.Within))
}

func runSaved(t *testing.T, folder string) (*model.Model, *runner.Report) {
	t.Helper()
	m := Must(codec.Load(filepath.Join(folder, "model.onnx")))
	set := Must(feed.Options{From: filepath.Join(folder, "test_data_set_0")}.Build(t.Context(), m))
	for _, in := range set.Inputs {
		Equal(t, in.IsGenerated, false)
	}
	return m, Must(runner.Options{}.Run(t.Context(), m, set.Values()))
}

var troubled = []string{
	chain,
	"weight w f32[2] 1 nan; a = Neg x; b = Mul a w name=it; y = Neg b",
	"k = Constant value=i64[1]:7; a = Neg x; b = Reshape a k name=it; y = Add b x",
	loop + "a = Identity s; u = Sqrt a name=it" + endLoop,
	loop + "u = Gather s i name=it" + endLoop,
	loop + "u = Gather o i name=it" + endLoop,
	"weight c bool[] 1; o = Neg x; graph g {; b = Log o name=it; output b; }; y = If c then_branch=@g else_branch=@g",
	"weight c bool[2]; o = Neg x; graph g {; b = Abs o; output b f32[2]; }; y = If c then_branch=@g else_branch=@g name=it",
	"function F {; input p; q = Log p name=it; output q; }; a = local.F x; b = Neg a; y = local.F b",
	"function F {; input p; k = Constant value=i64[]:5; q = Gather p k axis=$along name=it; output q; }; " +
		"function G {; input p; q = local.F p along=$at; output q; }; y = local.G x at=-1",
}

func saveAroundFault(t *testing.T, text string, levels int) (folder, message string) {
	t.Helper()
	m, folder := sketch(text), filepath.Join(t.TempDir(), "new", "case")
	node, within, message := faultOf(Must(runner.Options{}.Run(t.Context(), m, inputs())))
	summary, err := reproducer.Options{Before: levels, After: levels, Within: within}.Save(t.Context(), m, inputs(), node, folder)
	OK(t, err)
	Contains(t, summary, "around "+runner.Label(node, within), "When it runs", message)
	return folder, message
}

func TestAReproducerShowsTheSameTrouble(t *testing.T) {
	for _, text := range troubled {
		for levels := range 3 {
			folder, want := saveAroundFault(t, text, levels)
			_, report := runSaved(t, folder)
			node, _, got := faultOf(report)
			Equal(t, []string{text, node.Name(), got}, []string{text, "it", want})
		}
	}
}

func TestTheCheckerAcceptsAReproducer(t *testing.T) {
	var jobs []map[string]string
	for _, text := range troubled {
		folder, _ := saveAroundFault(t, text, 1)
		jobs = append(jobs, map[string]string{"Path": filepath.Join(folder, "model.onnx")})
	}
	Equal(t, Ask[string](t, "full_check.py", jobs), make([]string, len(jobs)))
}

func TestThePartHasTheLevelsThatAreAskedFor(t *testing.T) {
	m := sketch(chain)
	for want, o := range map[string]reproducer.Options{
		"it from b to c":           {},
		"b it from a to c":         {Before: 1},
		"it d from b x to c d":     {After: 1},
		"a b it d e from x to c y": {Before: 9, After: 9},
	} {
		folder := t.TempDir()
		Must(o.Save(t.Context(), m, inputs(), Must(command.FindNode(m, "it")), folder))
		part, _ := runSaved(t, folder)
		var words []string
		for n := range part.Graph().Nodes() {
			words = append(words, n.Name())
		}
		for i, ports := range [][]model.Port{part.Graph().Inputs(), part.Graph().Outputs()} {
			words = append(words, []string{"from", "to"}[i])
			for _, port := range ports {
				words = append(words, port.Name)
			}
		}
		Equal(t, strings.Join(words, " "), want)
	}
}

func TestANodeThatCannotBeCutOutIsSavedWithItsCaller(t *testing.T) {
	m := sketch("function F {; input p; input top; q = Clip p _ top name=it; output q; }; y = local.F x name=call")
	summary := Must(reproducer.Options{}.Save(t.Context(), m, inputs(), Must(command.FindNode(m, "it")), t.TempDir()))
	Contains(t, summary, `around F "call"`, `Clip "it" cannot be cut out`, "outputs are finite")
}

func TestTheCommandThatRunsAReproducerCanBePasted(t *testing.T) {
	m, folder := sketch(chain), filepath.Join(t.TempDir(), "my bug")
	summary := Must(reproducer.Options{}.Save(t.Context(), m, inputs(), m.Graph().Node(2), folder))
	Contains(t, summary, "onnxtui run '"+filepath.Join(folder, "model.onnx")+"' --inputs '")
}

func TestARefusedReproducerLeavesEverythingAsItWas(t *testing.T) {
	file := Write(t, "notes.txt", []byte("mine"))
	parent := filepath.Dir(file)
	stopped, stop := context.WithCancel(t.Context())
	lastMoment := func(action func()) reproducer.Options {
		return reproducer.Options{Progress: func(stage string, _, _ int64) {
			if stage == "Saving" {
				action()
			}
		}}
	}
	late := filepath.Join(parent, "late")
	for _, c := range []struct {
		options                 reproducer.Options
		sketch, folder, mention string
	}{
		{sketch: chain, folder: file, mention: "already exists"},
		{sketch: chain, folder: parent, mention: "already exists"},
		{sketch: chain, folder: filepath.Join(file, "inside"), mention: "cannot be written"},
		{
			sketch: "k = Constant value=i64[1]:7; a = Reshape x k; y = Neg a name=it",
			folder: late, mention: "did not run, since Reshape @1 failed",
		},
		{sketch: "function F {; input p; q = Neg p name=it; output q; }; y = Abs x", folder: late, mention: "does not run"},
		{lastMoment(func() { OK(t, os.WriteFile(late, []byte("mine"), 0o644)) }), chain, late, "already exists"},
		{lastMoment(stop), chain, filepath.Join(parent, "stopped"), "canceled"},
	} {
		m := sketch(c.sketch)
		_, err := c.options.Save(stopped, m, inputs(), Must(command.FindNode(m, "it")), c.folder)
		Refused(t, err, c.mention)
	}
	Equal(t, len(Must(os.ReadDir(parent))), 2)
	Equal(t, string(Read(file))+string(Read(late)), "minemine")
}
