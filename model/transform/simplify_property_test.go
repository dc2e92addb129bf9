package transform_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/internal/app/feed"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
)

// A grower adds random nodes to a sketch, and keeps those with which the model still runs at every size.
type grower struct {
	*rapid.T
	sketch string
	values []string
	names  int
}

func (g *grower) pick(options ...string) string {
	return rapid.SampledFrom(options).Draw(g.T, "option")
}

func (g *grower) number(low, high int) int { return rapid.IntRange(low, high).Draw(g.T, "number") }

// define returns the name of a new node's result.
func (g *grower) define(format string, args ...any) string {
	g.names++
	g.sketch += fmt.Sprintf("v%d = %s;", g.names, fmt.Sprintf(format, args...))
	return fmt.Sprint("v", g.names)
}

func (g *grower) list(numbers ...int) string {
	g.names++
	g.sketch += fmt.Sprintf("weight v%d i64[%d] %s;", g.names, len(numbers), strings.Trim(fmt.Sprint(numbers), "[]"))
	return fmt.Sprint("v", g.names)
}

func (g *grower) value() string {
	return g.values[max(len(g.values)-1-g.number(0, 2)*g.number(0, 2), 0)]
}

// size returns a vector of one number, or of a dim of some value, or of arithmetic on those.
func (g *grower) size() string {
	switch g.number(0, 6) {
	case 0, 1:
		return g.list(g.number(-1, 4))
	case 2:
		return g.define("%s %s %s", g.pick("Mul", "Add", "Div", "Max", "Sub"), g.size(), g.size())
	}
	return g.define("Gather %s %s", g.define("Shape %s", g.value()), g.list(g.number(-2, 2)))
}

func (g *grower) shape() string {
	parts := make([]string, g.number(1, 4))
	for i := range parts {
		parts[i] = g.size()
	}
	return g.define("Concat %s axis=0", strings.Join(parts, " "))
}

func (g *grower) node() string {
	x := g.value()
	kind := g.pick("Reshape", "Reshape", "Expand", "Unsqueeze", "Squeeze", "Flatten", "Transpose", "Slice", "Concat", "Add", "Cast")
	switch kind {
	case "Reshape":
		return g.define("Reshape %s %s allowzero=%d", x, g.shape(), g.number(0, 4)/4)
	case "Expand":
		return g.define("Expand %s %s", x, g.shape())
	case "Unsqueeze", "Squeeze":
		return g.define("%s %s %s", kind, x, g.list(g.number(-2, 2)))
	case "Flatten":
		return g.define("Flatten %s axis=%d", x, g.number(-1, 2))
	case "Transpose":
		return g.define("Transpose %s %s", x, g.pick("", "perm=1,0", "perm=0,2,1", "perm=1,2,0", "perm=1,0,2,3", "perm=0,2,3,1"))
	case "Slice":
		end := g.pick(g.size(), g.list(99))
		start := g.list(g.number(-1, 2))
		return g.define("Slice %s %s %s %s %s", x, start, end, g.list(g.number(-1, 1)), g.list([]int{1, 1, 2, -1}[g.number(0, 3)]))
	case "Concat":
		return g.define("Concat %s %s axis=%d", x, g.value(), g.number(-1, 1))
	case "Cast":
		return g.define("Cast %s to=1", g.define("Cast %s to=%s", x, g.pick("1", "6", "10", "11")))
	}
	return g.define("Add %s %s", x, g.value())
}

func runsAtEverySize(m *model.Model) bool {
	ctx := context.Background()
	for seed := range 3 {
		dims := map[string]int64{}
		for i, name := range infer.DimNames(m) {
			dims[name] = int64(1 + seed*(i+1))
		}
		set, err := feed.Options{Dims: dims}.Build(ctx, m)
		if err == nil {
			_, err = eval.NewPlan(m).Run(ctx, set.Values(), eval.Options{Memory: 1 << 20, Threads: 1})
		}
		if err != nil {
			return false
		}
	}
	return true
}

func TestSimplifyingRandomShapeArithmeticKeepsTheOutputs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &grower{T: t, sketch: "input x f32[b,s,4]; input z f32[b,1,1];", values: []string{"z", "x"}}
		for range 24 {
			before := g.sketch
			if name := g.node(); runsAtEverySize(Sketch(g.sketch + "output " + name)) {
				g.values = append(g.values, name)
			} else {
				g.sketch = before
			}
		}
		for _, name := range map[bool][]string{true: g.values[2:], false: g.values[max(len(g.values)-1, 2):]}[g.number(0, 2) == 0] {
			g.sketch += "output " + name + ";"
		}
		t.Log(g.sketch)
		expectSimplified(t, Sketch(g.sketch))
	})
}
