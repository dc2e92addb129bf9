package quantization

import (
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// A layer is a convolution or a matrix product with a quantized weight. Its other tensors may be nil.
//
// A weight with a wrong scale still uses all its levels. Without the float model, there are three signs of a wrong scale: the weight's
// magnitude among the other weights, the bias (whose scale is the input's times the weight's), and the layer's output.
type layer struct {
	input, weight, bias, output *tensorStats

	// gain is about the factor by which the weight multiplies a random input.
	gain float64
}

func (a *analysis) layerOf(n model.Node) (l layer, isLayer bool) {
	_, convolves := op.FilterSlot(n)
	if !convolves && !strings.Contains(n.OpType(), "MatMul") && !strings.HasSuffix(n.OpType(), "Gemm") {
		return l, false
	}
	for slot := 1; slot < n.NumInputs(); slot++ {
		switch stats := a.statsBefore(quant.Input(n, slot)); {
		case stats == nil || !stats.IsWeight:
		case stats.Levels == 0:
			l.bias = stats
		case l.weight == nil:
			l.weight = stats
		}
	}
	if l.weight == nil {
		return l, false
	}
	l.input, l.output = a.statsBefore(quant.Input(n, 0)), a.statsAfter(n)
	outputs := math.Sqrt(float64(l.weight.elements)) // a matrix counts as square, which holds however it is transposed
	if t, isStored := elements.OfValue(l.weight.Value); convolves && isStored && len(t.Dims()) > 0 {
		outputs = float64(t.Dims()[0])
	}
	l.gain = math.Sqrt(l.weight.squares / outputs)
	return l, true
}

// statsBefore returns a value's quantized source, looking through DequantizeLinear and data movement nodes.
func (a *analysis) statsBefore(v model.Value) *tensorStats {
	for range 8 {
		if n, isComputed := quant.Producer(v); isComputed && (n.OpType() == "DequantizeLinear" || quant.IsDataMovement(n)) {
			v = quant.Input(n, 0)
		}
	}
	return a.stats[v]
}

// statsAfter returns the tensor in which a node's output is quantized with a fixed scale, perhaps after a bias and an activation.
func (a *analysis) statsAfter(n model.Node) *tensorStats {
	v := quant.Output(n, 0)
	for range 4 {
		if t := a.stats[v]; t != nil && t.Node.OpType() != "DynamicQuantizeLinear" {
			return t
		} else if t != nil || v == (model.Value{}) || len(v.Uses()) != 1 {
			break
		}
		v = quant.Output(v.Uses()[0].Node, 0)
	}
	return nil
}

// medianGain returns the median gain of the layers, or 1 if there are too few layers.
func (a *analysis) medianGain() float64 {
	var gains []float64
	eachNode(a.model.Graph(), func(n model.Node) {
		if l, isLayer := a.layerOf(n); isLayer && l.gain > 0 {
			gains = append(gains, l.gain)
		}
	})
	if len(gains) < 3 {
		return 1
	}
	slices.Sort(gains)
	return gains[len(gains)/2]
}

// biasScaleRatio returns the bias's scale divided by the product of the input's and the weight's scales, or 1 if that is not known. With
// per-axis scales, it returns the ratio that is furthest from 1.
func (l layer) biasScaleRatio() float64 {
	if l.bias == nil || l.input == nil || l.input.Scales != 1 || l.bias.Scales != l.weight.Scales {
		return 1
	}
	biasRatio := 1.0
	for i, scale := range l.bias.scales {
		if ratio := float64(scale) / l.input.Scale / float64(l.weight.scales[i]); ratio > 0 && deviation(ratio) > deviation(biasRatio) {
			biasRatio = ratio
		}
	}
	return biasRatio
}

// deviation returns a factor or its inverse, whichever is at least 1.
func deviation(factor float64) float64 { return max(factor, 1/factor) }

// examine diagnoses the weight and the bias. It reports nothing if the input is faulty, which explains any anomaly in the layer.
func (l layer) examine(typical float64, isInputFaulty bool) {
	const (
		unusualGain  = 6  // is reported only with a second sign
		extremeGain  = 20 // is reported alone
		maxBiasError = 1.5
	)
	size, biasRatio := l.gain/typical, l.biasScaleRatio()
	if isInputFaulty || l.weight.class == severe {
		return
	}
	if math.IsNaN(l.weight.SNR) && l.gain > 0 {
		const sizeText = "scale may be %s: the weight is that far from the others in size"
		switch out := l.output; {
		case deviation(biasRatio) > maxBiasError && deviation(size*biasRatio) < deviation(size):
			l.weight.warn(severe, deviation(biasRatio), "scale %s, by the scale of its bias and the size of the other weights",
				describeFactor(1/biasRatio))
		case deviation(biasRatio) > maxBiasError:
		case size >= unusualGain && out != nil && out.isClipped(mildClipping):
			l.weight.warn(severe, size, sizeText+", and its layer's result is clipped", describeFactor(size))
		case size <= 1.0/unusualGain && out != nil && out.isCoarse(mildWaste):
			l.weight.warn(severe, 1/size, sizeText+", and its layer's result is tiny", describeFactor(size))
		case deviation(size) >= extremeGain && (out == nil || l.bias == nil):
			l.weight.warn(mild, deviation(size), sizeText, describeFactor(size))
		}
	}
	if deviation(biasRatio) > maxBiasError && l.weight.class != severe && l.bias.class != severe && math.IsNaN(l.bias.SNR) {
		l.bias.warn(severe, deviation(biasRatio), "scale %s for the product of the input's and the weight's", describeFactor(biasRatio))
	}
}

func (l layer) faultyParameter() *tensorStats {
	for _, t := range []*tensorStats{l.weight, l.bias} {
		if t != nil && t.class == severe {
			return t
		}
	}
	return nil
}
