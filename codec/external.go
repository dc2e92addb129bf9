package codec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"onnxtui/internal/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A dataFile is one location that external tensors name: open, or unusable.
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
	for _, location := range locations(raw.Of(m).Root) {
		section, err := sourceOf(m).DataFile(location)
		if err != nil {
			files = append(files, DataFile{Location: location, Err: err})
		} else {
			files = append(files, DataFile{Location: location, Size: section.Size()})
		}
	}
	return files
}

func locations(root *onnxpb.ModelProto) []string {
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

func (s *source) openDataFiles(m *model.Model) {
	s.byLocation = map[string]*dataFile{}
	for _, location := range locations(raw.Of(m).Root) {
		d := &dataFile{location: location}
		var path string
		if path, d.err = resolve(s.file.path, location); d.err == nil {
			d.file, d.err = openFile(path)
		}
		if d.err == nil {
			s.known[d.file.path] = d.file.info
		} else {
			d.file = nil
		}
		s.data, s.byLocation[location] = append(s.data, d), d
	}
}

func (s *source) DataFile(location string) (*io.SectionReader, error) {
	d := s.byLocation[location]
	switch {
	case s.file == nil:
		return nil, fmt.Errorf("data file %q %w", location, raw.ErrNoFolder)
	case d == nil:
		return nil, fmt.Errorf("data file %q was not named when the model was opened; save and open it again", location)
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

// resolve returns the path of the data file that a model at modelPath names.
// Links may lead into the model's folder, or into the one that the model's own
// link leads to, as in the Hugging Face cache.
func resolve(modelPath, location string) (string, error) {
	if !filepath.IsLocal(location) {
		return "", errors.New("its location must be a relative path inside the model's folder")
	}
	path := filepath.Join(filepath.Dir(modelPath), location)
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", withoutPath(err)
	}
	realModel, err := filepath.EvalSymlinks(modelPath)
	if inside(filepath.Dir(modelPath), target) || err == nil && inside(filepath.Dir(realModel), target) {
		return path, nil
	}
	return "", errors.New("it is a link that leads out of the model's folder; copy the file there")
}

func inside(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
