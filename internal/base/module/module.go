// Package module tells which module of the source program a node or a weight belongs to.
package module

import (
	"slices"
	"strings"

	"onnxtui/model"
)

// maxDepth limits the nesting of modules.
const maxDepth = 24

// Paths caches the module path of each namespace.
type Paths map[string]string

// Of returns the path of a node's module, with slashes between its parts. It
// reports false if neither the node's metadata nor its name gives a module.
func (p Paths) Of(n model.Node) (string, bool) {
	for _, e := range n.Metadata() {
		if slash := strings.LastIndex(e.Value, "/"); e.Key == "namespace" && slash >= 0 {
			return p.fromNamespace(e.Value[:slash])
		}
	}
	slash := strings.LastIndex(n.Name(), "/")
	if slash < 0 {
		return "", false
	}
	path := strings.TrimPrefix(n.Name()[:slash], "/")
	if strings.Contains("/"+path+"/", "//") || strings.Count(path, "/") >= maxDepth {
		path = joinPath(strings.Split(path, "/"))
	}
	return path, true
}

func joinPath(parts []string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts[:min(len(parts), maxDepth)], "/")
}

// fromNamespace reads what PyTorch's dynamo exporter writes: a "name: Class" for
// each enclosing module, in which the name repeats those of the modules around it.
func (p Paths) fromNamespace(namespace string) (string, bool) {
	if strings.HasPrefix(namespace, "_empty_nn_module_stack") {
		return "", false
	}
	path, known := p[namespace]
	if !known {
		var parts []string
		outer := ""
		for scope := range strings.SplitSeq(namespace, "/") {
			name, _, _ := strings.Cut(scope, ": ")
			parts, outer = append(parts, strings.TrimPrefix(name, outer+".")), name
		}
		path = joinPath(parts)
		p[namespace] = path
	}
	return path, true
}
