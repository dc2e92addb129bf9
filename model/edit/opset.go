package edit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

type imports = []*onnxpb.OperatorSetIdProto

// SetOpset sets the version at which the model imports a domain. It converts no node. Functions in [model.TrainingDomain] that import the
// domain get the same version.
func SetOpset(m *model.Model, domain string, version int64) (*model.Model, error) {
	if version < 1 || version > math.MaxInt32 {
		return nil, fmt.Errorf("an opset version is from 1 to %d, not %d", math.MaxInt32, version)
	}
	old := raw.Of(m).Root.GetOpsetImport()
	now := withVersion(old, domain, version)
	if !slices.ContainsFunc(old, importOf(domain)) {
		spelling := domain
		if domain == model.DefaultDomain {
			spelling = ""
		}
		now = append(now, &onnxpb.OperatorSetIdProto{Domain: &spelling, Version: &version})
	}
	if slices.Equal(now, old) {
		return m, nil
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) {
		root.OpsetImport = now
		for i, f := range root.GetFunctions() {
			if f.GetDomain() == model.TrainingDomain && slices.ContainsFunc(f.GetOpsetImport(), importOf(domain)) {
				root.Functions = changeItem(root.GetFunctions(), i, func(f *onnxpb.FunctionProto) {
					f.OpsetImport = withVersion(f.GetOpsetImport(), domain, version)
				})
			}
		}
	}), nil
}

func importOf(domain string) func(*onnxpb.OperatorSetIdProto) bool {
	return func(o *onnxpb.OperatorSetIdProto) bool {
		return cmp.Or(o.GetDomain(), model.DefaultDomain) == cmp.Or(domain, model.DefaultDomain)
	}
}

func withVersion(list imports, domain string, version int64) imports {
	list = slices.Clone(list)
	for i, o := range list {
		if importOf(domain)(o) && o.GetVersion() != version {
			list[i] = raw.Shallow(o)
			list[i].Version = &version
		}
	}
	return list
}

// DeleteOpset removes the import of a domain. It fails if a node needs it.
func DeleteOpset(m *model.Model, domain string) (*model.Model, error) {
	domain = cmp.Or(domain, model.DefaultDomain)
	if _, ok := m.Opsets().Version(domain); !ok {
		var domains []string
		for _, o := range m.Opsets() {
			domains = append(domains, o.Domain)
		}
		return nil, fmt.Errorf("the model does not import %q%s", domain, spell.Hint(domain, slices.Values(domains)))
	}
	if ops := operatorsFrom(m, domain); len(ops) > 0 {
		return nil, fmt.Errorf("the import of %q is needed by %s; remove those nodes first", domain, display.List(ops, 3))
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) {
		root.OpsetImport = raw.Without(root.GetOpsetImport(), importOf(domain))
	}), nil
}

// operatorsFrom returns the operators that need the model's import of a domain. It skips functions that import the domain
// themselves.
func operatorsFrom(m *model.Model, domain string) []string {
	var ops []string
	for g := range m.Graphs() {
		if _, own := g.OpsetVersion(domain); own && g.Function() != nil {
			continue
		}
		for n := range g.Nodes() {
			if n.Domain() == domain {
				ops = append(ops, n.OpType())
			}
		}
	}
	slices.Sort(ops)
	return slices.Compact(ops)
}

// PruneOpsets removes the imports that no node uses, except for the default domain.
func PruneOpsets(m *model.Model) *model.Model {
	used, kept := map[string]bool{"": true, model.DefaultDomain: true}, raw.Of(m).Root.GetOpsetImport()
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			used[n.Domain()] = true
		}
	}
	if !drop(&kept, func(_ int, o *onnxpb.OperatorSetIdProto) bool { return !used[o.GetDomain()] }) || len(kept) == 0 {
		return m
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) { root.OpsetImport = kept })
}

// ShareOpsets copies the model's imports into each function that uses a domain without importing it.
func ShareOpsets(m *model.Model) *model.Model {
	functions, own, shared := raw.Of(m).Root.GetFunctions(), m.Functions(), slices.Clone(raw.Of(m).Root.GetOpsetImport())
	slices.Reverse(shared) // the last import of a domain applies
	if !changeEach(&functions, func(i int, f *onnxpb.FunctionProto) *onnxpb.FunctionProto {
		for g := range own[i].Body().Graphs() {
			for n := range g.Nodes() {
				isDomain := importOf(n.Domain())
				if at := slices.IndexFunc(shared, isDomain); at >= 0 && !slices.ContainsFunc(f.GetOpsetImport(), isDomain) {
					f = raw.Shallow(f)
					f.OpsetImport = append(f.OpsetImport, raw.Shallow(shared[at]))
				}
			}
		}
		return f
	}) {
		return m
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) { root.Functions = functions })
}
