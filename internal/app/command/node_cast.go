package command

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
)

func castInputs(n model.Node, l Line) (Result, error) {
	floats := edit.CastableFloats()
	i := slices.IndexFunc(floats, func(e model.Elem) bool { return strings.EqualFold(e.String(), l.Args[1]) })
	if i < 0 {
		return Result{}, fmt.Errorf("TYPE is one of %v, not %q", floats, l.Args[1])
	}
	edited, err := edit.CastInputs(infer.Run(n.Graph().Model()), n, floats[i])
	return Result{Model: edited, Summary: fmt.Sprintf("Cast the inputs of %s to %s", nodeLabel(n), floats[i])}, err
}
