package train

import "onnxtui/model"

type optimizerSpec struct {
	typeSpec
	constants, moments []string
	variants           []variant

	// update returns the parameter's next value, and sets the next value of each moment.
	update func(u *updateBuilder) model.Wire
}

// variant lists the name suffix and the inputs that an optimizer's function gains when an option is not zero.
type variant struct {
	option, suffix     string
	constants, moments []string
}

func rateOption(initial float64) Option { return option("lr", nonNegative, "learning rate", initial) }

func epsOption(initial float64) Option {
	return option("eps", nonNegative, "added to the denominator", initial)
}

var (
	decayOption    = option("weight_decay", nonNegative, "L2 penalty, added to the gradient", 0)
	momentumOption = option("momentum", nonNegative, "momentum factor", 0)
	beta1Option    = option("beta1", belowOne, "decay rate of the first moment", 0.9)
	beta2Option    = option("beta2", belowOne, "decay rate of the second moment", 0.999)

	amsgradOption  = format2Option("amsgrad", boolean, "use the largest second moment so far")
	maximizeOption = format2Option("maximize", boolean, "maximize the loss instead of minimizing it")
	normOption     = format2Option(clipOption, nonNegative, "clips the global gradient norm; 0 is off")

	// Every optimizer has these variants, after its own.
	commonVariants = []variant{{option: "maximize", suffix: "Maximize"}, {option: clipOption, suffix: "Clipped"}}
	adamVariants   = []variant{{"amsgrad", "Amsgrad", nil, []string{"max_exp_avg_sq"}}}

	adamConstants = []string{"beta1", "beta2", "eps", "weight_decay"}
	adamMoments   = []string{"exp_avg", "exp_avg_sq"}
)

var optimizerSpecs = []optimizerSpec{
	{
		typeSpec: typeSpec{name: "sgd", op: "SGD", summary: "Gradient descent, with optional momentum", options: []Option{
			rateOption(0.001), momentumOption,
			option("dampening", fraction, "dampening of the momentum", 0), decayOption,
			option("nesterov", boolean, "use Nesterov momentum", 0), maximizeOption, normOption,
		}},
		constants: []string{"weight_decay"},
		variants: []variant{
			{"momentum", "Momentum", []string{"momentum", "dampening"}, []string{"momentum_buffer"}},
			{option: "nesterov", suffix: "Nesterov"},
		},
		update: sgd,
	},
	{
		typeSpec: typeSpec{
			name: "adam", op: "Adam",
			summary:   "Adaptive updates from two gradient moments",
			docString: "Adaptive steps from two running means",
			options: []Option{
				rateOption(0.001), beta1Option, beta2Option, epsOption(1e-8), decayOption, amsgradOption, maximizeOption, normOption,
			},
		},
		constants: adamConstants, moments: adamMoments, variants: adamVariants,
		update: func(u *updateBuilder) model.Wire { return u.parameter.Sub(adamUpdate(u, u.decayedGradient())) },
	},
	{
		typeSpec: typeSpec{name: "adamw", op: "AdamW", summary: "Adam with decoupled weight decay", options: []Option{
			rateOption(0.001), beta1Option, beta2Option, epsOption(1e-8),
			option("weight_decay", nonNegative, "shrinks the weights by lr times this", 0.01), amsgradOption, maximizeOption, normOption,
		}},
		constants: adamConstants, moments: adamMoments, variants: adamVariants,
		update: func(u *updateBuilder) model.Wire {
			kept := u.scalar(1).Sub(u.rate.Mul(u.input("weight_decay")))
			return u.scale(u.parameter, kept).Sub(adamUpdate(u, u.gradient))
		},
	},
	{
		typeSpec: typeSpec{
			name: "rmsprop", op: "RMSprop",
			summary:   "Divides updates by the gradient's moving RMS",
			docString: "Steps divided by the gradient's running size",
			options: []Option{
				rateOption(0.01), option("alpha", fraction, "decay rate of the second moment", 0.99), epsOption(1e-8),
				decayOption, momentumOption, option("centered", boolean, "use the gradient's variance as the second moment", 0),
				maximizeOption, normOption,
			},
		},
		constants: []string{"alpha", "eps", "weight_decay"}, moments: []string{"square_avg"},
		variants: []variant{
			{"centered", "Centered", nil, []string{"grad_avg"}},
			{"momentum", "Momentum", []string{"momentum"}, []string{"momentum_buffer"}},
		},
		update: rmsprop,
	},
	{
		typeSpec: typeSpec{
			name: "adagrad", op: "Adagrad",
			summary:   "Updates shrink as squared gradients accumulate",
			docString: "Steps that shrink as squared gradients add up",
			options: []Option{
				rateOption(0.01), option("lr_decay", nonNegative, "learning rate decay per step", 0), decayOption,
				option("initial_accumulator_value", nonNegative, "initial sum of squared gradients", 0), epsOption(1e-10),
				maximizeOption, normOption,
			},
		},
		constants: []string{"lr_decay", "eps", "weight_decay"}, moments: []string{"sum"},
		update: adagrad,
	},
}

func sgd(u *updateBuilder) model.Wire {
	direction := u.decayedGradient()
	if u.optimizer.isOn("momentum") {
		// The first gradient goes into the buffer undamped.
		dampening := u.input("dampening").Mul(u.less(u.scalar(0), u.step))
		kept := u.scale(u.input("momentum_buffer"), u.input("momentum"))
		buffer := u.setMoment("momentum_buffer", kept.Add(u.scale(direction, u.scalar(1).Sub(dampening))))
		if u.optimizer.isOn("nesterov") {
			direction = direction.Add(u.scale(buffer, u.input("momentum")))
		} else {
			direction = buffer
		}
	}
	return u.parameter.Sub(u.scale(direction, u.rate))
}

func adamUpdate(u *updateBuilder, gradient model.Wire) model.Wire {
	mean := u.movingAverage("exp_avg", gradient, "beta1")
	square := u.movingAverage("exp_avg_sq", gradient.Mul(gradient), "beta2")
	if u.optimizer.isOn("amsgrad") {
		largest := u.input("max_exp_avg_sq")
		grew := u.op("Less", largest, square).Cast(u.elem) // Max does not broadcast at opset 7
		square = u.setMoment("max_exp_avg_sq", grew.Mul(square).Add(u.scalar(1).Cast(u.elem).Sub(grew).Mul(largest)))
	}
	count := u.step.Add(u.scalar(1))
	correction := func(beta string) model.Wire { return u.scalar(1).Sub(u.op("Pow", u.input(beta), count)) }
	rms := u.op("Sqrt", square).Div(u.op("Sqrt", correction("beta2")).Cast(u.elem))
	return u.scale(mean.Div(u.plusEps(rms)), u.rate.Div(correction("beta1")))
}

func rmsprop(u *updateBuilder) model.Wire {
	gradient := u.decayedGradient()
	square := u.movingAverage("square_avg", gradient.Mul(gradient), "alpha")
	if u.optimizer.isOn("centered") {
		mean := u.movingAverage("grad_avg", gradient, "alpha")
		square = square.Sub(mean.Mul(mean))
	}
	direction := gradient.Div(u.plusEps(u.op("Sqrt", square)))
	if u.optimizer.isOn("momentum") {
		direction = u.setMoment("momentum_buffer", u.scale(u.input("momentum_buffer"), u.input("momentum")).Add(direction))
	}
	return u.parameter.Sub(u.scale(direction, u.rate))
}

func adagrad(u *updateBuilder) model.Wire {
	gradient := u.decayedGradient()
	sum := u.setMoment("sum", u.input("sum").Add(gradient.Mul(gradient)))
	rate := u.rate.Div(u.scalar(1).Add(u.step.Mul(u.input("lr_decay"))))
	return u.parameter.Sub(u.scale(gradient.Div(u.plusEps(u.op("Sqrt", sum))), rate))
}
