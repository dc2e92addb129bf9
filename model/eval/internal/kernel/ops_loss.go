package kernel

import "onnxtui/internal/base/array"

func lossKernels() family {
	return family{
		"NegativeLogLikelihoodLoss": floatKernel(likelihoodLoss[float32], likelihoodLoss[float64]),
		"SoftmaxCrossEntropyLoss":   floatKernel(crossEntropyLoss[float32], crossEntropyLoss[float64]),
	}
}

func likelihoodLoss[T array.Float](c *call) {
	c.setResult(0, labelLoss(c, as[T](c, c.inOfMinRank(0, 2))))
}

func crossEntropyLoss[T array.Float](c *call) {
	scores := as[T](c, c.inOfMinRank(0, 2))
	logProbabilities := mapRows(c, scores, 1, scores.shape[1], logSoftmaxRow[T])
	c.setResult(0, labelLoss(c, logProbabilities))
	if c.hasOutput(1) {
		c.setResult(1, logProbabilities)
	}
}

// labelLoss returns the negative log-probabilities of the labels in input 1, weighted by input 2 and reduced.
func labelLoss[T array.Float](c *call, logProbabilities tensor[T]) tensor[T] {
	_, classes, inner := logProbabilities.shape.SplitAt(1)
	labels := as[int64](c, c.inOfShape(1, withoutAxes(logProbabilities.shape, 1)...))
	ignored, ignores := c.Attr("ignore_index")
	var classWeights []T
	if c.hasInput(2) {
		classWeights = as[T](c, c.inOfShape(2, classes)).data
	}
	losses, weights := zeroTensor[T](c, labels.shape...), zeroTensor[T](c, labels.shape...)
	c.parallelFor(len(labels.data), 8, func(i int) {
		label := labels.data[i]
		if ignores && label == ignored.Int() {
			return
		}
		if label < 0 || label >= int64(classes) {
			c.fail("%s holds the label %d, and %s has the classes 0 to %d", c.operand(1), label, c.operand(0), classes-1)
		}
		if weights.data[i] = 1; classWeights != nil {
			weights.data[i] = classWeights[label]
		}
		losses.data[i] = -weights.data[i] * logProbabilities.data[(i/inner*classes+int(label))*inner+i%inner]
	})
	switch c.enumAttribute("reduction", "none", "sum", "mean") {
	case "sum":
		return tensor[T]{data: []T{T(sumOf[float64](losses.data))}}
	case "mean":
		return tensor[T]{data: []T{T(sumOf[float64](losses.data) / sumOf[float64](weights.data))}}
	}
	return losses
}
