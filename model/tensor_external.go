package model

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"onnxtui/internal/base/raw"
)

// An ExternalRef locates a tensor's data in a file beside the model.
type ExternalRef struct {
	Location string
	Offset   int64
	Length   int64 // -1 if the reference gives none
}

// External returns the reference of a tensor whose storage is [ExternalStorage].
// Location is set even if a malformed number gives an error.
func (t Tensor) External() (ExternalRef, error) {
	ref := ExternalRef{Length: -1}
	var err error
	number := func(key, value string) int64 {
		n, parseErr := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if parseErr != nil || n < 0 {
			err = fmt.Errorf("the %s of its external data, %q, is not a byte count", key, value)
		}
		return n
	}
	for _, e := range raw.Of(t).GetExternalData() {
		switch key := e.GetKey(); key {
		case "location":
			ref.Location = e.GetValue()
		case "offset":
			ref.Offset = number(key, e.GetValue())
		case "length":
			ref.Length = number(key, e.GetValue())
		}
	}
	return ref, err
}

func (t Tensor) externalReader() (io.Reader, error) {
	ref, err := t.External()
	if err != nil {
		return nil, err
	}
	if t.tree.Source == nil {
		return nil, fmt.Errorf("data file %q %w", ref.Location, raw.ErrNoFolder)
	}
	file, err := t.tree.Source.DataFile(ref.Location)
	if err != nil {
		return nil, err
	}
	if ref.Length < 0 {
		ref.Length = t.Size()
	}
	if ref.Length > file.Size()-ref.Offset {
		return nil, fmt.Errorf("%q is too short: it has %d bytes, and the tensor needs %d from offset %d",
			ref.Location, file.Size(), ref.Length, ref.Offset)
	}
	return io.NewSectionReader(file, ref.Offset, ref.Length), nil
}
