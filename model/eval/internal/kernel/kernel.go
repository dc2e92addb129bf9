// Package kernel computes operators. Each ops_*.go file holds one family of operators.
//
// Each kernel is written once. A kernel that only moves elements works on arrays of any type. A kernel
// that computes is generic: narrow types are widened, and the result is rounded to the node's type.
// A kernel checks its assumptions and reports errors with [call.fail]. It may overwrite an input only through [inPlace].
package kernel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval/internal/workers"
)

// A Host gives a kernel access to the run: memory, threads, weights and subgraphs.
type Host interface {
	Context() context.Context
	Workers() *workers.Pool

	// Reserve charges memory to the node until the node is done. It fails if the memory limit would be exceeded.
	Reserve(bytes int64) error

	// Allocate is like Reserve, and returns an array. The elements are uninitialized unless zeroed is true.
	Allocate(elem model.Elem, shape array.Shape) (a *array.Array, zeroed bool, err error)

	// MayOverwrite reports whether the running node is the last user of an array.
	MayOverwrite(a *array.Array) bool

	// Read returns the elements of a tensor.
	Read(t model.Tensor) (*array.Array, error)

	// Derive returns an array computed from one or two weights, and caches it. It returns nil if it cannot cache the array.
	Derive(d Derivation, bytes int64, compute func() *array.Array, weights ...*array.Array) *array.Array

	// Random returns the node's generator, whose state carries over between loop iterations.
	Random(n op.Node) *rand.Rand

	// RunSubgraph computes one of the node's subgraphs.
	RunSubgraph(g *model.Graph, iteration int, inputs []array.Value) ([]array.Value, error)
}

// A Derivation is a comparable cache key that says how an array is derived from weights. It must hold everything that the array
// depends on, except the elements of the weights.
type Derivation any

// A Kernel sets the outputs of one node.
type Kernel func(c *call)

// A family maps lists of operators, separated by spaces, to their kernel.
type family map[string]Kernel

var kernels = sync.OnceValue(func() op.Table[Kernel] {
	all := op.Table[Kernel]{}
	all.Add(model.DefaultDomain,
		unaryKernels(),
		activationKernels(),
		binaryKernels(),
		castKernels(),
		generatorKernels(),
		reshapingKernels(),
		concatSplitKernels(),
		indexingKernels(),
		reductionKernels(),
		matrixKernels(),
		convolutionKernels(),
		poolingKernels(),
		normalizationKernels(),
		resizeKernels(),
		recurrentKernels(),
		quantizationKernels(),
		quantizedMatMulKernels(),
		lossKernels(),
		detectionKernels(),
		samplingKernels(),
		imageKernels(),
		signalKernels(),
		textKernels(),
		attentionKernels(),
		controlKernels(),
		sequenceKernels(),
	)
	all.Add("ai.onnx.preview", flexAttentionKernels())
	all.Add("ai.onnx.ml", featureKernels(), categoryKernels(), linearModelKernels(), treeKernels())
	all.Add("ai.onnx.preview.training", optimizerKernels())
	all.Add("com.microsoft",
		contribKernels(),
		fusedKernels(),
		fusedAttentionKernels(),
		fusedNormalizationKernels(),
		fusedConvolutionKernels(),
		quantizationKernels(),
		contribQuantizedMatMulKernels(),
		quantizedLayerKernels(),
		blockQuantizedKernels(),
		tokenKernels(),
		family{"GridSample": gridSampleKernel},
	)
	return all
})

// ErrUnsupported is the error for an operator, or a variant of one, that has no kernel.
var ErrUnsupported = errors.New("the built-in engine cannot run")

// ErrFault is the error for a bug in a kernel.
var ErrFault = errors.New("a fault in onnxtui stopped the node")

// Has reports whether a node's operator has a kernel.
func Has(n op.Node) bool {
	return n.Schema != nil && kernels().Of(n.Node) != nil
}

// Find returns a node's kernel, or the reason why the node cannot run on any inputs.
func Find(n op.Node) (Kernel, error) {
	if err := checkOperator(n); err != nil {
		return nil, err
	}
	return kernels().Of(n.Node), checkSlots(n)
}

// ReadsPartially reports whether a node's kernel accepts an [array.LazyTensor] at an input slot.
func ReadsPartially(n op.Node, slot int) bool {
	return slot == 0 && n.OpType() == "Gather" && n.Domain() == model.DefaultDomain
}

// Run computes a node. An omitted input is nil.
func (k Kernel) Run(host Host, n op.Node, inputs []array.Value) (outputs []array.Value, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			outputs, err = nil, cause.err
		default:
			outputs, err = nil, fmt.Errorf("%w: %v", ErrFault, cause)
		}
	}()
	c := &call{Node: n, host: host, inputs: inputs, outputs: make([]array.Value, n.NumOutputs())}
	c.checkAttributes()
	c.checkInputTypes()
	k(c)
	c.checkOutputs()
	return c.outputs, nil
}

// floatKernel dispatches on the element type of input 0. Floats narrower than float32 are computed as float32.
func floatKernel(single, double Kernel) Kernel {
	return func(c *call) {
		if c.elem == model.Float64 {
			double(c)
		} else {
			single(c)
		}
	}
}

// numericKernel is like [floatKernel] for an operator that also takes integers. All integers except uint64 are computed as int64.
func numericKernel(single, double, signed, unsigned Kernel) Kernel {
	return func(c *call) {
		switch {
		case c.elem == model.Float64:
			double(c)
		case c.elem.IsFloat():
			single(c)
		case c.elem == model.Uint64:
			unsigned(c)
		default:
			signed(c)
		}
	}
}
