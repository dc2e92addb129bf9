package command_test

import (
	"os"
	"path/filepath"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// squares overflows float16 in a named node, in an unnamed one, and in a function's node whose output has the name of another.
const squares = `opset ai.onnx 18; opset local 1; function Root {; input v; p = Sqrt v; output p; }
	input x f32[8]; weight k f32[] 600; a = Mul x k name=scale; p = Mul a a name=square; m = Abs p; r = local.Root m name=call
	y = Tanh r name=last; output y f32[8]`

func setPrecision(m *model.Model, options string) (command.Result, error) {
	return Must(command.Edits().Parse("precision set " + options)).Run(m)
}

// savedInputs writes generated inputs of a model to a file.
func savedInputs(t *testing.T, m *model.Model) string {
	folder := filepath.Join(t.TempDir(), "inputs")
	saver := Must(runner.NewSaver(folder, nil))
	defer saver.Close()
	OK(t, saver.Finish(t.Context(), m, Must(feed.Options{}.Build(t.Context(), m)).Inputs, nil))
	return folder
}

func TestPrecisionReplaysWithoutItsInputs(t *testing.T) {
	m := Sketch(squares)
	path := savedInputs(t, m)
	result := Must(setPrecision(m, "float16 inputs="+command.Quote(path)))
	Equal(t, Must(setPrecision(result.Model, "float16 inputs="+command.Quote(path))).Summary, "Nothing to change")
	OK(t, os.RemoveAll(path))
	text := result.Exact[0].String()
	Equal(t, text, "precision set float16 precautions=off keep=square keep=%m keep=call keep=functions[0]/@0")
	Equal(t, Must(codec.Marshal(Must(Must(command.Edits().Parse(text)).Run(m)).Model)), Must(codec.Marshal(result.Model)))
}

func TestPrecisionExceptsACallWithItsBody(t *testing.T) {
	m := Sketch(squares)
	Contains(t, Must(setPrecision(m, "float16 precautions=off except=ca*")).Summary, "Converted 4 of 5 float nodes")
	Contains(t, Must(setPrecision(m, "float16 precautions=off except=op:Mul except=last")).Summary, "Converted 2 of 5 float nodes")
	Contains(t, Must(setPrecision(m, "float16 node=last")).Summary, "Converted 1 of 5 float nodes")
}

func TestPrecisionRefusesBadOptions(t *testing.T) {
	m := Sketch(squares)
	for options, mention := range map[string]string{
		"float64": "float16, bfloat16 or float32", "float16 io=both": "keep or convert", "float16 except=op:Conv": "no node matches",
		"float16 precautions=no": "on or off",
		"float16 keep=sqare":     `"square"`, "float16 inputs=": "name a .npz file", "float16 inputs=absent.npz": "does not exist",
		"float32 inputs=" + command.Quote(savedInputs(t, m)): "needs float16 or bfloat16",
	} {
		_, err := setPrecision(m, options)
		Refused(t, err, mention)
	}
	_, err := setPrecision(Sketch(squares+"; input z f32[1]"), "float16 inputs="+command.Quote(savedInputs(t, m)))
	Refused(t, err, `"z"`)
}
