package edit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// matchTypes rejects a connection whose types conflict, and replaces the second model's symbolic dimensions with the
// connected dimensions of the first model. Runtimes assume that dimensions with the same name are equal, so a name that
// both models use for unconnected dimensions is changed.
func (merger *modelMerger) matchTypes() error {
	types, dims, inputDims := infer.Run(merger.first), map[string]model.Dim{}, infer.DimNames(merger.second)
	for _, c := range merger.Connections {
		out, _ := merger.first.Graph().Value(c.Output)
		in, _ := merger.second.Graph().Value(c.Input)
		outputType, inputType := types.Declarable(out), in.Type()
		if outputType.Contradicts(inputType) {
			return typeConflictError(c, outputType, inputType)
		}
		if outputType.Kind == model.UnknownKind || outputType.Kind == model.TensorKind && !outputType.Ranked && inputType.Ranked {
			merger.notef("Warning: The shape of %q is not known, so it could not be checked against %s.", c.Output, inputType)
		}
		if err := merger.matchDims(c, outputType, inputType, inputDims, dims); err != nil {
			return err
		}
	}
	ours, theirs := declaredDimNames(merger.first), declaredDimNames(merger.second)
	for _, name := range inputDims {
		if _, isConnected := dims[name]; !isConnected && ours[name] {
			dims[name] = model.Named(uniqueName(name, func(name string) bool { return ours[name] || theirs[name] }))
			theirs[dims[name].Name()] = true
			merger.notef("Both models have a dimension %q, and no connection makes them equal, so the second model's is now %q.",
				name, dims[name])
		}
	}
	// A name is stale if the merged model would give it another meaning, and so is an expression over such a name.
	isStale := func(name string) bool {
		if d, isMapped := dims[name]; isMapped {
			return d.Name() != name
		}
		return ours[name]
	}
	for name := range theirs {
		_, isMapped := dims[name]
		isExpression := strings.ContainsAny(name, "+-*/%(")
		if !isMapped && (isStale(name) || isExpression && slices.ContainsFunc(identifierPattern.FindAllString(name, -1), isStale)) {
			dims[name] = model.Dim{}
		}
	}
	merger.second = replaceDims(merger.second, dims)
	return nil
}

var identifierPattern = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

func typeConflictError(c Connection, outputType, inputType model.Type) error {
	advice := "change one with `dim set` or `node add`"
	if recast := inputType; outputType.Kind == model.TensorKind {
		if recast.Elem = outputType.Elem; !outputType.Contradicts(recast) {
			advice = fmt.Sprintf("cast the output to %s first, with `output cast`", inputType.Elem)
		}
	}
	return fmt.Errorf("%q gives %s, and the second model's %q takes %s; %s", c.Output, outputType, c.Input, inputType, advice)
}

// matchDims records in dims the first model's dimension for each symbolic dimension of the connected input.
func (merger *modelMerger) matchDims(c Connection, outputType, inputType model.Type, inputDims []string, dims map[string]model.Dim) error {
	given, taken := tensorShape(outputType), tensorShape(inputType)
	for axis, d := range taken {
		var ours model.Dim
		if axis < len(given) {
			ours = given[axis]
		}
		size, isFixed := d.Size()
		earlier, isConnected := dims[d.Name()]
		switch {
		case isFixed && size >= 0 && len(given) > 0 && !isFixedDim(ours):
			merger.notef("Warning: %q is %s and the input %q requires %s, so the merged model runs only if axis %d has size %d.",
				c.Output, outputType, c.Input, inputType, axis, size)
		case !slices.Contains(inputDims, d.Name()):
		case isConnected && isFixedDim(earlier) && isFixedDim(ours) && earlier != ours:
			return fmt.Errorf("%q gives %s, and the second model's %q takes %s, but another connection or axis has set %s to %s",
				c.Output, outputType, c.Input, inputType, d, earlier)
		case !isConnected || earlier == model.Dim{} || isFixedDim(ours):
			dims[d.Name()] = ours
		}
	}
	return nil
}

func isFixedDim(d model.Dim) bool {
	_, isFixed := d.Size()
	return isFixed
}

// changeDeclarations applies change to each input, output and value_info of the main graph and its subgraphs.
func changeDeclarations(m *model.Model, change func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto) *model.Model {
	return changeGraphs(m.Graph(), func(_ *model.Graph, p *onnxpb.GraphProto) bool {
		return anyOf(changeEach(&p.Input, change), changeEach(&p.Output, change), changeEach(&p.ValueInfo, change))
	})
}

func declaredDimNames(m *model.Model) map[string]bool {
	names := map[string]bool{}
	changeDeclarations(m, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
		for _, d := range tensorShape(model.TypeFromProto(info.GetType())) {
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
		for axis, d := range tensorShape(t) {
			if now, isMapped := dims[d.Name()]; isMapped {
				tensorShape(t)[axis] = now
			}
		}
		return withType(info, t)
	})
}
