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

// dataFolderFor returns the root of the file system, since onnxruntime rejects a location outside the data folder. Versions before 1.21
// allow such a location, and always use the model's folder.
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

// linkWeights replaces the stub of every tensor with inline or external data. The tree must share no messages. Every external tensor gets
// a new location, since a location that the model chose could name any file under dataFolder.
func linkWeights(ctx context.Context, tree *raw.Tree, folder, dataFolder string) (bytes int64, err error) {
	p := &weightLinker{dataFolder: dataFolder, ctx: ctx, tree: tree, paths: map[string]string{}}
	all := &onnxpb.GraphProto{}
	raw.EachTensor(tree.Root, func(t *onnxpb.TensorProto) { all.Initializer = append(all.Initializer, t) })
	tensors := model.Index(tree.WithRoot(&onnxpb.ModelProto{Graph: all}), nil).Graph().Initializers()
	var inline int64
	for _, t := range tensors {
		size, _ := t.StoredSize() // a damaged tensor counts for nothing
		if bytes += size; !tree.IsExternal(raw.Of(t)) {
			inline += size
		}
	}
	isInitializer := map[*onnxpb.TensorProto]bool{}
	for _, t := range tree.Root.GetGraph().GetInitializer() {
		isInitializer[t] = true
	}
	if p.tempFile, err = os.Create(filepath.Join(folder, "weights.data")); err != nil {
		return 0, err
	}
	defer p.tempFile.Close()
	for _, t := range tensors {
		isLarge := inline > maxInlineBytes && isInitializer[raw.Of(t)] && t.Size() >= largeWeight && t.Elem() != model.String
		move := p.inline
		if tree.IsExternal(raw.Of(t)) || isLarge && t.CheckData() == nil {
			move = p.link
		}
		if err := cmp.Or(move(t), ctx.Err()); err != nil {
			return 0, fmt.Errorf("the weight %q cannot be given to onnxruntime: %w", t.Name(), err)
		}
	}
	return bytes, p.tempFile.Close()
}

// inline reads the data of a tensor into its message.
func (p *weightLinker) inline(t model.Tensor) (err error) {
	message := raw.Of(t)
	payload := p.tree.Payload(message)
	if payload == nil {
		return nil
	}
	fields, _ := raw.CutStub(message.ProtoReflect().GetUnknown())
	records, err := io.ReadAll(p.tree.Read(payload.Records...))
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

func (p *weightLinker) link(t model.Tensor) error {
	data, err := t.Reader()
	if err != nil {
		return err
	}
	path, span := p.locate(t, data)
	if path == "" {
		if span, err = p.write(data); err != nil {
			return err
		}
		path = p.tempFile.Name()
	}
	location, err := filepath.Rel(p.dataFolder, path)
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
func (p *weightLinker) locate(t model.Tensor, data io.Reader) (path string, span raw.Span) {
	section, isStored := data.(*io.SectionReader)
	if payload := p.tree.Payload(raw.Of(t)); !isStored || payload != nil && payload.Compute != nil {
		return "", span
	}
	var location string
	if t.Storage() == model.ExternalStorage {
		reference, _ := t.External() // it has been read
		location = reference.Location
	}
	path, isKnown := p.paths[location]
	if !isKnown {
		if path = p.tree.Source.Path(location); filepath.VolumeName(path) != filepath.VolumeName(p.dataFolder) {
			path = ""
		}
		p.paths[location] = path
	}
	_, span.Offset, span.Size = section.Outer()
	return path, span
}

func (p *weightLinker) write(data io.Reader) (span raw.Span, err error) {
	const step = 8 << 20
	span.Offset = p.size + -p.size&(alignment-1)
	for to := io.NewOffsetWriter(p.tempFile, span.Offset); err == nil; {
		var written int64
		if written, err = io.CopyN(to, data, step); err == nil {
			err = p.ctx.Err()
		}
		span.Size += written
	}
	if p.size = span.End(); errors.Is(err, io.EOF) {
		return span, nil
	}
	return span, err
}
