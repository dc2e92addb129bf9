package surgery

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/elements"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/onnxpb"
	"onnxtui/tui/internal/dialog"
)

// tensorText formats a tensor's elements for `weight set`, if they are few and in memory.
func tensorText(t model.Tensor) (string, bool) {
	const maxElements = 64
	if !isSettable(t) || !t.InMemory() || t.Len() > maxElements || t.Elem().IsComplex() {
		return "", false
	}
	indexes := make([]int64, max(t.Len(), 0))
	for i := range indexes {
		indexes[i] = int64(i)
	}
	values, err := elements.Gather(context.Background(), t, indexes)
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = v.Text
	}
	return strings.Join(words, ","), err == nil
}

func isSettable(t model.Tensor) bool {
	_, _, sparse := t.Sparse()
	return !sparse && t.Elem().Bits() > 0
}

// weightFields appends the fields for the tensor that [edit.Stored] returns for v. The returned function builds the commands from the
// fields.
func weightFields(fields []dialog.Field, v model.Value) ([]dialog.Field, func() ([]command.Line, error)) {
	t, _ := edit.Stored(v)
	oldValues, _ := tensorText(t)
	oldShape := strings.ReplaceAll(fmt.Sprint(t.Dims()), " ", ",")
	values, file, shape := dialog.NewReplacingField(oldValues), dialog.NewTextField(""), dialog.NewReplacingField(oldShape)
	values.Placeholder, file.Placeholder = "as they are", "none"
	elem := t.Elem().String()
	fields = append(fields,
		dialog.Field{Label: "values", Hint: "Comma-separated " + elem + " values, or one value to fill the tensor.", Control: values},
		dialog.Field{Label: "or .npy file", Hint: "An array of this shape, which is converted to " + elem + ".", Control: file},
		dialog.Field{Label: "shape", Hint: "Change the shape to enter a different number of values.", Control: shape})
	return fields, func() ([]command.Line, error) {
		var l command.Line
		typed, path, reshaped := strings.TrimSpace(values.Value()), strings.TrimSpace(file.Value()), shape.Value() != oldShape
		switch edited := typed != "" && typed != oldValues; {
		case edited && path != "":
			return nil, errors.New("give values or a file, not both")
		case path != "":
			l = command.ForValue("weight load", v, dialog.CleanPath(path))
		case edited || reshaped && typed != "":
			l = command.ForValue("weight set", v, typed)
		case reshaped:
			return nil, errors.New("a new shape needs values or a file")
		default:
			return nil, nil
		}
		if reshaped {
			l.Options = append(l.Options, command.Option{Key: "shape", Value: shape.Value()})
		}
		return []command.Line{l}, nil
	}
}

// constantFields is like [weightFields] for a Constant node that holds a tensor. Any other node has none.
func constantFields(n model.Node, outputs []model.Value) ([]dialog.Field, func() ([]command.Line, error)) {
	unchanged := func() ([]command.Line, error) { return nil, nil }
	a := n.Attributes()
	if !n.IsConstant() || len(a) != 1 || len(a[0].Tensors()) != 1 || len(outputs) != 1 {
		return nil, unchanged
	}
	t := a[0].Tensors()[0]
	if stored, _ := edit.Stored(outputs[0]); stored == t && isSettable(t) {
		return weightFields(nil, outputs[0])
	}
	field := dialog.Field{Label: a[0].Name(), Hint: "This tensor cannot be edited as text.", Control: dialog.Label(t.Type().String())}
	return []dialog.Field{field}, unchanged
}

// tensorAttributeText formats a tensor attribute for `node set`, if it is a scalar or a short vector.
func tensorAttributeText(a model.Attribute) (string, bool) {
	if a.Kind() != onnxpb.AttributeProto_TENSOR || len(a.Tensors()) != 1 {
		return "", false
	}
	t := a.Tensors()[0]
	values, ok := tensorText(t)
	if len(t.Dims()) == 1 {
		values = "[" + values + "]"
	}
	return t.Elem().String() + ":" + values, ok && len(t.Dims()) <= 1 && t.Len() > 0
}
