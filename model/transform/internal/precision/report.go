package precision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/opset"
)

// An Outcome is the converted model, with a one-sentence summary and notes about effects that the user might not expect.
type Outcome struct {
	Model   *model.Model
	Summary string
	Notes   []string
}

// Apply converts the model. If nothing changes, the outcome holds the original model.
func (p *Plan) Apply(ctx context.Context) (Outcome, error) {
	r, result, err := p.rewrite(ctx)
	if err != nil {
		return Outcome{}, err
	}
	notes := slices.Concat(p.exclusionNotes(), p.constantNotes(), p.portNotes(), p.roundingNotes())
	o := Outcome{Model: result, Summary: r.summary(), Notes: notes}
	if p.To == model.BFloat16 && result != p.model {
		if missing := p.missingKernels(result); len(missing) > 0 {
			note := "onnxruntime's CPU provider has no bfloat16 kernel for %s, so expect it to refuse the model."
			o.Notes = append(o.Notes, fmt.Sprintf(note, display.List(missing, 12)))
		}
	}
	return o, ctx.Err()
}

// missingKernels returns the operators that onnxruntime's CPU provider can no longer run. onnxruntime would decompose some of them, but
// also lacks kernels for most of the parts.
func (p *Plan) missingKernels(result *model.Model) []string {
	before := infer.UnsupportedOps(p.model)
	missing := slices.DeleteFunc(infer.UnsupportedOps(result), func(name string) bool { return slices.Contains(before, name) })
	for u, elems := range p.elems {
		if u.isPort() || isOp(u.node, "Cast", "CastLike") {
			continue
		}
		if !opset.Of(u.node).KernelTypes(u.parameter(0)).Admits(withElem(p.typeOf(u.slots[0].value), elems[0])) {
			missing = append(missing, u.node.OpType())
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

func (r *rewriter) summary() string {
	var nodes, converted, weights int
	var before, after int64
	for _, u := range r.units {
		if !u.isPort() && !isOp(u.node, "Cast") {
			if nodes++; r.elems[u] != nil && r.exclusionOf(u) == notExcluded {
				converted++
			}
		}
	}
	for _, c := range r.constantList {
		if elem, changes := r.storedElems[c.value]; changes && isFloat(c.tensor.Elem()) && !c.isComputed {
			weights, before, after = weights+1, before+c.tensor.Size(), after+c.tensor.Len()*int64(elem.Bits()/8)
		}
	}
	text := fmt.Sprintf("Converted %s of %s to %s", display.Count(converted), display.Plural(nodes, "float node"), r.To)
	if weights > 0 {
		text += fmt.Sprintf(", and %s from %s to %s", display.Plural(weights, "weight"), display.Bytes(before), display.Bytes(after))
	}
	return text
}

// describeNodes summarizes the matching nodes, as in "3 nodes (Mul, Range)". It returns "" if no node matches.
func (p *Plan) describeNodes(matches func(*unit) bool) string {
	counts, total := map[string]int{}, 0
	for _, u := range p.units {
		if !u.isPort() && matches(u) {
			counts[u.node.OpType()]++
			total++
		}
	}
	if total == 0 {
		return ""
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	return fmt.Sprintf("%s (%s)", display.Plural(total, "node"), display.List(names, 6))
}

func (p *Plan) exclusionNotes() (notes []string) {
	for _, row := range []struct {
		why  exclusion
		text string
	}{
		{unsupported, fmt.Sprintf("since ONNX at this opset, or onnxruntime, does not support %s for the operator", p.To)},
		{unknownType, "since a type or a constant is not known before the model runs"},
		{modelPort, "since a sequence or optional input or output cannot be cast; io=convert converts those too"},
		{quantized, "which belong to the quantization"},
		{needsExactValues, "since arithmetic on sizes, positions, angles and indices must stay exact"},
		{outOfRange, fmt.Sprintf("which compute with a constant that %s cannot hold", p.To)},
		{mayOverflow, "as a precaution, since squares, exponentials and sums often overflow float16; inputs= measures them instead"},
		{loopAccumulator, "as a precaution, since a value that a loop accumulates may overflow; inputs= measures it instead"},
		{
			unboundedInput,
			"as a precaution, since an input that reaches a Softmax may be a mask or have any size; inputs= measures it instead",
		},
		{alreadyMixed, "since most of the model has 16 bits already, and these seem to be in float32 on purpose; node= converts them"},
	} {
		if nodes := p.describeNodes(func(u *unit) bool {
			return p.exclusionOf(u) == row.why && p.hasTypeOtherThan(u, p.To) && !isOp(u.node, "Cast")
		}); nodes != "" {
			notes = append(notes, fmt.Sprintf("Left %s unconverted, %s.", nodes, row.text))
		}
	}
	return notes
}

func (p *Plan) constantNotes() (notes []string) {
	var tooExtreme, masks, epsilons []string
	var reported clampRange
	for _, c := range p.outOfRangeConstants {
		size := c.largest
		if !overflows(size, p.To) {
			size = min(size, c.smallestNonzero)
		}
		tooExtreme = append(tooExtreme, fmt.Sprintf("%q (%s)", c.name, display.Approx(size)))
	}
	for _, c := range p.constantList {
		if limits := p.clamped[c.value]; limits.upper > 0 {
			masks, reported.upper = append(masks, strconv.Quote(c.value.Name())), limits.upper
		} else if limits.lower > 0 {
			epsilons, reported.lower = append(epsilons, strconv.Quote(c.value.Name())), limits.lower
		}
	}
	if len(tooExtreme) > 0 {
		notes = append(notes, fmt.Sprintf("Left %s unconverted, for a magnitude that %s cannot hold: %s.",
			display.Plural(len(tooExtreme), "weight"), p.To, display.List(tooExtreme, 3)))
	}
	if len(masks) > 0 {
		notes = append(notes, fmt.Sprintf("Reduced %s to a magnitude of %s, so that adding the scores does not overflow: %s.",
			display.Plural(len(masks), "attention mask"), strconv.FormatFloat(float64(reported.upper), 'g', 5, 32), display.List(masks, 3)))
	}
	if len(epsilons) > 0 {
		notes = append(notes, fmt.Sprintf("Raised %s to %s, the smallest positive %s: %s.",
			display.Plural(len(epsilons), "epsilon"), display.Approx(float64(reported.lower)), p.To, display.List(epsilons, 3)))
	}
	return notes
}

func (p *Plan) portNotes() (notes []string) {
	var kept, defaults []string
	for _, u := range p.units {
		if !u.isModelPort || p.exclusionOf(u) == notExcluded || !p.hasTypeOtherThan(u, p.To) {
			continue
		}
		if v := u.slots[0].value; p.ConvertIO {
			kept = append(kept, strconv.Quote(v.Name()))
		} else if v.IsWeight() && v.IsInput() && len(p.Only) == 0 {
			defaults = append(defaults, strconv.Quote(v.Name()))
		}
	}
	for _, v := range p.narrowedMasks() {
		notes = append(notes, fmt.Sprintf("The input %q is an attention mask, and is cast to float16. Mask with a number such as -32768, "+
			"since a row whose numbers are all below -65504 can give NaN.", v.Name()))
	}
	if len(kept) > 0 {
		notes = append(notes, "These inputs and outputs keep their types, because their nodes need those types: "+display.List(kept, 4)+".")
	}
	if len(defaults) > 0 {
		notes = append(notes, fmt.Sprintf("Left %s unconverted, which a caller can override as inputs: %s. "+
			"To convert them, run `graph unlist-weights` first.",
			display.Plural(len(defaults), "weight"), display.List(defaults, 3)))
	}
	return notes
}

// roundingNotes warns where the outputs may change by more than a rounding error.
func (p *Plan) roundingNotes() (notes []string) {
	isNarrowed := func(u *unit) bool {
		return p.To != model.Float32 && p.exclusionOf(u) == notExcluded && p.elems[u] != nil
	}
	isRounded, rounded := map[*unit]bool{}, valueSet{}
	for _, u := range p.units {
		isRounded[u] = isNarrowed(u) || slices.ContainsFunc(u.inputs, func(s slot) bool {
			return rounded[s.castRoot] && (u.isPort() || !op.IgnoresElements(u.node, s.index))
		})
		for _, s := range u.outputs {
			rounded[s.value] = isRounded[u]
		}
	}
	if nodes := p.describeNodes(func(u *unit) bool { return isRounded[u] && (isDiscrete(u.node) || p.castsToInteger(u)) }); nodes != "" {
		notes = append(notes, "Rounding can change a discrete choice between close numbers, in "+nodes+".")
	}
	if slices.ContainsFunc(p.units, func(u *unit) bool { return isNarrowed(u) && u.isLoopCarried() }) {
		notes = append(notes, fmt.Sprintf("A loop carries values in %s, whose rounding errors add up over its iterations.", p.To))
	}
	return notes
}
