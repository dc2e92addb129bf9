package command

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/npy"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/train"
)

func portArg(name string, of func(*model.Graph) []model.Port) Arg {
	return Arg{Name: name, Values: func(m *model.Model, _ Line) (list []Suggestion) {
		for _, p := range of(m.Graph()) {
			list = append(list, Suggestion{p.Name, p.Type.Short()})
		}
		return list
	}}
}

func portCommands() Table {
	input := portArg("INPUT", (*model.Graph).Inputs)
	elem := Arg{Name: "TYPE", Summary: "an element type, such as float16 or int32", Values: elemNames}
	return Table{
		{
			Name: "input add",
			Args: []Arg{{Name: "NAME"}, elem, {Name: "SHAPE", Summary: "comma-separated sizes, names or ?; [] is a scalar"}},
			run:  addInput, footprint: valueFootprint(false), Summary: "Add an input to the model",
			Example: "input add temperature float32 batch,1",
		},
		{
			Name: "input bind", run: onPort(bindInput), Summary: "Turn an input into a weight",
			Example: "input bind token_type_ids 0 shape=1,128",
			Args: []Arg{
				input, {Name: "VALUES", Summary: "all elements, comma-separated, or one value for all", ReplacedBy: []string{"file"}},
			},
			Options: []Arg{
				{Name: "file", Summary: "a .npy file to use as VALUES"},
				{Name: "shape", Summary: "the weight's shape, if it cannot be inferred"},
			},
		},
		{
			Name: "input cast", Args: []Arg{input, elem}, run: onPort(castPort(edit.CastInput)), footprint: valueFootprint(false),
			Summary: "Change an input's element type, by adding a Cast", Example: "input cast input_ids int32",
		},
		preprocessCommand(input),
		{
			Name: "output cast", Args: []Arg{portArg("OUTPUT", (*model.Graph).Outputs), elem},
			run: onPort(castPort(edit.CastOutput)), footprint: valueFootprint(false),
			Summary: "Change an output's element type, by adding a Cast", Example: "output cast logits float16",
		},
	}
}

func elemNames(*model.Model, Line) (list []Suggestion) {
	for elem := model.Float32; elem.SinceIR() > 0; elem++ {
		list = append(list, Suggestion{Text: elem.String()})
	}
	return list
}

// ParseElem reads the name of an element type.
func ParseElem(text string) (model.Elem, error) {
	elem, isKnown := lookupElem(strings.TrimSpace(text))
	if !isKnown {
		return 0, fmt.Errorf("%q is not an element type; use one such as float32, float16, int64, uint8 or bool",
			display.Truncate(text, 40))
	}
	return elem, nil
}

// onPort is like onValue, but rejects the inputs and outputs of a training loop.
func onPort(run func(model.Value, Line) (Result, error)) runFunc {
	return onValue(func(v model.Value, l Line) (Result, error) {
		if setup, _ := train.Read(v.Graph().Model()); trainingNames(setup)(v.Name()) || isTrainingInput(setup, v.Name()) {
			return Result{}, fmt.Errorf("%q is part of the training loop; run `training strip` first", v.Name())
		}
		return run(v, l)
	})
}

// sizesWithX matches a shape such as 1x3x224x224.
var sizesWithX = regexp.MustCompile(`^\d+([x×]\d+)+$`)

// ParseShape parses comma-separated dimensions, with or without brackets, or a shape such as 1x3x224x224. -1 and None mean ?.
func ParseShape(text string) (shape []model.Dim, err error) {
	if text = strings.TrimSuffix(strings.Trim(text, "[]() "), ","); text == "" {
		return nil, nil
	}
	if sizesWithX.MatchString(text) {
		text = strings.NewReplacer("x", ",", "×", ",").Replace(text)
	}
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word == "-1" || word == "None" {
			word = "?"
		}
		d, err := ParseDim(word)
		if err != nil || strings.Contains(word, " ") && !strings.ContainsAny(word, "+-*/") {
			return nil, fmt.Errorf("%q is not a dim; write comma-separated sizes, names or ?, as in batch,3,224,224",
				display.Truncate(word, 40))
		}
		shape = append(shape, d)
	}
	return shape, nil
}

func addInput(m *model.Model, l Line) (Result, error) {
	elem, err := ParseElem(l.Args[1])
	if err != nil {
		return Result{}, err
	}
	shape, err := ParseShape(l.Args[2])
	if err != nil {
		return Result{}, err
	}
	t := model.TensorOf(elem, shape...)
	edited, err := edit.AddInput(m, l.Args[0], t)
	return Result{Model: edited, Summary: fmt.Sprintf("Added the input %q, which is %s", l.Args[0], t)}, err
}

func castPort(cast func(model.Value, model.Elem) (*model.Model, error)) func(model.Value, Line) (Result, error) {
	return func(v model.Value, l Line) (Result, error) {
		elem, err := ParseElem(l.Args[1])
		if err != nil {
			return Result{}, err
		}
		edited, err := cast(v, elem)
		return portChanged(v, edited), err
	}
}

// portChanged returns the result of an edit that changed the type of an input or an output. edited is nil if the edit failed.
func portChanged(v model.Value, edited *model.Model) Result {
	if edited == nil {
		return Result{}
	}
	updated, _ := edited.Graph().Value(v.Name())
	return Result{Model: edited, Summary: fmt.Sprintf("%q is now %s", v.Name(), updated.Type())}
}

func bindInput(in model.Value, l Line) (result Result, err error) {
	if !in.IsInput() || in.Type().Kind != model.TensorKind {
		return Result{}, fmt.Errorf("%q is not an input of the model that takes a tensor", in.Name())
	}
	var t model.Tensor
	if path, hasFile := l.option("file"); l.isReplaced(1) {
		t, result.Notes, err = l.readArray(path, in)
		result.Exact = []Line{l}
	} else if hasFile {
		err = errors.New("give VALUES or file=, not both")
	} else {
		t, err = tensorFromValues(in, l)
	}
	if err == nil {
		result.Model, err = edit.BindInput(in, t)
	}
	if err != nil {
		return Result{}, err
	}
	result.Summary = fmt.Sprintf("%q is now a weight of %s", in.Name(), t.Type())
	for axis, d := range in.Type().Shape {
		var sharing []string
		for _, other := range result.Model.Graph().Inputs() {
			if d.Name() != "" && slices.Contains(other.Type.Shape, d) {
				sharing = append(sharing, other.Name)
			}
		}
		if len(sharing) > 0 {
			const format = "Warning: The weight has %d for %s. Unless it broadcasts, these inputs need that size too: %s."
			result.Notes = append(result.Notes, fmt.Sprintf(format, t.Dims()[axis], d, display.List(sharing, 6)))
		}
	}
	return result, nil
}

// readArray reads a .npy file as a tensor of a value's element type.
func (l *Line) readArray(path string, v model.Value) (t model.Tensor, notes []string, err error) {
	if _, hasShape := l.option("shape"); hasShape {
		return t, nil, errors.New("a file has a shape of its own; leave out shape=")
	}
	if err := l.loadContent(path); err != nil {
		return t, nil, err
	}
	file, err := npy.Open(bytes.NewReader(l.Content), int64(len(l.Content)))
	if err != nil {
		return t, nil, fmt.Errorf("%s: %w", path, err)
	}
	elem := v.Type().Elem
	if file.Elem != elem {
		notes = []string{fmt.Sprintf("Its %s elements were converted to %s.", file.Elem, elem)}
	}
	a, err := file.Read(l.ctx)
	if err == nil {
		a, err = a.CastChecked(elem)
	}
	if err != nil {
		return t, nil, fmt.Errorf("%s: %w", path, err)
	}
	return a.Tensor(), notes, nil
}

// tensorFromValues returns the tensor for VALUES. One dynamic dimension is inferred from the number of values. Several need shape=.
func tensorFromValues(in model.Value, l Line) (model.Tensor, error) {
	words, t := splitList(l.Args[1]), in.Type()
	dims, isGiven, err := l.shapeOption()
	if err != nil {
		return model.Tensor{}, err
	}
	if !isGiven {
		dynamic, known := -1, int64(1)
		for axis, d := range t.Shape {
			size, isFixed := d.Size()
			if dims = append(dims, size); isFixed && size >= 0 {
				known *= size
			} else if dynamic >= 0 {
				t.Ranked = false
			} else {
				dynamic = axis
			}
		}
		if !t.Ranked || dynamic >= 0 && (known == 0 || int64(len(words))%known != 0) {
			example := "shape=" + strings.Repeat("1,", max(len(t.Shape)-1, 0)) + strconv.Itoa(len(words))
			return model.Tensor{}, fmt.Errorf("%q is %s, so say what dims the weight has, as in %s", in.Name(), in.Type(), example)
		}
		if dynamic >= 0 {
			dims[dynamic] = int64(len(words)) / known
		}
	}
	data, err := fillData(model.NewRawTensor(t.Elem, nil, dims...), words)
	return model.NewRawTensor(t.Elem, data, dims...), err
}
