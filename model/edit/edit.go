// Package edit changes models. Each edit returns a new snapshot that shares
// all that it did not touch, and leaves the old one as it was. An edit that
// would change nothing returns the very same model.
//
// Edits know nothing of gradients. After one of a model that has a loss, call
// UpdateGradients in package train.
package edit

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// changeRoot and changeGraph hand change a shallow copy to assign to.
func changeRoot(m *model.Model, change func(*onnxpb.ModelProto)) *model.Model {
	root := raw.Shallow(raw.Of(m).Root)
	change(root)
	return model.Index(raw.Of(m).WithRoot(root), m)
}

func changeGraph(g *model.Graph, change func(*onnxpb.GraphProto)) *model.Model {
	p := raw.Shallow(raw.Of(g))
	change(p)
	return g.Rewrite(raw.NewRef(p))
}

// changeItem returns a list in which item i is a changed copy.
func changeItem[T any, M raw.Message[T]](list []M, i int, change func(M)) []M {
	item := raw.Shallow(list[i])
	change(item)
	return raw.Replace(list, i, item)
}
