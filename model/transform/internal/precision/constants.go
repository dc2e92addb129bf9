package precision

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// A constant is a float value whose numbers the model stores: a weight, or the result of a Constant or a ConstantOfShape.
type constant struct {
	name   string
	value  model.Value
	tensor model.Tensor
	magnitudes

	// scalar is the element of a one-element tensor after [Dataflow.Measure], and otherwise 0.
	scalar float64

	isComputed bool // a node computes it from other constants
}

// magnitudes summarizes the absolute values of a tensor's finite elements.
type magnitudes struct {
	largest float64

	// smallestHuge is the smallest magnitude that is large enough for an attention mask. smallestNonzero is measured only for a small
	// tensor. Each is +Inf if there is no such element.
	smallestHuge, smallestNonzero float64
}

// maxSmallElements is the size up to which a tensor is converted immediately and inspected element by element.
const maxSmallElements = 4096

func (d *Dataflow) addConstant(v model.Value, t model.Tensor) {
	d.constants[v] = &constant{name: v.Name(), value: v, tensor: t}
	d.constantList = append(d.constantList, d.constants[v])
}

// isConstantNode reports whether n is a Constant or ConstantOfShape whose value does not come from a function attribute.
func isConstantNode(n model.Node) bool {
	return isOp(n, "Constant", "ConstantOfShape") && !op.Of(n).HasReferences()
}

func (d *Dataflow) addConstantNode(n model.Node) bool {
	result, _ := n.Output(0)
	if !isConstantNode(n) || !isFloat(d.elem(result)) {
		return false
	}
	d.addConstant(result, append(elements.OfNode(n), model.NewTensor([]float32{0}, 1))[0])
	return true
}

// isOverridable reports whether a constant is only the default of an input.
func (c *constant) isOverridable() bool { return c.value.IsWeight() && !patch.IsConstant(c.value) }

// canStore reports whether a constant can be written in a type.
func (c *constant) canStore(elem model.Elem) bool {
	if _, _, isSparse := c.tensor.Sparse(); isSparse || c.isComputed || !isFloat(c.tensor.Elem()) {
		return false
	}
	n, _, isComputed := c.value.Producer()
	if !isComputed {
		return true
	}
	schema := opset.Of(n)
	if schema == nil {
		return false
	}
	p, _ := schema.Output(0)
	return p.Types.Admits(model.TensorOf(elem))
}

// maskLimit returns the largest power of two in a type. A mask of that magnitude does not overflow when scores of a smaller magnitude are
// added.
func maskLimit(elem model.Elem) float64 {
	return math.Exp2(math.Floor(math.Log2(minifloat.Of(elem).Max)))
}

// Measure reads the magnitudes of the used constants that are scalars or do not have the target type yet. It reads nothing for float32.
// Call it before planning for that type.
func (d *Dataflow) Measure(ctx context.Context, to model.Elem, progress func(done, total int64)) error {
	var measured []*constant
	var done, total int64
	for _, c := range d.constantList {
		if to != model.Float32 && (c.tensor.Elem() != to || c.tensor.Len() == 1) && len(d.consumers[c.value]) > 0 {
			measured, total = append(measured, c), total+c.tensor.Size()
		}
	}
	var progressLock sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for _, c := range measured {
		measure := func() error {
			if err := c.measure(ctx, maskLimit(to)); err != nil {
				return fmt.Errorf("the weight %q cannot be read: %w", c.name, err)
			}
			progressLock.Lock()
			defer progressLock.Unlock()
			done += c.tensor.Size()
			progress(done, total)
			return nil
		}
		if c.tensor.Len() > maxSmallElements {
			group.Go(measure)
		} else if err := measure(); err != nil {
			_ = group.Wait() // the first error is enough
			return err
		}
	}
	return group.Wait()
}

func (c *constant) measure(ctx context.Context, huge float64) error {
	t := elements.StoredValues(c.tensor)
	if err := t.CheckData(); err != nil {
		return err
	}
	blocks, err := array.NewBlockReader(t)
	c.magnitudes = magnitudes{smallestHuge: math.Inf(1), smallestNonzero: math.Inf(1)}
	for err == nil && blocks.More() {
		var block *array.Array
		if block, err = blocks.Next(ctx); err == nil {
			numbers := float32sOf(block)
			if c.add(numbers, huge, t.Len() <= maxSmallElements); c.tensor.Len() == 1 {
				c.scalar = float64(numbers[0])
			}
		}
	}
	return err
}

func float32sOf(block *array.Array) []float32 {
	if block.Elem != model.Float64 {
		return array.Data[float32](block)
	}
	numbers := make([]float32, block.Len())
	for i, number := range array.Data[float64](block) {
		numbers[i] = float32(number)
	}
	return numbers
}

func (m *magnitudes) add(numbers []float32, huge float64, isSmall bool) {
	if !isSmall {
		// A NaN could make the minimum or maximum wrong, so use the sum to detect NaN.
		low, high, _ := simd.MinMax(numbers)
		sum, _ := simd.Moments(numbers, 0)
		if largest := float64(max(-low, high)); largest <= huge && !math.IsNaN(sum) {
			m.largest = max(m.largest, largest)
			return
		}
	}
	for _, number := range numbers {
		size := math.Abs(float64(number))
		if size > 0 && size <= math.MaxFloat32 {
			if m.largest = max(m.largest, size); size > huge {
				m.smallestHuge = min(m.smallestHuge, size)
			} else if isSmall {
				m.smallestNonzero = min(m.smallestNonzero, size)
			}
		}
	}
}
