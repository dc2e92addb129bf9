package checker

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// maxMessageDepth is the nesting depth below the ModelProto that protobuf's C++ and Python parsers accept.
const maxMessageDepth = 100

func checkNesting(p *pass) {
	// Each subgraph takes three levels and each inner type two, so only a model with many of them needs the walk.
	const minDepthToWalk = 16
	levels, deepest := map[*model.Graph]int{}, 0
	for _, g := range p.graphs {
		if owner, nested := g.Owner(); nested {
			levels[g] = levels[owner.Graph()] + 1
		}
		deepest = max(deepest, levels[g])
	}
	for _, port := range append(p.model.Graph().DeclaredInputs(), p.model.Graph().Outputs()...) {
		for t, level := port.Type.Inner, 1; t != nil; t, level = t.Inner, level+1 {
			deepest = max(deepest, level)
		}
	}
	if deepest < minDepthToWalk {
		return
	}
	if depth := depthBelow(raw.Of(p.model).Root.ProtoReflect()); depth > maxMessageDepth {
		p.report(Place{}, "subgraphs or types are nested %d deep, which makes %d levels of protobuf messages; "+
			"the onnx package and onnxruntime cannot parse more than %d. Flatten the nesting, or move inner graphs into functions",
			deepest, depth, maxMessageDepth)
	}
}

func depthBelow(m protoreflect.Message) (depth int) {
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				depth = max(depth, 1+depthBelow(value.List().Get(i).Message()))
			}
		default:
			depth = max(depth, 1+depthBelow(value.Message()))
		}
		return true
	})
	return depth
}
