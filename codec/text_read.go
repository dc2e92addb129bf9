package codec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"onnxtui/codec/internal/syntax"
	"onnxtui/internal/base/display"
	"onnxtui/model/onnxpb"
)

// maxTextSize bounds a text file, which is read whole.
const maxTextSize = 1 << 30

// hasComments reports whether a text that parses has a # outside its strings.
func hasComments(text []byte) bool {
	var quote byte // that opened the current string
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == 0 && c == '#':
			return true
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		case c == '\\':
			i++
		}
	}
	return false
}

// transcode parses a text source, and replaces its content with the same model in binary.
func (s *source) transcode(format Format) error {
	if s.size > maxTextSize {
		return fmt.Errorf("it is %s, and a text form may have %s; convert it with the onnx package",
			display.Bytes(s.size), display.Bytes(maxTextSize))
	}
	text, err := io.ReadAll(transform.NewReader(io.NewSectionReader(s.content, 0, s.size), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	root, err := format.parse(text)
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return errEmpty
	case err != nil && text[0] == '\x08':
		return fmt.Errorf("this looks like a binary model, and not %s; rename it to .onnx, or give --format protobuf", format)
	case err != nil:
		return cmp.Or(matchSignature(text, textSignatures), fmt.Errorf("it is not a model in the %s form: %w", format, err))
	case root.Graph == nil:
		return errors.New("it holds no graph, so it is not a model")
	}
	data, err := proto.Marshal(root)
	s.content, s.size, s.format, s.hasComments = bytes.NewReader(data), int64(len(data)), format, hasComments(text)
	return err
}

var libraryPrefix = regexp.MustCompile(`^proto:[\s\x{a0}]*`)

func (f Format) parse(text []byte) (root *onnxpb.ModelProto, err error) {
	switch root = (&onnxpb.ModelProto{}); f {
	case ONNXText:
		return syntax.Parse(string(text))
	case JSON:
		err = protojson.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal(text, root)
	default:
		err = prototext.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal(text, root)
	}
	if err != nil {
		return nil, errors.New(display.Truncate(libraryPrefix.ReplaceAllString(err.Error(), ""), 300))
	}
	return root, nil
}
