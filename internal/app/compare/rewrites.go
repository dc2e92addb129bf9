package compare

import (
	"slices"

	"onnxtui/internal/base/quant"
)

// This file pairs the values that quantizers, converters and optimizers substitute for a value of the original model.

// originalOf returns the value of A that a quantized, dequantized or cast value stands for.
func (p *matcher) originalOf(b *valueRecord) *valueRecord {
	if b.sample == nil || quant.Output(b.node, 0) != b.value ||
		!quant.IsQuantizeOrDequantize(b.node) && !b.isProducedBy("Cast", "Identity") {
		return nil
	}
	input := quant.Input(b.node, 0)
	if input.IsWeight() && !b.isProducedBy("Identity") {
		return p.weightFor(b)
	}
	pair := p.pairs[input]
	if pair == nil || pair.a.shapeKey != b.shapeKey || pair.a.sample == nil {
		return nil
	}
	return p.skipFoldedActivation(pair.a, b)
}

// skipFoldedActivation returns the output of the Relu or Clip that reads a, if b's quantization has replaced that node. Otherwise it
// returns a.
func (p *matcher) skipFoldedActivation(a, b *valueRecord) *valueRecord {
	if a == nil || b.quantParams == nil || len(p.consumersOf(a)) != 1 {
		return a
	}
	after := p.a.resultsOf(p.consumersOf(a)[0].Node)
	if len(after) != 1 || !after[0].isProducedBy("Relu", "Clip") || distance(after[0], b) == incomparable || len(b.sample) == 0 {
		return a
	}
	lowest, _ := b.quantParams.Limits()
	hasNoNegatives := float64(slices.Max(b.quantParams.ZeroPoints)) == lowest
	if hasNoNegatives && slices.Min(after[0].sample) >= 0 || after[0].isProducedBy("Clip") && distance(after[0], b) < distance(a, b)/2 {
		return after[0]
	}
	return a
}

// weightFor returns the weight of A that a dequantized or cast weight stands for.
func (p *matcher) weightFor(b *valueRecord) *valueRecord {
	numbers := p.load(b).parts[0]
	v, found := p.weights.find(p.ctx, quant.Input(b.node, 0).Name(), numbers)
	if !found || v.isTransposed {
		return nil
	}
	if p.a.records[v.value] == nil {
		p.a.records[v.value] = &valueRecord{
			value: v.value, fingerprint: fingerprint{b.shapeKey, projectionOf(v.sample)}, elem: v.elem, sample: v.sample,
			precision: precisionOf(v.elem), isInputIndependent: true,
		}
	}
	return p.a.records[v.value]
}

// batchNormAfter returns the output of the BatchNormalization that is a value's only consumer, or nil.
func (p *matcher) batchNormAfter(own *sideRun, r *valueRecord) *valueRecord {
	if uses := p.consumersOf(r); len(uses) == 1 && uses[0].Node.OpType() == "BatchNormalization" && !r.value.IsOutput() {
		return own.records[quant.Output(uses[0].Node, 0)]
	}
	return nil
}

// adjustForFoldedBatchNorm corrects the counterpart of a layer if only one model has folded a BatchNormalization into the layer's weights.
func (p *matcher) adjustForFoldedBatchNorm(a, b *valueRecord) *valueRecord {
	if a == nil || !p.isEquivalent(a, b) || !b.isProducedBy("Conv", "ConvTranspose", "Gemm") || p.isExplainedByInputs(a, b) {
		return a
	}
	switch afterA, afterB := p.batchNormAfter(p.a, a), p.batchNormAfter(p.b, b); {
	case afterA != nil && afterB == nil:
		return afterA
	case afterA == nil && afterB != nil:
		if p.pairs[afterB.value] == nil {
			p.addPair(a, afterB)
		}
		return nil
	}
	return a
}
