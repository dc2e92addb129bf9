package checker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func run(t *testing.T, m *model.Model, line string) command.Result {
	t.Helper()
	return Must(Must(command.Edits().Parse(line)).Run(m))
}

func TestFixGoesOnUntilNothingIsLeft(t *testing.T) {
	const count = 30
	misspelt, mixed := "input v0 f32[2];", "input v0 f32[2]; weight w f16[2]; weight u f32[2];"
	for i := range count {
		misspelt += fmt.Sprintf("%c_hidden_%[1]c%[1]c%[1]c = Relu v%d; v%d = Neg %[1]c_hiden_%[1]c%[1]c%[1]c;", 'α'+i, i, i+1)
		mixed += fmt.Sprintf("t%d = Add v%[1]d u; v%d = Add t%[1]d w;", i, i+1)
	}
	for rule, sketch := range map[string]string{"undefined-input": misspelt, "type-mismatch": mixed} {
		fixed := run(t, Sketch(fmt.Sprintf("%s output v%d f32[2]", sketch, count)), "fix "+rule)
		Equal(t, messages(checker.Check(fixed.Model)), "")
		Equal(t, len(fixed.Exact), count)
	}
}

func TestMixedFloatsAreCastOnlyWhenAskedAndOnlyForTheirNode(t *testing.T) {
	m := Sketch("input x f32[1,2,4]; weight w f16[3,2,1]; weight b f16[3]; y = Conv x w b; z = Neg b; " +
		"output y f32[1,3,4]; output z f16[3]")
	Equal(t, run(t, m, "fix").Model == m, true)
	fixed := run(t, m, "fix type-mismatch").Model
	Equal(t, messages(checker.Check(fixed)), "")
	Equal(t, fixed.Graph().Node(2).Inputs(), []string{"x", "w_float32", "b_float32"})
	Equal(t, fixed.Graph().Node(3).Inputs(), []string{"b"})

	_, err := Must(command.Edits().Parse("node cast @2 float16")).Run(fixed)
	Refused(t, err, "already")
}

// withData saves a model whose weight is at the location that the function gives for its folder, beside a file m.data.
func withData(t *testing.T, location func(folder string) string) (path, data string) {
	t.Helper()
	folder, p := t.TempDir(), SketchProto(biased)
	storedIn(location(folder), "0")(p)
	path, data = filepath.Join(folder, "m.onnx"), filepath.Join(folder, "m.data")
	OK(t, os.WriteFile(path, Must(codec.Marshal(model.FromProto(p))), 0o644))
	OK(t, os.WriteFile(data, make([]byte, 16), 0o644))
	return path, data
}

func TestAnAbsoluteLocationIsSafeToRelinkOnlyToItsOwnFile(t *testing.T) {
	for inner, safe := range map[string]bool{"m.data": true, "../elsewhere/m.data": false} {
		path, _ := withData(t, func(folder string) string { return filepath.Join(folder, inner) })
		t.Chdir(filepath.Dir(path))
		fix := checker.Check(Must(codec.Load("m.onnx")))[0].Fix
		Equal(t, fix.Safe, safe)
		Equal(t, fix.Command[3], "m.data")
	}
}

func TestALinkedDataFileGetsANote(t *testing.T) {
	for mention, link := range map[string]func(old, name string) error{"symbolic link": os.Symlink, "hard links": os.Link} {
		path, data := withData(t, func(string) string { return "link.data" })
		OK(t, link(data, filepath.Join(filepath.Dir(path), "link.data")))
		m := Must(codec.Load(path))
		Contains(t, messages(checker.Check(m)), "external-link", mention, "convert")

		plain := filepath.Join(t.TempDir(), "m.onnx")
		OK(t, codec.Save(m, plain))
		Equal(t, messages(checker.Check(Must(codec.Load(plain)))), "")
	}
}

func TestTheFixOfAnOddDimIsForTheInputThatTheMessageNames(t *testing.T) {
	p := checker.Check(Sketch("input a f32[0]; input b f32[0]; y = Add a b; output y f32[?]"))[0]
	Equal(t, p.Value, "a")
	Equal(t, p.Fix.Command, []string{"dim", "set", "a", "0", "?"})
}

func TestFixKeepsAModelThatHasOnlyWeights(t *testing.T) {
	Equal(t, run(t, Sketch("weight w f32[2]"), "fix").Changed, false)
}

func TestFixOfOneRuleDoesNotCallSafeFixesUnsafe(t *testing.T) {
	Equal(t, run(t, Sketch(relu+"dead = Neg x"), "fix node-order").Notes, nil)
}

func TestASecondProducerComesWithTheWholeWayOut(t *testing.T) {
	m := Sketch(ports + "a = Relu x; a = Neg a; y = Abs a")
	Contains(t, messages(checker.Check(m)), "`node output @1 0 NEW`", "`node connect CONSUMER SLOT NEW`", "`node delete @1`")
	connected := run(t, run(t, m, "node output @1 0 b").Model, "node connect @2 0 b").Model
	Equal(t, messages(checker.Check(connected)), "")

	for _, line := range []string{"node delete @0", "node delete @1"} {
		deleted := run(t, Sketch(relu+"y = Neg x"), line)
		Equal(t, messages(checker.Check(deleted.Model)), "")
		Equal(t, deleted.Notes, nil)
	}
}
