package inspector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/model/stats"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// bins has many divisors, so that most widths can show columns with an equal number of bins.
const bins = 5040

// A scan reads the whole tensor in passes: for its statistics, for the positions of any NaN and infinity, and for its histogram.
type scan struct {
	stats     *stats.Stats
	histogram []int64
	nonFinite []int64      // the flat indexes of the first NaNs and infinities, which sampling would miss
	bytesRead atomic.Int64 // in the current pass
	cancel    context.CancelFunc
}

func (in *inspector) startScan() {
	ctx, cancel := context.WithCancel(context.Background())
	t, progress := in.tensor, func(done, _ int64) { in.bytesRead.Store(done) }
	in.cancel = cancel
	in.app.Background(func(context.Context) func() {
		result := stats.Of(ctx, t, progress)
		var nonFinite []int64
		if count := result.NaN + result.Inf; result.Err == nil && count > 0 {
			nonFinite, result.Err = elements.NotFinite(ctx, t, 0, int(min(count, 4096)), false, progress)
		}
		return func() {
			in.stats, in.nonFinite = &result, nonFinite
			if result.Err != nil || !(result.Min < result.Max) {
				cancel()
				return
			}
			in.app.Background(func(context.Context) func() {
				defer cancel()
				counts, err := elements.Histogram(ctx, t, result.Min, result.Max, bins, progress)
				return func() { in.histogram, result.Err = counts, err }
			})
		}
	})
	in.redrawUntil(ctx)
}

func (in *inspector) redrawUntil(ctx context.Context) {
	in.app.Background(func(context.Context) func() {
		select {
		case <-ctx.Done():
			return func() {}
		case <-time.After(100 * time.Millisecond):
			return func() { in.redrawUntil(ctx) }
		}
	})
}

func (in *inspector) viewProgress(width int) text.Line {
	done := in.bytesRead.Load()
	return text.Join(text.ProgressBar(done, in.tensor.Size(), width/2), text.Muted("  "+display.Bytes(done)+" read; esc stops"))
}

func (in *inspector) viewStatistics(width, height int) []text.Line {
	s := in.stats
	switch {
	case s == nil:
		return []text.Line{in.viewProgress(width)}
	case s.Err != nil:
		return text.Wrap(themes.Warning, "The statistics could not be computed: "+s.Err.Error(), width)
	}
	number := func(label string, v float64, exact string) text.Line {
		return text.Join(text.Muted(label).Fit(6), text.New(themes.Number, cmp.Or(exact, fmt.Sprintf("%.6g", v))))
	}
	low, high := number("min", s.Min, s.ExactMin), number("max", s.Max, s.ExactMax)
	count := func(label string, n int64, role themes.Role) text.Line {
		if n == 0 {
			return text.Join(text.Muted(label).Fit(10), text.Muted("0"))
		}
		percent := text.Newf(themes.Muted, " %.3g%%", 100*float64(n)/float64(in.tensor.Len()))
		return text.Join(text.Muted(label).Fit(10), text.New(role, display.Count(n)), percent)
	}
	first := max(min(width*2/7, 28), min(max(low.Width(), high.Width())+2, width*5/7))
	second := min((width-first)*21/40, 36)
	lines := text.JoinHorizontal(
		text.Block([]text.Line{low, high, number("mean", s.Mean, ""), number("std", s.Std, "")}, first, 4),
		text.Block([]text.Line{
			text.Join(text.Muted("values").Fit(10), text.New(themes.Number, display.Count(in.tensor.Len()))),
			count("zeros", s.Zeros, themes.Number), count("NaN", s.NaN, themes.Error), count("infinite", s.Inf, themes.Error),
		}, second, 4),
		text.Block([]text.Line{
			text.New(themes.Heading, "In float16"),
			count("overflow", s.Overflow, themes.Warning), count("underflow", s.Vanish, themes.Warning),
		}, width-first-second, 4),
	)
	switch lines = append(lines, nil); {
	case !(s.Min < s.Max):
		return lines
	case in.histogram == nil:
		return append(lines, in.viewProgress(width))
	}
	return append(lines, in.viewHistogram(width, min(height-len(lines), 26))...)
}

func (in *inspector) viewHistogram(width, height int) []text.Line {
	const margin = 8
	room := max(width-margin, 1)
	columns := min(room, int(min(in.stats.Finite/4, bins))+4)
	if span := in.stats.Max - in.stats.Min + 1; !in.tensor.Elem().IsFloat() && span < float64(columns) {
		columns = int(span)
	}
	for bins%columns != 0 {
		columns--
	}
	var amounts []float64
	for part := range slices.Chunk(in.histogram, bins/columns) {
		sum := 0.0
		for _, count := range part {
			sum += float64(count)
		}
		amounts = append(amounts, slices.Repeat([]float64{sum}, room/columns)...)
	}
	lines := text.VerticalBars(themes.Weight, amounts, max(height-2, 1))
	for y := range lines {
		label := text.Line(nil)
		if y == 0 {
			label = text.Muted(display.ShortFloat(slices.Max(amounts)))
		}
		lines[y] = text.Join(label.AlignRight(margin-2), text.New(themes.Border, " │"), lines[y])
	}
	low := text.Muted(cmp.Or(in.stats.ExactMin, display.Approx(in.stats.Min)))
	high := text.Muted(cmp.Or(in.stats.ExactMax, display.Approx(in.stats.Max)))
	middle := text.Muted(display.Approx(in.stats.Min/2 + in.stats.Max/2)).Centre(len(amounts) - 2*max(low.Width(), high.Width()))
	return append(lines, text.Join(text.Space(margin-1), text.Repeat(themes.Border, '╰', 1), text.Repeat(themes.Border, '─', len(amounts))),
		text.Join(text.Space(margin), text.Justify(text.Join(low.Fit(max(low.Width(), high.Width())), middle), high, len(amounts))))
}
