package checker

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// mergeWrongOpsetFindings merges the operator errors into one problem, if importing a different opset would fix all of
// them. It tries the nearest opsets first.
func mergeWrongOpsetFindings(p *pass) {
	current, _ := p.model.Opsets().Version(model.DefaultDomain)
	isOpsetError := func(f *finding) bool {
		return slices.Contains([]string{"unknown-operator", "arity", "attribute"}, f.Rule) &&
			f.Node.Domain() == model.DefaultDomain && f.Graph.Function() == nil
	}
	first := slices.IndexFunc(p.findings, isOpsetError)
	if first < 0 {
		return
	}
	merged := p.findings[first]
	for distance := int64(1); distance <= 2*opset.Newest(model.DefaultDomain); distance++ {
		version := current + (distance+1)/2*(2*(distance%2)-1)
		fits := func(n node) bool {
			return n.Domain() != model.DefaultDomain || Misfit(n.Node, version) == "" && !isRuntimeOnly(n, version)
		}
		isSupported := version >= minRuntimeOpset && version <= p.release.opset
		if !isSupported || !fits(newNode(merged.Node, version)) || slices.ContainsFunc(p.nodes, func(n node) bool { return !fits(n) }) {
			continue
		}
		p.findings = slices.DeleteFunc(p.findings, func(f *finding) bool {
			if f != merged && isOpsetError(f) {
				merged.Also = append(append(merged.Also, f.Place), f.Also...)
			}
			return f != merged && isOpsetError(f)
		})
		merged.predicate = strings.TrimSuffix(merged.predicate, ", so the opset import may be wrong")
		merged.predicate += fmt.Sprintf("; every node fits opset %d", version)
		merged.suggestFix(fmt.Sprint("Import opset ", version), "opset", "set", model.DefaultDomain, fmt.Sprint(version))
		for _, n := range p.nodes {
			p.hasError[n.Node] = p.hasError[n.Node] || n.schema != nil && n.schema.RuntimeOnly()
		}
		return
	}
}

func isRuntimeOnly(n node, version int64) bool {
	return opset.Lookup(n.Domain(), n.OpType(), version).RuntimeOnly()
}
