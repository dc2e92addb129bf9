package endtoend_test

import (
	"regexp"
	"strconv"
	"syscall"
	"testing"

	. "onnxtui/internal/dev/fixture"
)

// The keys are those that the hints name, and each wait is for the next hint and for what the step should show.
func TestTheWholeDemo(t *testing.T) {
	t.Chdir(t.TempDir())
	const enter, down, ctrlT = "\r", "\x1b[B", "\x14"
	term := Launch(t, 80, 24, "--demo").Shows("tiny-vit", "Press 3 to look at its graph")
	term.Type("3").Shows("◆ image", "Press 9 and r")
	term.Type("9r").Shows("▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀", "heart", "← target", "Press 7 and space to add a loss")
	term.Type("7 ").Shows("The defaults are fine").Type(enter).Shows("Press space to add an optimizer")
	term.Type(" ").Shows("Add an optimizer").Type(enter).Shows("Press s to add a scheduler")
	term.Type("s").Shows("t_max", "300").Type(enter).Shows("Press space to watch it learn")
	term.Type(" ").Shows("Running", "Loss", "Rate", "Gradient norms").Shows("Finished", "Press 9 and r to run the same image again")
	screen, _ := term.Screen()
	accuracy := Must(strconv.ParseFloat(regexp.MustCompile(`Accuracy ─+ ([\d.]+)%`).FindStringSubmatch(screen)[1], 64))
	if t.Logf("the held-out accuracy is %g%%", accuracy); accuracy <= 90 {
		t.Error("that is too low")
	}
	term.Type("9r").Shows("✓ target", "Press 7 and x to remove")
	term.Type("7x").Shows("Press ctrl+t to simplify").Type(ctrlT).Shows("Press enter to choose Simplify")
	term.Type(enter).Shows("Press enter to apply")
	term.Type(enter).Shows("Simplified from", "The outputs agree", "Press ctrl+t to convert it to float16")
	term.Type(ctrlT).Shows("Select Float16").Type(down + down + enter).Shows("Press enter to apply")
	term.Type(enter).Shows("to float16", "The outputs agree", "Press 9 and c")
	term.Type("9c").Shows("Select the model before the edit").Type(down+enter).Shows("The outputs agree with", "The tour is over")
	Equal(t, term.Type(":save shapes.onnx\r").Shows("Saved").Type("q").Ends(), 0)
	Contains(t, Succeed(t, "check", "shapes.onnx"), "no problems")
}

func TestTheWaysToAskForADemo(t *testing.T) {
	for _, args := range [][]string{{"--demo=broken"}, {"--demo", "broken"}} {
		Contains(t, Succeed(t, args...), "float32[batch,1000]")
	}
	Equal(t, Succeed(t, "--demo=true"), Succeed(t, "--demo"))
	Contains(t, Execute(t, "--demo=cats").Stderr, "--demo=broken")
	Contains(t, Execute(t, "--demo", "model.onnx").Stderr, "not both")
}

func TestAHangUpInTheMiddleOfTrainingLosesNoStep(t *testing.T) {
	toTrain(t, "adam lr=0.1")
	term := Launch(t, 120, 40, "train.onnx").Shows("quit").Type("7 ").Shows("Training data").Type("\t100000000\r").Shows("Running", "left")
	OK(t, term.Process.Signal(syscall.SIGHUP))
	term.Ends()
	term = Launch(t, 120, 40, "train.onnx").Shows("Recover edits?", "Trained to step").Type("\r").Shows("Recovered 1 edit")
	Equal(t, term.Type("\x13").Shows("Saved").Type("q").Ends(), 0)
	if step := storedNumbers("train.onnx", "step"); step[0] == 0 {
		t.Error("no step was kept")
	}
}
