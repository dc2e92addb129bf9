package module

import (
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
)

const (
	// A constant with more readers than this is shared by chance, and belongs to no module.
	mostReaders = 64

	// mostConversions bounds the chain of nodes that is followed from a weight to its reader.
	mostConversions = 4
)

// Tools put these between a weight and its reader, under names of their own.
var conversions = []string{"Identity", "Cast", "Transpose", "Reshape", "QuantizeLinear", "DequantizeLinear"}

// OfWeight returns the module that reads an initializer or a Constant's output, with dots between its parts as in PyTorch.
// Of several, it is the innermost that holds them all. It is empty if it is not known, if the weight's name already
// is a path, and for any other value.
func OfWeight(v model.Value) string {
	if v == (model.Value{}) || strings.ContainsAny(v.Name(), "./") {
		return ""
	}
	if n, _, computed := v.Producer(); !v.IsWeight() && (!computed || !n.IsConstant()) {
		return ""
	}
	r := readers{paths: Paths{}}
	if r.visit(v, mostConversions); r.count > mostReaders {
		return ""
	}
	if strings.Contains("_"+v.Name()+"_", "_"+strings.Join(r.common, "_")+"_") {
		return ""
	}
	return strings.Join(r.common, ".")
}

// OfName is like [OfWeight] for the value that a name has in a graph, if any.
func OfName(g *model.Graph, name string) string {
	v, _ := g.Value(name)
	return OfWeight(v)
}

// Label returns a value's name, followed by [OfWeight] in brackets if there is one.
func Label(v model.Value) string { return Join(v.Name(), OfWeight(v)) }

// Quoted is like [Label] for a sentence, with the name in quotes.
func Quoted(v model.Value) string { return Join(strconv.Quote(v.Name()), OfWeight(v)) }

// Join is like [Label] for a module that has been looked up.
func Join(name, module string) string {
	if module == "" {
		return name
	}
	return name + " (" + module + ")"
}

// readers collects what the modules of a weight's readers have in common.
type readers struct {
	paths  Paths
	count  int
	found  bool
	common []string
}

func (r *readers) visit(v model.Value, hops int) {
	for _, use := range v.Uses() {
		n := use.Node
		path, named := r.paths.Of(n)
		if n.Domain() == model.TrainingDomain || strings.HasPrefix(path, model.TrainingDomain) {
			continue
		}
		if r.count++; r.count > mostReaders {
			return
		}
		out, hasOutput := n.Output(0)
		switch {
		case named:
			r.add(dotted(path))
		case hasOutput && hops > 0 && slices.Contains(conversions, n.OpType()):
			r.visit(out, hops-1)
		default:
			if owner, ok := biasOwner(n); ok {
				r.add(owner)
			}
		}
	}
}

func (r *readers) add(module string) {
	parts := strings.Split(module, ".")
	if !r.found {
		r.found, r.common = true, parts
	}
	same := 0
	for same < min(len(parts), len(r.common)) && parts[same] == r.common[same] {
		same++
	}
	r.common = r.common[:same]
}

// dotted also drops what TorchScript repeats of a container's name, as in "layer1/layer1.0".
func dotted(path string) string {
	parts := strings.Split(path, "/")
	for i := len(parts) - 1; i > 0; i-- {
		parts[i] = strings.TrimPrefix(parts[i], parts[i-1]+".")
	}
	return strings.Join(parts, ".")
}

// biasOwner finds the module of a layer whose name tells nothing, from the name of its bias. That is one of
// the layer's inputs, or else that of the Add after a matrix product.
func biasOwner(layer model.Node) (module string, ok bool) {
	if out, hasOutput := layer.Output(0); hasOutput && strings.HasPrefix(layer.OpType(), "MatMul") {
		if next, isSole := out.SoleReader(); isSole && next.OpType() == "Add" {
			layer = next
		}
	}
	for _, name := range layer.Inputs() {
		if module, ok := strings.CutSuffix(name, ".bias"); ok {
			return module, true
		}
	}
	return "", false
}
