package onnxruntime

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"onnxtui/model"
)

// This file matches the nodes of onnxruntime's optimized graph, here called kernels, to the nodes of the model.

// nodeNamedIn returns the node of the main graph whose tag is in a kernel's name, or the zero Node.
func (c *modelCopy) nodeNamedIn(kernel string) model.Node {
	for _, n := range c.nodesIn(kernel) {
		if outer, isInMain := n.Within(c.original.Graph()); isInMain {
			return outer
		}
	}
	return model.Node{}
}

// nameAffixes matches what onnxruntime adds to a value's name, for a float32 copy of the value, or for the kernel that computes the value
// in the blocked NCHWc layout.
var nameAffixes = regexp.MustCompile(`^InsertedPrecisionFreeCast_|(_bn|_mul)?_nchwc(_token_\d+)?$`)

// isConversion reports whether a kernel may have been added to change the layout, the type or the device of a value.
func isConversion(k model.Node) bool {
	return slices.Contains([]string{
		"ReorderInput", "ReorderOutput", "Transpose", "Reshape", "Cast",
		"QuantizeLinear", "DequantizeLinear", "MemcpyFromHost", "MemcpyToHost",
	}, k.OpType())
}

// attributeKernels returns the node to which each kernel's time is attributed, or the zero Node if that is unknown.
func (c *modelCopy) attributeKernels(optimized *model.Graph) map[model.Node]model.Node {
	kernels := slices.Collect(optimized.Ordered())
	results, isKept := c.kernelOutputs(kernels)
	owner, isOwner := map[model.Node]model.Node{}, map[model.Node]bool{}
	for _, k := range kernels {
		if owner[k] = c.nodeNamedIn(k.Name()); owner[k] == (model.Node{}) && results[k] != (model.Value{}) {
			owner[k] = mainNode(k, fusedNodes(results[k], isKept))
		}
		isOwner[owner[k]] = true
	}
	// The kernels that implement an operator such as HardSwish have no names, but follow the kernel of the operator's input.
	for _, k := range kernels {
		if results[k] = cmp.Or(results[k], results[firstProducer(k)]); owner[k] == (model.Node{}) && !isConversion(k) {
			owner[k] = soleConsumer(results[k], isOwner)
		}
	}
	// A conversion is attributed to its consumer, or else to its producer.
	for _, k := range slices.Backward(kernels) {
		if v, named := k.Output(0); named && isConversion(k) && k.OpType() != "ReorderOutput" && len(v.Uses()) > 0 {
			owner[k] = cmp.Or(owner[k], owner[v.Uses()[0].Node])
		}
	}
	for _, k := range kernels {
		if isConversion(k) {
			owner[k] = cmp.Or(owner[k], owner[firstProducer(k)])
		}
	}
	return owner
}

// kernelOutputs returns the model's value that each kernel computes, if a name reveals it, and the set of all such values.
func (c *modelCopy) kernelOutputs(kernels []model.Node) (results map[model.Node]model.Value, isKept map[model.Value]bool) {
	results, isKept = map[model.Node]model.Value{}, map[model.Value]bool{}
	for _, k := range kernels {
		for _, name := range append(k.Outputs(), k.Name()) {
			if v, exists := c.original.Graph().Value(nameAffixes.ReplaceAllString(name, "")); exists {
				if isKept[v] = true; !strings.HasPrefix(k.OpType(), "Reorder") {
					results[k] = cmp.Or(results[k], v)
				}
			}
		}
	}
	return results, isKept
}

func firstProducer(k model.Node) (producer model.Node) {
	if v, given := k.Input(0); given {
		producer, _, _ = v.Producer()
	}
	return producer
}

// soleConsumer returns a value's only consumer that has no kernel yet, or the zero Node.
func soleConsumer(v model.Value, isOwner map[model.Node]bool) (consumer model.Node) {
	if v == (model.Value{}) {
		return consumer
	}
	for _, use := range v.Uses() {
		switch n, _ := use.Node.Within(v.Graph()); {
		case isOwner[n] || n == consumer:
		case consumer != model.Node{}:
			return model.Node{}
		default:
			consumer = n
		}
	}
	return consumer
}

// fusedNodes returns the producer of a value, and then the nearest earlier nodes whose outputs the optimized graph lacks.
func fusedNodes(result model.Value, isKept map[model.Value]bool) (nodes []model.Node) {
	const most = 64
	if last, _, computed := result.Producer(); computed {
		nodes = append(nodes, last)
	}
	for i := 0; i < len(nodes) && len(nodes) < most; i++ {
		for slot := range nodes[i].NumInputs() {
			v, given := nodes[i].Input(slot)
			if !given || isKept[v] {
				continue
			}
			if n, _, computed := v.Producer(); computed && !slices.Contains(nodes, n) {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// mainNode chooses among fused nodes. It prefers an operator whose name is part of the kernel's, as Conv is of QLinearConv, and then a
// convolution or a matrix product.
func mainNode(kernel model.Node, fused []model.Node) model.Node {
	var best model.Node
	bestScore := -1
	for _, n := range fused {
		score := 0
		if slices.Contains([]string{"Conv", "MatMul", "Gemm", "MatMulInteger"}, n.OpType()) {
			score = 1
		}
		if strings.Contains(kernel.OpType(), n.OpType()) {
			score = len(n.OpType())
		}
		if score > bestScore {
			best, bestScore = n, score
		}
	}
	return best
}
