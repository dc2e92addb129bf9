package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// Trees compare and add in float32 unless the input is float64, so that ties are decided as in onnxruntime.
func treeKernels() family {
	return family{
		"TreeEnsemble TreeEnsembleRegressor": floatKernel(treeRegressor[float32], treeRegressor[float64]),
		"TreeEnsembleClassifier":             floatKernel(treeClassifier[float32], treeClassifier[float64]),
	}
}

// forestScores combines the weights that the trees give each sample, and notes which targets got any.
func forestScores[T array.Float](c *call, f forest, targets int, aggregate string) (scores tensor[T], scored tensor[uint8]) {
	x := as[T](c, c.samples())
	samples, features := x.shape[0], x.shape[1]
	depth := f.check(c, features, targets)
	scores, scored = zeroTensor[T](c, samples, targets), zeroTensor[uint8](c, samples, targets)
	combine := func(a, b T) T { return a + b }
	switch aggregate {
	case "MIN":
		combine = func(a, b T) T { return min(a, b) }
	case "MAX":
		combine = func(a, b T) T { return max(a, b) }
	}
	c.parallelFor(samples, len(f.roots)*depth, func(i int) {
		sample, out, seen := x.row(i, features), scores.row(i, targets), scored.row(i, targets)
		c.serialFor(len(f.roots), depth, func(tree int) {
			for _, weight := range leafFor(f, tree, sample).weights {
				if seen[weight.target] == 0 {
					out[weight.target], seen[weight.target] = T(weight.value), 1
				} else {
					out[weight.target] = combine(out[weight.target], T(weight.value))
				}
			}
		})
	})
	return scores, scored
}

func leafFor[T array.Float](f forest, tree int, sample []T) *treeNode {
	node := &f.nodes[f.roots[tree]]
	for node.mode != leafMode {
		if node.takesTrueBranch(float64(sample[node.feature])) {
			node = &f.nodes[node.ifTrue]
		} else {
			node = &f.nodes[node.ifFalse]
		}
	}
	return node
}

func treeRegressor[T array.Float](c *call) {
	var f forest
	if c.OpType() == "TreeEnsemble" {
		f = readForestByIndex(c)
	} else {
		f, c.elem = readForestByID(c, "target"), model.Float32
	}
	targets, aggregate := c.positiveInt("n_targets"), enumByNameOrIndex(c, "aggregate_function", "AVERAGE", "SUM", "MIN", "MAX")
	bases := numbersAttribute[float64](c, "base_values", targets, 0)
	scores, _ := forestScores[T](c, f, targets, aggregate)
	c.parallelFor(len(scores.data), 4, func(i int) {
		if aggregate == "AVERAGE" {
			scores.data[i] /= T(len(f.roots))
		}
		if len(bases) > 0 {
			scores.data[i] += T(bases[i%targets])
		}
	})
	c.setResult(0, applyPostTransform(c, scores))
}

func treeClassifier[T array.Float](c *call) {
	labels, f := c.classLabels(), readForestByID(c, "class")
	classes := labels.Len()
	scores, scored := forestScores[T](c, f, classes, "SUM")
	var finish func(scores []T, scored []uint8) int
	switch classes {
	case 1:
		c.unsupported("with only one class")
	case 2:
		rule := readBinaryClassRule[T](c)
		if finish = rule.finish; !rule.oneScore && labels.Elem == model.Int64 {
			labels = vector([]int64{0, 1}) // whatever the labels are, in onnxruntime
		}
	default:
		finish = multiClassRule[T](numbersAttribute[float64](c, "base_values", classes, 0), c.postTransform())
	}
	predicted := scratch[int](c, scores.shape[0])
	c.parallelFor(len(predicted), 16*classes, func(i int) { predicted[i] = finish(scores.row(i, classes), scored.row(i, classes)) })
	c.setClasses(labels, predicted, scores)
}

// multiClassRule returns a function that finishes a sample's scores, and returns the best of the classes that have one.
func multiClassRule[T array.Float](bases []float64, transform postTransform) func(scores []T, scored []uint8) int {
	return func(scores []T, scored []uint8) (best int) {
		for class, base := range bases {
			scores[class], scored[class] = scores[class]+T(base), 1
		}
		for class, score := range scores {
			if scored[class] != 0 && (scored[best] == 0 || score > scores[best]) {
				best = class
			}
		}
		transformScores(transform, scores)
		return best
	}
}

// A binaryClassRule computes the final scores of a binary tree classifier. Converters usually give weights to the first class
// only, and mean the second class.
//
// Such a score is a probability if no weight is negative and no sigmoid follows. Earlier onnxruntime releases have that rule.
// Release 1.26.0 lost it, and so gives negative probabilities and wrong labels for scikit-learn's forests. In all other cases,
// this code matches 1.26.0.
type binaryClassRule[T array.Float] struct {
	bases         []float64
	transform     postTransform
	oneScore      bool // all weights are for one class
	isProbability bool
}

func readBinaryClassRule[T array.Float](c *call) binaryClassRule[T] {
	weighted := slices.Compact(slices.Sorted(slices.Values(c.Ints("class_ids"))))
	r := binaryClassRule[T]{bases: numbersAttribute[float64](c, "base_values", 2, 1, 0), transform: c.postTransform()}
	r.oneScore = len(weighted) == 1
	r.isProbability = r.oneScore && r.transform != logisticTransform && slices.Min(numbersAttribute[float64](c, "class_weights")) >= 0
	switch {
	case r.oneScore && weighted[0] == 0 && len(r.bases) < 2:
		c.rejectBinaryProbit()
	case r.oneScore && weighted[0] == 1 && len(r.bases) == 2: // onnxruntime would drop what the trees give
		c.unsupported("with two base values and weights for the second class only")
	}
	return r
}

// finish returns the class.
func (r binaryClassRule[T]) finish(scores []T, scored []uint8) int {
	switch {
	case len(r.bases) == 2 && scored[1] != 0:
		scores[1] = scores[0] + T(r.bases[1])
		scores[0] = -scores[1]
	case len(r.bases) > 0:
		scores[0] += T(r.bases[0])
	}
	if scored[0] == 0 {
		scores[0] = 0
	}
	score, total := scores[scored[1]], T(array.FromBool(r.isProbability))
	isSingle := scored[1] == 0 && len(r.bases) < 2
	if isSingle {
		scores[0], scores[1] = total-score, score
	}
	if !isSingle || r.transform == logisticTransform {
		transformScores(r.transform, scores)
	}
	return int(array.FromBool(score > total/2))
}
