package reference_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/feed"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
)

// conversionTolerance allows for the other order of sums in an operator that is written out.
const conversionTolerance = 1e-4

func nodesOf(m *model.Model, op string) (nodes []model.Node) {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if op == "" || n.OpType() == op {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

func TestOpsetTraps(t *testing.T) {
	every := func(op string, holds func(model.Node) bool) func(before, after *model.Model) bool {
		return func(_, after *model.Model) bool {
			nodes := nodesOf(after, op)
			return len(nodes) > 0 && !slices.ContainsFunc(nodes, func(n model.Node) bool { return !holds(n) })
		}
	}
	has := func(n model.Node, name string) bool { _, given := n.Attribute(name); return given }
	says := func(name, value string) func(model.Node) bool {
		return func(n model.Node) bool { a, _ := n.Attribute(name); return a.Text() == value }
	}
	musts := map[string]func(before, after *model.Model) bool{
		"softmax-axis-meaning": func(before, after *model.Model) bool {
			return before.Graph().Inputs()[0].Type.Equal(after.Graph().Inputs()[0].Type)
		},
		"softmax-downgrade":      every("Softmax", func(n model.Node) bool { return has(n, "axis") }),
		"resize-old-coordinates": every("Resize", says("coordinate_transformation_mode", "asymmetric")),
		// The full check holds the constants to the data's type.
		"opset9-attributes-to-inputs": every("", func(n model.Node) bool { return n.OpType() != "Upsample" }),
		"split-needs-num-outputs":     every("Split", func(n model.Node) bool { return has(n, "num_outputs") || n.NumInputs() == 2 }),
		"old-nodes-in-subgraphs":      every("", func(n model.Node) bool { return !has(n, "axes") }),
		"gridsample-and-dft-at-20": func(before, after *model.Model) bool {
			return every("GridSample", says("mode", "linear"))(before, after) &&
				every("DFT", func(n model.Node) bool { return n.NumInputs() == 3 })(before, after)
		},
	}
	for _, c := range trapsOf(t, "opset convert") {
		all := transformAll(t, []string{c.Path}, c.Command, 1e-6)
		if expectOutcomes(t, all, "passed"); all[0].After == nil {
			continue
		}
		version, _ := all[0].After.Opsets().Version(model.DefaultDomain)
		if !strings.HasSuffix(c.Command, fmt.Sprint(" ", version)) || !musts[c.Name](all[0].Before, all[0].After) {
			t.Errorf("%s does not meet its must", c.Name)
		}
	}
}

func TestExportsConvert(t *testing.T) {
	for _, version := range []int{13, 17, 21, 24} {
		all := transformAll(t, exportedModels(t), fmt.Sprint("opset convert ", version), conversionTolerance)
		if version == 24 { // onnxruntime has no RoiAlign from 22 on
			all = slices.DeleteFunc(all, func(own transformation) bool { return own.Name == "architectures/detector_ts" && isWarned(own) })
		}
		expectOutcomes(t, all, "passed", "tied", "unchanged")
	}
}

// TestOpsetCasesAgreeInOnnxruntime takes each case to both ends of its range, and across the opset at which most changed.
func TestOpsetCasesAgreeInOnnxruntime(t *testing.T) {
	paths := map[int64][]string{}
	for i, c := range OpsetCases() {
		path := filepath.Join(t.TempDir(), fmt.Sprint("case", i, ".onnx"))
		OK(t, codec.Save(edit.Refresh(infer.Run(Sketch(c.Sketch))), path))
		for version := c.Lowest; version <= min(c.Highest, 26) && !c.BreaksRuntime; version++ {
			if version == c.Lowest || version == 12 || version == 18 || version == min(c.Highest, 26) ||
				os.Getenv("ONNXTUI_SWEEP") == "all" {
				paths[version] = append(paths[version], path)
			}
		}
	}
	for version, own := range paths {
		all := slices.DeleteFunc(transformAll(t, own, fmt.Sprint("opset convert ", version), 1e-5), isWarned)
		t.Run(fmt.Sprint(version), func(t *testing.T) { expectOutcomes(t, all, "passed", "unchanged", "skipped") })
	}
}

// isWarned reports whether onnxruntime refused a result of which the command said that it would.
func isWarned(own transformation) bool {
	return own.Outcome == "refused" && strings.Contains(strings.Join(own.Notes, ""), "onnxruntime")
}

// Each target gets another share of the models, unless ONNXTUI_SWEEP=all.
func TestNoConversionChangesAnOutput(t *testing.T) {
	const shares = 63
	paths := sweptModels(t, 1)
	for version := 7; version <= 27; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			var share []string
			for i, path := range paths {
				if i%shares == version || os.Getenv("ONNXTUI_SWEEP") == "all" {
					share = append(share, path)
				}
			}
			all := transformAll(t, share, fmt.Sprint("opset convert ", version), conversionTolerance)
			for i, own := range all {
				if own.Outcome == "skipped" || isWarned(own) {
					all[i].Outcome, all[i].Detail = judgeByEngine(t.Context(), own)
				}
			}
			expectOutcomes(t, all, "passed", "passed in our engine", "skipped", "unchanged", "declined", "unreadable")
		})
	}
}

// judgeByEngine serves the models that onnxruntime does not run.
func judgeByEngine(ctx context.Context, own transformation) (outcome, detail string) {
	const memory = 64 << 20
	from := feed.Options{Memory: memory}
	if data, _ := filepath.Glob(filepath.Join(filepath.Dir(own.Path), "test_data_set_0")); data != nil {
		from.From = data[0]
	}
	inputs, err := from.Build(ctx, own.Before)
	if err != nil || checker.Count(checker.Check(own.Before), checker.Error) > 0 {
		return "skipped", ""
	}
	want, err := eval.NewPlan(own.Before).Run(ctx, inputs.Values(), eval.Options{Memory: memory})
	if err != nil {
		return "skipped", ""
	}
	got, err := eval.Run(ctx, own.After, inputs.Values())
	if err != nil {
		return "refused by our engine", err.Error()
	}
	isRandom := slices.ContainsFunc(nodesOf(own.Before, ""), func(n model.Node) bool {
		return strings.HasPrefix(n.OpType(), "Random") || slices.Contains([]string{"Bernoulli", "Multinomial", "Dropout"}, n.OpType())
	})
	for name := range want {
		if !got[name].Type().Equal(want[name].Type()) || !isRandom && !agree(got[name], want[name]) {
			return "differs in our engine", name
		}
	}
	return "passed in our engine", ""
}

// agree compares the numbers of two values of one type.
func agree(got, want eval.Value) bool {
	t := want.Type()
	for t.Inner != nil {
		t = *t.Inner
	}
	twoSteps := map[model.Elem]float64{model.Float16: 0x1p-9, model.BFloat16: 0x1p-6}[t.Elem]
	return differenceOf(got, want) <= max(conversionTolerance, twoSteps)
}
