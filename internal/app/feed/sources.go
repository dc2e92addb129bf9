package feed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
)

// readAll reads the given inputs. Lists of elements come last, since arrays may fix the dimensions that the lists need.
func (b *builder) readAll() error {
	var lists []*inputState
	for _, text := range b.Sources {
		input, source, err := b.splitSource(text)
		if err != nil {
			return err
		}
		input.source = source
		isRead, err := b.readSource(input)
		if err != nil {
			return fmt.Errorf("input %q: %w", input.Name, err)
		}
		if !isRead {
			lists = append(lists, input)
		}
	}
	if b.From != "" {
		if err := b.readCollection(); err != nil {
			return err
		}
	}
	for _, in := range b.Fallbacks {
		a := in.Value.(*array.Array)
		if input := b.byName[in.Name]; input != nil && input.source == "" && checkShape(input, a.Elem, a.Shape) == nil {
			input.source = in.Source
			if err := b.accept(input, a); err != nil {
				return fmt.Errorf("input %q: %w", input.Name, err)
			}
		}
	}
	for _, input := range lists {
		if err := b.readList(input); err != nil {
			return fmt.Errorf("input %q: %w", input.Name, err)
		}
	}
	return nil
}

// splitSource splits NAME=SOURCE at the longest input name, since names and paths may both contain "=". A model's only input needs no
// name.
func (b *builder) splitSource(text string) (in *inputState, source string, err error) {
	for cut := strings.LastIndex(text, "="); cut >= 0 && in == nil; cut = strings.LastIndex(text[:cut], "=") {
		in, source = b.byName[text[:cut]], text[cut+1:]
	}
	name, _, hasName := strings.Cut(text, "=")
	switch {
	case in != nil:
	case hasName:
		return nil, "", b.unknownInputError(name)
	case len(b.model.Graph().Inputs()) == 1 && len(b.inputs) > 0 && b.byName[text] == nil:
		in, source = b.inputs[0], text
	default:
		return nil, "", fmt.Errorf("write %q as NAME=SOURCE, such as x=x.npy or x=zeros", text)
	}
	switch {
	case in.source != "":
		err = fmt.Errorf("input %q is given twice; keep one", in.Name)
	case source == "":
		err = fmt.Errorf("input %q has nothing after its =; %s", in.Name, sourceKinds)
	}
	return in, source, err
}

const sourceKinds = "give a .npy, .pb, .png or .jpg file, zeros, ones, random, or comma-separated values"

var fills = map[string]func(tensorSpec) generator{
	"zeros":  func(tensorSpec) generator { return constant(0) },
	"ones":   func(tensorSpec) generator { return constant(1) },
	"random": tensorSpec.random,
}

// readSource reads any source except a list of elements, for which it reports false.
func (b *builder) readSource(in *inputState) (isRead bool, err error) {
	if fill := fills[strings.ToLower(in.source)]; fill != nil {
		in.fill = func(spec tensorSpec) (*array.Array, string, error) { return spec.generate(fill(spec)) }
		return true, nil
	}
	path := expandHome(in.source)
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		return true, b.readNpy(in, path)
	case ".pb":
		file, err := b.readFile(path)
		if err != nil {
			return true, err
		}
		return true, b.readProto(in, path, file)
	case ".png", ".jpg", ".jpeg":
		return true, b.readImage(in, path)
	case ".npz":
		return true, fmt.Errorf("%s holds arrays by name; give it as --inputs %[1]s", in.source)
	}
	return false, nil
}

// expandHome expands ~/, which most shells do not do after the = of an argument.
func expandHome(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

var nestedList = regexp.MustCompile(`[\])][\s,]*[\[(]`)

// readList reads a comma-separated list of elements. A single element fills the input.
func (b *builder) readList(in *inputState) error {
	declared := tensorType(in.Type)
	values, err := parseList(cmp.Or(declared.Elem, model.Float32), in.source)
	if err != nil {
		return err
	}
	if values.Len() == 1 {
		source := in.source
		in.fill = func(spec tensorSpec) (*array.Array, string, error) {
			a := array.New(values.Elem, spec.shape...)
			array.Copier(a, spec.shape.Layout(), values, array.Shape{}.Layout().BroadcastTo(spec.shape))(0, a.Len())
			if a.Len() == 1 {
				return a, source, nil
			}
			return a, "filled with " + source, nil
		}
		return nil
	}
	shape, fits := b.solver.shapeOfList(in, values.Len())
	if !fits {
		return fmt.Errorf("%s do not fit %s; give them all, or one to fill it with", display.Plural(values.Len(), "element"), in.Type)
	}
	in.source = display.Truncate(in.source, 40)
	return b.accept(in, values.Reshaped(shape...))
}

func parseList(elem model.Elem, text string) (*array.Array, error) {
	if elem == model.String {
		texts := strings.Split(text, ",")
		return array.Of(texts, len(texts)), nil
	}
	if nestedList.MatchString(text) {
		return nil, errors.New("write the elements as one flat list, row after row, and give the sizes with --dim")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",[]() \t\r\n\u00a0", r) })
	values, err := array.Parse(elem, words)
	if err != nil && len(words) == 1 && strings.Trim(text, "0123456789+-.e") != "" {
		err = fmt.Errorf("%w; %s%s", err, sourceKinds, spell.Hint(text, slices.Values([]string{"zeros", "ones", "random"})))
	}
	return values, err
}
