package chart_test

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/chart"
)

func drawn(c chart.Chart, width, height int) (rows []string) {
	for _, l := range c.Draw(width, height) {
		rows = append(rows, strings.TrimRight(l.String(), " "))
	}
	return rows
}

func TestPointsLieBesideTheirLabels(t *testing.T) {
	curves := []chart.Curve{{Style: chart.Markers, Points: []chart.Point{{0, 100}, {5, 1}, {7, math.NaN()}, {10, 0.01}}}}
	c := chart.Chart{Curves: curves, To: 10, Scale: chart.AutoScale(chart.YRange(curves)), Left: "0", Right: "10"}
	Equal(t, drawn(c, 16, 6), []string{" 100┤○", "    │", "   1┤     ○", "    │", "0.01┤          ○", "    ╰ 0 ───── 10"})
}

func TestSampledPointsAreMeansAtTheirMiddles(t *testing.T) {
	Equal(t, chart.Downsample([]float64{1, 3, 5, 7, 20}, 100, 3), []chart.Point{{100.5, 2}, {102.5, 6}, {104, 20}})
}

func TestAnyNumbersGiveAChartThatFits(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, math.NaN(), math.Inf(1), math.MaxFloat64, 5e-324}))
	rapid.Check(t, func(t *rapid.T) {
		values, width, height := rapid.SliceOf(number).Draw(t, "values"), rapid.IntRange(0, 40).Draw(t, "width"), rapid.IntRange(0, 9).
			Draw(t, "height")
		curves := []chart.Curve{{Points: chart.Downsample(values, 0, width), Label: '1'}}
		lines := chart.Chart{Curves: curves, To: float64(len(values)), Scale: chart.AutoScale(chart.YRange(curves)), Left: "0"}.Draw(width,
			height)
		Equal(t, len(lines), height)
		for _, l := range lines {
			Equal(t, l.Width() <= width, true)
		}
	})
}
