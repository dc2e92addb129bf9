package command_test

import (
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
)

// FuzzCommands checks that any text is refused or is a command that can be written
// down again, and that running it gives a model that can be checked and saved.
func FuzzCommands(f *testing.F) {
	m := Sketch(nested + "; weight w f32[2] 1 2; z = Mul y w name=scale; output z f32[2]")
	for _, c := range command.Edits() {
		f.Add(c.Example)
	}
	for _, text := range []string{
		"node set choice a=$'\\x00' b=1,2", "dim set x -1 n", "weight set w 1e9",
		"graph extract to=z from=y", "node add Add after=y inputs=y,w",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		command.Edits().Complete(m, text)
		l, err := command.Edits().Parse(text)
		if err != nil {
			return
		}
		again := Must(command.Edits().Parse(l.String()))
		Equal(t, again.Args, l.Args)
		Equal(t, again.Options, l.Options)
		if strings.HasSuffix(l.Command.Name, "load") || strings.Contains(l.String(), "config=") || strings.Contains(l.String(), "shape=") {
			return // these read files, or fill gigabytes
		}
		if result, err := l.Run(m); err == nil {
			checker.Check(Must(codec.Unmarshal(Must(codec.Marshal(result.Model)))))
		}
	})
}
