package checker

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/opset"
)

func operatorRules() []Rule {
	return []Rule{
		{"empty-op-type", Error, "A node has no operator, or has neither inputs nor outputs.", checkOpTypes},
		{"missing-import", Error, "A node's domain is not imported.", checkImports},
		{"odd-import", Warning, "A domain is imported at two versions, or the default domain is imported as `ai.onnx`.",
			checkRepeatedImports},
		{"unknown-operator", Error, "A standard domain does not have the operator at the imported version.", checkOperators},
		{"arity", Error, "A node has too many or too few inputs or outputs, or omits a required one.", checkArity},
		{"attribute", Error, "An attribute is unknown, repeated, missing or of the wrong type.", checkAttributes},
		{"attribute-value", Error, "An attribute has a value that its operator does not define at the imported version. " +
			"It is a warning where onnxruntime takes the value.", checkAttributeValues},
		{"combination", Error, "A node's inputs, outputs and attributes do not go together, as with both scales and sizes.",
			checkCombinations},
	}
}

func checkOpTypes(p *pass) {
	for _, n := range p.nodes {
		if n.OpType() == "" {
			p.reportNode(n.Node, "has an empty op type")
		} else if n.NumInputs()+n.NumOutputs() == 0 {
			p.reportNode(n.Node, "has no inputs and no outputs").suggestFix("Remove what is unused", "graph", "prune")
		}
	}
}

func checkImports(p *pass) {
	opsets, users := p.model.Opsets(), map[string][]model.Node{}
	var domains []string
	for _, n := range p.nodes {
		if _, imported := n.Graph().OpsetVersion(n.Domain()); !imported && n.Graph().Function() != nil {
			f := p.reportNode(n.Node, "is in the domain %s, which its function does not import", quote(n.Domain()))
			f.Fix = functionImportFix(p.model, n.Domain())
		} else if !imported && (p.model.Header().IRVersion >= 3 || len(opsets) > 0) {
			if users[n.Domain()] = append(users[n.Domain()], n.Node); len(users[n.Domain()]) == 1 {
				domains = append(domains, n.Domain())
			}
		}
	}
	for _, domain := range domains {
		version, fits := p.versionFor(domain, users[domain])
		for _, n := range users[domain] {
			p.hasError[n] = true
			f := p.reportNodeMerged(domain, n, "is in the domain "+quote(domain)+", which the model does not import")
			command := []string{"opset", "set", domain, strconv.FormatInt(version, 10)}
			f.Fix = Fix{fmt.Sprintf("Import %s %d", domain, version), command, fits}
		}
	}
	if len(opsets) == 0 && len(domains) == 0 && p.model.Header().IRVersion >= 3 {
		p.report(Place{}, "the model imports no opset").
			safeFix("Import the default domain", "opset", "set", model.DefaultDomain, fmt.Sprint(p.release.opset))
	}
}

func functionImportFix(m *model.Model, domain string) Fix {
	if _, imported := m.Graph().OpsetVersion(domain); !imported {
		newest := opset.Newest(domain)
		return Fix{"Import it in the model first", []string{"opset", "set", domain, fmt.Sprint(max(newest, 1))}, newest <= 1}
	}
	return Fix{"Give the functions the model's imports", []string{"opset", "share"}, true}
}

// versionFor returns the newest opset that the runtime supports and at which all nodes are valid. onnxruntime also assumes
// the newest opset for a domain that is not imported.
func (p *pass) versionFor(domain string, nodes []model.Node) (version int64, fits bool) {
	newest := p.release.newest(domain)
	for ir := p.model.Header().IRVersion; domain == model.DefaultDomain && ir >= 3 && irversion.OfOpset(newest) > ir; {
		newest--
	}
	for version := newest; version >= 1; version-- {
		if !slices.ContainsFunc(nodes, func(n model.Node) bool { return Misfit(n, version) != "" }) {
			return version, true
		}
	}
	return max(newest, 1), newest == 0
}

// Misfit says why a node is not valid at an opset version, or returns "" if the node is valid.
func Misfit(n model.Node, version int64) string {
	at := newNode(n, version)
	switch {
	case at.schema == nil:
		return "does not exist"
	case at.schema.Deprecated():
		return "is deprecated"
	}
	if faults := append(arityFaults(at), attributeFaults(at)...); len(faults) > 0 {
		return faults[0]
	}
	return ""
}

func checkRepeatedImports(p *pass) {
	opsets, spellings := p.model.Opsets(), map[string]bool{}
	for _, o := range raw.Of(p.model).Root.GetOpsetImport() {
		spellings[o.GetDomain()] = true
	}
	if spellings[model.DefaultDomain] && !spellings[""] {
		p.report(Place{}, "the default domain is imported as %s, but the onnx checker accepts only the empty name",
			quote(model.DefaultDomain))
	}
	for i, first := range duplicates(opsets, func(o model.Opset) string { return o.Domain }) {
		if o := opsets[i]; o != opsets[first] {
			p.report(Place{}, "%s is imported at both %d and %d", quote(o.Domain), opsets[first].Version, o.Version).
				suggestFix("Keep the later one", "opset", "set", o.Domain, fmt.Sprint(o.Version))
		}
	}
}

// experimentalOperators were removed from ONNX. The onnx checker accepts them without checks.
var experimentalOperators = []string{
	"ATen", "Affine", "ConstantFill", "Crop", "DynamicSlice", "GRUUnit", "GivenTensorFill",
	"ImageScaler", "ParametricSoftplus", "Scale", "ScaledTanh",
}

func isStandard(domain string) bool { return domain == model.DefaultDomain || domain == mlDomain }

func checkOperators(p *pass) {
	for n := range p.validNodes() {
		if !isStandard(n.Domain()) || n.schema != nil && !n.schema.Deprecated() || n.Function() != nil ||
			slices.Contains(experimentalOperators, n.OpType()) {
			continue
		}
		version, imported := n.Graph().OpsetVersion(n.Domain())
		isOldOrDeprecated := func(s *opset.Schema) bool { return s.Since() <= version || s.Deprecated() }
		later := slices.DeleteFunc(opset.Versions(n.Domain(), n.OpType()), isOldOrDeprecated)
		switch {
		case !imported:
		case n.schema != nil && len(later) > 0:
			p.reportNode(n.Node, "was deprecated at opset %d, and reintroduced with changes at opset %d",
				n.schema.Since(), later[0].Since())
		case n.schema != nil:
			p.reportNode(n.Node, "was deprecated at opset %d, and the model imports %d", n.schema.Since(), version)
		case len(later) > 0:
			p.reportNode(n.Node, "was added in opset %d, but the model imports %d", later[0].Since(), version)
		case len(opset.Versions(contribDomain, n.OpType())) > 0:
			p.reportNode(n.Node, "is not an operator of %s; it belongs in the domain com.microsoft", n.Domain())
		default:
			predicate := "is not an operator of " + n.Domain() + "; a plugin or custom operator needs a domain of its own"
			if p.hasError[n.Node] = true; p.byKey[findingKey{p.rule.Name, n.OpType()}] == nil {
				predicate += p.hint(n.OpType(), opset.Names(n.Domain()))
			}
			p.reportNodeMerged(n.OpType(), n.Node, predicate)
		}
	}
}

func checkArity(p *pass) { p.reportFaults(arityFaults) }

func (p *pass) reportFaults(faults func(node) []string) {
	for n := range p.validNodes() {
		if n.schema != nil {
			for _, fault := range faults(n) {
				p.reportNode(n.Node, "%s", fault)
			}
		}
	}
}

func arityFaults(n node) (faults []string) {
	side := func(noun string, names []string, minCount, maxCount int, formal func(int) (opset.Parameter, bool)) {
		if len(names) < minCount || len(names) > maxCount {
			faults = append(faults, fmt.Sprintf("has %s, but version %d of the operator has %s",
				display.Plural(len(names), noun), n.schema.Since(), countRange(minCount, maxCount)))
			return
		}
		for slot, name := range names {
			if name != "" {
				continue
			}
			if parameter, ok := formal(slot); ok && !parameter.Optional && !parameter.Variadic {
				faults = append(faults, fmt.Sprintf("omits its %s %s, which is required", noun, parameter.Name))
			}
		}
	}
	minCount, maxCount := n.schema.InputCount()
	side("input", raw.Of(n.Node).GetInput(), minCount, maxCount, n.schema.Input)
	minCount, maxCount = n.schema.OutputCount()
	side("output", raw.Of(n.Node).GetOutput(), minCount, maxCount, n.schema.Output)
	return faults
}

func countRange(minCount, maxCount int) string {
	switch {
	case minCount == maxCount:
		return strconv.Itoa(minCount)
	case maxCount >= math.MaxInt32:
		return fmt.Sprint("at least ", minCount)
	}
	return fmt.Sprintf("%d to %d", minCount, maxCount)
}
