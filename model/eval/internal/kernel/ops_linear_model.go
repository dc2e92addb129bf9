package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// linearModelKernels are the linear models and support vector machines of ai.onnx.ml.
func linearModelKernels() family {
	return family{
		"LinearClassifier": linearClassifier, "LinearRegressor": linearRegressor,
		"SVMClassifier": svmClassifier, "SVMRegressor": svmRegressor,
	}
}

// dotProducts returns the product of each sample with each of the n vectors in an attribute.
func dotProducts(c *call, name string, n int) tensor[float64] {
	x := as[float64](c, c.samples())
	shape := array.Shape{n, x.shape[1]}
	return matMulViews(c, x.data, x.shape.Layout(), numbersAttribute[float64](c, name, shape.Len()), matrixView(shape, true))
}

func linearScores(c *call, n int) tensor[float64] {
	scores, intercepts := dotProducts(c, "coefficients", n), numbersAttribute[float64](c, "intercepts", n, 0)
	if len(intercepts) == 0 {
		return scores
	}
	return zipRuns(c, scores, tensor[float64]{array.Shape{n}, intercepts}, simd.Add[float64])
}

// applyPostTransform applies the post transform in place.
func applyPostTransform[T array.Float](c *call, scores tensor[T]) tensor[T] {
	transform, n := c.postTransform(), scores.shape[1]
	c.parallelFor(scores.shape[0], 16*n, func(i int) { transformScores(transform, scores.row(i, n)) })
	return scores
}

// withComplement turns a column of scores into two columns: total - score, and score.
func withComplement(c *call, scores tensor[float64], total float64) tensor[float64] {
	c.rejectBinaryProbit()
	return mapRows(c, scores, 1, 2, func(out, row []float64) { out[0], out[1] = total-row[0], row[0] })
}

// predictClasses returns a class for each row of scores.
func predictClasses(c *call, scores tensor[float64], choose func(row []float64) int) []int {
	predicted, n := scratch[int](c, scores.shape[0]), scores.shape[1]
	c.parallelFor(len(predicted), n, func(i int) { predicted[i] = choose(scores.row(i, n)) })
	return predicted
}

func argMax(scores []float64) int { return argMinMaxIndex(scores, true, false) }

func linearRegressor(c *call) {
	c.elem = model.Float32
	c.setResult(0, applyPostTransform(c, linearScores(c, c.positiveInt("targets"))))
}

// linearClassifier ignores the attribute multi_class, which only tells how the model was trained.
func linearClassifier(c *call) {
	labels := c.classLabels()
	if labels.Len() > 2 || len(c.Floats("coefficients")) != c.samples().Shape[1] {
		scores := linearScores(c, labels.Len())
		predicted := predictClasses(c, scores, argMax)
		c.setClasses(labels, predicted, applyPostTransform(c, scores))
		return
	}
	if labels.Len() == 1 {
		c.unsupported("with only one class")
	}
	scores := linearScores(c, 1)
	predicted := predictClasses(c, scores, func(row []float64) int { return int(array.FromBool(row[0] > 0)) })
	c.setClasses(labels, predicted, withComplement(c, scores, 1))
}

// svmKernelMatrix returns the kernel function of each sample and each of the n support vectors.
func svmKernelMatrix(c *call, n int) tensor[float64] {
	var parameters [3]float64
	copy(parameters[:], numbersAttribute[float64](c, "kernel_params", 3, 0))
	gamma, offset, degree := parameters[0], parameters[1], parameters[2]
	switch c.enumAttribute("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID") {
	case "LINEAR":
		return dotProducts(c, "support_vectors", n)
	case "POLY":
		return mapEach(c, dotProducts(c, "support_vectors", n), func(dot float64) float64 { return math.Pow(gamma*dot+offset, degree) })
	case "SIGMOID":
		return mapEach(c, dotProducts(c, "support_vectors", n), func(dot float64) float64 { return math.Tanh(gamma*dot + offset) })
	}
	x := as[float64](c, c.samples())
	features := x.shape[1]
	vectors, y := numbersAttribute[float64](c, "support_vectors", array.Shape{n, features}.Len()), zeroTensor[float64](c, x.shape[0], n)
	c.parallelFor(len(y.data), features+16, func(i int) {
		y.data[i] = math.Exp(-gamma * squaredDistance(x.row(i/n, features), vectors[i%n*features:]))
	})
	return y
}

// svmRegressor has one score for each sample, so every post transform except PROBIT would leave the score unchanged.
func svmRegressor(c *call) {
	if c.postTransform() == probitTransform {
		c.unsupported("with PROBIT")
	}
	var scores tensor[float64]
	if c.Int("n_supports") == 0 {
		scores = dotProducts(c, "coefficients", 1)
	} else {
		n := c.positiveInt("n_supports")
		weights := numbersAttribute[float64](c, "coefficients", n)
		scores = matMulTensors(c, svmKernelMatrix(c, n), tensor[float64]{array.Shape{n, 1}, weights})
	}
	rho, oneClass := numbersAttribute[float64](c, "rho", 1)[0], c.Flag("one_class")
	c.set(0, mapEach(c, scores, func(score float64) float32 {
		if oneClass {
			return 2*float32(array.FromBool(score+rho > 0)) - 1
		}
		return float32(score + rho)
	}).array())
}

func svmClassifier(c *call) {
	labels := c.classLabels()
	classes := labels.Len()
	if classes == 1 {
		c.unsupported("with only one class")
	}
	if !slices.ContainsFunc(c.Ints("vectors_per_class"), func(n int64) bool { return n != 0 }) {
		linearSVMClassifier(c, labels)
		return
	}
	scores := pairScores(c, classes)
	votes := mapRows(c, scores, 1, classes, func(votes, row []float64) {
		eachPair(classes, func(pair, i, j int) {
			if row[pair] > 0 {
				votes[i]++
			} else {
				votes[j]++
			}
		})
	})
	predicted := predictClasses(c, votes, argMax)
	switch {
	case len(c.Floats("prob_a"))+len(c.Floats("prob_b")) > 0:
		scores = applyPostTransform(c, classProbabilities(c, scores, classes))
	case classes > 2:
		scores = applyPostTransform(c, scores)
	case c.postTransform() == noTransform:
		scores = withComplement(c, scores, 0)
	default:
		scores = withComplement(c, scores, 1)
	}
	c.setClasses(labels, predicted, scores)
}

// linearSVMClassifier is SVMClassifier without support vectors. With two classes, the second class wins if either score reaches the
// threshold.
func linearSVMClassifier(c *call, labels *array.Array) {
	rho := as[float64](c, c.requiredVector("rho")).data[0]
	scores := mapEach(c, dotProducts(c, "coefficients", labels.Len()), func(dot float64) float64 { return dot + rho })
	binary := labels.Len() == 2 && len(c.Floats("prob_a")) == 0
	signed := slices.ContainsFunc(c.Floats("coefficients"), func(v float32) bool { return v < 0 })
	predicted := predictClasses(c, scores, func(row []float64) int {
		if best := slices.Max(row); binary && (best >= 0.5 || signed && best > 0) {
			return 1
		}
		return argMax(row)
	})
	c.setClasses(labels, predicted, applyPostTransform(c, scores))
}
