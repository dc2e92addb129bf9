// Package module tells which module of the source program a node or a weight belongs to.
package module

import (
	"slices"
	"strings"

	"onnxtui/model"
)

// deepest bounds how far modules nest.
const deepest = 24

// Paths remembers the paths of the namespaces that it has read.
type Paths map[string]string

// Of returns the path of a node's module, with slashes between its parts. It
// reports false if the node says nothing of where it belongs.
func (m Paths) Of(n model.Node) (string, bool) {
	for _, e := range n.Metadata() {
		if slash := strings.LastIndex(e.Value, "/"); e.Key == "namespace" && slash >= 0 {
			return m.fromNamespace(e.Value[:slash])
		}
	}
	slash := strings.LastIndex(n.Name(), "/")
	if slash < 0 {
		return "", false
	}
	path := strings.TrimPrefix(n.Name()[:slash], "/")
	if strings.Contains("/"+path+"/", "//") || strings.Count(path, "/") >= deepest {
		path = joined(strings.Split(path, "/"))
	}
	return path, true
}

func joined(parts []string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts[:min(len(parts), deepest)], "/")
}

// fromNamespace reads what PyTorch's dynamo exporter writes: a "name: Class" for
// each enclosing module, in which the name repeats those of the modules around it.
func (m Paths) fromNamespace(namespace string) (string, bool) {
	if strings.HasPrefix(namespace, "_empty_nn_module_stack") {
		return "", false
	}
	path, known := m[namespace]
	if !known {
		var parts []string
		outer := ""
		for scope := range strings.SplitSeq(namespace, "/") {
			name, _, _ := strings.Cut(scope, ": ")
			parts, outer = append(parts, strings.TrimPrefix(name, outer+".")), name
		}
		path = joined(parts)
		m[namespace] = path
	}
	return path, true
}
