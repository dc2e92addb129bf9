package train

import (
	"math"

	"onnxtui/model"
)

// oneCycleRate follows PyTorch's OneCycleLR, whose phases are the rise and one or two falls. After them, the learning rate is constant.
func oneCycleRate(s settings, base, step float64) float64 {
	peak := base
	if s.number("max_lr") > 0 {
		peak = s.number("max_lr")
	}
	initial := peak / s.number("div_factor")
	anneal := func(from, to, start, end float64) float64 {
		progress := min(max((step-start)/max(end-start, minPhaseLength), 0), 1)
		if s.number("anneal_strategy") != 0 {
			return to + (from-to)*(1-progress)
		}
		return to + (from-to)*halfCosine(progress)
	}
	riseEnd := s.number("pct_start")*s.number("total_steps") - 1
	from, start := peak, riseEnd
	switch {
	case step < riseEnd:
		return anneal(initial, peak, 0, riseEnd)
	case s.number("three_phase") != 0 && step <= 2*riseEnd:
		return anneal(peak, initial, riseEnd, 2*riseEnd)
	case s.number("three_phase") != 0:
		from, start = initial, 2*riseEnd
	}
	return anneal(from, initial/s.number("final_div_factor"), start, s.number("total_steps")-1)
}

// minPhaseLength prevents a division by zero in a phase that has no steps.
const minPhaseLength = 1e-9

func oneCycleGraph(f *functionBuilder) model.Wire {
	peak := f.where(f.less(f.scalar(0), f.input("max_lr")), f.input("max_lr"), f.rate)
	initial := peak.Div(f.input("div_factor"))
	anneal := func(from, to, start, end model.Wire) model.Wire {
		progress := f.clampToOne(f.clampMin(f.step.Sub(start).Div(f.clampMin(end.Sub(start), minPhaseLength)), 0))
		return to.Add(from.Sub(to).Mul(f.where(f.input("anneal_strategy"), f.scalar(1).Sub(progress), f.halfCosine(progress))))
	}
	riseEnd, threePhase := f.input("pct_start").Mul(f.input("total_steps")).Sub(f.scalar(1)), f.input("three_phase")
	fallEnd := riseEnd.Add(riseEnd)
	final, end := initial.Div(f.input("final_div_factor")), f.input("total_steps").Sub(f.scalar(1))
	last := anneal(f.where(threePhase, initial, peak), final, f.where(threePhase, fallEnd, riseEnd), end)
	isFalling := threePhase.Mul(f.scalar(1).Sub(f.less(fallEnd, f.step)))
	afterPeak := f.where(isFalling, anneal(peak, initial, riseEnd, fallEnd), last)
	return f.where(f.less(f.step, riseEnd), anneal(initial, peak, f.scalar(0), riseEnd), afterPeak)
}

func restartsRate(s settings, base, step float64) float64 {
	period := s.number("t_0")
	if s.number("t_mult") == 1 {
		step = math.Mod(step, period)
	}
	for ; step >= period; period *= s.number("t_mult") {
		step -= period
	}
	return s.number("eta_min") + (base-s.number("eta_min"))*halfCosine(step/period)
}

// restartsGraph counts the past restarts by comparison, because a logarithm could round to the wrong side of a restart.
func restartsGraph(f *functionBuilder) model.Wire {
	const maxRestarts = 63 // with periods that at least double, no int64 step reaches another
	first, growth := f.input("t_0"), f.clampMin(f.input("t_mult"), 2)
	startOf := func(restart model.Wire) model.Wire {
		return first.Mul(f.op("Pow", growth, restart).Sub(f.scalar(1))).Div(growth.Sub(f.scalar(1)))
	}
	ordinals := make([]float64, maxRestarts)
	for i := range ordinals {
		ordinals[i] = float64(i + 1)
	}
	restarts := f.less(startOf(f.b.Constant(model.NewTensor(ordinals, maxRestarts))), f.step.Add(f.scalar(0.5))).ReduceSum(false)
	growing := f.step.Sub(startOf(restarts)).Div(first.Mul(f.op("Pow", growth, restarts)))
	periods := f.step.Div(first)
	return f.cosineToMinimum(f.where(f.less(f.input("t_mult"), f.scalar(2)), periods.Sub(f.truncate(periods)), growing))
}
