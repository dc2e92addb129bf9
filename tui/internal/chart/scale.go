package chart

import (
	"math"
	"strconv"
	"strings"
)

// A Scale is the Y axis.
type Scale struct {
	Low, High float64

	// IsLog needs a Low above 0. IsShare writes the labels as percentages.
	IsLog, IsShare bool
}

// ScaleFor is [Linear], unless the amounts span so many powers of ten that only a log scale shows them.
func ScaleFor(low, high float64) Scale {
	const mostLinear, mostDecades = 50, 40
	if low > 0 && high > mostLinear*low {
		return Scale{Low: max(low, high*math.Pow10(-mostDecades)), High: high, IsLog: true}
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

// Share returns how far up a value lies, from 0 to 1.
func (s Scale) Share(value float64) float64 {
	low, high := s.Low, s.High
	if s.IsLog {
		value, low, high = math.Log(value), math.Log(low), math.Log(high)
	}
	if share := (value - low) / (high - low); share > 0 {
		return min(share, 1)
	}
	return 0
}

// dot returns the row of dots, counted from the top of so many cells.
func (s Scale) dot(value float64, rows int) int {
	return int(math.Round((1 - s.Share(value)) * float64(4*rows-1)))
}

// labels returns a text for each row, which is a round number for some.
func (s Scale) labels(rows int) []string {
	labels := make([]string, max(rows, 0))
	for _, value := range s.ticks(min(max(rows/3, 2), 6)) {
		if rows > 0 {
			labels[s.dot(value, rows)/4] = s.format(value)
		}
	}
	return labels
}

// ticks returns round values within the scale, with at most about so many gaps between them.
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
		if stride*factor >= rough*0.999 && (factor != 2.5 || s.IsShare) {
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
		ticks = append(ticks, roughly(s.High))
	}
	return ticks
}

var exponents = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-")

func (s Scale) format(value float64) string {
	switch size := math.Abs(value); {
	case s.IsShare:
		return strconv.FormatFloat(100*size, 'f', 0, 64) + "%"
	case size == 0:
		return "0"
	case size < 1e-4*0.999 || size >= 1e4:
		return strings.Replace(exponents.Replace(strconv.FormatFloat(value, 'e', 1, 64)), ".0e", "e", 1)
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

// roughly keeps two digits.
func roughly(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64) // it was just written
	return rounded
}
