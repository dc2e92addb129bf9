package checker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
)

// checkPinnedDims reports one problem for each pinned dimension: a symbolic dimension that some nodes require to have a fixed size.
func checkPinnedDims(p *pass) {
	dims, nodes := checkPinnedReshapes(p)
	names := infer.DimNames(p.model)
	ofOperands := slices.DeleteFunc(p.operandConstraints, func(c infer.Constraint) bool {
		return !slices.Contains(names, c.Dim) || !p.alwaysRuns(c.Node.Graph())
	})
	for _, c := range append(p.types().Constraints(), ofOperands...) {
		if p.hasError[c.Node] || dims[c.Dim] || nodes[c.Node] {
			continue
		}
		sizes := strconv.FormatInt(c.Size, 10)
		if c.Broadcast {
			sizes += " or 1"
		}
		p.reportNodeMerged(c.Dim, c.Node, fmt.Sprintf(
			"pins %s to %s, though the inputs declare it dynamic; other sizes will fail or be mixed up. "+
				"Export the model without the traced size, or declare the size with `dim set`", c.Dim, sizes))
	}
}

// checkPinnedReshapes reports Reshapes whose constant target hard-codes a symbolic dimension. That includes a target that
// works at every size but mixes the samples of a batch. It returns the dimensions and nodes that it has reported.
func checkPinnedReshapes(p *pass) (dims map[string]bool, nodes map[model.Node]bool) {
	dims, nodes = map[string]bool{}, map[model.Node]bool{}
	batches := map[string]bool{}
	for _, in := range p.model.Graph().Inputs() {
		if len(in.Type.Shape) > 1 && in.Type.Shape[0].Name() != "" {
			batches[in.Type.Shape[0].Name()] = true
		}
	}
	for n := range p.validNodes() {
		if n.OpType() != "Reshape" || n.schema == nil || n.NumInputs() < 2 {
			continue
		}
		data, hasData := n.Input(0)
		target, hasTarget := n.Input(1)
		if !hasData || !hasTarget {
			continue
		}
		from, sizes := p.types().Type(data), p.types().Elements(target)
		dynamic := slices.IndexFunc(from.Shape, func(d model.Dim) bool { return d.Name() != "" })
		if numbers := parseInts(sizes); dynamic < 0 || len(numbers) == 0 || slices.Contains(numbers, 0) {
			continue
		}
		if !slices.Contains(sizes, "-1") || dynamic == 0 && batches[from.Shape[0].Name()] && len(from.Shape) > 1 && sizes[0] == "1" {
			f := p.reportNode(n.Node, "reshapes %s to the constant [%s], which pins %s; other sizes will fail or be mixed up",
				from, strings.Join(sizes, ","), from.Shape[dynamic].Name())
			dims[from.Shape[dynamic].Name()], nodes[n.Node] = true, true
			if f.Fix = (Fix{}); dynamic == 0 && len(f.Also) == 0 && sizes[0] == "1" {
				f.Fix = dynamicBatchFix(n.Node, target, sizes)
			}
		}
	}
	return dims, nodes
}

// dynamicBatchFix returns the fix that makes a Reshape copy its first dimension, if no other node uses the Reshape's target.
func dynamicBatchFix(n model.Node, target model.Value, sizes []string) Fix {
	_, stored := edit.Stored(target)
	allowsZero, _ := n.Attribute("allowzero")
	if !stored || len(target.Uses()) > 1 || n.Graph() != n.Graph().Model().Graph() || allowsZero.Int() != 0 {
		return Fix{}
	}
	values := strings.Join(append([]string{"0"}, sizes[1:]...), ",")
	return Fix{"Copy the first dimension from the input", []string{"weight", "set", target.Name(), values}, false}
}
