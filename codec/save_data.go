package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// ErrDataExists is the error, to be tested with [errors.Is], for a save that
// would replace a different data file of the same name.
var ErrDataExists = errors.New("already exists with other content, and other models may use it")

// planDataFiles makes sure that each external data location resolves to the same data from the target folder.
func (s *saver) planDataFiles() error {
	for _, location := range dataLocations(raw.Of(s.model).Root) {
		_, err := s.src.DataFile(location)
		if err == nil {
			err = s.planCopy(s.src.dataFile(location))
		} else {
			err = s.keepReferences(location, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errDataFileName = errors.New("the model's data file has that name; choose another")

// keepReferences handles external data that cannot be read. It fails if an unrelated file is at that location in the
// target folder, even with ReplaceData, because there is no data to replace that file with.
func (s *saver) keepReferences(location string, unreadable error) error {
	s.report.Warnings = append(s.report.Warnings, unreadable.Error()+"; the references to it are kept")
	// No check is needed in two cases. A model that was never in a file has only the data that the caller puts beside it.
	// A target that was opened or saved before already refers to the data beside it.
	if _, known := s.src.lastSeen(s.target); known || s.src.file == nil || !filepath.IsLocal(location) {
		return nil
	}
	path := filepath.Join(filepath.Dir(s.target), location)
	if path == s.target {
		return errDataFileName
	}
	existing, err := os.Stat(path)
	own, _ := os.Stat(filepath.Join(filepath.Dir(s.src.file.path), location))
	if err == nil && !existing.IsDir() && !os.SameFile(existing, own) {
		return fmt.Errorf("it would read its weights from %s, which already exists and may be another model's; "+
			"save in another folder, or first fix this: %w", path, unreadable)
	}
	return nil
}

func (s *saver) planCopy(d *dataFile) error {
	folder := filepath.Dir(s.target)
	path := filepath.Join(folder, d.location)
	if path == s.target {
		return errDataFileName
	}
	if slices.ContainsFunc(s.outputs, func(o *output) bool { return o.path == path }) {
		return nil // another spelling of the same location
	}
	if !resolvesInside(folder, filepath.Dir(path)) {
		return fmt.Errorf("data file %q would be written through a link that leads out of the folder; save elsewhere", d.location)
	}
	var content rope
	content.addSpans(d.file, raw.Span{Size: d.file.info.Size()})
	existing, err := os.Stat(path)
	if err == nil {
		same := os.SameFile(existing, d.file.info) || s.hasContent(path, content)
		// The saved model is a regular file, so its data may not be a link that points out of the folder. Such a link is
		// replaced by a copy.
		if same && resolvesInside(folder, path) {
			return nil
		}
		if same {
			s.report.Warnings = append(s.report.Warnings,
				d.location+" was a link that leads out of the folder, which the saved model could not follow; it is now a copy")
		}
		if !same && !s.ReplaceData {
			return fmt.Errorf("%s %w", path, ErrDataExists)
		}
	}
	s.add(path, existing, content, d.file)
	s.report.DataFiles = append(s.report.DataFiles, d.location)
	return nil
}

// resolvesInside reports whether the longest existing prefix of path resolves to a place inside folder.
func resolvesInside(folder, path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil && path != folder {
		return resolvesInside(folder, filepath.Dir(path))
	}
	return isInside(folder, target)
}

// planComputedData plans a new data file for the computed payloads that must be external. It maps each of their tensors to
// a copy that refers to the new file.
func (s *saver) planComputedData() (map[*onnxpb.TensorProto]*onnxpb.TensorProto, error) {
	const alignment = 4 << 10
	tree := raw.Of(s.model)
	var content rope
	spans := map[*onnxpb.TensorProto]raw.Span{}
	raw.EachTensor(tree.Root, func(t *onnxpb.TensorProto) {
		if p := tree.Payload(t); p != nil && p.External {
			content.addBytes(make([]byte, -content.size&(alignment-1)))
			spans[t] = raw.Span{Offset: content.size, Size: p.Size}
			content.addComputed(p)
		}
	})
	moved := map[*onnxpb.TensorProto]*onnxpb.TensorProto{}
	if len(spans) == 0 {
		return moved, nil
	}
	location := s.chooseDataLocation(content)
	entry := func(key, value string) *onnxpb.StringStringEntryProto {
		return &onnxpb.StringStringEntryProto{Key: &key, Value: &value}
	}
	for t, span := range spans {
		moved[t] = raw.WithoutData(t)
		moved[t].DataLocation = onnxpb.TensorProto_EXTERNAL.Enum()
		moved[t].ExternalData = append(moved[t].ExternalData, entry("location", location),
			entry("offset", strconv.FormatInt(span.Offset, 10)), entry("length", strconv.FormatInt(span.Size, 10)))
	}
	return moved, s.meter.ctx.Err()
}

var repeatedDots = regexp.MustCompile(`\.\.+`)

// chooseDataLocation returns the first data file name that is unused or already has this content.
func (s *saver) chooseDataLocation(content rope) string {
	used := dataLocations(raw.Of(s.model).Root)
	for i := 0; ; i++ {
		// The onnx package rejects a location that contains "..".
		location := repeatedDots.ReplaceAllString(filepath.Base(s.target)+strings.TrimPrefix(fmt.Sprint(".", i), ".0")+".data", ".")
		path := filepath.Join(filepath.Dir(s.target), location)
		if slices.ContainsFunc(used, func(other string) bool { return filepath.Clean(other) == location }) {
			continue
		}
		info, err := os.Lstat(path)
		if err != nil {
			s.add(path, nil, content, s.src.file)
			s.report.DataFiles = append(s.report.DataFiles, location)
			return location
		}
		if info.Mode().IsRegular() && s.hasContent(path, content) {
			return location
		}
	}
}

// hasContent reports whether the file at path has exactly this content.
func (s *saver) hasContent(path string, content rope) bool {
	f, err := openFile(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.handle.Close() }()
	progress := progressMeter{ctx: s.meter.ctx, progress: s.Progress, total: content.size}
	return f.info.Size() == content.size && content.writeTo(&compareWriter{expected: f.handle}, &progress) == nil
}

// A compareWriter fails at the first write that differs from the bytes in expected.
type compareWriter struct {
	expected io.Reader
	buffer   []byte
}

func (c *compareWriter) Write(p []byte) (int, error) {
	c.buffer = slices.Grow(c.buffer[:0], len(p))[:len(p)]
	if _, err := io.ReadFull(c.expected, c.buffer); err != nil || !bytes.Equal(p, c.buffer) {
		return 0, ErrDataExists
	}
	return len(p), nil
}
