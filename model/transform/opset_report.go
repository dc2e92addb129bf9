package transform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/model/transform/internal/convert"
)

// An OpsetError lists the nodes that cannot be converted to an opset.
type OpsetError struct {
	Version int64
	Nodes   []Unconverted

	// Nearest is the opset closest to Version, between Version and the model's opset, at which every node converts. It is 0 if none is
	// known.
	Nearest int64
}

// An Unconverted is a node that cannot be converted. Reason completes a sentence whose subject is the node.
type Unconverted struct {
	Node   model.Node
	Reason string
}

// Error lists the nodes, grouped by operator and reason.
func (e *OpsetError) Error() string {
	text := fmt.Sprintf("%s cannot be converted to opset %d", display.Plural(len(e.Nodes), "node"), e.Version)
	switch {
	case e.Nearest > e.Version:
		text += fmt.Sprintf(", and the lowest opset that works is %d", e.Nearest)
	case e.Nearest != 0:
		text += fmt.Sprintf(", and the highest opset that works is %d", e.Nearest)
	}
	const maxListed = 100 // nodes for each operator and reason
	return text + ": " + strings.Join(groupByReason(e.Nodes, maxListed), "; ")
}

// groupByReason returns a clause for each operator and reason, in the order of the nodes.
func groupByReason(nodes []Unconverted, maxListed int) (clauses []string) {
	labels := map[string][]string{}
	for _, u := range nodes {
		clause := u.Node.OpType() + " " + u.Reason
		if labels[clause] == nil {
			clauses = append(clauses, clause)
		}
		labels[clause] = append(labels[clause], nodeLabel(u.Node))
	}
	for i, clause := range clauses {
		clauses[i] = display.Escape(clause + ", at " + display.List(labels[clause], maxListed))
	}
	return clauses
}

func nodeLabel(n model.Node) string {
	label := n.Path()
	if n.Name() != "" {
		label = fmt.Sprintf("%q", n.Name())
	}
	if f := n.Graph().Function(); f != nil {
		label += " in function " + display.Escape(f.Name())
	}
	return label
}

func conversionSummary(c *convert.Conversion, version int64) string {
	if c.Changed == 0 {
		return fmt.Sprintf("Converted to opset %d, for which no node needed rewriting", version)
	}
	return fmt.Sprintf("Converted to opset %d, rewriting %s", version, display.Plural(c.Changed, "node"))
}

const unreleasedOpset = 27

func conversionNotes(c *convert.Conversion, version int64) (notes []string) {
	var expanded []string
	for _, name := range slices.Sorted(maps.Keys(c.Expanded)) {
		expanded = append(expanded, display.Count(c.Expanded[name])+" "+name)
	}
	if len(expanded) > 0 {
		notes = append(notes, fmt.Sprintf("These operators were decomposed into older ones: %s.", display.List(expanded, 12)))
	}
	if version == unreleasedOpset {
		notes = append(notes, fmt.Sprintf("Opset %d is still under development, and onnxruntime %s does not load it.",
			version, opset.Runtime))
	}
	for _, caveat := range []struct {
		convert.Caveat
		text string
	}{
		{
			convert.NoKernel,
			"onnxruntime " + opset.Runtime + " could run these nodes before, but lacks a CPU kernel for them at opset %d: %s.",
		},
		{convert.UnknownType, "Opset %d allows fewer types for these nodes, whose types are not known and so were not checked: %s."},
		{convert.EmptyReshape, "Opset %d has no allowzero, so these Reshapes fail if their target has the size 0 more than once: %s."},
		{convert.RoundedPower, "Opset %d has no Pow of int64, so these nodes compute in float64 and round a result beyond 2^53: %s."},
	} {
		if nodes := c.Caveats[caveat.Caveat]; len(nodes) > 0 {
			var labels []string
			for _, n := range nodes {
				labels = append(labels, n.OpType()+" "+nodeLabel(n))
			}
			notes = append(notes, fmt.Sprintf(caveat.text, version, display.List(labels, 4)))
		}
	}
	return notes
}
