package codec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A dataFile is one location of external data. It has either an open file or an error.
type dataFile struct {
	location string
	file     *openedFile
	err      error
}

// A DataFile describes a file that a model's external tensors refer to.
type DataFile struct {
	Location string
	Size     int64
	Err      error // why it cannot be used; [fs.ErrNotExist] if it is missing
}

// DataFiles returns the data files that m refers to, in order of first use.
func DataFiles(m *model.Model) []DataFile {
	var files []DataFile
	for _, location := range dataLocations(raw.Of(m).Root) {
		section, err := sourceOf(m).DataFile(location)
		if err != nil {
			files = append(files, DataFile{Location: location, Err: err})
		} else {
			files = append(files, DataFile{Location: location, Size: section.Size()})
		}
	}
	return files
}

func dataLocations(root *onnxpb.ModelProto) []string {
	var list []string
	seen := map[string]bool{}
	raw.EachTensor(root, func(t *onnxpb.TensorProto) {
		if t.GetDataLocation() != onnxpb.TensorProto_EXTERNAL {
			return
		}
		location := ""
		for _, e := range t.GetExternalData() {
			if e.GetKey() == "location" {
				location = e.GetValue()
			}
		}
		if !seen[location] {
			seen[location] = true
			list = append(list, location)
		}
	})
	return list
}

// dataFile opens a location on first use. Load calls it for every location in the model. It returns nil if the source is not a file.
func (s *source) dataFile(location string) *dataFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.byLocation[location]
	if d != nil || s.file == nil {
		return d
	}
	d = &dataFile{location: location}
	var path string
	if path, d.err = resolve(s.file.path, location); d.err == nil {
		d.file, d.err = openFile(path)
	}
	if d.err == nil {
		s.seen[d.file.path] = d.file.info
	} else {
		d.file = nil
	}
	s.data, s.byLocation[location] = append(s.data, d), d
	return d
}

func (s *source) dataFiles() []*dataFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.data)
}

func (s *source) SiblingFiles(location string) map[string]int64 {
	sizes := map[string]int64{}
	for _, folder := range []string{".", filepath.Dir(location)} {
		if s.file == nil || !filepath.IsLocal(folder) {
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(s.Folder(), folder)) // an unreadable folder has no candidates
		for _, e := range entries {
			name := filepath.Join(folder, e.Name())
			info, err := os.Stat(filepath.Join(s.Folder(), name))
			if err == nil && info.Mode().IsRegular() && !os.SameFile(info, s.file.info) {
				sizes[name] = info.Size()
			}
		}
	}
	return sizes
}

func (s *source) DataFile(location string) (*io.SectionReader, error) {
	d := s.dataFile(location)
	switch {
	case s.file == nil:
		return nil, fmt.Errorf("data file %q %w", location, raw.ErrNoFolder)
	case errors.Is(d.err, fs.ErrNotExist):
		return nil, missingError(location)
	case d.err != nil:
		return nil, fmt.Errorf("data file %q cannot be used: %w", location, d.err)
	}
	return io.NewSectionReader(d.file, 0, d.file.info.Size()), nil
}

type missingError string

func (e missingError) Error() string {
	return fmt.Sprintf("data file %q is missing; put it beside the model", string(e))
}

func (missingError) Unwrap() error { return fs.ErrNotExist }
