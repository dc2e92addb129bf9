// Package raw is the protobuf tree under a model.Model. It lets this module's
// packages reach the shared messages, which other programs must not see.
//
// Nothing reached through this package may be changed. An edit makes a
// [Shallow] copy of each message on the path to the change and shares the rest.
package raw

import (
	"errors"
	"io"
	"slices"

	"onnxtui/model/onnxpb"
)

// A Tree is one snapshot of a model: its messages and the data they refer to.
type Tree struct {
	Root *onnxpb.ModelProto

	// Source is what the first snapshot was read from, or nil.
	Source Source

	payloads []Payload
}

// A Source is an open model file and the data files beside it.
type Source interface {
	io.ReaderAt

	// DataFile returns the file that an external tensor's location names.
	DataFile(location string) (*io.SectionReader, error)

	// Folder returns the absolute path of the folder that locations are relative to, or "" if there is none.
	Folder() string

	// Path returns a path without symbolic links at which another program can read a data file, or the model file if
	// location is "". The result is "" if the file has been replaced or is in a text format.
	Path(location string) string

	// SiblingFiles returns the sizes, by location, of the files in the model's
	// folder and in that of a location.
	SiblingFiles(location string) map[string]int64
}

// ErrNoFolder is the error for external data of a model that was never in a file.
var ErrNoFolder = errors.New("cannot be found, because the model was not loaded from a folder")

// NewTree returns a tree whose tensors' stubs are indexes into payloads.
func NewTree(root *onnxpb.ModelProto, source Source, payloads []Payload) *Tree {
	return &Tree{Root: root, Source: source, payloads: payloads}
}

// WithRoot returns a snapshot that has other messages and the same data.
func (t *Tree) WithRoot(root *onnxpb.ModelProto) *Tree {
	return NewTree(root, t.Source, slices.Clip(t.payloads))
}

// A Ref holds a value that only [Of] reveals, even inside an exported type.
type Ref[T any] struct{ value T }

// NewRef hides value.
func NewRef[T any](value T) Ref[T] { return Ref[T]{value} }

func (r Ref[T]) reveal() T { return r.value }

// Of returns the underlying object of a part of the IR: the *Tree of a Model, the *NodeProto of a Node, and so on.
func Of[T any, Part interface{ reveal() T }](part Part) T { return part.reveal() }
