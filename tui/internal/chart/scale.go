package chart

import (
	"math"
	"strconv"
	"strings"
)

// A Scale is the Y axis.
type Scale struct {
	Low, High float64

	// IsLog needs a Low above 0. IsPercent formats the labels as percentages.
	IsLog, IsPercent bool
}

// AutoScale returns a log scale if the range spans many orders of magnitude, and otherwise a [Linear] scale.
func AutoScale(low, high float64) Scale {
	const maxLinearRatio, maxDecades = 50, 40
	if low > 0 && high > maxLinearRatio*low {
		return Scale{Low: max(low, high*math.Pow10(-maxDecades)), High: high, IsLog: true}
	}
	return Linear(high)
}

// Linear returns a scale from 0 to a round number that is not below high.
func Linear(high float64) Scale {
	if !(high > 0) {
		return Scale{High: 1}
	}
	unit := math.Pow(10, math.Floor(math.Log10(high)))
	for _, factor := range []float64{1, 1.5, 2, 3, 4, 5, 6, 8} {
		if high <= factor*unit*1.0001 {
			return Scale{High: factor * unit}
		}
	}
	return Scale{High: 10 * unit}
}

// Normalize maps a value to its height on the axis, from 0 to 1.
func (s Scale) Normalize(value float64) float64 {
	low, high := s.Low, s.High
	if s.IsLog {
		value, low, high = math.Log(value), math.Log(low), math.Log(high)
	}
	if fraction := (value - low) / (high - low); fraction > 0 {
		return min(fraction, 1)
	}
	return 0
}

// dotRow returns the row of Braille dots for a value, counted from the top of a chart that is rows cells high.
func (s Scale) dotRow(value float64, rows int) int {
	return int(math.Round((1 - s.Normalize(value)) * float64(4*rows-1)))
}

// labels returns the tick label of each row, which is "" for a row without a tick.
func (s Scale) labels(rows int) []string {
	labels := make([]string, max(rows, 0))
	for _, value := range s.ticks(min(max(rows/3, 2), 6)) {
		if rows > 0 {
			labels[s.dotRow(value, rows)/4] = s.format(value)
		}
	}
	return labels
}

// ticks returns round values within the scale, with at most about gaps intervals between them.
func (s Scale) ticks(gaps int) (ticks []float64) {
	low, high := s.Low, s.High
	if s.IsLog {
		low, high = math.Log10(low), math.Log10(high)
	}
	rough := (high - low) / float64(gaps)
	if !(rough > 1e-300) || math.IsInf(rough, 0) {
		return []float64{s.Low}
	}
	stride := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 2.5, 5, 10} {
		if stride*factor >= rough*0.999 && (factor != 2.5 || s.IsPercent) {
			stride *= factor
			break
		}
	}
	if s.IsLog {
		stride = max(stride, 1)
	}
	for i := math.Ceil(low/stride - 1e-9); i*stride <= high+stride*1e-9 && len(ticks) <= 2*gaps; i++ {
		if ticks = append(ticks, i*stride); s.IsLog {
			ticks[len(ticks)-1] = math.Pow(10, i*stride)
		}
	}
	if len(ticks) < 2 {
		ticks = append(ticks, roundToTwoDigits(s.High))
	}
	return ticks
}

var exponents = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-")

func (s Scale) format(value float64) string {
	switch size := math.Abs(value); {
	case s.IsPercent:
		return strconv.FormatFloat(100*size, 'f', 0, 64) + "%"
	case size == 0:
		return "0"
	case size < 1e-4*0.999 || size >= 1e4:
		return strings.Replace(exponents.Replace(strconv.FormatFloat(value, 'e', 1, 64)), ".0e", "e", 1)
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

func roundToTwoDigits(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64) // a formatted number always parses
	return rounded
}
