package edit

import (
	"fmt"
	"regexp"
	"slices"

	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// matchTypes refuses a connection whose types do not fit, and writes the second model's named dims in the first's terms.
// Runtimes take dims of one name to be equal, so a name that both models use for dims that no connection ties is changed.
func (j *joining) matchTypes() error {
	types, dims, inputDims := infer.Run(j.first), map[string]model.Dim{}, infer.DimNames(j.second)
	for _, c := range j.Connections {
		out, _ := j.first.Graph().Value(c.Output)
		in, _ := j.second.Graph().Value(c.Input)
		gives, takes := types.Declarable(out), in.Type()
		if gives.Contradicts(takes) {
			return misfit(c, gives, takes)
		}
		if gives.Kind == model.UnknownKind || gives.Kind == model.TensorKind && !gives.Ranked && takes.Ranked {
			j.notef("Warning: The shape of %q is not known, so it could not be checked against %s.", c.Output, takes)
		}
		if err := j.matchDims(c, gives, takes, inputDims, dims); err != nil {
			return err
		}
	}
	ours, theirs := declaredDimNames(j.first), declaredDimNames(j.second)
	for _, name := range inputDims {
		if _, isTied := dims[name]; !isTied && ours[name] {
			dims[name] = model.Named(freeName(name, func(name string) bool { return ours[name] || theirs[name] }))
			theirs[dims[name].Name()] = true
			j.notef("Both models have a dim %q that no connection ties, so the other's is now %q.", name, dims[name])
		}
	}
	for name := range theirs {
		if _, isMapped := dims[name]; !isMapped && (ours[name] || slices.ContainsFunc(dimWords.FindAllString(name, -1), changedIn(dims))) {
			dims[name] = model.Dim{}
		}
	}
	j.second = replaceDims(j.second, dims)
	return nil
}

var dimWords = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

func changedIn(dims map[string]model.Dim) func(string) bool {
	return func(name string) bool {
		d, isMapped := dims[name]
		return isMapped && d.Name() != name
	}
}

func misfit(c Connection, gives, takes model.Type) error {
	advice := "change one with `dim set` or `node add`"
	if recast := takes; gives.Kind == model.TensorKind {
		if recast.Elem = gives.Elem; !gives.Contradicts(recast) {
			advice = fmt.Sprintf("cast the output to %s first, with `output cast`", takes.Elem)
		}
	}
	return fmt.Errorf("%q gives %s, and the other model's %q takes %s; %s", c.Output, gives, c.Input, takes, advice)
}

// matchDims adds to dims what each named dim of the input is in the first model.
func (j *joining) matchDims(c Connection, gives, takes model.Type, inputDims []string, dims map[string]model.Dim) error {
	given, taken := itemShape(gives), itemShape(takes)
	for axis, d := range taken {
		var ours model.Dim
		if axis < len(given) {
			ours = given[axis]
		}
		size, isFixed := d.Size()
		earlier, isTied := dims[d.Name()]
		switch {
		case isFixed && size >= 0 && len(given) > 0 && !isSize(ours):
			j.notef("Warning: %q gives %s and %q took %s, so the model runs only where axis %d is %d.", c.Output, gives, c.Input, takes, axis, size)
		case !slices.Contains(inputDims, d.Name()):
		case isTied && isSize(earlier) && isSize(ours) && earlier != ours:
			return fmt.Errorf("%q gives %s, and the other model's %q takes %s, where %s is %s already", c.Output, gives, c.Input, takes, d, earlier)
		case !isTied || earlier == model.Dim{} || isSize(ours):
			dims[d.Name()] = ours
		}
	}
	return nil
}

func isSize(d model.Dim) bool {
	_, isFixed := d.Size()
	return isFixed
}

// changeDeclarations offers change each declaration of the main graph and its subgraphs.
func changeDeclarations(m *model.Model, change func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto) *model.Model {
	return changeGraphs(m.Graph(), func(_ *model.Graph, p *onnxpb.GraphProto) bool {
		return anyOf(changeEach(&p.Input, change), changeEach(&p.Output, change), changeEach(&p.ValueInfo, change))
	})
}

func declaredDimNames(m *model.Model) map[string]bool {
	names := map[string]bool{}
	changeDeclarations(m, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
		for _, d := range itemShape(model.TypeFromProto(info.GetType())) {
			names[d.Name()] = true
		}
		return info
	})
	delete(names, "")
	return names
}

func replaceDims(m *model.Model, dims map[string]model.Dim) *model.Model {
	return changeDeclarations(m, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
		t := model.TypeFromProto(info.GetType())
		for axis, d := range itemShape(t) {
			if now, isMapped := dims[d.Name()]; isMapped {
				itemShape(t)[axis] = now
			}
		}
		return withType(info, t)
	})
}
