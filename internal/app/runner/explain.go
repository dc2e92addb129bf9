package runner

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/onnxpb"
)

// A nonFiniteResult is a node's output that holds a kind of non-finite number, with the statistics of the node's inputs.
type nonFiniteResult struct {
	eval.Step
	slot     int
	kind     nonFiniteKind
	operands []operand
}

// Reference returns the text that names a node in a command: the node's name, or else its path.
func Reference(n model.Node) string {
	if n == (model.Node{}) {
		return ""
	}
	return cmp.Or(n.Name(), n.Path())
}

// Label names a node in a sentence, with the calls and iterations in which it ran.
func Label(n model.Node, within []eval.Scope) string {
	label := n.OpType() + " " + n.Path()
	if n.Name() != "" {
		label = n.OpType() + " " + strconv.Quote(n.Name())
	}
	var places []string
	for _, s := range slices.Backward(within) {
		if slices.Contains([]string{"Loop", "Scan", "SequenceMap"}, s.Node.OpType()) && s.Iteration >= 0 {
			places = append(places, fmt.Sprintf("iteration %d of %s", s.Iteration, Label(s.Node, nil)))
		} else {
			places = append(places, Label(s.Node, nil))
		}
	}
	if len(places) > 0 {
		label += " (in " + strings.Join(places, ", in ") + ")"
	}
	return label
}

func (r nonFiniteResult) label() string { return Label(r.Node, r.Within) }

func (r nonFiniteResult) cause(message string) Cause {
	v, _ := r.Node.Output(r.slot)
	return Cause{Node: r.Node, Within: slices.Clone(r.Within), Value: v, Message: message}
}

func (r nonFiniteResult) maskedPart() string {
	if strings.HasSuffix(r.Node.OpType(), "Softmax") {
		return "a row that is all -inf"
	}
	return "-inf"
}

func (t *tracer) newCause(r nonFiniteResult) *Cause {
	if r.Node.IsConstant() || r.Node.OpType() == "ConstantOfShape" {
		cause := r.cause(fmt.Sprintf("%s holds %s", r.label(), r.kind))
		cause.isStored = true
		return &cause
	}
	if !t.session.IsLive() && (len(r.Node.Subgraphs()) > 0 || r.Node.Function() != nil) {
		return new(r.cause(fmt.Sprintf("%s gives %s. The built-in engine can tell which node inside it does", r.label(), r.kind)))
	}
	reason := r.outsideDomain()
	isInDomain := reason == ""
	if isInDomain && len(r.operands) > 0 {
		reason = t.overflowReason(r)
	}
	if reason == "" {
		return new(r.cause(fmt.Sprintf("%s gives %s%s", r.label(), r.kind, r.inputRanges())))
	}
	cause := r.cause(fmt.Sprintf("%s gives %s: %s", r.label(), r.kind, reason))
	cause.IsOverflow = isInDomain
	return &cause
}

// formatNumber writes values from 1e3 to 1e9 in full, so that they can be compared with float16's limit.
func formatNumber(v float64) string {
	if size := math.Abs(v); size >= 1e3 && size < 1e9 {
		return display.Count(int64(math.Round(v)))
	}
	return display.Approx(v)
}

// outsideDomain returns an explanation if finite operands are outside the operator's mathematical domain, or else "".
func (r nonFiniteResult) outsideDomain() string {
	if len(r.operands) == 0 {
		return ""
	}
	name, x, last := r.Node.OpType(), r.operands[0], r.operands[len(r.operands)-1]
	is := func(names ...string) bool { return slices.Contains(names, name) }
	isNaN := r.kind == nanKind
	switch {
	case isNaN && is("Log", "Sqrt") && x.Min < 0:
		return "it is given negative numbers, down to " + formatNumber(x.Min)
	case isNaN && is("Pow") && x.Min < 0:
		return "it raises negative numbers, down to " + formatNumber(x.Min) + ", to a fractional power"
	case isNaN && is("Asin", "Acos", "Atanh") && x.Largest() > 1:
		return fmt.Sprintf("it takes -1 to 1, and is given %s to %s", formatNumber(x.Min), formatNumber(x.Max))
	case isNaN && is("Acosh") && x.Count > 0 && x.Min < 1:
		return "it takes numbers from 1 up, and is given " + formatNumber(x.Min)
	case isNaN && is("Div") && last.Zeros > 0 && x.Zeros > 0:
		return "it divides zero by zero"
	case isNaN && is("Mod") && last.Zeros > 0, !isNaN && is("Div", "Reciprocal") && last.Zeros > 0:
		return "its divisor has " + display.Plural(last.Zeros, "zero")
	case r.kind == minusInf && is("Log") && x.Zeros > 0:
		return "its input has " + display.Plural(x.Zeros, "zero")
	case !isNaN && is("Pow") && x.Zeros > 0 && last.Min < 0:
		return "it raises zero to a negative power"
	case isNaN && is("BatchNormalization") && last.Min < 0:
		return "its variance is negative, down to " + formatNumber(last.Min)
	}
	return ""
}

// overflowReason explains a result or an intermediate result that is too large for its type. It returns "" if it finds no overflow.
func (t *tracer) overflowReason(r nonFiniteResult) string {
	elem := r.Outputs[r.slot].Type().Elem
	limit := math.MaxFloat32
	if format := minifloat.Of(elem); format != nil {
		limit = format.Max
	} else if elem != model.Float32 {
		return ""
	}
	maximum := fmt.Sprintf("the %s maximum is %s", elem, formatNumber(limit))
	switch x := r.operands[0]; r.Node.OpType() {
	case "Exp":
		return fmt.Sprintf("Exp of up to %s overflows %s", formatNumber(x.Max), elem)
	case "Cast", "CastLike":
		if x.Largest() > limit {
			return fmt.Sprintf("its input reaches %s, and %s", formatNumber(x.Extreme()), maximum)
		}
	}
	wide, ran := t.runInWiderType(r, elem)
	switch {
	case ran && wide.Largest() > limit:
		return fmt.Sprintf("its result reaches %s, and %s%s", formatNumber(wide.Extreme()), maximum, r.inputRanges())
	case ran && wide.IsFinite():
		return fmt.Sprintf("a step inside it exceeds the range or the precision of %s%s", elem, r.inputRanges())
	}
	return ""
}

// runInWiderType runs the node alone, on inputs of a wider type, and measures the result.
func (t *tracer) runInWiderType(r nonFiniteResult, narrow model.Elem) (s Statistics, ran bool) {
	wide := model.Float32
	if narrow == model.Float32 || narrow == model.BFloat16 {
		wide = model.Float64
	}
	result, _ := r.Node.Output(r.slot)
	g := &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{raw.Of(r.Node)}, Output: []*onnxpb.ValueInfoProto{{Name: new(result.Name())}}}
	inputs := map[string]eval.Value{}
	for slot, name := range r.Node.Inputs() {
		if a, isArray := raw.Of(r.Inputs[slot]).(*array.Array); isArray && inputs[name].IsZero() {
			if a.Elem == narrow {
				a = a.As(wide)
			}
			inputs[name], g.Input = eval.ValueOf(a), append(g.Input, &onnxpb.ValueInfoProto{Name: &name})
		}
	}
	alone := &onnxpb.ModelProto{Graph: g}
	for _, o := range r.Node.Graph().Opsets() {
		alone.OpsetImport = append(alone.OpsetImport, &onnxpb.OperatorSetIdProto{Domain: &o.Domain, Version: &o.Version})
	}
	options := t.engineOptions()
	options.Cache = nil // the traced run is using it
	outputs, err := eval.NewPlan(model.Index(raw.NewTree(alone, nil, nil), nil)).Run(t.ctx, inputs, options)
	return Measure(t.ctx, raw.Of(outputs[result.Name()]), t.Threads), err == nil
}

// inputRanges returns a sentence with the ranges of the node's inputs, or "".
func (r nonFiniteResult) inputRanges() string {
	var ranges []string
	for slot, o := range r.operands {
		if o.Count == 0 || !r.Inputs[slot].Type().Elem.IsFloat() {
			continue
		}
		text := "= " + formatNumber(o.Min)
		if o.Min != o.Max {
			text = fmt.Sprintf("from %s to %s", formatNumber(o.Min), formatNumber(o.Max))
		}
		ranges = append(ranges, fmt.Sprintf("%q %s", r.Node.Inputs()[slot], text))
	}
	if ranges == nil {
		return ""
	}
	return ". It was given " + display.List(ranges, 3)
}
