// Package opset knows the operators of ONNX and of onnxruntime at every
// version: their inputs, outputs, attributes and types, and whether
// onnxruntime's CPU provider can run them.
package opset

import (
	_ "embed"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"onnxtui/model"
)

//go:embed operators.txt
var table string

// operators maps a domain and a name to the operator's versions, oldest first.
// Each operator is decoded when it is first asked for.
var operators = sync.OnceValue(func() map[string]map[string]func() []*Schema {
	domains := map[string]map[string]func() []*Schema{}
	for line := range strings.Lines(table) {
		fields := strings.SplitN(line, " ", 3)
		domain, name := fields[0], fields[1]
		if domains[domain] == nil {
			domains[domain] = map[string]func() []*Schema{}
		}
		domains[domain][name] = sync.OnceValue(func() []*Schema { return decode(domain, name, fields[2]) })
	}
	return domains
})

func decode(domain, name, text string) []*Schema {
	var records []schemaRecord
	if err := json.Unmarshal([]byte(text), &records); err != nil {
		panic("opset: the generated table is damaged: " + err.Error())
	}
	versions := make([]*Schema, len(records))
	for i, r := range records {
		versions[i] = &Schema{domain, name, r}
	}
	return versions
}

func versionsOf(domain, op string) []*Schema {
	if load := operators()[domain][op]; load != nil {
		return load()
	}
	return nil
}

// Versions returns every version of an operator, oldest first.
func Versions(domain, op string) []*Schema { return slices.Clone(versionsOf(domain, op)) }

// Lookup returns the version of an operator that applies at an opset, or nil.
func Lookup(domain, op string, opset int64) *Schema {
	for _, s := range slices.Backward(versionsOf(domain, op)) {
		if s.Since() <= opset {
			return s
		}
	}
	return nil
}

// Of returns the schema that applies to a node at its graph's opset, or nil.
func Of(n model.Node) *Schema {
	version, _ := n.Graph().OpsetVersion(n.Domain())
	return Lookup(n.Domain(), n.OpType(), version)
}

// Domains returns the known domains, sorted.
func Domains() []string { return slices.Sorted(maps.Keys(operators())) }

// Names yields the operators of a domain, sorted.
func Names(domain string) iter.Seq[string] {
	return slices.Values(slices.Sorted(maps.Keys(operators()[domain])))
}

// Newest returns the latest version of a domain, or 0 if the domain is unknown.
func Newest(domain string) int64 {
	switch {
	case domain == model.DefaultDomain:
		return 27
	case domain == "ai.onnx.ml":
		return 5
	case operators()[domain] != nil:
		return 1
	}
	return 0
}
