package checker

import (
	"slices"
	"strings"

	"onnxtui/model"
)

const (
	mlDomain      = "ai.onnx.ml"
	contribDomain = "com.microsoft"
)

type operator struct{ domain, name string }

// An operandTable maps lists of operators, separated by spaces, to their check.
type operandTable map[string]func(*operandCheck)

// operands holds what operators need of inputs that do not bear on the shapes of
// their outputs. Runtimes look at these only in a run.
var operands = func() map[operator]func(*operandCheck) {
	all := map[operator]func(*operandCheck){}
	add := func(domain string, tables ...operandTable) {
		for _, table := range tables {
			for names, check := range table {
				for name := range strings.FieldsSeq(names) {
					all[operator{domain, name}] = check
				}
			}
		}
	}
	add(model.DefaultDomain, basicOperands(), indexOperands(), layerOperands(), quantizedOperands())
	add(contribDomain, contribQuantizedOperands(), fusedOperands())
	add(mlDomain, operandTable{"ZipMap": fitZipMap})
	return all
}()

func basicOperands() operandTable {
	return operandTable{
		"If BlackmanWindow HammingWindow HannWindow": single(0),
		"CumSum CumProd Trilu":                       single(1),
		"Clip Dropout DFT":                           single(1, 2),
		"Loop":                                       single(0, 1),
		"Range":                                      single(0, 1, 2),
		"MelWeightMatrix":                            single(0, 1, 2, 3, 4),
		"STFT":                                       single(1, 3),

		"ConstantOfShape": list(0),
		`Reshape Squeeze ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
		 ReduceSum ReduceSumSquare`: list(1),

		"Det": func(c *operandCheck) {
			if !agree(c.dim(0, -1), c.dim(0, -2)) {
				c.misfit(0, "square")
			}
		},
		"Mod": func(c *operandCheck) {
			if t, _ := c.inputType(c.types, 0); t.Elem.IsFloat() && !c.settings.Flag("fmod") {
				c.fail("needs fmod = 1 for %s", t.Elem)
			}
		},
	}
}

func single(slots ...int) func(*operandCheck) {
	return func(c *operandCheck) {
		for _, slot := range slots {
			if !c.isSingle(slot) {
				c.misfit(slot, "to be one value")
			}
			dims, _ := c.shape(slot)
			for _, d := range dims {
				c.constrain(d, model.Fixed(1))
			}
		}
	}
}

func list(slot int) func(*operandCheck) {
	return func(c *operandCheck) {
		if dims, _ := c.shape(slot); len(dims) > 1 {
			c.misfit(slot, "to have one axis")
		}
	}
}

// lenient is for a check whose faults onnxruntime may overlook.
func lenient(check func(*operandCheck)) func(*operandCheck) {
	return func(c *operandCheck) { c.tolerated(func() { check(c) }) }
}

func fitZipMap(c *operandCheck) {
	count := len(c.settings.Ints("classlabels_int64s")) + len(c.settings.Texts("classlabels_strings"))
	if dims, known := c.shape(0); known && len(dims) != 1 && len(dims) != 2 {
		c.misfit(0, "to have 1 or 2 axes")
	} else if labels := model.Fixed(int64(count)); known {
		c.shapedFor("for its class labels", 0, append(slices.Repeat(shapeOf(anySize), len(dims)-1), labels))
	}
}
