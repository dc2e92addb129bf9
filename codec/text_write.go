package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"onnxtui/codec/internal/syntax"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// maxSizeForText bounds the binary size of a model that is to become text, which is made in memory.
const maxSizeForText = 192 << 20

// Text returns a graph in ONNX's text syntax; for a function's body it returns the function. It reads no file, so it omits the data of
// tensors that are not in memory. If elide is positive, it also omits the data of tensors that have more than elide elements.
func Text(g *model.Graph, elide int64) string {
	if _, nested := g.Owner(); !nested && g.Function() != nil {
		return syntax.Options{Elide: elide}.Function(raw.Of(g.Function()))
	}
	return syntax.Options{Elide: elide}.Graph(raw.Of(g))
}

// prototext varies its spacing between builds on purpose. extraSpace finds the optional space, so that the output is stable.
var extraSpace = regexp.MustCompile(`(?m)^( *\w+:)  `)

func (f Format) print(root *onnxpb.ModelProto) ([]byte, error) {
	switch f {
	case ONNXText:
		return []byte(syntax.Options{}.Model(root)), nil
	case JSON:
		compact, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(withValidUTF8(root))
		var text bytes.Buffer
		if err == nil {
			err = json.Indent(&text, compact, "", "  ")
		}
		return append(text.Bytes(), '\n'), err
	default:
		text, err := prototext.MarshalOptions{Indent: "  "}.Marshal(root)
		return extraSpace.ReplaceAll(text, []byte("$1 ")), err
	}
}

// asText converts the planned binary content to a text format.
func (s *saver) asText(binary rope, format Format) (text rope, err error) {
	switch root := raw.Of(s.model).Root; {
	case root == s.src.root && format == s.src.format:
		text.addSpans(s.src.file, raw.Span{Size: s.src.file.info.Size()})
		return text, nil
	case binary.size > maxSizeForText:
		return text, fmt.Errorf("it is %s, and at most %s can be written as text; move its weights to external data, or elide them",
			display.Bytes(binary.size), display.Bytes(maxSizeForText))
	}
	var data bytes.Buffer
	root := &onnxpb.ModelProto{}
	if err = binary.writeTo(&data, &progressMeter{ctx: s.meter.ctx}); err == nil {
		err = parse(data.Bytes(), root)
	}
	if err != nil {
		return text, err
	}
	printed, err := format.print(root)
	if err == nil {
		err = s.checkLoss(format, root, printed)
	}
	text.addBytes(printed)
	return text, err
}

// checkLoss parses the printed text again, and fails if information was lost, unless AllowLoss is set.
func (s *saver) checkLoss(format Format, root *onnxpb.ModelProto, text []byte) error {
	back, err := format.parse(text)
	if err != nil {
		return fmt.Errorf("the %s form cannot hold this model: %w", format, err)
	}
	lost := lostFields(root, back)
	if s.src.hasComments && s.target == s.src.file.path {
		lost = append(lost, "the file's comments")
	}
	if len(lost) == 0 {
		return nil
	}
	if s.AllowLoss {
		s.report.Warnings = append(s.report.Warnings, "left out "+strings.Join(lost, ", "))
		return nil
	}
	return fmt.Errorf("the %s form %w %s", format, ErrLossy, strings.Join(lost, ", "))
}

// elidedText prints m without the data of tensors that have more than maxElements elements. It reads only the smaller tensors.
func elidedText(m *model.Model, maxElements int64) (text rope) {
	tree := raw.Of(m)
	root := proto.CloneOf(tree.Root)
	raw.EachTensor(root, func(t *onnxpb.TensorProto) {
		p := tree.Payload(t)
		if p != nil && p.Records != nil && model.NewRawTensor(model.Bool, nil, t.GetDims()...).Len() <= maxElements {
			// Data that cannot be read stays elided.
			data, err := io.ReadAll(tree.Read(p.Records...))
			if err == nil && (proto.UnmarshalOptions{Merge: true}).Unmarshal(data, t) == nil {
				t.ProtoReflect().SetUnknown(nil)
			}
		}
	})
	text.addBytes([]byte(syntax.Options{Elide: maxElements}.Model(root)))
	return text
}
