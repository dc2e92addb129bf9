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

// operandChecks holds the requirements on inputs that do not affect output shapes, so that shape inference does not check
// them. Runtimes check these requirements only when the node runs.
var operandChecks = func() map[operator]func(*operandCheck) {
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
	add(mlDomain, operandTable{"ZipMap": checkZipMap})
	return all
}()

func basicOperands() operandTable {
	return operandTable{
		"If BlackmanWindow HammingWindow HannWindow": scalarInputs(0),
		"CumSum CumProd Trilu":                       scalarInputs(1),
		"Clip Dropout DFT":                           scalarInputs(1, 2),
		"Loop":                                       scalarInputs(0, 1),
		"Range":                                      scalarInputs(0, 1, 2),
		"MelWeightMatrix":                            scalarInputs(0, 1, 2, 3, 4),
		"STFT":                                       scalarInputs(1, 3),

		"ConstantOfShape": vectorInput(0),
		`Reshape Squeeze ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
		 ReduceSum ReduceSumSquare`: vectorInput(1),

		"Det": func(c *operandCheck) {
			if !compatibleDims(c.dim(0, -1), c.dim(0, -2)) {
				c.failInput(0, "square")
			}
		},
		"Mod": func(c *operandCheck) {
			if t, _ := c.inputType(c.types, 0); t.Elem.IsFloat() && !c.attrs.Flag("fmod") {
				c.fail("needs fmod = 1 for %s", t.Elem)
			}
		},
	}
}

func scalarInputs(slots ...int) func(*operandCheck) {
	return func(c *operandCheck) {
		for _, slot := range slots {
			if !c.mayBeScalar(slot) {
				c.failInput(slot, "to have one element")
			}
			dims, _ := c.shape(slot)
			for _, d := range dims {
				c.constrain(d, model.Fixed(1))
			}
		}
	}
}

func vectorInput(slot int) func(*operandCheck) {
	return func(c *operandCheck) {
		if dims, _ := c.shape(slot); len(dims) > 1 {
			c.failInput(slot, "to have one axis")
		}
	}
}

// warnOnly wraps a check whose errors onnxruntime may tolerate, so that they become warnings.
func warnOnly(check func(*operandCheck)) func(*operandCheck) {
	return func(c *operandCheck) { c.asWarnings(func() { check(c) }) }
}

func checkZipMap(c *operandCheck) {
	count := len(c.attrs.Ints("classlabels_int64s")) + len(c.attrs.Texts("classlabels_strings"))
	if dims, known := c.shape(0); known && len(dims) != 1 && len(dims) != 2 {
		c.failInput(0, "to have 1 or 2 axes")
	} else if labels := model.Fixed(int64(count)); known {
		c.requireAnyShape("for its class labels", 0, append(slices.Repeat(shapeOf(anySize), len(dims)-1), labels))
	}
}
