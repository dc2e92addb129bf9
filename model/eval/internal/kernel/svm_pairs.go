package kernel

import "math"

// A support vector classifier has one decision function for each pair of classes.

func eachPair(classes int, visit func(pair, i, j int)) {
	pair := 0
	for i := range classes {
		for j := i + 1; j < classes; j++ {
			visit(pair, i, j)
			pair++
		}
	}
}

// pairScores returns the decision functions of each sample. A positive score favours the pair's first class.
func pairScores(c *call, classes int) tensor[float64] {
	starts := []int{0} // of each class's support vectors
	for class, count := range numbersAttribute[int64](c, "vectors_per_class", classes) {
		c.require(count >= 0 && count <= 1<<30, "its attribute vectors_per_class holds %d, and must hold counts", count)
		starts = append(starts, starts[class]+int(count))
	}
	n, pairs := starts[classes], classes*(classes-1)/2
	coefficients := tensor[float64]{data: numbersAttribute[float64](c, "coefficients", (classes-1)*n)}
	rho, kernelMatrix := numbersAttribute[float64](c, "rho", pairs), svmKernelMatrix(c, n)
	scores := zeroTensor[float64](c, kernelMatrix.shape[0], pairs)
	c.parallelFor(scores.shape[0], classes*n+pairs, func(sample int) {
		partialSum := func(class, row int) (sum float64) {
			for v := starts[class]; v < starts[class+1]; v++ {
				sum += coefficients.row(row, n)[v] * kernelMatrix.row(sample, n)[v]
			}
			return sum
		}
		eachPair(classes, func(pair, i, j int) {
			scores.row(sample, pairs)[pair] = partialSum(i, j-1) + partialSum(j, i) + rho[pair]
		})
	})
	return scores
}

// classProbabilities turns each pair's score into a probability by Platt scaling, and finds the
// probabilities of the classes that fit them best, by the second method of Wu, Lin and Weng (2004).
func classProbabilities(c *call, scores tensor[float64], classes int) tensor[float64] {
	const minimum = 1e-7
	samples, pairs := scores.shape[0], scores.shape[1]
	slopes, offsets := numbersAttribute[float64](c, "prob_a", pairs), numbersAttribute[float64](c, "prob_b", pairs)
	y, qMatrices := zeroTensor[float64](c, samples, classes), zeroTensor[float64](c, samples, classes, classes)
	c.parallelFor(samples, 64*pairs, func(sample int) {
		q := qMatrices.row(sample, classes*classes)
		eachPair(classes, func(pair, i, j int) {
			first := min(max(sigmoid(-scores.row(sample, pairs)[pair]*slopes[pair]-offsets[pair]), minimum), 1-minimum)
			second := 1 - first
			q[i*classes+i] += second * second
			q[j*classes+j] += first * first
			q[i*classes+j], q[j*classes+i] = -first*second, -first*second
		})
		minimizeOverSimplex(c, y.row(sample, classes), tensor[float64]{data: q})
	})
	return y
}

// minimizeOverSimplex finds probabilities p that minimize pᵀQp. It stops early as libsvm does, which affects the third digit.
func minimizeOverSimplex(c *call, p []float64, q tensor[float64]) {
	const maxIterations = 100
	n := len(p)
	fill(p, 1/float64(n))
	gradient := make([]float64, n)
	for range maxIterations {
		c.checkCancelled()
		for i := range gradient {
			gradient[i] = innerProduct(q.row(i, n), p)
		}
		value, residual := innerProduct(p, gradient), 0.0
		for _, g := range gradient {
			residual = max(residual, math.Abs(g-value))
		}
		if residual < 0.005/float64(n) {
			return
		}
		for i := range p {
			step := (innerProduct(p, gradient) - gradient[i]) / q.row(i, n)[i]
			p[i] += step
			for j, v := range q.row(i, n) {
				gradient[j], p[j] = (gradient[j]+step*v)/(1+step), p[j]/(1+step)
			}
		}
	}
}

func innerProduct(a, b []float64) (sum float64) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}
