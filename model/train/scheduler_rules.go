package train

import (
	"math"
	"slices"

	"onnxtui/model"
)

func gammaOption(summary string, initial float64) Option {
	return option("gamma", positive, summary, initial)
}

var minRateOption = option("eta_min", nonNegative, "the lowest learning rate", 0)

// A scheduler's function takes its options in this order, after the step and the learning rate. Saved models depend on the order.
var schedulerSpecs = []schedulerSpec{
	{
		typeSpec: typeSpec{
			name: "exponential", op: "ExponentialLR", aliases: []string{"ExponentialDecay"},
			summary:   "Multiplies the learning rate by gamma at every step",
			docString: "Multiplies the rate by gamma at every step",
			options:   []Option{gammaOption("factor at each step", 0.999)},
		},
		rate:    func(s settings, base, t float64) float64 { return base * math.Pow(s.number("gamma"), t) },
		graph:   func(f *functionBuilder) model.Wire { return f.decayed(f.step) },
		horizon: func(s settings) float64 { return min(4/math.Abs(math.Log(s.number("gamma"))), 1e6) },
	},
	{
		typeSpec: typeSpec{
			name: "step", op: "StepLR",
			summary:   "Multiplies the learning rate by gamma at fixed intervals",
			docString: "Multiplies the rate by gamma at fixed intervals",
			options: []Option{
				option("step_size", positiveInteger, "steps between drops", 300), gammaOption("factor at each drop", 0.1),
			},
		},
		rate: func(s settings, base, t float64) float64 {
			return base * math.Pow(s.number("gamma"), math.Floor(t/s.number("step_size")))
		},
		graph: func(f *functionBuilder) model.Wire {
			return f.decayed(f.truncate(f.step.Div(f.input("step_size"))))
		},
		horizon: func(s settings) float64 { return 4 * s.number("step_size") },
	},
	{
		typeSpec: typeSpec{
			name: "multistep", op: "MultiStepLR",
			summary:   "Multiplies the learning rate by gamma at chosen steps",
			docString: "Multiplies the rate by gamma at chosen steps",
			options: []Option{
				option("milestones", integerList, "steps at which the learning rate drops", 300, 600),
				gammaOption("factor at each drop", 0.1),
			},
		},
		rate: func(s settings, base, t float64) float64 {
			for _, milestone := range s.values["milestones"] {
				if milestone <= t {
					base *= s.number("gamma")
				}
			}
			return base
		},
		graph: func(f *functionBuilder) model.Wire {
			return f.decayed(f.less(f.input("milestones"), f.step.Add(f.scalar(1))).ReduceSum(false))
		},
		horizon: func(s settings) float64 { return 1.3 * slices.Max(s.values["milestones"]) },
	},
	{
		typeSpec: typeSpec{
			name: "linear", op: "LinearLR",
			summary:   "Changes the learning rate linearly, then keeps it constant",
			docString: "Moves the rate in a straight line, then holds it",
			options: []Option{
				option("start_factor", nonNegative, "factor at step 0", 1.0/3), option("end_factor", nonNegative, "factor at the end", 1),
				option("total_iters", positiveInteger, "steps to reach the end", 5),
			},
		},
		rate: func(s settings, base, t float64) float64 {
			start := s.number("start_factor")
			return base * (start + (s.number("end_factor")-start)*min(t/s.number("total_iters"), 1))
		},
		graph: func(f *functionBuilder) model.Wire {
			start := f.input("start_factor")
			return f.rate.Mul(start.Add(f.input("end_factor").Sub(start).Mul(f.clampToOne(f.step.Div(f.input("total_iters"))))))
		},
		horizon: func(s settings) float64 { return 1.3 * s.number("total_iters") },
	},
	{
		typeSpec: typeSpec{
			name: "polynomial", op: "PolynomialLR",
			summary:   "Lowers the learning rate to 0 along a power curve",
			docString: "Lowers the rate to 0 along a power curve",
			options: []Option{
				option("total_iters", positiveInteger, "steps to reach 0", 5), option("power", nonNegative, "1 is a straight line", 1),
			},
		},
		rate: func(s settings, base, t float64) float64 {
			return base * math.Pow(1-min(t/s.number("total_iters"), 1), s.number("power"))
		},
		graph: func(f *functionBuilder) model.Wire {
			return f.rate.Mul(f.op("Pow", f.scalar(1).Sub(f.clampToOne(f.step.Div(f.input("total_iters")))), f.input("power")))
		},
		horizon: func(s settings) float64 { return 1.1 * s.number("total_iters") },
	},
	{
		typeSpec: typeSpec{
			name: "cosine", op: "CosineAnnealingLR", aliases: []string{"CosineAnnealing"},
			summary: "Lowers the learning rate on a cosine curve until step t_max, then raises it",
			options: []Option{option("t_max", positiveInteger, "steps to the lowest learning rate", 1000), minRateOption},
		},
		rate: func(s settings, base, t float64) float64 {
			return s.number("eta_min") + (base-s.number("eta_min"))*halfCosine(t/s.number("t_max"))
		},
		graph:   func(f *functionBuilder) model.Wire { return f.cosineToMinimum(f.step.Div(f.input("t_max"))) },
		horizon: func(s settings) float64 { return s.number("t_max") },
	},
	{
		typeSpec: typeSpec{
			name: "warmup-cosine", op: "WarmupCosine",
			summary:   "Raises the learning rate from 0, then lowers it on a cosine curve",
			docString: "Raises the rate from 0, then lowers it on a cosine curve",
			options: []Option{
				option("warmup_steps", nonNegativeInteger, "steps to the full learning rate", 100),
				option("total_steps", positiveInteger, "steps to the end, with the warm-up", 1000),
			},
		},
		rate: func(s settings, base, t float64) float64 {
			warmup := s.number("warmup_steps")
			if t < warmup {
				return base * t / warmup
			}
			return base * halfCosine(min((t-warmup)/max(s.number("total_steps")-warmup, 1), 1))
		},
		graph: func(f *functionBuilder) model.Wire {
			warmup := f.input("warmup_steps")
			progress := f.clampToOne(f.step.Sub(warmup).Div(f.clampMin(f.input("total_steps").Sub(warmup), 1)))
			return f.rate.Mul(f.where(f.less(f.step, warmup), f.step.Div(f.clampMin(warmup, 1)), f.halfCosine(progress)))
		},
		horizon: func(s settings) float64 { return max(s.number("total_steps"), s.number("warmup_steps")+1) },
	},
	{
		typeSpec: typeSpec{
			name: "cosine-restarts", op: "CosineAnnealingWarmRestarts", aliases: []string{"cosine-with-restarts", "cosine-warm-restarts"},
			summary: "Lowers the learning rate on a cosine curve, and restarts",
			options: []Option{
				option("t_0", positiveInteger, "steps to the first restart", 250),
				option("t_mult", positiveInteger, "factor on the period at each restart", 1),
				minRateOption,
			},
		},
		rate: restartsRate, graph: restartsGraph, needsFormat2: true,
		horizon: func(s settings) float64 {
			growth := s.number("t_mult")
			return s.number("t_0")*(1+growth+growth*growth) - 1
		},
	},
	{
		typeSpec: typeSpec{
			name: "one-cycle", op: "OneCycleLR",
			summary:   "Raises the learning rate to a peak, then lowers it to almost 0",
			docString: "Raises the rate to a peak, then lowers it to almost 0",
			options: []Option{
				option("total_steps", positiveInteger, "steps of the whole cycle", 1000),
				option("pct_start", fraction, "fraction of steps in which the learning rate rises", 0.3),
				option("max_lr", nonNegative, "the peak; 0 takes the optimizer's lr", 0),
				option("div_factor", positive, "peak divided by initial learning rate", 25),
				option("final_div_factor", positive, "initial divided by final learning rate", 1e4),
				option("anneal_strategy", choiceOf("cos", "linear"), "cos or linear", 0),
				option("three_phase", boolean, "return to the initial learning rate before the final decay", 0),
			},
		},
		rate: oneCycleRate, graph: oneCycleGraph, needsFormat2: true,
		horizon: func(s settings) float64 { return s.number("total_steps") },
	},
}

func halfCosine(x float64) float64 { return (1 + math.Cos(math.Pi*x)) / 2 }

// halfCosine uses Sin, because onnxruntime has no Cos kernel for float64.
func (f *functionBuilder) halfCosine(x model.Wire) model.Wire {
	sine := f.op("Sin", f.scalar(1).Sub(x).Mul(f.scalar(math.Pi/2)))
	return sine.Mul(sine)
}

func (f *functionBuilder) cosineToMinimum(progress model.Wire) model.Wire {
	return f.input("eta_min").Add(f.rate.Sub(f.input("eta_min")).Mul(f.halfCosine(progress)))
}

func (f *functionBuilder) decayed(times model.Wire) model.Wire {
	return f.rate.Mul(f.op("Pow", f.input("gamma"), times))
}

func (f *functionBuilder) clampToOne(x model.Wire) model.Wire {
	return f.where(f.less(x, f.scalar(1)), x, f.scalar(1))
}

func (f *functionBuilder) clampMin(x model.Wire, least float64) model.Wire {
	return f.where(f.less(x, f.scalar(least)), f.scalar(least), x)
}

// truncate rounds towards zero.
func (f *functionBuilder) truncate(x model.Wire) model.Wire {
	return x.Cast(model.Int64).Cast(model.Float64)
}

func (f *functionBuilder) where(condition, then, otherwise model.Wire) model.Wire {
	return condition.Mul(then).Add(f.scalar(1).Sub(condition).Mul(otherwise))
}
