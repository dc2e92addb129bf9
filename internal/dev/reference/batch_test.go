package reference_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// A batchJob is a model before and after `dim set` has given a batch to some axes of its inputs.
type batchJob struct {
	Original, Edited string
	Axes             map[string]int

	about    string
	warnings []string // of the last command
}

func newBatchJob(t *testing.T, m *model.Model, path string, axes map[string]int, d string) (batchJob, error) {
	t.Helper()
	job := batchJob{Original: path, Axes: axes, about: path + " at " + d}
	for _, name := range slices.Sorted(maps.Keys(axes)) {
		result, err := command.New("dim set", []string{name, strconv.Itoa(axes[name]), d}).Run(m)
		if err != nil {
			return job, err
		}
		m = result.Model
		job.warnings = slices.DeleteFunc(result.Notes, func(note string) bool { return !strings.HasPrefix(note, "Warning") })
	}
	job.Edited = t.TempDir() + "/model.onnx"
	return job, codec.Save(m, job.Edited)
}

// tryBatches demands that each edit is right or was warned of, and counts the outcomes.
func tryBatches(t *testing.T, jobs []batchJob) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for i, outcome := range Ask[string](t, "batches.py", jobs) {
		switch job := jobs[i]; {
		case outcome == "cannot be tried":
		case len(job.warnings) > 0:
			outcome += ", with a warning"
			t.Logf("%s %s: %s", job.about, outcome, job.warnings)
		case outcome != "is right":
			t.Errorf("%s %s, without a warning", job.about, outcome)
		}
		counts[outcome]++
	}
	t.Log(counts)
	return counts
}

// leadingOnes returns the inputs that start with a 1. There are none if an input starts with
// the new size, which makes that input a batch too, so that there are no single runs to compare with.
func leadingOnes(m *model.Model, d string) map[string]int {
	axes := map[string]int{}
	for _, in := range m.Graph().Inputs() {
		switch shape := in.Type.Shape; {
		case len(shape) > 0 && shape[0] == model.Fixed(1):
			axes[in.Name] = 0
		case len(shape) > 0 && shape[0].String() == d && shape[0].Name() == "":
			return nil
		}
	}
	return axes
}

func TestEveryFixedBatchBecomesThreeOrIsWarnedOf(t *testing.T) {
	Python(t)
	for _, d := range []string{"N", "3"} {
		t.Run(d, func(t *testing.T) {
			var jobs []batchJob
			for _, path := range CorpusModels(t) {
				m, err := codec.Load(path)
				if err != nil {
					continue
				}
				axes := leadingOnes(m, d)
				if len(axes) == 0 {
					continue
				}
				if job, err := newBatchJob(t, m, path, axes, d); err != nil {
					t.Logf("%s is refused: %v", path, err)
				} else {
					jobs = append(jobs, job)
				}
			}
			tryBatches(t, jobs)
		})
	}
}

// A chain is a random model of operators that move elements about, and of some that combine them.
type chain struct {
	*rand.Rand
	shape      []int
	statements []string
}

func joined(numbers []int, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", separator)
}

// regroup returns a random shape with as many elements, and often some 1s.
func (c *chain) regroup() []int {
	left, shape := 1, make([]int, 1+c.IntN(4))
	for _, size := range c.shape {
		left *= size
	}
	for i := range shape {
		for shape[i] = 1 + c.IntN(6); left%shape[i] != 0; {
			shape[i]--
		}
		left /= shape[i]
	}
	shape[c.IntN(len(shape))] *= left
	return shape
}

func (c *chain) add(i int) {
	node, axis := "", c.IntN(len(c.shape))
	switch c.IntN(8) {
	case 0, 1, 2:
		shape := c.regroup()
		target := slices.Clone(shape)
		if at := c.IntN(2 * len(shape)); at < len(shape) {
			target[at] = -1
		}
		if at := c.IntN(len(shape)); at < len(c.shape) && shape[at] == c.shape[at] && c.IntN(2) == 0 {
			target[at] = 0
		}
		c.statements = append(c.statements, fmt.Sprintf("weight s%d i64[%d] %s", i, len(target), joined(target, " ")))
		node, c.shape = fmt.Sprintf("Reshape v%d s%[1]d", i), shape
	case 3, 4:
		perm, old := c.Perm(len(c.shape)), slices.Clone(c.shape)
		for to, from := range perm {
			c.shape[to] = old[from]
		}
		node = fmt.Sprintf("Transpose v%d perm=%s,", i, joined(perm, ","))
	case 5:
		flat := []int{1, 1}
		for at, size := range c.shape {
			flat[min(max(at-axis+1, 0), 1)] *= size
		}
		node, c.shape = fmt.Sprintf("Flatten v%d axis=%d", i, axis), flat
	case 6:
		node = fmt.Sprintf("Softmax v%d axis=%d", i, axis)
	default:
		last := c.shape[len(c.shape)-1]
		c.statements = append(c.statements, fmt.Sprintf("weight w%d f32[%d] %s", i, last, joined(c.Perm(last), " ")))
		node = fmt.Sprintf("Add v%d w%[1]d", i)
	}
	c.statements = append(c.statements, fmt.Sprintf("v%d = %s", i+1, node))
}

func TestRandomChainsBecomeThreeOrAreWarnedOf(t *testing.T) {
	Python(t)
	var jobs []batchJob
	for seed := range uint64(600) {
		c := &chain{Rand: rand.New(rand.NewPCG(seed, 0)), shape: []int{4, 6}}
		axis, steps := []int{0, 0, 1}[c.IntN(3)], 2+c.IntN(6)
		// An old size of 2 is a batch only on the first axis, and three such batches make 6.
		was, d := 1, []string{"N", "3", "?"}[c.IntN(3)]
		if axis == 0 && c.IntN(3) == 0 {
			was, d = 2, []string{"6", "?"}[c.IntN(2)]
		}
		c.shape = slices.Insert(c.shape, axis, was)
		c.statements = []string{fmt.Sprintf("input v0 f32[%s]", joined(c.shape, ","))}
		for i := range steps {
			c.add(i)
		}
		sketch := fmt.Sprintf("%s; output v%d f32[%s]", strings.Join(c.statements, "; "), steps, joined(c.shape, ","))
		m := Sketch(sketch)
		job := Must(newBatchJob(t, m, savedModel(t, m), map[string]int{"v0": axis}, d))
		job.about = fmt.Sprintf("%s (axis %d at %s)", sketch, axis, d)
		jobs = append(jobs, job)
	}
	if counts := tryBatches(t, jobs); counts["is right"] < len(jobs)/3 {
		t.Errorf("too few edits are right without a warning: %v", counts)
	}
}

func TestConstantsFollowTheBatch(t *testing.T) {
	Python(t)
	var jobs []batchJob
	for _, sketch := range []string{
		"weight c f32[1,2] 3 4; y = Concat c x axis=1; output y f32[1,8]",
		"weight s i64[2] 2 3; weight c f32[2,3] 1 2 3 4 5 6; a = Reshape x s; y = Mul a c; output y f32[2,3]",
		"f = Flatten x axis=2; weight i i64[1,3] 4 -1 0; y = Gather f i; output y f32[1,3,1]",
		"weight i i64[1,2,2] 0 5 -1 -2; y = GatherND x i; output y f32[1,2]",
		"weight i i64[1,2] 5 1; y = GatherElements x i axis=1; output y f32[1,2]",
		"weight s i64[4] 1 1 2 3; weight z i64[4] 1 1 4 6; a = Reshape x s; b = Resize a _ _ z; y = GlobalMaxPool b; output y f32[1,1,1,1]",
	} {
		for _, d := range []string{"N", "3"} {
			m := Sketch("input x f32[1,6]; input z0 f32[1,6]; output z0 f32[1,6]; " + sketch)
			jobs = append(jobs, Must(newBatchJob(t, m, savedModel(t, m), map[string]int{"x": 0, "z0": 0}, d)))
		}
	}
	counts := tryBatches(t, jobs)
	Equal(t, counts["is right"]+counts["is right, with a warning"], len(jobs))
}
