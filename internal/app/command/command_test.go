package command_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// run applies commands that semicolons separate.
func run(m *model.Model, script string) (*model.Model, error) {
	for text := range strings.SplitSeq(script, ";") {
		l, err := command.Edits().Parse(text)
		if err != nil {
			return nil, err
		}
		result, err := l.Run(m)
		if err != nil {
			return nil, err
		}
		m = result.Model
	}
	return m, nil
}

func TestWordsSplitAsInAShell(t *testing.T) {
	for text, want := range map[string][]string{
		`META Set a b # note`:      {"a", "b"},
		`meta set 'a b' "c \" d"`:  {"a b", `c " d`},
		`meta set a\ b ''`:         {"a b", ""},
		`meta set a=b c#d`:         {"a=b", "c#d"},
		`meta set $'\x00\n' $HOME`: {"\x00\n", "$HOME"},
	} {
		Equal(t, Must(command.Edits().Parse(text)).Args, want)
	}
}

func TestAnyBytesCanBeWrittenOnOneLine(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"a", " ", "'", `"`, `\`, "$", "#", "=", ",", "\n", "\r", "\x00", "\xff", "é", "\u202e", "\ufeff", "’",
	})
	rapid.Check(t, func(t *rapid.T) {
		word := func() string { return strings.Join(rapid.SliceOf(piece).Draw(t, "word"), "") }
		l := command.New("meta set", []string{word(), word()}, command.Option{Key: "node", Value: word()})
		script := Must(command.Edits().ReadScript(strings.NewReader(l.String())))
		Equal(t, script[0].Args, l.Args)
		Equal(t, script[0].Options, l.Options)
	})
}

const nested = `graph yes {; t = Relu x name=twin; output t; }; graph no {; t = Neg x name=twin; output t; }
	input x f32[2]; input c bool[]; y = If c then_branch=@yes else_branch=@no name=choice; output y`

func TestMistakesAreRefusedWithAWayOut(t *testing.T) {
	for script, mention := range map[string]string{
		"node add Relu after=x after=y": "given twice",
		"dim set x 0 1fg":               "whole number",
		"nonsense":                      "opset, optimizer, output, precision",
		"input bind x 1 shape=-1":       "from 0",
		"meta dedupe keep=first":        "only be last",
		"mtea set a b":                  `"meta"`,
		"meta a b":                      "`meta set` or `meta delete`",
		"meta set a":                    "VALUE is missing",
		"meta set a b c":                "quotes",
		"meta set a 'b":                 "quote",
		"meta set a b nod=x":            `"node"`,
		"meta set a b node=choise":      `"choice"`,
		"meta set a b node=twin":        "@0/then_branch/@0",
		"meta set a b node=@7":          "1 node",
		"meta set a b value=t":          "graph=@0/else_branch",
		"header set ir_version eleven":  "eleven",
		"opset delete ai.onnx":          "ai.onnx",
		"optimizer add adam":            "weights",
	} {
		_, err := run(Sketch(nested), script)
		Refused(t, err, mention)
	}
}

func TestEveryNodeAndValueCanBeNamed(t *testing.T) {
	models := []*model.Model{Sketch(nested)}
	for _, path := range Models() {
		models = append(models, Must(codec.Load(path)))
	}
	set := func(m *model.Model, options ...command.Option) *model.Model {
		l := Must(command.Edits().Parse(command.New("meta set", []string{"mark", "here"}, options...).String()))
		return Must(l.Run(m)).Model
	}
	marked := func(entries []model.Entry) {
		Equal(t, slices.Contains(entries, model.Entry{Key: "mark", Value: "here"}), true)
	}
	for _, m := range models {
		for g := range m.Graphs() {
			for n := range g.Nodes() {
				marked(g.In(set(m, command.OnNode(n)...)).Node(n.Index()).Metadata())
				if g.Function() == nil {
					byPath := set(m, command.Option{Key: "node", Value: n.Path()})
					marked(g.In(byPath).Node(n.Index()).Metadata())
				}
			}
			for v := range g.Values() {
				after, _ := g.In(set(m, command.OnValue(v)...)).Value(v.Name())
				marked(after.Metadata())
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	for typed, want := range map[string]string{
		"sched":                     "scheduler add ",
		"scheduler add cos":         "scheduler add cosine ",
		"scheduler add cosine t_":   "scheduler add cosine t_max=",
		"meta set a b node=cho":     "meta set a b node=choice ",
		"header set producer_v":     "header set producer_version ",
		"meta set 'a b' c graph=el": "meta set 'a b' c graph=@0/else_branch ",
	} {
		c := command.Edits().Complete(Sketch(nested), typed)
		Equal(t, typed[:c.Start]+c.Suggestions[0].Text, want)
	}
}

func TestEveryExampleParses(t *testing.T) {
	for _, c := range command.Edits() {
		l := Must(command.Edits().Parse(c.Example))
		Equal(t, l.Command.Name, c.Name)
		OK(t, l.CheckOptions())
	}
}

func TestTheReferencePageIsCurrent(t *testing.T) {
	describe := func(arg command.Arg) string { return fmt.Sprintf("- `%s`: %s\n", arg.Name, arg.Summary) }
	uses := map[string]int{}
	for _, c := range command.Edits() {
		for _, option := range c.Options {
			uses[describe(option)]++
		}
	}
	var shared []string
	var entries strings.Builder
	for _, c := range command.Edits() {
		var own []string
		for _, arg := range slices.Concat(c.Args, c.Options) {
			switch line := describe(arg); {
			case arg.Summary == "" || slices.Contains(shared, line):
			case uses[line] > 3:
				shared = append(shared, line)
			default:
				own = append(own, line)
			}
		}
		fmt.Fprintf(&entries, "\n### `%s`\n\n%s. Example: `%s`\n", c.Usage(), c.Summary, c.Example)
		if own != nil {
			entries.WriteString("\n" + strings.Join(own, ""))
		}
	}
	Documented(t, "commands.md", "\nMany commands share these options:\n\n"+strings.Join(shared, "")+entries.String())
}
