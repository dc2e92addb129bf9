package pane

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/themes"
	"onnxtui/tui/internal/chart"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A gradientList shows the gradient norm of each trained weight: unhealthy gradients first, and the others in model order.
type gradientList struct {
	app  ui.App
	list widget.List

	shown  *trainer.Gradients
	order  []int
	health []trainer.Health
	scale  chart.Scale
}

// wideRowWidth is the width from which a row also has the number and the sparkline.
const wideRowWidth = 48

var healthRoles = map[trainer.Health]themes.Role{
	trainer.Vanishing: themes.Warning, trainer.Dead: themes.Warning, trainer.Exploding: themes.Error,
}

func (l *gradientList) show(g *trainer.Gradients) {
	l.shown, l.order, l.health = g, nil, nil
	l.scale = chart.Scale{Low: math.Inf(1), IsLog: true}
	for i, norm := range g.Latest {
		if l.order, l.health = append(l.order, i), append(l.health, g.Health(i)); norm > 0 && l.health[i] != trainer.Vanishing {
			l.scale.Low, l.scale.High = min(l.scale.Low, norm), max(l.scale.High, norm)
		}
	}
	// Whole powers of ten keep the bars from jumping with every step.
	l.scale.High = math.Pow(10, math.Ceil(math.Log10(l.scale.High)))
	l.scale.Low = min(math.Pow(10, math.Floor(math.Log10(l.scale.Low))), l.scale.High/1000)
	slices.SortStableFunc(l.order, func(a, b int) int { return cmp.Compare(l.health[b], l.health[a]) })
	selected, _ := l.list.Selected()
	l.list.OnChoose = l.goToWeight
	l.list.SetRows(widget.Rows{Len: len(l.order), Draw: l.draw, Empty: "The norms appear after the first step."}, selected)
}

func (l *gradientList) draw(row, width int) text.Line {
	i := l.order[row]
	norm, health := l.shown.Latest[i], l.health[i]
	role, barWidth := cmp.Or(healthRoles[health], themes.Accent), min(width/5, 10)
	details := text.Join(text.ProgressBar(int64(1000*l.scale.Normalize(norm)), 1000, barWidth), threeDigits(norm).AlignRight(8))
	switch isWide := width >= wideRowWidth; {
	case health != trainer.Healthy:
		details = text.Join(text.New(role, health.String()).Fit(max(barWidth, 9)), lineIf(isWide, threeDigits(norm).AlignRight(8)))
		if isWide {
			details = text.Join(l.sparkline(i, role), text.Space(1), details)
		}
	case isWide:
		details = text.Join(l.sparkline(i, themes.Shaping), text.Space(1), details)
	default:
		details = details.Cut(0, barWidth)
	}
	weight := l.shown.Parameters[i].Weight
	moduleName := module.OfName(l.app.State().Model().Graph(), weight)
	name := describe.WeightName(healthRoles[health], weight, moduleName, width-details.Width()-1)
	return text.Justify(name, details, width)
}

// sparkline shows a weight's gradient norm over the training run, relative to its own maximum.
func (l *gradientList) sparkline(weight int, role themes.Role) text.Line {
	const width = 10
	past, amounts := l.shown.Past, make([]float64, width)
	for i, norms := range past {
		x := i * width / max(len(past), width)
		amounts[x] = max(amounts[x], norms[weight])
	}
	return text.Sparkline(role, amounts)
}

func (l *gradientList) view(g *trainer.Gradients, width, height int) []text.Line {
	if g != l.shown {
		l.show(g)
	}
	rows := l.list.View(width-2, height-2, true)
	box := l.list.WithScrollBar(text.Box{Title: text.New(themes.Heading, "Gradient norms")})
	if row, isSelected := l.list.Selected(); isSelected {
		worst := l.health[l.order[0]]
		count := slices.IndexFunc(append(slices.Clip(l.order), -1), func(i int) bool { return i < 0 || l.health[i] != worst })
		if box.BottomRight = l.list.Position(); worst != trainer.Healthy {
			box.TopRight = text.New(healthRoles[worst], display.Count(count)+" "+worst.String())
		}
		if box.Title.Width()+box.TopRight.Width()+9 > width {
			box.Title = text.New(themes.Heading, "Gradients")
		}
		if width-5 < wideRowWidth {
			box.BottomRight = text.Join(threeDigits(g.Latest[l.order[row]]), text.Space(2), box.BottomRight)
		}
	}
	return box.Draw(rows, width, height)
}

func (l *gradientList) goToWeight() {
	if row, isSelected := l.list.Selected(); isSelected {
		if v, defined := l.app.State().Model().Graph().Value(l.shown.Parameters[l.order[row]].Input); defined {
			l.app.JumpTo(ui.AtValue(v))
		}
	}
}

func (l *gradientList) actions() []ui.Action {
	return append(l.list.Actions(), ui.Bind("enter", "", "Go to the weight whose gradient is under the cursor", l.goToWeight))
}
