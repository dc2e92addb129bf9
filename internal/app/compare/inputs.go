package compare

import (
	"fmt"
	"slices"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// matchPorts returns B's input for each of A's that has one: the input of the same name, or else the first of a compatible type.
func matchPorts(a, b *model.Graph) map[string]model.Port {
	matched, unmatched := map[string]model.Port{}, []model.Port{}
	for _, port := range b.Inputs() {
		if v, defined := a.Value(port.Name); defined && v.IsInput() {
			matched[port.Name] = port
		} else {
			unmatched = append(unmatched, port)
		}
	}
	for _, port := range a.Inputs() {
		i := slices.IndexFunc(unmatched, func(other model.Port) bool { return areCompatible(port.Type, other.Type) })
		if _, isMatched := matched[port.Name]; !isMatched && i >= 0 {
			matched[port.Name] = unmatched[i]
			unmatched = slices.Delete(unmatched, i, i+1)
		}
	}
	return matched
}

// areCompatible allows another float type, or another integer type.
func areCompatible(a, b model.Type) bool {
	if array.IsReal(a.Elem) && array.IsReal(b.Elem) && a.Elem.IsFloat() == b.Elem.IsFloat() {
		b.Elem = a.Elem
	}
	return !a.Contradicts(b)
}

// Dims returns the sizes that A fixes for the symbolic dimensions of B's inputs. Generated inputs need these sizes to fit both models.
func Dims(a, b *model.Model) map[string]int64 {
	dims, matched := map[string]int64{}, matchPorts(a.Graph(), b.Graph())
	for _, port := range a.Graph().Inputs() {
		recordDims(dims, matched[port.Name].Type.Shape, port.Type.Shape)
	}
	return dims
}

func recordDims(dims map[string]int64, named, sized []model.Dim) {
	for axis := 0; len(named) == len(sized) && axis < len(named); axis++ {
		if size, fixed := sized[axis].Size(); fixed && size >= 0 && named[axis].Name() != "" {
			dims[named[axis].Name()] = size
		}
	}
}

func (j *job) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(j.report.Notes, text) {
		j.report.Notes = append(j.report.Notes, text)
	}
}

// matchInputs gives A the inputs of B.
func (j *job) matchInputs() error {
	j.a.inputs, j.inputNames = map[string]eval.Value{}, map[string]string{}
	matched, dims := matchPorts(j.a.graph, j.b.graph), map[string]int64{}
	var missing []string
	for _, port := range j.a.graph.DeclaredInputs() {
		name := port.Name
		if counterpart, isMatched := matched[name]; isMatched {
			name = counterpart.Name
		}
		given := j.b.inputs[name]
		if v, _ := j.a.graph.Value(port.Name); given.IsZero() {
			if !v.IsWeight() {
				missing = append(missing, port.Name)
			}
			continue
		}
		if err := j.passInput(name, port, given); err != nil {
			return err
		}
		recordDims(dims, port.Type.Shape, given.Type().Shape)
	}
	for _, port := range j.b.graph.Inputs() {
		if j.b.inputs[port.Name].IsZero() {
			return fmt.Errorf("the input %q (%s) is not given", port.Name, port.Type)
		} else if j.inputNames[port.Name] == "" {
			j.note("%s has no counterpart for the input %q of %s.", j.a.Name, port.Name, j.b.Name)
		}
	}
	return j.generateMissing(missing, dims)
}

// passInput gives an input of B to an input of A, converted to A's element type.
func (j *job) passInput(name string, port model.Port, given eval.Value) (err error) {
	if name != port.Name {
		j.note("The input %q of %s is %q in %s.", name, j.b.Name, port.Name, j.a.Name)
	}
	if a, isArray := raw.Of(given).(*array.Array); isArray && port.Type.Kind == model.TensorKind {
		if elem := port.Type.Elem; elem != model.Undefined && elem != a.Elem {
			j.note("The input %q was converted from %s to %s for %s.", name, a.Elem, elem, j.a.Name)
			if a, err = a.CastChecked(elem); err != nil {
				return fmt.Errorf("the input %q is %s, and %s takes %s: %w", name, given.Type(), j.a.Name, port.Type, err)
			}
		}
		if given = eval.ValueOf(a); a.Type().Contradicts(port.Type) {
			return fmt.Errorf("the input %q is %s, and %s takes %s; give inputs that fit both models", name, a, j.a.Name, port.Type)
		}
	}
	j.a.inputs[port.Name], j.inputNames[name] = given, port.Name
	return nil
}

func (j *job) generateMissing(missing []string, dims map[string]int64) error {
	if len(missing) == 0 {
		return nil
	}
	set, err := feed.Options{Dims: dims, Seed: j.Seed, Memory: j.Memory}.Build(j.ctx, j.a.Model)
	if err != nil {
		return fmt.Errorf("%s needs the input %q, which %s lacks: %w", j.a.Name, missing[0], j.b.Name, err)
	}
	for _, in := range set.Inputs {
		if slices.Contains(missing, in.Name) {
			j.a.inputs[in.Name] = eval.ValueOf(in.Value)
			j.note("%s has no counterpart for the input %q of %s, so that input was generated.", j.b.Name, in.Name, j.a.Name)
		}
	}
	return nil
}
