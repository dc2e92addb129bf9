// Package kernel computes operators. Each file holds one family of them.
//
// A kernel is written once. One that only moves elements works on arrays of any type. One
// that computes is generic: narrow types widen, and the result is rounded to the node's type.
// A kernel checks what it assumes and ends with [call.fail]; it changes an input only through [inPlace].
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

// A Host is the run in which a kernel works.
type Host interface {
	Context() context.Context
	Workers() *workers.Pool

	// Reserve accounts for memory until the node is done, or refuses it.
	Reserve(bytes int64) error

	// Allocate is like Reserve for an array, whose elements are zeros only if the result says so.
	Allocate(elem model.Elem, shape array.Shape) (a *array.Array, isZero bool, err error)

	// MayOverwrite reports whether nothing but the running node can see an array again.
	MayOverwrite(a *array.Array) bool

	// Read returns the elements of a tensor.
	Read(t model.Tensor) (*array.Array, error)

	// Derive returns a form of one or two weights, which it computes once and keeps. If it does not keep them, it returns nil.
	Derive(form Form, bytes int64, compute func() *array.Array, weights ...*array.Array) *array.Array

	// Random returns the node's generator, which goes on from one iteration of a loop to the next.
	Random(n op.Node) *rand.Rand

	// RunSubgraph computes one of the node's subgraphs.
	RunSubgraph(g *model.Graph, iteration int, inputs []array.Value) ([]array.Value, error)
}

// A Form is a comparable value that holds all that a derived array depends on, apart from the elements of its weights.
type Form any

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

// ErrUnsupported is the error for an operator, or a form of one, that has no kernel.
var ErrUnsupported = errors.New("the built-in engine cannot run")

// ErrFault is the error for a bug in a kernel.
var ErrFault = errors.New("a fault in onnxtui stopped the node")

// Has reports whether a node's operator has a kernel.
func Has(n op.Node) bool {
	return n.Schema != nil && kernels().Of(n.Node) != nil
}

// Find returns the kernel of a node, or why the node cannot run whatever its inputs.
func Find(n op.Node) (Kernel, error) {
	if err := checkOperator(n); err != nil {
		return nil, err
	}
	return kernels().Of(n.Node), checkSlots(n)
}

// ReadsPartially reports whether a node's kernel takes an [array.Stored] as an input.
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

// floatKernel returns a kernel that computes in the precision of the first input, and in float32 for the narrow floats.
func floatKernel(single, double Kernel) Kernel {
	return func(c *call) {
		if c.elem == model.Float64 {
			double(c)
		} else {
			single(c)
		}
	}
}

// numericKernel is like [floatKernel] for an operator that also takes integers. All but uint64 are computed as int64.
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
