package train

import (
	"math"
	"slices"

	"onnxtui/model"
)

func gammaOption(summary string, initial float64) Option {
	return option("gamma", positive, summary, initial)
}

var lowestRateOption = option("eta_min", nonNegative, "the lowest rate", 0)

// A scheduler's function takes its options in this order, after the step and
// the rate. Saved models depend on that.
var schedulerKinds = []schedulerKind{
	{
		kind: kind{
			name: "exponential", op: "ExponentialLR", aliases: []string{"ExponentialDecay"},
			summary: "Multiplies the rate by gamma at every step",
			options: []Option{gammaOption("factor at each step", 0.999)},
		},
		rate:    func(s settings, base, t float64) float64 { return base * math.Pow(s.number("gamma"), t) },
		graph:   func(f *body) model.Wire { return f.decayed(f.step) },
		horizon: func(s settings) float64 { return min(4/math.Abs(math.Log(s.number("gamma"))), 1e6) },
	},
	{
		kind: kind{name: "step", op: "StepLR", summary: "Multiplies the rate by gamma at fixed intervals", options: []Option{
			option("step_size", steps, "steps between drops", 300), gammaOption("factor at each drop", 0.1),
		}},
		rate: func(s settings, base, t float64) float64 {
			return base * math.Pow(s.number("gamma"), math.Floor(t/s.number("step_size")))
		},
		graph: func(f *body) model.Wire {
			return f.decayed(f.whole(f.step.Div(f.in("step_size"))))
		},
		horizon: func(s settings) float64 { return 4 * s.number("step_size") },
	},
	{
		kind: kind{name: "multistep", op: "MultiStepLR", summary: "Multiplies the rate by gamma at chosen steps", options: []Option{
			option("milestones", stepList, "steps at which the rate drops", 300, 600), gammaOption("factor at each drop", 0.1),
		}},
		rate: func(s settings, base, t float64) float64 {
			for _, milestone := range s.values["milestones"] {
				if milestone <= t {
					base *= s.number("gamma")
				}
			}
			return base
		},
		graph: func(f *body) model.Wire {
			return f.decayed(f.less(f.in("milestones"), f.step.Add(f.number(1))).ReduceSum(false))
		},
		horizon: func(s settings) float64 { return 1.3 * slices.Max(s.values["milestones"]) },
	},
	{
		kind: kind{name: "linear", op: "LinearLR", summary: "Moves the rate in a straight line, then holds it", options: []Option{
			option("start_factor", nonNegative, "factor at step 0", 1.0/3), option("end_factor", nonNegative, "factor at the end", 1),
			option("total_iters", steps, "steps to reach the end", 5),
		}},
		rate: func(s settings, base, t float64) float64 {
			start := s.number("start_factor")
			return base * (start + (s.number("end_factor")-start)*min(t/s.number("total_iters"), 1))
		},
		graph: func(f *body) model.Wire {
			start := f.in("start_factor")
			return f.rate.Mul(start.Add(f.in("end_factor").Sub(start).Mul(f.atMostOne(f.step.Div(f.in("total_iters"))))))
		},
		horizon: func(s settings) float64 { return 1.3 * s.number("total_iters") },
	},
	{
		kind: kind{name: "polynomial", op: "PolynomialLR", summary: "Lowers the rate to 0 along a power curve", options: []Option{
			option("total_iters", steps, "steps to reach 0", 5), option("power", nonNegative, "1 is a straight line", 1),
		}},
		rate: func(s settings, base, t float64) float64 {
			return base * math.Pow(1-min(t/s.number("total_iters"), 1), s.number("power"))
		},
		graph: func(f *body) model.Wire {
			return f.rate.Mul(f.op("Pow", f.number(1).Sub(f.atMostOne(f.step.Div(f.in("total_iters")))), f.in("power")))
		},
		horizon: func(s settings) float64 { return 1.1 * s.number("total_iters") },
	},
	{
		kind: kind{
			name: "cosine", op: "CosineAnnealingLR", aliases: []string{"CosineAnnealing"},
			summary: "Lowers the rate along half a cosine; it rises after t_max",
			options: []Option{option("t_max", steps, "steps to the lowest rate", 1000), lowestRateOption},
		},
		rate: func(s settings, base, t float64) float64 {
			return s.number("eta_min") + (base-s.number("eta_min"))*halfCosine(t/s.number("t_max"))
		},
		graph:   func(f *body) model.Wire { return f.cosineToMinimum(f.step.Div(f.in("t_max"))) },
		horizon: func(s settings) float64 { return s.number("t_max") },
	},
	{
		kind: kind{name: "warmup-cosine", op: "WarmupCosine", summary: "Raises the rate from 0, then lowers it along half a cosine", options: []Option{
			option("warmup_steps", stepsOrNone, "steps to the full rate", 100), option("total_steps", steps, "steps to the end, with the warm-up", 1000),
		}},
		rate: func(s settings, base, t float64) float64 {
			warmup := s.number("warmup_steps")
			if t < warmup {
				return base * t / warmup
			}
			return base * halfCosine(min((t-warmup)/max(s.number("total_steps")-warmup, 1), 1))
		},
		graph: func(f *body) model.Wire {
			warmup := f.in("warmup_steps")
			progress := f.atMostOne(f.step.Sub(warmup).Div(f.atLeast(f.in("total_steps").Sub(warmup), 1)))
			return f.rate.Mul(f.choose(f.less(f.step, warmup), f.step.Div(f.atLeast(warmup, 1)), f.halfCosine(progress)))
		},
		horizon: func(s settings) float64 { return max(s.number("total_steps"), s.number("warmup_steps")+1) },
	},
	{
		kind: kind{
			name: "cosine-restarts", op: "CosineAnnealingWarmRestarts", aliases: []string{"cosine-with-restarts", "cosine-warm-restarts"},
			summary: "Lowers the rate along half a cosine, and starts over",
			options: []Option{
				option("t_0", steps, "steps to the first restart", 250), option("t_mult", steps, "factor on the period at each restart", 1),
				lowestRateOption,
			},
		},
		rate: restartsRate, graph: restartsGraph, needsFormat2: true,
		horizon: func(s settings) float64 {
			growth := s.number("t_mult")
			return s.number("t_0")*(1+growth+growth*growth) - 1
		},
	},
	{
		kind: kind{name: "one-cycle", op: "OneCycleLR", summary: "Raises the rate to a peak, then lowers it to almost 0", options: []Option{
			option("total_steps", steps, "steps of the whole cycle", 1000),
			option("pct_start", fraction, "share of the steps that rise", 0.3),
			option("max_lr", nonNegative, "the peak; 0 takes the optimizer's lr", 0),
			option("div_factor", positive, "the peak over the first rate", 25),
			option("final_div_factor", positive, "the first rate over the last", 1e4),
			option("anneal_strategy", either("cos", "linear"), "cos or linear", 0),
			option("three_phase", onOrOff, "fall back to the first rate, and then to the last", 0),
		}},
		rate: oneCycleRate, graph: oneCycleGraph, needsFormat2: true,
		horizon: func(s settings) float64 { return s.number("total_steps") },
	},
}

func halfCosine(x float64) float64 { return (1 + math.Cos(math.Pi*x)) / 2 }

// halfCosine goes by way of Sin, since onnxruntime has no Cos for doubles.
func (f *body) halfCosine(x model.Wire) model.Wire {
	sine := f.op("Sin", f.number(1).Sub(x).Mul(f.number(math.Pi/2)))
	return sine.Mul(sine)
}

func (f *body) cosineToMinimum(progress model.Wire) model.Wire {
	return f.in("eta_min").Add(f.rate.Sub(f.in("eta_min")).Mul(f.halfCosine(progress)))
}

func (f *body) decayed(times model.Wire) model.Wire {
	return f.rate.Mul(f.op("Pow", f.in("gamma"), times))
}

func (f *body) atMostOne(x model.Wire) model.Wire {
	return f.choose(f.less(x, f.number(1)), x, f.number(1))
}

func (f *body) atLeast(x model.Wire, least float64) model.Wire {
	return f.choose(f.less(x, f.number(least)), f.number(least), x)
}

// whole rounds towards zero.
func (f *body) whole(x model.Wire) model.Wire { return x.Cast(model.Int64).Cast(model.Float64) }

func (f *body) choose(condition, then, otherwise model.Wire) model.Wire {
	return condition.Mul(then).Add(f.number(1).Sub(condition).Mul(otherwise))
}
