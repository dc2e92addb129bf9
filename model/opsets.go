package model

import (
	"cmp"
	"slices"
	"sync"

	"onnxtui/model/onnxpb"
)

// DefaultDomain is the domain of the standard operators. Files usually spell
// it as the empty string; this package always returns this name.
const DefaultDomain = "ai.onnx"

// TrainingDomain is the domain of the nodes that package train adds.
const TrainingDomain = "onnxtui.training"

// An Opset is an import of one version of a domain's operators.
type Opset struct {
	Domain  string
	Version int64
}

// Opsets is a list of imports, in the file's order. It may repeat a domain.
type Opsets []Opset

// Version returns the imported version of domain. If the domain is imported several times, the last import wins, as in the
// onnx package.
func (list Opsets) Version(domain string) (version int64, imported bool) {
	for _, o := range slices.Backward(list) {
		if o.Domain == domainName(domain) {
			return o.Version, true
		}
	}
	return 0, false
}

// OpsetVersion is like [Opsets.Version] for the imports that apply in g. It takes constant time.
func (g *Graph) OpsetVersion(domain string) (version int64, imported bool) {
	versions := g.model.versions
	if g.function != nil {
		versions = g.function.versions
	}
	version, imported = versions.byDomain()[domainName(domain)]
	return version, imported
}

// lazyVersions maps each domain to its imported version, and is computed on first use. A Function holds a pointer to it,
// so that Function stays comparable.
type lazyVersions struct{ byDomain func() map[string]int64 }

func newLazyVersions(imports []*onnxpb.OperatorSetIdProto) *lazyVersions {
	return &lazyVersions{sync.OnceValue(func() map[string]int64 {
		versions := make(map[string]int64, len(imports))
		for _, o := range imports {
			versions[domainName(o.GetDomain())] = o.GetVersion()
		}
		return versions
	})}
}

// Opsets returns the model's imports.
func (m *Model) Opsets() Opsets { return opsets(m.root().GetOpsetImport()) }

func opsets(imports []*onnxpb.OperatorSetIdProto) Opsets {
	return mapSlice(imports, func(o *onnxpb.OperatorSetIdProto) Opset {
		return Opset{domainName(o.GetDomain()), o.GetVersion()}
	})
}

func domainName(domain string) string { return cmp.Or(domain, DefaultDomain) }
