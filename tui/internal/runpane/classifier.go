package runpane

import (
	"fmt"
	"image"
	"math"
	"slices"

	"golang.org/x/image/draw"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// An inputImage is a run's input image, rendered at one size.
type inputImage struct {
	recording *recording.Recording
	rows      int
	lines     []text.Line // nil if there is no image
}

// smallImageRows is the height of the image on all but large screens.
const smallImageRows = 8

// viewImage returns the run's input image, or nil if there is none or it does not fit.
func (p *pane) viewImage(width, height int) []text.Line {
	r, rows := p.app.State().Run.Recording, smallImageRows
	if height >= 40 && width >= 120 {
		rows = 2 * smallImageRows
	}
	if r == nil || p.currentTab() != ui.ValuesView || height < 18 || width < 64 {
		return nil
	}
	if p.image.recording != r || p.image.rows != rows {
		p.image = inputImage{r, rows, drawInput(r.Inputs.Inputs, rows)}
	}
	return p.image.lines
}

// drawInput scales the first image input to fit a square that is rows high. A small image is enlarged by an integer factor.
func drawInput(inputs []feed.Input, rows int) []text.Line {
	for _, in := range inputs {
		source, isImage := in.Image()
		if !isImage {
			continue
		}
		size := source.Bounds().Size()
		factor, scaler := float64(2*rows)/float64(max(size.X, size.Y)), draw.Scaler(draw.BiLinear)
		if factor >= 1 {
			factor, scaler = math.Floor(factor), draw.NearestNeighbor
		}
		scaled := image.NewRGBA(image.Rect(0, 0, max(int(factor*float64(size.X)), 1), 2*max(int(factor*float64(size.Y))/2, 1)))
		scaler.Scale(scaled, scaled.Rect, source, source.Bounds(), draw.Src, nil)
		return text.Image(scaled)
	}
	return nil
}

// viewClasses draws the top classes of the first classifier as bars, and marks the target if that is known.
func viewClasses(run *ui.Run, width int) (lines []text.Line) {
	if len(run.Recording.Predictions) == 0 {
		return nil
	}
	classes, nameWidth, target := run.Recording.Predictions[0].Classes, 0, targetOf(run)
	name := func(c runner.Class) string {
		return ui.IfElse(c.Label == "", fmt.Sprint("#", c.Index), display.Truncate(c.Label, 100))
	}
	total := 0.0
	for _, c := range classes {
		nameWidth, total = max(nameWidth, min(text.Width(name(c)), width/3)), total+c.Score
	}
	areProbabilities := total <= 1.01 && !slices.ContainsFunc(classes, func(c runner.Class) bool { return c.Score < 0 })
	barWidth := min(width-nameWidth-22, 60)
	for i, c := range classes {
		fraction, score := c.Score, fmt.Sprintf("%.1f%%", 100*c.Score)
		if !areProbabilities {
			fraction, score = math.Exp(c.Score-classes[0].Score), display.Approx(c.Score)
		}
		label, bar := text.Plain(name(c)), text.ProgressBar(int64(math.Round(fraction*float64(barWidth))), int64(barWidth), barWidth)
		if i == 0 {
			label = label.Bold()
		}
		l := text.Join(label.Fit(nameWidth+2), bar, text.New(themes.Number, score).AlignRight(8))
		if c.Index == target && i == 0 {
			l = text.Join(l, text.New(themes.Good, "  ✓ target"))
		} else if c.Index == target {
			l = text.Join(l, text.New(themes.Warning, "  ← target"))
		}
		lines = append(lines, l)
	}
	return lines
}

// targetOf returns the class of the sample that was run, or -1.
func targetOf(run *ui.Run) int {
	sample := run.Settings.Sample
	isOfSample := func(in feed.Input) bool { return in.Source == sample.Inputs[0].Source }
	if sample == nil || !slices.ContainsFunc(run.Recording.Inputs.Inputs, isOfSample) {
		return -1
	}
	return sample.Class
}
