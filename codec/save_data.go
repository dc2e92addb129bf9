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

// planDataFiles makes sure that each location leads, from the new place, to
// the data that it leads to now.
func (s *saver) planDataFiles() error {
	for _, location := range locations(raw.Of(s.model).Root) {
		_, err := s.src.DataFile(location)
		if err == nil {
			err = s.bringAlong(s.src.dataFile(location))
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

// keepReferences plans for data that cannot be read. ReplaceData is no consent to
// a foreign file in its place, since there is nothing to replace that file with.
func (s *saver) keepReferences(location string, unreadable error) error {
	s.report.Warnings = append(s.report.Warnings, unreadable.Error()+"; the references to it are kept")
	// A model without a folder has no data but what its caller puts beside it, and a
	// file that we opened or saved before refers to the data beside it already.
	if _, known := s.src.recall(s.target); known || s.src.file == nil || !filepath.IsLocal(location) {
		return nil
	}
	path := filepath.Join(filepath.Dir(s.target), location)
	if path == s.target {
		return errDataFileName
	}
	there, err := os.Stat(path)
	own, _ := os.Stat(filepath.Join(filepath.Dir(s.src.file.path), location))
	if err == nil && !there.IsDir() && !os.SameFile(there, own) {
		return fmt.Errorf("it would read its weights from %s, which already exists and may be another model's; "+
			"save in another folder, or first mend this: %w", path, unreadable)
	}
	return nil
}

func (s *saver) bringAlong(d *dataFile) error {
	folder := filepath.Dir(s.target)
	path := filepath.Join(folder, d.location)
	if path == s.target {
		return errDataFileName
	}
	if slices.ContainsFunc(s.outputs, func(o *output) bool { return o.path == path }) {
		return nil // another spelling of the same location
	}
	if !leadsInside(folder, filepath.Dir(path)) {
		return fmt.Errorf("data file %q would be written through a link that leads out of the folder; save elsewhere", d.location)
	}
	var content rope
	content.addSpans(d.file, raw.Span{Size: d.file.info.Size()})
	there, err := os.Stat(path)
	if err == nil {
		same := os.SameFile(there, d.file.info) || s.holds(path, content)
		// The saved model is never a link, so from then on a link to its data
		// may not lead out of the folder. Such a link gives way to a copy.
		if same && leadsInside(folder, path) {
			return nil
		}
		if same {
			s.report.Warnings = append(s.report.Warnings, fmt.Sprintf("%s was a link that leads out of the folder, which the saved model could not follow; it is now a copy", d.location))
		}
		if !same && !s.ReplaceData {
			return fmt.Errorf("%s %w", path, ErrDataExists)
		}
	}
	s.add(path, there, content, d.file)
	s.report.DataFiles = append(s.report.DataFiles, d.location)
	return nil
}

// leadsInside reports whether as much of path as exists ends inside folder.
func leadsInside(folder, path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil && path != folder {
		return leadsInside(folder, filepath.Dir(path))
	}
	return inside(folder, target)
}

// planComputedData gives a data file of its own to computed data that stands
// in for external data. It returns the tensors that refer to it.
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
	location := s.placeNewData(content)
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

var dots = regexp.MustCompile(`\.\.+`)

// placeNewData returns the first name that is free or already holds content.
func (s *saver) placeNewData(content rope) string {
	used := locations(raw.Of(s.model).Root)
	for i := 0; ; i++ {
		// The reference refuses a location that has two dots in a row.
		location := dots.ReplaceAllString(filepath.Base(s.target)+strings.TrimPrefix(fmt.Sprint(".", i), ".0")+".data", ".")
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
		if info.Mode().IsRegular() && s.holds(path, content) {
			return location
		}
	}
}

// holds reports whether the file at path has exactly this content.
func (s *saver) holds(path string, content rope) bool {
	f, err := openFile(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.handle.Close() }()
	progress := meter{ctx: s.meter.ctx, progress: s.Progress, total: content.size}
	return f.info.Size() == content.size && content.writeTo(&comparer{with: f.handle}, &progress) == nil
}

// A comparer fails at the first write that differs from what it reads.
type comparer struct {
	with   io.Reader
	buffer []byte
}

func (c *comparer) Write(p []byte) (int, error) {
	c.buffer = slices.Grow(c.buffer[:0], len(p))[:len(p)]
	if _, err := io.ReadFull(c.with, c.buffer); err != nil || !bytes.Equal(p, c.buffer) {
		return 0, ErrDataExists
	}
	return len(p), nil
}
