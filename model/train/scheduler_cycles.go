package train

import (
	"math"

	"onnxtui/model"
)

// oneCycleRate has the phases of PyTorch's OneCycleLR, and holds the last rate after them.
func oneCycleRate(s settings, base, t float64) float64 {
	peak := base
	if s.number("max_lr") > 0 {
		peak = s.number("max_lr")
	}
	initial := peak / s.number("div_factor")
	anneal := func(from, to, start, end float64) float64 {
		progress := min(max((t-start)/max(end-start, shortestPhase), 0), 1)
		if s.number("anneal_strategy") != 0 {
			return to + (from-to)*(1-progress)
		}
		return to + (from-to)*halfCosine(progress)
	}
	rise := s.number("pct_start")*s.number("total_steps") - 1
	from, start := peak, rise
	switch {
	case t < rise:
		return anneal(initial, peak, 0, rise)
	case s.number("three_phase") != 0 && t <= 2*rise:
		return anneal(peak, initial, rise, 2*rise)
	case s.number("three_phase") != 0:
		from, start = initial, 2*rise
	}
	return anneal(from, initial/s.number("final_div_factor"), start, s.number("total_steps")-1)
}

// shortestPhase keeps a phase without steps from dividing by zero.
const shortestPhase = 1e-9

func oneCycleGraph(f *body) model.Wire {
	peak := f.choose(f.less(f.number(0), f.in("max_lr")), f.in("max_lr"), f.rate)
	initial := peak.Div(f.in("div_factor"))
	anneal := func(from, to, start, end model.Wire) model.Wire {
		progress := f.atMostOne(f.atLeast(f.step.Sub(start).Div(f.atLeast(end.Sub(start), shortestPhase)), 0))
		return to.Add(from.Sub(to).Mul(f.choose(f.in("anneal_strategy"), f.number(1).Sub(progress), f.halfCosine(progress))))
	}
	rise, hasThree := f.in("pct_start").Mul(f.in("total_steps")).Sub(f.number(1)), f.in("three_phase")
	fall := rise.Add(rise)
	final, end := initial.Div(f.in("final_div_factor")), f.in("total_steps").Sub(f.number(1))
	last := anneal(f.choose(hasThree, initial, peak), final, f.choose(hasThree, fall, rise), end)
	isFalling := hasThree.Mul(f.number(1).Sub(f.less(fall, f.step)))
	afterPeak := f.choose(isFalling, anneal(peak, initial, rise, fall), last)
	return f.choose(f.less(f.step, rise), anneal(initial, peak, f.number(0), rise), afterPeak)
}

func restartsRate(s settings, base, t float64) float64 {
	period := s.number("t_0")
	if s.number("t_mult") == 1 {
		t = math.Mod(t, period)
	}
	for ; t >= period; period *= s.number("t_mult") {
		t -= period
	}
	return s.number("eta_min") + (base-s.number("eta_min"))*halfCosine(t/period)
}

// restartsGraph counts the restarts that lie behind, since a logarithm could round to the wrong side of one.
func restartsGraph(f *body) model.Wire {
	const mostRestarts = 63 // with periods that at least double, no int64 step reaches another
	first, growth := f.in("t_0"), f.atLeast(f.in("t_mult"), 2)
	startOf := func(restart model.Wire) model.Wire {
		return first.Mul(f.op("Pow", growth, restart).Sub(f.number(1))).Div(growth.Sub(f.number(1)))
	}
	ordinals := make([]float64, mostRestarts)
	for i := range ordinals {
		ordinals[i] = float64(i + 1)
	}
	restarts := f.less(startOf(f.b.Constant(model.NewTensor(ordinals, mostRestarts))), f.step.Add(f.number(0.5))).ReduceSum(false)
	growing := f.step.Sub(startOf(restarts)).Div(first.Mul(f.op("Pow", growth, restarts)))
	periods := f.step.Div(first)
	return f.cosineToMinimum(f.choose(f.less(f.in("t_mult"), f.number(2)), periods.Sub(f.whole(periods)), growing))
}
