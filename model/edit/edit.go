// Package edit changes models. Each edit returns a new snapshot that shares all unchanged parts with the old snapshot,
// which is not modified. An edit that changes nothing returns the same model.
//
// Edits do not update gradients. After editing a model that has a loss, call UpdateGradients in package train.
package edit

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// changeRoot returns a snapshot with a modified root. Like changeGraph, it passes a shallow copy to change.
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
