package tui

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/ui"
)

const twoClasses = `input x f32[n,2]; weight w f32[2,2] 0 1 1 0; weight ../off f32[2] -1 -1
	h = MatMul x w; b = Relu ../off; y = Add h b; output y f32[n,2]`

// withData opens a classifier in a folder with data.npz, whose class is the place of the larger number.
func withData(t *testing.T) *user {
	t.Helper()
	t.Chdir(t.TempDir())
	var x []float32
	var y []int64
	for i := range 100 {
		a, b := math.Sin(float64(i)), math.Cos(3*float64(i))
		x, y = append(x, float32(a), float32(b)), append(y, int64(array.FromBool(b > a)))
	}
	OK(t, os.WriteFile("data.npz", Must(trainer.State{"x": array.Of(x, 100, 2), "target": array.Of(y, 100)}.Archive(t.Context())), 0o644))
	OK(t, os.WriteFile("model.onnx", Must(codec.Marshal(Sketch(twoClasses))), 0o644))
	return newUser(t, Options{Path: "model.onnx"}, 160, 48).goToPane("Training")
}

func trainedOnce(t *testing.T) *user {
	t.Helper()
	return withData(t).run("loss add cross-entropy").run("optimizer add adam lr=0.2").press("space enter").sees("Finished")
}

func (p *user) stepCounter() int {
	v, _ := p.state.Model().Graph().Value("step")
	stored, _ := v.Initializer()
	return int(Must(stored.Floats(1))[0])
}

func (p *user) modelBytes() []byte { return Must(codec.Marshal(p.state.Model())) }

func (p *user) edits() int { return len(p.state.Document.History()) }

// startTraining presses a key that starts a run, and returns once that has taken a step. Nothing waits for the run from then on.
func (p *user) startTraining(name string) *user {
	before := 0
	if last := p.state.Training.Last(); last != nil {
		before = last.History().Steps()
	}
	for p.Update(key(name)); p.job != nil; {
		p.Update(<-p.job.events)
	}
	for p.state.Training.Last().History().Steps() <= before {
		p.Update(<-p.tasks[0].events)
		p.tasks[0].watched = true
	}
	return p
}

func openWhileTraining(t *testing.T) *user {
	t.Helper()
	return withData(t).run("loss add cross-entropy").run("optimizer add adam lr=0.2").
		press("D tab").write("100000000").startTraining("enter")
}

func TestTheSpaceBarLeadsToATrainedModel(t *testing.T) {
	p := withData(t).sees("○ loss", "Press space to add a loss").press("space enter").sees("✓ loss cross-entropy")
	p.press("space tab").write("0.2").press("enter space").sees("Training data", "data.npz", "x f32[n,2], target i64[n]")
	before := p.modelBytes()
	p.press("enter").sees("Finished", "step 30 of 30", "Held-out accuracy", "100.0%", "Learning rate", "Gradient norms", "1 dead").
		cursorIsOn("../off", "dead")
	Equal(t, []int{p.edits(), p.stepCounter()}, []int{3, 30})
	p.press("C").sees("Trained to step 30 with AdamW 0.2: loss", "held-out accuracy 100.0%").press("esc")
	Equal(t, p.press("u").modelBytes(), before)

	p.press("ctrl+r space").sees("step 60 of 60")
	Equal(t, []int{p.edits(), p.stepCounter(), len(p.state.Training.Runs)}, []int{4, 60, 1})
	p.press("down enter").cursorIsOn("w")
	p.goToPane("Run").press("d").sees("held-out sample").goToPane("Training").press("x").sees("for inference")
}

func TestEveryViewOfARunFits(t *testing.T) {
	p := trainedOnce(t).press("v enter v end enter")
	for width := minWidth; width < 170; width += 7 {
		for _, height := range []int{minHeight, 15, 19, 24, 48} {
			p.send(tea.WindowSizeMsg{Width: width, Height: height})
			p.press("w").checkFrame()
			p.press("w").checkFrame()
		}
	}
}

func TestDataThatDoesNotFitLeavesTheFormOpen(t *testing.T) {
	p := withData(t).run("value rename x features").press("D enter").sees("Training data", `✗ data.npz has no array "features"`)
	p.press("ctrl+u").write("gone.npz").sees("gone.npz does not exist").press("tab").write("0").sees("the length must be")
	p.press("esc").sees("○ data")
}

func TestAnotherOptimizerStartsFromTheSameWeights(t *testing.T) {
	p := trainedOnce(t)
	first := p.modelBytes()
	p.press("v").write("rms").press("enter").sees("Runs", "2 ━━ RMSprop 0.2", "1 ·· Adam 0.2")
	Equal(t, []int{p.edits(), p.stepCounter()}, []int{4, 30})
	p.run("optimizer set type=adam lr=0.2").press("t").sees("3 ━━ Adam 0.2")
	runs := p.state.Training.Runs
	Equal(t, runs[1].History().Losses[0], runs[0].History().Losses[0])
	Equal(t, slices.Equal(runs[1].History().Losses, runs[0].History().Losses), false)
	Equal(t, runs[2].History().Losses, runs[0].History().Losses)
	Equal(t, p.press("u u u").modelBytes(), first)
	p.press("c").doesNotSee("Runs")
	p.run("optimizer set weight_decay=0.25").press("v enter")
	Contains(t, p.state.Summary.Training.Optimizer.String(), "sgd lr=2 momentum=0.9", "weight_decay=0.25")
}

func TestEveryVariationTrains(t *testing.T) {
	p := withData(t).run("loss add cross-entropy").run("optimizer add adam").run("scheduler add cosine").press("space tab 1 enter")
	p.send(tea.WindowSizeMsg{Width: 60, Height: 12})
	for row := 0; p.press("v"+strings.Repeat(" down", row)).screen() != p.press("down").screen(); row++ {
		p.press("up enter").sees("Finished").press("u")
	}
	p.press("enter").sees("Finished")
}

func TestAPausedRunResumesInTheSameUndoStep(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	p := openWhileTraining(t).sees("Running").press("space").sees("Paused", "space resume")
	paused := p.stepCounter()
	p.startTraining("space").press("esc").sees("Paused").doesNotSee("Stopped")
	Equal(t, []any{p.edits(), p.stepCounter(), p.stepCounter() > paused}, []any{3, p.state.Training.Last().History().Steps(), true})

	journals := Must(filepath.Glob(filepath.Join(os.Getenv("XDG_STATE_HOME"), "onnxtui", "recovery", "*", "*")))
	Equal(t, len(journals), len([]string{"record", "lock", "one copy of the state"}))

	// The step that was saved stays, so that undo can return to the file.
	p.run("save paused.onnx").startTraining("space").press("space u")
	Equal(t, []any{p.edits(), p.state.Document.Dirty()}, []any{3, false})
}

func TestAnEditOrQuittingPausesTheRunFirst(t *testing.T) {
	p := openWhileTraining(t).press("x")
	Equal(t, []any{p.edits(), p.state.Training.Last().Status}, []any{4, ui.Paused})
	Equal(t, p.press("u").stepCounter(), p.state.Training.Last().History().Steps())
	p.run("save paused.onnx").startTraining("space").press("q").sees("Unsaved edits")
}

func TestARunThatDivergesSaysWhy(t *testing.T) {
	p := withData(t).run("loss add cross-entropy").run("optimizer add sgd lr=1e30 weight_decay=1").press("space enter")
	p.sees("✗ The training stopped, and the model keeps the weights of step 1", `the update of "w" is not finite`).press("m").
		sees("Report", "maximum").press("esc")
	Equal(t, p.stepCounter(), 1)
	p.run("optimizer set lr=0.1").press("t").sees("Finished", "Runs")
}

func TestARunSurvivesAHangUp(t *testing.T) {
	finished := trainedOnce(t).press("v enter")
	finished.journal.Release()
	p := newUser(t, Options{Path: "model.onnx"}, 160, 48).sees("Trained to step 30 with Adam", "Trained to step 30 with SGD").press("enter")
	Equal(t, p.modelBytes(), finished.modelBytes())

	cut := openWhileTraining(t)
	cut.stopTasks()
	OK(t, cut.journalTraining())
	cut.journal.Release()
	Equal(t, newUser(t, Options{Path: "model.onnx"}, 160, 48).press("enter").stepCounter(), cut.state.Training.Last().History().Steps())
}

func TestTheExportedScriptOfARunReplays(t *testing.T) {
	p := trainedOnce(t).press("v enter").run("export edits.txt").sees("Wrote 4 edits")
	replayed := newUser(t, Options{Path: "model.onnx"}, 160, 48)
	for line := range strings.Lines(string(Read("edits.txt"))) {
		replayed.run(strings.TrimSpace(line))
	}
	Equal(t, replayed.modelBytes(), p.modelBytes())
}

func TestTheHintsOfTheBrokenDemoLeadToBothBugs(t *testing.T) {
	p := newUser(t, Options{Demo: "broken"}, 80, 24).sees("1/5", "Press 8").press("ctrl+g").doesNotSee("Press 8").press("ctrl+g 8")
	p.sees("Press x to fix", "float32[batch,1000]").press("x").sees("Press 9 and r").press("9 r")
	p.sees("65,504", "Press i").cursorIsOn("MatMul").press("i").sees("Press esc").press("esc").sees("Press x to keep").press("x")
	p.sees("Both bugs are fixed", "no output holds NaN", "← target").checkFrame()

	// The fix works for other images too, and so the model can be trained.
	p.run("loss add cross-entropy").run("optimizer add adamw").goToPane("Training").
		press("D tab 3 enter").sees("Finished").doesNotSee("NaN")
}

func TestTheInputImageFitsOnEveryScreen(t *testing.T) {
	p := newUser(t, Options{Demo: "shapes"}, 160, 48).run("loss add cross-entropy").
		press("9 r").sees("target held-out sample", "▀", "heart")
	for width := minWidth; width < 170; width += 11 {
		for height := minHeight; height < 50; height += 3 {
			p.send(tea.WindowSizeMsg{Width: width, Height: height})
			p.checkFrame()
		}
	}
	p.run("optimizer add sgd").press("r a").sees("Top classes in probabilities").doesNotSee("Top classes in head")
}

func TestASaveAfterTrainingAndStrippingKeepsTheOriginalWeights(t *testing.T) {
	trainedOnce(t).press("x ctrl+s").sees("model.trained.onnx", "The weights were trained")
}
