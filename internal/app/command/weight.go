package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/npy"
	"onnxtui/model"
	"onnxtui/model/edit"
)

func weightCommands() Table {
	name := Arg{Name: "NAME", Summary: "an initializer, or the output of a Constant node", Values: suggestInScope(valueNames)}
	return Table{
		{
			Name: "weight set", Args: []Arg{name, {Name: "VALUES", Summary: "all elements, comma-separated, or one value for all"}},
			Options: append([]Arg{{Name: "shape", Summary: "the new shape"}}, scopeArgs()...),
			run:     onValue(setWeight), footprint: definitionFootprint(false),
			Summary: "Set a weight's values", Example: "weight set target_shape 0,-1",
		},
		{
			Name: "weight load", Args: []Arg{name, {Name: "FILE"}},
			Options: append([]Arg{{Name: "shape", Summary: "the new shape, if the file's shape differs"}}, scopeArgs()...),
			run:     onValue(loadWeight), footprint: definitionFootprint(false),
			Summary: "Load a weight from a .npy file, converted to the weight's type", Example: "weight load fc.bias bias.npy",
		},
	}
}

// weightToSet returns a weight's tensor, or if the line has shape=, a tensor without data that has the new shape.
func weightToSet(v model.Value, l Line) (model.Tensor, error) {
	t, ok := edit.Stored(v)
	if n, _, computed := v.Producer(); !ok && computed && n.IsConstant() {
		return t, fmt.Errorf("%q comes from an attribute that is not a tensor; change that with `node set %s`", v.Name(), n.Path())
	}
	if !ok {
		return t, fmt.Errorf("%q is neither a weight nor a constant", v.Name())
	}
	dims, given, err := l.shapeOption()
	if !given {
		return t, nil
	}
	return model.NewRawTensor(t.Elem(), nil, dims...), err
}

func (l Line) shapeOption() (dims []int64, given bool, err error) {
	text, given := l.option("shape")
	for _, word := range splitList(text) {
		size, err := strconv.ParseUint(word, 10, 63)
		if err != nil {
			return nil, true, fmt.Errorf("shape cannot hold %q; it takes whole numbers from 0", word)
		}
		dims = append(dims, int64(size))
	}
	return dims, given, nil
}

// maxFillBytes keeps a mistyped or corrupt shape from taking all memory.
const maxFillBytes = math.MaxInt32

// fillData returns raw data for a tensor's type and shape, from all its elements or from one repeated value.
func fillData(t model.Tensor, words []string) ([]byte, error) {
	switch {
	case t.Elem().Bits() == 0:
		return nil, fmt.Errorf("only numbers can be typed in, and this is %s", t.Type())
	case len(words) != 1 && int64(len(words)) != t.Len():
		return nil, fmt.Errorf("%s has %s, and %d are given; give them all or one, or change its dims with shape=",
			t.Type(), display.Plural(t.Len(), "element"), len(words))
	case t.Size() > maxFillBytes:
		return nil, fmt.Errorf("%s is more than the 2 GiB that can be filled; load it from a file", t.Type())
	}
	const perByte = 4 // the most elements in one byte
	if len(words) == 1 {
		words = slices.Repeat(words, int(min(t.Len(), perByte)))
	}
	values, err := array.Parse(t.Elem(), words)
	if err != nil {
		return nil, err
	}
	data := values.Raw()
	if int64(len(data)) < t.Size() {
		data = bytes.Repeat(data, int(t.Size())/len(data)+1)[:t.Size()]
	}
	return data, nil
}

func setWeight(v model.Value, l Line) (Result, error) {
	t, err := weightToSet(v, l)
	if err != nil {
		return Result{}, err
	}
	data, err := fillData(t, splitList(l.Args[1]))
	if err != nil {
		return Result{}, err
	}
	edited, err := edit.SetWeights(v.Graph().Model(), edit.Weight{Value: v, Dims: t.Dims(), Data: data})
	return Result{Model: edited, Summary: fmt.Sprintf("Set the %s of %q", display.Plural(t.Len(), "element"), v.Name())}, err
}

func loadWeight(v model.Value, l Line) (result Result, err error) {
	t, err := weightToSet(v, l)
	if err == nil {
		err = l.loadContent(l.Args[1])
	}
	if err != nil {
		return Result{}, err
	}
	file, err := npy.Open(bytes.NewReader(l.Content), int64(len(l.Content)))
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", l.Args[1], err)
	}
	if dims := file.Shape.Dims(); !slices.Equal(dims, t.Dims()) {
		return Result{}, fmt.Errorf("%s has the shape %v, and the weight %v; to change the weight's, add shape=%s",
			l.Args[1], dims, t.Dims(), Quote(strings.Join(splitList(fmt.Sprint(dims)), ",")))
	}
	result = Result{Summary: fmt.Sprintf("Loaded %q from %s", v.Name(), l.Args[1]), Exact: []Line{l}}
	if file.Elem != t.Elem() {
		result.Notes = []string{fmt.Sprintf("Its %s elements were converted to %s.", file.Elem, t.Elem())}
	}
	weight, err := readWeight(l.ctx, file, v, t.Elem())
	if err == nil {
		result.Model, err = edit.SetWeights(v.Graph().Model(), weight)
	}
	return result, err
}

// readWeight converts a file's array to elem, as the new data of a weight.
func readWeight(ctx context.Context, file *npy.Reader, v model.Value, elem model.Elem) (edit.Weight, error) {
	if file.Elem == model.String {
		return edit.Weight{}, errors.New("the array holds strings, and only numbers can be loaded")
	}
	a, err := file.Read(ctx)
	if err == nil {
		a, err = a.CastChecked(elem)
	}
	if err != nil {
		return edit.Weight{}, err
	}
	return edit.Weight{Value: v, Dims: a.Shape.Dims(), Data: a.Raw()}, nil
}
