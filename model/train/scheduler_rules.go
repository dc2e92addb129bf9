package train

import (
	"math"
	"slices"

	"onnxtui/model"
)

func gammaOption(summary string, initial float64) Option {
	return option("gamma", positive, summary, initial)
}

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
			return f.decayed(f.step.Div(f.in("step_size")).Cast(model.Int64).Cast(model.Float64))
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
			options: []Option{option("t_max", steps, "steps to the lowest rate", 1000), option("eta_min", nonNegative, "the lowest rate", 0)},
		},
		rate: func(s settings, base, t float64) float64 {
			return s.number("eta_min") + (base-s.number("eta_min"))*halfCosine(t/s.number("t_max"))
		},
		graph: func(f *body) model.Wire {
			return f.in("eta_min").Add(f.rate.Sub(f.in("eta_min")).Mul(f.halfCosine(f.step.Div(f.in("t_max")))))
		},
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
			progress := f.atMostOne(f.step.Sub(warmup).Div(f.atLeastOne(f.in("total_steps").Sub(warmup))))
			return f.rate.Mul(f.choose(f.less(f.step, warmup), f.step.Div(f.atLeastOne(warmup)), f.halfCosine(progress)))
		},
		horizon: func(s settings) float64 { return max(s.number("total_steps"), s.number("warmup_steps")+1) },
	},
}

func halfCosine(x float64) float64 { return (1 + math.Cos(math.Pi*x)) / 2 }

// halfCosine goes by way of Sin, since onnxruntime has no Cos for doubles.
func (f *body) halfCosine(x model.Wire) model.Wire {
	sine := f.op("Sin", f.number(1).Sub(x).Mul(f.number(math.Pi/2)))
	return sine.Mul(sine)
}

func (f *body) decayed(times model.Wire) model.Wire {
	return f.rate.Mul(f.op("Pow", f.in("gamma"), times))
}

func (f *body) atMostOne(x model.Wire) model.Wire {
	return f.choose(f.less(x, f.number(1)), x, f.number(1))
}

func (f *body) atLeastOne(x model.Wire) model.Wire {
	return f.choose(f.less(x, f.number(1)), f.number(1), x)
}

func (f *body) choose(condition, then, otherwise model.Wire) model.Wire {
	return condition.Mul(then).Add(f.number(1).Sub(condition).Mul(otherwise))
}
