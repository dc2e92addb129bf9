package command_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// randomModel returns a model with branches, shared weights, computed shapes, a subgraph, a function, and nodes without names.
func randomModel(random *rand.Rand) *model.Model {
	statements := []string{
		"input v0 f32[n,4]; input c bool[]; weight w f32[4] 1 2 3 4; weight s i64[2] -1 4",
		"function F {; input a f32; relu_output_0_2 = Relu a; output relu_output_0_2 f32; }",
	}
	for i := 1; i < 30; i++ {
		a, b := fmt.Sprint("v", random.IntN(i)), fmt.Sprint("v", i-1)
		body := []string{
			"Relu " + b, "Add " + a + " " + b, "Mul w " + b, "Reshape " + b + " s", "LeakyRelu " + a + " alpha=0.5", "Identity " + b,
			"local.F " + a, "Softmax " + b, fmt.Sprintf("If c then_branch=@t%d else_branch=@e%[1]d", i), fmt.Sprintf("Expand %s d%d", b, i),
		}[random.IntN(10)]
		if strings.HasPrefix(body, "If") {
			statements = append(statements, fmt.Sprintf("graph t%d {; t%[1]d = Neg %s name=inner%[1]d; output t%[1]d f32; }; "+
				"graph e%[1]d {; e%[1]d = Abs %[3]s; output e%[1]d f32; }", i, a, b))
		} else if strings.HasPrefix(body, "Expand") {
			statements = append(statements, fmt.Sprintf("d%d = Shape %s", i, a))
		}
		if random.IntN(4) > 0 {
			body += fmt.Sprint(" name=n", i)
		}
		if statements = append(statements, fmt.Sprintf("v%d = %s", i, body)); random.IntN(5) == 0 {
			statements = append(statements, fmt.Sprintf("declare v%d f32[n,4]", i))
		}
	}
	return Sketch(strings.Join(append(statements, "output v29 f32[n,4]; output v20 f32[n,4]"), "; "))
}

// randomLine returns a command that names things of m, and may well be refused.
func randomLine(random *rand.Rand, m *model.Model) string {
	var values, nodes []string
	for g := range m.Graph().Graphs() {
		for v := range g.Values() {
			values = append(values, v.Name())
		}
		for n := range g.Nodes() {
			nodes = append(nodes, n.Name(), n.Path(), "%"+n.Outputs()[0])
		}
	}
	pick := func(names []string) string { return command.Quote(names[random.IntN(len(names))]) }
	fresh := pick([]string{
		fmt.Sprint("x", random.IntN(40)), fmt.Sprint("relu_output_0_", random.IntN(5)), fmt.Sprint("n", random.IntN(40)),
	})
	lines := []string{
		"value rename VALUE NEW", "value rename VALUE OTHER", "node rename NODE NEW",
		"node add Relu after=VALUE", "node add Relu inputs=VALUE",
		"node add Add after=VALUE inputs=OTHER name=NEW",
		"node add Clip after=VALUE min=0 max=6", "node add Mul inputs=VALUE,0.5 outputs=NEW",
		"node add Transpose after=VALUE", "node add Cast after=VALUE to=float16",
		"output add VALUE", "output add VALUE", "output add VALUE",
		"output delete VALUE", "node bypass NODE", "node connect NODE 0 VALUE", "node set NODE alpha=0.25", "node unset NODE alpha",
		"meta set NEW 1", "meta delete NEW", "meta set k v node=NODE", "meta set k v value=VALUE", "weight set s 4,-1", "weight set w 7",
		"input add NEW float32 n,4", "output cast VALUE float16", "input cast VALUE float64", "node output NODE 0 NEW", "node delete NODE",
	}
	if random.IntN(8) > 0 {
		lines = lines[:len(lines)-2] // which leave names undefined
	}
	names := strings.NewReplacer("VALUE", pick(values), "OTHER", pick(values), "NODE", pick(nodes), "NEW", fresh)
	return names.Replace(lines[random.IntN(len(lines))])
}

func TestALongScriptDoesWhatItsLinesDoOneByOne(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 17))
		original := randomModel(random)
		m, script, reports := original, []command.Line{}, []string{}
		for len(script) < 60 {
			l := Must(command.Edits().Parse(randomLine(random, m)))
			if result, err := l.Run(m); err == nil {
				m, script, reports = result.Model, append(script, l), append(reports, fmt.Sprint(l, result.Summary, result.Notes))
			}
		}
		edited, results, err := command.RunAll(context.Background(), original, script, func(int) {})
		OK(t, err)
		for i, result := range results {
			if got := fmt.Sprint(script[i], result.Summary, result.Notes); got != reports[i] {
				t.Fatalf("seed %d, line %d:\n%s\nwant\n%s", seed, i, got, reports[i])
			}
		}
		if !bytes.Equal(Must(codec.Marshal(edited)), Must(codec.Marshal(m))) {
			t.Fatalf("seed %d:\n%s\nwant\n%s\n%v", seed, codec.Text(edited.Graph(), 0), codec.Text(m.Graph(), 0), script)
		}
	}
}

func TestALongScriptStopsAtTheLineThatIsRefused(t *testing.T) {
	m := Sketch("input x f32[1]; a = Relu x; b = Neg a; c = Abs b; y = Exp c; output y f32[1]")
	script := slices.Repeat([]command.Line{command.New("node add", []string{"Relu"}, command.Option{Key: "after", Value: "x"})}, 40)
	for line, mention := range map[string]string{
		"value rename y a": `"a" already`, "value rename cc z": `"c"`, "node connect %a 0 c": "cycle",
	} {
		script[30] = Must(command.Edits().Parse(line))
		_, _, err := command.RunAll(context.Background(), m, script, func(int) {})
		Refused(t, err, mention)
		refusal, _ := errors.AsType[*command.LineError](err)
		Equal(t, refusal.Index, 30)
	}
}
