package codec

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Format is a file format for models. The zero Format selects the format by the file's extension.
type Format string

// The formats, named as the onnx package names them.
const (
	Binary    Format = "protobuf"
	JSON      Format = "json"
	TextProto Format = "textproto"
	ONNXText  Format = "onnxtxt"
)

var extensions = map[string]Format{
	".onnx": Binary, ".pb": Binary, ".json": JSON, ".onnxjson": JSON, ".onnxtxt": ONNXText, ".onnxtext": ONNXText,
	".txtpb": TextProto, ".textproto": TextProto, ".prototxt": TextProto, ".pbtxt": TextProto,
}

// FormatOf returns the format for a file's extension. For an unknown extension, it returns [Binary] and false.
func FormatOf(path string) (Format, bool) {
	if f, ok := extensions[strings.ToLower(filepath.Ext(path))]; ok {
		return f, true
	}
	return Binary, false
}

// ParseFormat takes a format's name or one of its extensions. The empty name gives the zero Format.
func ParseFormat(name string) (Format, error) {
	name = strings.ToLower(strings.TrimPrefix(name, "."))
	if f, ok := extensions["."+name]; ok {
		return f, nil
	}
	if !slices.Contains([]Format{"", Binary}, Format(name)) {
		return "", fmt.Errorf("there is no format %q; choose from %s, %s, %s and %s", name, Binary, JSON, TextProto, ONNXText)
	}
	return Format(name), nil
}

func (f Format) orFromExtension(path string) Format {
	if f == "" {
		f, _ = FormatOf(path)
	}
	return f
}
