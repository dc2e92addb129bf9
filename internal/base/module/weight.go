package module

import (
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
)

const (
	// A constant with more consumers than this was deduplicated by the exporter, and belongs to no module.
	maxConsumers = 64

	// maxConversions limits the chain of conversion nodes between a weight and its real consumer.
	maxConversions = 4
)

// Tools insert these operators between a weight and its consumer, with node names that give no module.
var conversionOps = []string{"Identity", "Cast", "Transpose", "Reshape", "QuantizeLinear", "DequantizeLinear"}

// OfWeight returns the module that uses an initializer or a Constant's output, as a dotted path like in PyTorch. For
// several modules, it returns their innermost common parent. The result is empty if the module is unknown, if the weight's name is a path
// or already contains the module, or if v is another kind of value.
func OfWeight(v model.Value) string {
	if v == (model.Value{}) || strings.ContainsAny(v.Name(), "./") {
		return ""
	}
	if n, _, computed := v.Producer(); !v.IsWeight() && (!computed || !n.IsConstant()) {
		return ""
	}
	c := commonModule{paths: Paths{}}
	if c.visit(v, maxConversions); c.count > maxConsumers {
		return ""
	}
	if strings.Contains("_"+v.Name()+"_", "_"+strings.Join(c.prefix, "_")+"_") {
		return ""
	}
	return strings.Join(c.prefix, ".")
}

// OfName is like [OfWeight] for the value that a name has in a graph, if any.
func OfName(g *model.Graph, name string) string {
	v, _ := g.Value(name)
	return OfWeight(v)
}

// Label returns a value's name, followed by [OfWeight] in parentheses if there is one.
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

// commonModule finds the longest common prefix of the modules of a weight's consumers.
type commonModule struct {
	paths  Paths
	count  int
	found  bool
	prefix []string
}

func (c *commonModule) visit(v model.Value, hops int) {
	for _, use := range v.Uses() {
		n := use.Node
		path, named := c.paths.Of(n)
		if n.Domain() == model.TrainingDomain || strings.HasPrefix(path, model.TrainingDomain) {
			continue
		}
		if c.count++; c.count > maxConsumers {
			return
		}
		out, hasOutput := n.Output(0)
		switch {
		case named:
			c.add(dottedPath(path))
		case hasOutput && hops > 0 && slices.Contains(conversionOps, n.OpType()):
			c.visit(out, hops-1)
		default:
			if owner, ok := moduleFromBias(n); ok {
				c.add(owner)
			}
		}
	}
}

func (c *commonModule) add(module string) {
	parts := strings.Split(module, ".")
	if !c.found {
		c.found, c.prefix = true, parts
	}
	same := 0
	for same < min(len(parts), len(c.prefix)) && parts[same] == c.prefix[same] {
		same++
	}
	c.prefix = c.prefix[:same]
}

// dottedPath converts slashes to dots. It also removes the container name that TorchScript repeats, as in "layer1/layer1.0".
func dottedPath(path string) string {
	parts := strings.Split(path, "/")
	for i := len(parts) - 1; i > 0; i-- {
		parts[i] = strings.TrimPrefix(parts[i], parts[i-1]+".")
	}
	return strings.Join(parts, ".")
}

// moduleFromBias derives a layer's module from the name of its bias. The bias is an input of the layer, or of the Add
// after a MatMul.
func moduleFromBias(layer model.Node) (module string, ok bool) {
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
