package elements

import "math"

// Moments accumulates a mean and a variance. It uses Chan's formula, which stays accurate for a large mean and a small variance.
type Moments struct {
	Count   int64
	Mean    float64
	Squares float64 // the sum of the squared deviations from the mean
}

// Add merges the moments of more values.
func (m *Moments) Add(count int64, mean, squares float64) {
	if count == 0 {
		return
	}
	fraction, delta := float64(count)/float64(m.Count+count), mean-m.Mean
	if m.Count > 0 {
		m.Squares += delta * delta * float64(m.Count) * fraction
	}
	m.Count, m.Mean, m.Squares = m.Count+count, m.Mean+delta*fraction, m.Squares+squares
}

// Std returns the population standard deviation, or NaN if there are no values.
func (m Moments) Std() float64 { return math.Sqrt(max(m.Squares, 0) / float64(m.Count)) }
