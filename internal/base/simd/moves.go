package simd

import "unsafe"

// A move is one vector's offsets in a destination and a source.
type move struct{ to, from int }

// Moves is a list of vector copies, each with a source offset and a destination offset. The copies are made in order.
type Moves struct {
	// Skip is how many elements of the source [Gather] leaves out after each one.
	Skip int

	list           []move // three copies of the last move follow in its capacity, for routines that do four moves at once
	toEnd, fromEnd int
}

// Reset empties the list, and sets Skip to 0.
func (m *Moves) Reset() { *m = Moves{list: m.list[:0]} }

// Add covers n consecutive elements. It rounds up to whole vectors, so up to [Lanes] - 1 more are read and written.
func (m *Moves) Add(to, from, n int) {
	if to < 0 || from < 0 {
		panic("simd: a move has a negative offset")
	}
	if n <= 0 {
		return
	}
	list, last, lanes := m.list, move{}, active.lanes
	for i := 0; i < n; i += lanes {
		last = move{to + i, from + i*(m.Skip+1)}
		list = append(list, last)
	}
	m.list = append(list, last, last, last)[:len(list)]
	m.toEnd, m.fromEnd = max(m.toEnd, last.to+lanes), max(m.fromEnd, last.from+lanes*(m.Skip+1))
}

type moveArguments struct {
	to, from, weights        unsafe.Pointer
	moves, offsets           unsafe.Pointer
	constants                *constants
	moveCount, count         int
	toStride, prefetchOffset int // in bytes
	start                    float32
}

// arguments panics if a move would leave the slices at one of the offsets, as a Go loop would.
func arguments[T Number](m *Moves, to, from []T, offsets []int) moveArguments {
	var furthest uint
	for _, offset := range offsets {
		furthest = max(furthest, uint(offset))
	}
	_, _, _ = to[m.toEnd-1], from[furthest:][m.fromEnd-1], offsets[0]
	return moveArguments{
		to: address(to), from: address(from), constants: &table,
		moves: address(m.list), moveCount: (len(m.list) + 3) &^ 3, offsets: address(offsets), count: len(offsets),
	}
}

// prefetchRows is how many rows ahead [Gather] prefetches, assuming evenly spaced rows. For a 3×3 kernel, that is the next channel.
const prefetchRows = 9

// Gather runs the moves once for each row. Row i is read from the offset rows[i], and written at i*toStride. Lanes beyond the
// end of the source read as zero.
func Gather[T Number](to []T, toStride int, from []T, rows []int, m *Moves) {
	done := 0
	for Accelerates[T]() && m.Skip <= 1 && len(m.list) > 0 && done < len(rows) && rows[done]+m.fromEnd <= len(from) {
		done++
	}
	if done > 0 {
		a := arguments(m, to, from, rows[:done])
		_, a.toStride, a.moveCount = to[(done-1)*toStride:][m.toEnd-1], 4*toStride, len(m.list)
		if done > prefetchRows {
			a.prefetchOffset = 4 * (rows[prefetchRows] - rows[0])
		}
		call([...]routine{active.gather, active.gatherEvens}[m.Skip], unsafe.Pointer(&a))
	}
	for i := done; i < len(rows); i++ {
		for _, v := range m.list {
			lanes := to[i*toStride+v.to:][:active.lanes]
			clear(lanes[copyEvery(lanes, from[rows[i]+v.from:], m.Skip+1):])
		}
	}
}

// copyEvery is like copy for every step-th element of the source.
func copyEvery[T any](to, from []T, step int) (n int) {
	if step == 1 {
		return copy(to, from)
	}
	for ; n < len(to) && n*step < len(from); n++ {
		to[n] = from[n*step]
	}
	return n
}

// WeightedTaps is the inner loop of a depthwise convolution. For each move, it writes the bias plus the weighted sum of the
// source at the taps' offsets.
func WeightedTaps[T Number](to, from []T, m *Moves, taps []int, weights []T, bias T) {
	if Accelerates[T]() && len(m.list) > 0 {
		a := arguments(m, to, from, taps)
		a.weights, a.start = address(weights[:len(taps)]), float32(bias)
		call(active.weightedTaps, unsafe.Pointer(&a))
		return
	}
	for _, v := range m.list {
		sums := to[v.to:][:active.lanes]
		for lane := range sums {
			sums[lane] = bias
		}
		for i, tap := range taps {
			for lane, x := range from[v.from+tap:][:len(sums)] {
				sums[lane] += weights[i] * x
			}
		}
	}
}

// MaxOfTaps is like [WeightedTaps] for max pooling. NaN propagates.
func MaxOfTaps[T Number](to, from []T, m *Moves, taps []int) {
	if Accelerates[T]() && len(m.list) > 0 {
		a := arguments(m, to, from, taps)
		call(active.maxOfTaps, unsafe.Pointer(&a))
		return
	}
	for _, v := range m.list {
		maxima := to[v.to:][:active.lanes]
		copy(maxima, from[v.from+taps[0]:])
		for _, tap := range taps[1:] {
			Max(maxima, maxima, from[v.from+tap:])
		}
	}
}
