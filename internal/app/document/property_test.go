package document_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/diff"
)

func TestMain(m *testing.M) { WithOwnState(m) }

// anyCommand draws one that names parts of m, and may well be refused.
func anyCommand(t *rapid.T, m *model.Model) command.Line {
	g := rapid.SampledFrom(slices.Collect(m.Graphs())).Draw(t, "graph")
	names := []string{"fresh", "other", ""}
	for v := range g.Values() {
		names = append(names, v.Name())
	}
	filled := strings.Fields(rapid.SampledFrom([]string{
		"value rename V V G", "node delete N G", "node bypass N G", "node rename N V G", "node connect N 0 V G", "node connect N 1 V G",
		"node set N alpha=0.5 G", "node unset N alpha G", "node add Relu after=V G",
		"node add Add inputs=V inputs=V G", "output add V", "output delete V",
		"dim set V 0 n", "dim set V 0 3", "weight set V 2 G", "graph extract to=V",
		"graph extract to=V from=V", "graph prune", "graph sort", "graph annotate",
		"fix", "meta set k V node=N G", "opset set ai.onnx 21", "optimizer add sgd", "training strip",
	}).Draw(t, "command"))
	for i, word := range filled {
		switch prefix := word[:len(word)-1]; word[len(word)-1] {
		case 'V':
			filled[i] = prefix + command.Quote(rapid.SampledFrom(names).Draw(t, "value"))
		case 'N':
			filled[i] = fmt.Sprint(prefix, "@", rapid.IntRange(0, g.NumNodes()).Draw(t, "node"))
		case 'G':
			filled[i] = strings.TrimPrefix(command.New("graph sort", nil, command.In(g)...).String(), "graph sort")
		}
	}
	return Must(command.Edits().Parse(strings.Join(filled, " ")))
}

// index writes out all that the IR knows of who reads and writes what.
func index(m *model.Model) string {
	var all strings.Builder
	for g := range m.Graphs() {
		for v := range g.Values() {
			_, isWeight := v.Initializer()
			fmt.Fprintf(&all, "%s %q %v %v %v %v", g.Path(), v.Name(), v.Type(), isWeight, v.IsInput(), v.IsOutput())
			if n, slot, ok := v.Producer(); ok {
				fmt.Fprint(&all, " from ", n.Path(), slot)
			}
			for _, use := range v.Uses() {
				fmt.Fprint(&all, " to ", use.Node.Path(), use.Slot)
			}
			all.WriteString("\n")
		}
	}
	return all.String()
}

func TestAnySequenceOfCommands(t *testing.T) {
	files := []string{
		"mlp_ts.onnx", "cnn_ts_fp16.onnx", "outer_scope.onnx", "function_overloads.onnx", "training_info.onnx",
		"sharded.onnx", "wire_padded.onnx", "awkward_names.onnx", "sparse_initializer.onnx",
	}
	rapid.Check(t, func(rt *rapid.T) {
		path := Copy(t, rapid.SampledFrom(files).Draw(rt, "file"))
		opened := Must(document.Open(t.Context(), path, codec.LoadOptions{}))
		d, bytes := opened, Read(path)
		for range 25 {
			next, _, err := d.Apply(t.Context(), nil, anyCommand(rt, d.Model()))
			Equal(rt, Must(codec.Marshal(d.Model())), bytes)
			if d = next; err == nil && rapid.IntRange(0, 5).Draw(rt, "undo") == 0 {
				d, _, _ = d.Undo()
			}
			if now := Must(codec.Marshal(d.Model())); err != nil {
				Equal(rt, now, bytes)
			} else {
				bytes = now
			}
			Equal(rt, index(d.Model()), index(Must(codec.Unmarshal(bytes))))
		}
		Equal(rt, Must(codec.Marshal(d.At(0).Model())), Read(path))
		Equal(rt, Must(diff.Compare(t.Context(), d.Model(), Must(codec.Unmarshal(bytes)))), nil)
		Must(diff.Compare(t.Context(), opened.Model(), d.Model()))

		replayed := Must(codec.Load(path))
		for _, statement := range Must(command.Edits().ReadScript(strings.NewReader(d.Script()))) {
			replayed = Must(statement.Run(replayed)).Model
		}
		Equal(rt, Must(codec.Marshal(replayed)), bytes)

		var journal document.Journal
		OK(rt, journal.Write(d))
		journal.Release()
		if d.Dirty() {
			recovery := document.FindRecoveries(opened)[0]
			recovered, skipped, err := recovery.Replay(t.Context(), opened, nil)
			OK(rt, err)
			OK(rt, recovery.Discard())
			Equal(rt, skipped, nil)
			Equal(rt, Must(codec.Marshal(recovered.Model())), bytes)
			Equal(rt, len(recovered.Steps()), len(d.Steps()))
		}
	})
}
