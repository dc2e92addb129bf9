package onnxruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

const (
	// If a model holds more than maxInlineBytes of weights, weights of at least largeWeight become external data. A small weight may be a
	// shape, which onnxruntime's shape inference cannot read from external data.
	maxInlineBytes = 32 << 20
	largeWeight    = 64 << 10

	alignment = 64
)

// dataFolderFor returns the folder to which the locations of external data are relative. Since 1.21 that is the root of the file system,
// because onnxruntime rejects a location outside the folder. Older versions allow such a location, and always use the model's folder.
func dataFolderFor(version, modelFolder string) string {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && major == 1 && minor < 21 {
		return modelFolder
	}
	return filepath.VolumeName(modelFolder) + string(filepath.Separator)
}

// A weightLinker makes tensors refer to their data in existing files, as external data. It writes data that is in no file to a temporary
// file.
type weightLinker struct {
	dataFolder string // what locations are relative to
	ctx        context.Context
	tree       *raw.Tree
	paths      map[string]string // by location
	tempFile   *os.File
	size       int64
}

// linkWeights gives every tensor inline or external data, instead of the stub that stands for its unread data. It changes the tree's
// messages, so the tree must be a deep copy. Every external tensor gets a new location, since a location that the model chose could name
// any file under dataFolder.
func linkWeights(ctx context.Context, tree *raw.Tree, folder, dataFolder string) (bytes int64, err error) {
	l := &weightLinker{dataFolder: dataFolder, ctx: ctx, tree: tree, paths: map[string]string{}}
	all := &onnxpb.GraphProto{}
	raw.EachTensor(tree.Root, func(t *onnxpb.TensorProto) { all.Initializer = append(all.Initializer, t) })
	tensors := model.Index(tree.WithRoot(&onnxpb.ModelProto{Graph: all}), nil).Graph().Initializers()
	var inline int64
	for _, t := range tensors {
		size, _ := t.StoredSize() // a damaged tensor counts as 0 bytes
		if bytes += size; !tree.IsExternal(raw.Of(t)) {
			inline += size
		}
	}
	isInitializer := map[*onnxpb.TensorProto]bool{}
	for _, t := range tree.Root.GetGraph().GetInitializer() {
		isInitializer[t] = true
	}
	if l.tempFile, err = os.Create(filepath.Join(folder, "weights.data")); err != nil {
		return 0, err
	}
	defer l.tempFile.Close()
	for _, t := range tensors {
		isLarge := inline > maxInlineBytes && isInitializer[raw.Of(t)] && t.Size() >= largeWeight && t.Elem() != model.String
		move := l.inline
		if tree.IsExternal(raw.Of(t)) || isLarge && t.CheckData() == nil {
			move = l.link
		}
		if err := cmp.Or(move(t), ctx.Err()); err != nil {
			return 0, fmt.Errorf("the weight %q cannot be given to onnxruntime: %w", t.Name(), err)
		}
	}
	return bytes, l.tempFile.Close()
}

// inline reads the data of a tensor into its message.
func (l *weightLinker) inline(t model.Tensor) (err error) {
	message := raw.Of(t)
	payload := l.tree.Payload(message)
	if payload == nil {
		return nil
	}
	fields, _ := raw.CutStub(message.ProtoReflect().GetUnknown())
	records, err := io.ReadAll(l.tree.Read(payload.Records...))
	if payload.Compute != nil {
		var data io.Reader
		if data, err = payload.Compute(); err == nil {
			message.RawData, err = io.ReadAll(data)
		}
	}
	// Unknown fields are written as they are, so damaged data stays as onnxruntime would find it in the file.
	message.ProtoReflect().SetUnknown(append(fields, records...))
	return err
}

func (l *weightLinker) link(t model.Tensor) error {
	data, err := t.Reader()
	if err != nil {
		return err
	}
	path, span := l.locate(t, data)
	if path == "" {
		if span, err = l.write(data); err != nil {
			return err
		}
		path = l.tempFile.Name()
	}
	location, err := filepath.Rel(l.dataFolder, path)
	entries := []model.Entry{
		{Key: "location", Value: location},
		{Key: "offset", Value: strconv.FormatInt(span.Offset, 10)},
		{Key: "length", Value: strconv.FormatInt(span.Size, 10)},
	}
	message, placed := raw.Of(t), raw.WithoutData(raw.Of(t))
	placed.ExternalData = raw.Without(message.GetExternalData(), func(old *onnxpb.StringStringEntryProto) bool {
		return slices.ContainsFunc(entries, func(e model.Entry) bool { return e.Key == old.GetKey() })
	})
	for _, e := range entries {
		placed.ExternalData = append(placed.ExternalData, &onnxpb.StringStringEntryProto{Key: &e.Key, Value: &e.Value})
	}
	*message = onnxpb.TensorProto{
		Name: placed.Name, DataType: placed.DataType, Dims: placed.GetDims(),
		DataLocation: onnxpb.TensorProto_EXTERNAL.Enum(), ExternalData: placed.GetExternalData(),
	}
	return err
}

// locate returns the file in which another process can read a tensor's data, or "". data is from [model.Tensor.Reader].
func (l *weightLinker) locate(t model.Tensor, data io.Reader) (path string, span raw.Span) {
	section, isStored := data.(*io.SectionReader)
	if payload := l.tree.Payload(raw.Of(t)); !isStored || payload != nil && payload.Compute != nil {
		return "", span
	}
	var location string
	if t.Storage() == model.ExternalStorage {
		reference, _ := t.External() // Reader has parsed it without an error
		location = reference.Location
	}
	path, isKnown := l.paths[location]
	if !isKnown {
		if path = l.tree.Source.Path(location); filepath.VolumeName(path) != filepath.VolumeName(l.dataFolder) {
			path = ""
		}
		l.paths[location] = path
	}
	_, span.Offset, span.Size = section.Outer()
	return path, span
}

func (l *weightLinker) write(data io.Reader) (span raw.Span, err error) {
	const step = 8 << 20
	span.Offset = l.size + -l.size&(alignment-1)
	for to := io.NewOffsetWriter(l.tempFile, span.Offset); err == nil; {
		var written int64
		if written, err = io.CopyN(to, data, step); err == nil {
			err = l.ctx.Err()
		}
		span.Size += written
	}
	if l.size = span.End(); errors.Is(err, io.EOF) {
		return span, nil
	}
	return span, err
}
