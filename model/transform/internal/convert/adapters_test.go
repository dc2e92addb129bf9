package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/opset"
)

// outline describes all of a schema but its types.
func outline(s *opset.Schema) string {
	parts := []any{fmt.Sprint(s.InputCount()), fmt.Sprint(s.OutputCount()), s.Deprecated()}
	for a := range s.Attributes() {
		defaultValue, hasDefault := a.Default()
		if parts = append(parts, a.Name, a.Kind, a.Required); hasDefault {
			parts = append(parts, defaultValue, defaultValue.Float())
		}
	}
	firstOfType := map[string]int{} // which slots must agree
	for _, parameter := range []func(int) (opset.Parameter, bool){s.Input, s.Output} {
		for slot := range 16 {
			if p, exists := parameter(slot); exists {
				if _, seen := firstOfType[p.TypeName]; !seen {
					firstOfType[p.TypeName] = len(firstOfType)
				}
				parts = append(parts, firstOfType[p.TypeName], p.Optional, p.Variadic, p.Mixed)
			}
		}
	}
	return fmt.Sprint(parts)
}

func TestEveryChangeButMoreTypesHasAnAdapter(t *testing.T) {
	// A schema does not show every change of meaning. Read the changelog of a newer opset before you raise this.
	Equal(t, opset.Newest(model.DefaultDomain), 27)
	c := New(t.Context(), Sketch(""))
	unmatched := maps.Clone(c.adapters)
	for name := range opset.Names(model.DefaultDomain) {
		versions := opset.Versions(model.DefaultDomain, name)
		for i, now := range versions {
			_, hasAdapter := c.adapters[adapterKey{name, now.Since()}]
			if delete(unmatched, adapterKey{name, now.Since()}); i == 0 || hasAdapter || now.RuntimeOnly() {
				continue
			}
			if outline(versions[i-1]) != outline(now) || c.route(model.DefaultDomain, name, versions[i-1].Since(), now.Since()).losesTypes {
				t.Errorf("%s changed at %d, and has no adapter:\n%s\n%s", name, now.Since(), outline(versions[i-1]), outline(now))
			}
		}
	}
	Equal(t, slices.Collect(maps.Keys(unmatched)), nil)
	count := 0
	for _, adapter := range Adapters() {
		count += len(adapter.Ops())
	}
	Equal(t, count, len(c.adapters))
}

// A node that omits an attribute fits both versions, so only a rule can keep its meaning.
func TestAChangedDefaultHasRulesInBothDirections(t *testing.T) {
	c := New(t.Context(), Sketch(""))
	for key, adapter := range c.adapters {
		before, now := opset.Lookup(model.DefaultDomain, key.op, key.version-1), opset.Lookup(model.DefaultDomain, key.op, key.version)
		for a := range now.Attributes() {
			if before == nil || key.version == 3 { // which corrects the spelling of a default of GRU
				break
			}
			old, existed := before.Attribute(a.Name)
			was, had := old.Default()
			if is, has := a.Default(); existed && had && has && !sameValue(was, is) && (adapter.up == nil || adapter.down == nil) {
				t.Errorf("the default of %s in %s changed at %d", a.Name, key.op, key.version)
			}
		}
	}
}

func TestAnExpansionServesAtTheModelsOwnOpset(t *testing.T) {
	m := Sketch("input x f32[2]; a = HardSwish x name=gate; y = Neg a; output y f32[2]")
	c := New(t.Context(), m).To(20)
	OK(t, c.Expand(m.Graph().Node(0)))
	Refused(t, c.Expand(m.Graph().Node(1)), "no definition")
	var nodes []string
	for n := range c.Patch.Apply().Graph().Nodes() {
		nodes = append(nodes, n.OpType()+" "+n.Name())
	}
	Equal(t, nodes, []string{"HardSigmoid gate/HardSigmoid_0", "Mul gate", "Neg "})
}

func TestThePageOfOpsetsIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("\n## Operators that are expanded\n\n| operator | below opset |\n| --- | --- |\n")
	byVersion := map[int64][]string{}
	for _, name := range slices.Sorted(maps.Keys(expansions())) {
		versions := opset.Versions(model.DefaultDomain, name)
		first := versions[slices.IndexFunc(versions, func(s *opset.Schema) bool { return !s.RuntimeOnly() && !s.Deprecated() })]
		byVersion[first.Since()] = append(byVersion[first.Since()], name)
	}
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		fmt.Fprintf(&page, "| %s | %d |\n", strings.Join(byVersion[version], ", "), version)
	}
	page.WriteString("\n## Changes between opsets\n\nVersions that only take more types are left out.\n")
	page.WriteString("\n| opset | operators | change |\n| --- | --- | --- |\n")
	for _, adapter := range Adapters() {
		fmt.Fprintf(&page, "| %d | %s | %s. |\n", adapter.Version, strings.Join(adapter.Ops(), ", "), adapter.Change)
	}
	Documented(t, "opsets.md", page.String())
}
