package finder

import (
	"fmt"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

func indexOf(tb testing.TB, m *model.Model) *index {
	x := &index{model: m, ready: make(chan struct{})}
	x.build(tb.Context(), func(string, int64, int64) {})
	return x
}

func TestSearchCoversEveryShardInTheOrderOfTheModel(t *testing.T) {
	const length = 3*shardSize + 5
	var sketch strings.Builder
	sketch.WriteString("input v00000 f32[1]")
	for i := range length {
		fmt.Fprintf(&sketch, "; v%05d = Relu v%05d", i+1, i)
	}
	sketch.WriteString("; y = Neg nowhere")
	x, state := indexOf(t, Sketch(sketch.String())), &ui.State{}

	found, total, err := x.search(t.Context(), "op:Relu", state)
	OK(t, err)
	Equal(t, total, length)
	Equal(t, len(found), maxHits)
	for i, e := range found {
		Equal(t, e.at.Node.Index(), i)
	}
	for i, n := range Must(x.nodes(t.Context(), "op:Relu", state)) {
		Equal(t, n.Index(), i)
	}

	last := fmt.Sprintf("v%05d", length)
	found, _, _ = x.search(t.Context(), last, state)
	Equal(t, found[0].at.Value.Name(), last)
	found, _, _ = x.search(t.Context(), "Node input 'nowhere' is not a graph input", state)
	Equal(t, found[0].at.Node.OpType(), "Neg")
}

func BenchmarkIndex(b *testing.B) {
	for _, name := range []string{"deep", "deep1m"} {
		b.Run(name, func(b *testing.B) {
			m := Must(codec.Load(Workload(b, name)))
			m.Graph().Sorted() // builds the name index, as opening the model does
			for b.Loop() {
				indexOf(b, m)
			}
		})
	}
}
