package trainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/memory"
	"onnxtui/internal/base/npy"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/train"
)

// TargetKey is the key of the targets, whatever the loss calls its input.
const TargetKey = "target"

// A dataset is data that has been matched with a model's inputs.
type dataset struct {
	name    string
	columns []column
	count   int

	// fixedBatchSize is the only batch size that the model takes, or 0.
	fixedBatchSize int
	notes          []string
}

// A column is the data of one input.
type column struct {
	model.Port
	key    string
	values *array.Array

	// isUnbatched marks an array that is passed whole with every batch, such as a scalar.
	isUnbatched bool

	// mergedAxes counts the leading axes that the input takes as one, as a target does if the logits are [batch*sequence, classes].
	mergedAxes int
}

// Inputs returns the inputs that the data must give, and the name of the target among them. The name is "" for a model without a loss.
func Inputs(m *model.Model) (inputs []model.Port, target string) {
	setup, _ := train.Read(m) // an unreadable setup counts as none
	if setup.Objective != nil {
		target = setup.Objective.Target
	}
	gradients := map[string]bool{}
	for _, p := range setup.Parameters {
		gradients[p.Gradient] = true
	}
	return slices.DeleteFunc(m.Graph().Inputs(), func(p model.Port) bool { return gradients[p.Name] }), target
}

// matchInputs finds an array for each input that the model needs, and checks its shape.
func matchInputs(m *model.Model, data *Data) (*dataset, error) {
	ds, unused := &dataset{name: data.Name}, maps.Clone(data.Arrays)
	inputs, target := Inputs(m)
	isInput := func(name string) bool {
		return slices.ContainsFunc(inputs, func(p model.Port) bool { return p.Name == name })
	}
	for _, port := range inputs {
		keys := []string{port.Name, npy.Key(port.Name)}
		if port.Name == target && !isInput(TargetKey) {
			keys = append(keys, TargetKey)
		}
		i := slices.IndexFunc(keys, func(key string) bool { return data.Arrays[key] != nil })
		if i < 0 {
			return nil, missingArrayError(port.Name, inputs, data)
		}
		delete(unused, keys[i])
		ds.columns = append(ds.columns, column{Port: port, key: keys[i], values: data.Arrays[keys[i]]})
	}
	if len(unused) > 0 {
		ds.notes = append(ds.notes, "Not used, since the model needs no such input: "+quotedList(slices.Sorted(maps.Keys(unused)))+".")
	}
	if err := ds.findBatchAxis(target); err != nil {
		return nil, err
	}
	return ds, ds.checkShapes(target)
}

func quotedList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return cmp.Or(display.List(quoted, 8), "nothing")
}

func missingArrayError(name string, inputs []model.Port, data *Data) error {
	var needed []string
	for _, port := range inputs {
		needed = append(needed, port.Name)
	}
	keys := slices.Sorted(maps.Keys(data.Arrays))
	spare := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(needed, key) })
	return fmt.Errorf("%s has no array %q: it holds %s, and the model needs %s; save the arrays under those names%s",
		data.Name, name, quotedList(keys), quotedList(needed), spell.Hint(name, slices.Values(spare)))
}

var batchName = regexp.MustCompile(`(?i)^(batch(_?size)?|bs)$`)

// findBatchAxis finds out whether the batch has a fixed size, and which inputs have no batch axis.
func (ds *dataset) findBatchAxis(target string) error {
	leadingSize := func(c column) (size int64, isFixed bool) {
		if len(c.Type.Shape) == 0 {
			return 0, false
		}
		size, isFixed = c.Type.Shape[0].Size()
		return size, isFixed && size > 0
	}
	isScalar := func(c column) bool { return c.Type.Ranked && len(c.Type.Shape) == 0 }
	isDynamic := slices.ContainsFunc(ds.columns, func(c column) bool {
		_, isFixed := leadingSize(c)
		return c.Name != target && !isFixed && !isScalar(c)
	})
	for i := range ds.columns {
		c := &ds.columns[i]
		if axis := slices.IndexFunc(c.Type.Shape, func(d model.Dim) bool { return batchName.MatchString(d.Name()) }); axis > 0 {
			return fmt.Errorf("the input %q is %s, with the batch on axis %d, and training takes the samples along the first; "+
				"export the model with the batch first", c.Name, c.Type, axis)
		}
		switch size, isFixed := leadingSize(*c); {
		case c.Name == target && isScalar(*c):
			return fmt.Errorf("%q is a scalar, so the model has no batch axis; export it with one", c.Name)
		case c.Name == target:
			if extra := c.values.Rank() - len(c.Type.Shape); c.Type.Ranked && extra > 0 && !ds.isBatchDim(c.Type.Shape[0], target) {
				c.mergedAxes = extra + 1
			}
		case isScalar(*c) || isFixed && isDynamic && c.values.Rank() > 0 && int64(c.values.Shape[0]) == size:
			c.isUnbatched = true
		case isFixed:
			ds.fixedBatchSize = cmp.Or(ds.fixedBatchSize, int(size))
		}
	}
	return nil
}

// isBatchDim reports whether d is the first dimension of an input other than the target.
func (ds *dataset) isBatchDim(d model.Dim, target string) bool {
	return d != model.Dim{} && slices.ContainsFunc(ds.columns, func(c column) bool {
		return c.Name != target && len(c.Type.Shape) > 0 && c.Type.Shape[0] == d
	})
}

// shapeFor returns the shape in which the input gets a batch.
func (c column) shapeFor(batch int) array.Shape {
	if c.isUnbatched || c.values.Rank() == 0 {
		return c.values.Shape
	}
	shape := c.values.Shape.With(0, batch)
	if c.mergedAxes > 0 {
		return append(array.Shape{shape[:c.mergedAxes].Len()}, shape[c.mergedAxes:]...)
	}
	return shape
}

func (ds *dataset) checkShapes(target string) error {
	var reference *column // the column that gave the number of samples
	for i, c := range ds.columns {
		advice, fits := feed.ShapeAdvice(c.Type, c.shapeFor(cmp.Or(ds.fixedBatchSize, 1)))
		switch rank := len(c.Type.Shape); {
		case c.Type.Kind != model.TensorKind:
			return fmt.Errorf("the input %q is %s, and training can feed only tensors", c.Name, c.Type)
		case fits && (c.isUnbatched || c.values.Rank() > 0):
		case c.Name == target && c.values.Rank() == rank+1 && !c.Type.Elem.IsFloat():
			if advice = "; give each class as a number, as in y.argmax(-1)"; c.values.Shape[rank] == 1 {
				advice = "; drop the last axis, as in y.squeeze(-1)"
			}
			fallthrough
		default:
			if c.values.Rank() == rank-1 && (c.Name != target || c.Type.Elem.IsFloat()) {
				advice = "; an axis is missing, which numpy.expand_dims adds"
			}
			return fmt.Errorf("%s: %q is %s, and the model takes %s, with the samples along the first axis%s",
				ds.name, c.key, c.values, c.Type, advice)
		}
		switch {
		case c.isUnbatched:
		case reference == nil:
			reference, ds.count = &ds.columns[i], c.values.Shape[0]
		case c.values.Shape[0] != ds.count:
			return fmt.Errorf("%s: %q has %s, and %q has %s; the first axis must count the samples in both",
				ds.name, reference.key, display.Plural(ds.count, "sample"), c.key, display.Count(c.values.Shape[0]))
		}
	}
	if ds.count == 0 {
		return errors.New(ds.name + " has no samples")
	}
	return ds.checkSymbolicDims()
}

// checkSymbolicDims rejects arrays that give two sizes to one symbolic dimension, such as the sequence length.
func (ds *dataset) checkSymbolicDims() error {
	type source struct {
		column
		size int
	}
	sources := map[string]source{}
	for _, c := range ds.columns {
		for axis, d := range c.Type.Shape {
			if d.Name() == "" || axis == 0 {
				continue
			}
			size := c.shapeFor(1)[axis]
			if earlier, isKnown := sources[d.Name()]; isKnown && earlier.size != size {
				return fmt.Errorf("%s: %q is %s and %q is %s, which makes the dim %s both %d and %d; give them one size",
					ds.name, earlier.key, earlier.values, c.key, c.values, d.Name(), earlier.size, size)
			}
			sources[d.Name()] = source{c, size}
		}
	}
	return nil
}

// convert gives each array its input's element type, and adds a note for an array that holds NaN.
func (ds *dataset) convert(ctx context.Context, limit int64) error {
	bytesLeft := memory.Limit(limit)
	for i := range ds.columns {
		c := &ds.columns[i]
		if bytesLeft -= array.BytesFor(c.Type.Elem, c.values.Shape); bytesLeft < 0 {
			return tooLargeError(ds.name, limit)
		}
		if elem := c.Type.Elem; elem != model.Undefined && elem != c.values.Elem {
			converted, err := c.values.CastChecked(elem)
			if err != nil {
				return fmt.Errorf("%s: %q is %s, and the model takes %s: %w", ds.name, c.key, c.values, c.Type, err)
			}
			note := fmt.Sprintf("%q was converted from %s to %s", c.key, c.values.Elem, elem)
			if c.values.Elem == model.Uint8 && elem.IsFloat() {
				note += ", and not scaled"
			}
			c.values, ds.notes = converted, append(ds.notes, note+".")
		}
		if c.values.Elem.IsFloat() && runner.Measure(ctx, c.values, 1).NaN > 0 {
			ds.notes = append(ds.notes, fmt.Sprintf("%q holds NaN, which is likely to stop the training.", c.key))
		}
	}
	return ctx.Err()
}

// batch returns the inputs for some of the samples.
func (ds *dataset) batch(indexes []int) map[string]eval.Value {
	inputs := map[string]eval.Value{}
	for _, c := range ds.columns {
		inputs[c.Name] = eval.ValueOf(c.take(indexes))
	}
	return inputs
}

func (c column) take(indexes []int) *array.Array {
	if c.isUnbatched {
		return c.values
	}
	taken := array.New(c.values.Elem, c.shapeFor(len(indexes))...)
	taken.Take(c.values, indexes, c.values.Shape[1:].Len())
	return taken
}

func (ds *dataset) column(name string) column {
	return ds.columns[slices.IndexFunc(ds.columns, func(c column) bool { return c.Name == name })]
}

// firstNonFinite returns the first of some samples in which an input holds NaN or an infinity.
func (ds *dataset) firstNonFinite(name string, indexes []int) (sample int, found bool) {
	for _, c := range ds.columns {
		for i := 0; c.Name == name && !c.isUnbatched && i < len(indexes); i++ {
			if !isAllFinite(c.take(indexes[i : i+1])) {
				return indexes[i], true
			}
		}
	}
	return 0, false
}
