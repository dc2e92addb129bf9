package checker

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// blameOpset turns the faults that another import would end into one problem.
func blameOpset(p *pass) {
	current, _ := p.model.Opsets().Version(model.DefaultDomain)
	isMisfit := func(f *finding) bool {
		return slices.Contains([]string{"unknown-operator", "arity", "attribute"}, f.Rule) && f.Node.Domain() == model.DefaultDomain && f.Graph.Function() == nil
	}
	first := slices.IndexFunc(p.findings, isMisfit)
	if first < 0 {
		return
	}
	blamed := p.findings[first]
	for distance := int64(1); distance <= 2*opset.Newest(model.DefaultDomain); distance++ {
		version := current + (distance+1)/2*(2*(distance%2)-1)
		fits := func(n node) bool {
			return n.Domain() != model.DefaultDomain || Misfit(n.Node, version) == "" && !isRuntimeOnly(n, version)
		}
		if version < oldestOpset || version > p.release.opset || !fits(newNode(blamed.Node, version)) || slices.ContainsFunc(p.nodes, func(n node) bool { return !fits(n) }) {
			continue
		}
		p.findings = slices.DeleteFunc(p.findings, func(f *finding) bool {
			if f != blamed && isMisfit(f) {
				blamed.Also = append(append(blamed.Also, f.Place), f.Also...)
			}
			return f != blamed && isMisfit(f)
		})
		blamed.predicate = strings.TrimSuffix(blamed.predicate, ", so the opset import may be wrong") + fmt.Sprintf("; every node fits opset %d", version)
		blamed.offer(fmt.Sprint("Import opset ", version), "opset", "set", model.DefaultDomain, fmt.Sprint(version))
		for _, n := range p.nodes {
			p.faulty[n.Node] = p.faulty[n.Node] || n.schema != nil && n.schema.RuntimeOnly()
		}
		return
	}
}

func isRuntimeOnly(n node, version int64) bool {
	return opset.Lookup(n.Domain(), n.OpType(), version).RuntimeOnly()
}
