package reference_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/train"
)

func runAll(m *model.Model, lines ...string) (*model.Model, error) {
	for _, text := range lines {
		result, err := Must(command.Edits().Parse(text)).Run(m)
		if err != nil {
			return nil, err
		}
		m = result.Model
	}
	return m, nil
}

type gradientJob struct {
	Forward, Trained string
	Shapes           map[string][]int
	Random           bool
	label            string
}

var digits = regexp.MustCompile(`\d+`)

// gradientCase makes each weight an input too, whose dims are written as form says.
func gradientCase(t *testing.T, opset, weights, sketch, form string) (gradientJob, error) {
	t.Helper()
	job := gradientJob{Shapes: map[string][]int{}, Random: strings.Contains(sketch, "seed"), label: fmt.Sprintf("%s at opset %s with dims as %s", sketch, opset, form)}
	text, edits := "opset ai.onnx "+opset+";", []string{"loss add mse output=y", "optimizer add sgd"}
	for weight := range strings.FieldsSeq(weights) {
		name, _, _ := strings.Cut(weight, "[")
		dims := weight[len(name):]
		var shape []int
		OK(t, json.Unmarshal([]byte(dims), &shape))
		declared := dims
		if name == strings.ToLower(name) {
			declared = digits.ReplaceAllString(dims, form)
		}
		text += fmt.Sprintf("input %s f32%s; weight %[1]s f32%[3]s;", name, declared, dims)
		job.Shapes[name], edits[1] = shape, edits[1]+" params="+name
		edits = append(edits, "output add "+name+".grad")
	}
	forward := Must(runAll(Sketch(text+sketch), "output add y"))
	trained, err := runAll(forward, edits...)
	if err != nil {
		return job, err
	}
	for _, p := range checker.Check(trained) {
		if p.Severity == checker.Error || p.Rule == "dead-node" {
			t.Errorf("%s: %s", job.label, p.Message)
		}
	}
	job.Forward, job.Trained = save(t, forward), save(t, trained)
	return job, nil
}

func TestEveryRuleMatchesNumericalDifferentiation(t *testing.T) {
	Python(t)
	cases := string(Read(Path("gradient_cases.txt")))
	for _, op := range train.Differentiable() {
		Contains(t, cases, " = "+op+" ")
	}
	var jobs []gradientJob
	for line := range strings.Lines(cases) {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		if strings.HasPrefix(line, "#") {
			continue
		}
		for opset := range strings.FieldsSeq(parts[0]) {
			for _, form := range []string{"$0", "size$0", "?"} {
				switch job, err := gradientCase(t, opset, parts[1], parts[2], form); {
				case err == nil:
					jobs = append(jobs, job)
				case opset == "9" && form != "$0": // which cannot slice or pad by a computed size
					Refused(t, err, "the model has opset 9")
				default:
					t.Errorf("%s: %v", job.label, err)
				}
			}
		}
	}
	worst := 0.0
	for i, share := range Ask[float64](t, "gradients.py", jobs) {
		if worst = max(worst, share); share > 3e-3 {
			t.Errorf("%s: off by %.2g", jobs[i].label, share)
		}
	}
	t.Logf("%d models, off by at most %.2g", len(jobs), worst)
}
