package codec

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"onnxtui/internal/base/display"
)

// ErrTruncated is the error, to be tested with errors.Is, for a truncated model file.
var ErrTruncated = errors.New("the file is truncated")

var errEmpty = errors.New("the file is empty; download or export it again")

// A fileSignature recognizes a kind of file that is often mistaken for an ONNX model. The pattern is matched against the
// file's first bytes, with each byte read as one character.
type fileSignature struct {
	pattern string
	advice  string
}

var textSignatures = []fileSignature{
	{`^version https://git-lfs`, "this is a Git LFS pointer, not the model; run `git lfs pull` to fetch it"},
	{`(?i)^(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)`,
		"this is an HTML or XML page, not a model; download the raw file rather than the page about it"},
	{`^\s*node\s*\{\s*name:.*\s*op:`, "this is a TensorFlow graph, not an ONNX model; convert it with tf2onnx"},
}

var otherSignatures = []fileSignature{
	{`(?s)^PK\x03\x04.*(\.pkl|/byteorder|/version)`, "this is a PyTorch checkpoint, not an ONNX model; export it with torch.onnx.export"},
	{`^PK\x03\x04`, "this is a zip archive, as PyTorch and Keras save, not an ONNX model; unpack it or export it to ONNX"},
	{`^\x80[\x02-\x05]`, "this is a Python pickle, as PyTorch and scikit-learn save, not an ONNX model; export it to ONNX"},
	{`(?s)^....ORTM`,
		"this is onnxruntime's own .ort format, which cannot be converted back to ONNX; open the .onnx file that it was made from"},
	{`(?s)^....TFL3`, "this is a TFLite model; convert it with tf2onnx --tflite"},
	{`^GGUF`, "this is a GGUF file for llama.cpp, not an ONNX model; export the original model to ONNX"},
	{`(?s)^....\x00{4}\{\s*"`, "this is a safetensors file, which holds weights but no graph; export the model to ONNX"},
	{`^\x89HDF`, "this is an HDF5 file, as Keras saves, not an ONNX model; convert it with tf2onnx"},
	{`^\x93NUMPY`, "this is a numpy array, not a model; open the .onnx file"},
	{`^(\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d)|(?s)^.{257}ustar`, "this is a compressed file or an archive; unpack it first"},
	{`(?s)^(\x0a.{1,5}\x0a|\x08\x01\x12.{1,5}\x0a).*(Placeholder|Const|NoOp|VarHandleOp)`,
		"this is a TensorFlow graph, not an ONNX model; convert it with tf2onnx"},
	{`^(\xef\xbb\xbf)?\s*(#.*\n\s*)*(ir_version\s*:|graph\s*\{|producer_name\s*:)`,
		"this is protobuf text, which runtimes do not load; open it with --format textproto, and `onnxtui convert` makes it binary"},
	{`^(\xef\xbb\xbf)?\s*(\{\s*"|<\s*ir_version)`,
		"this is JSON or other text, not a binary model; if it describes a model, open it with --format json or --format onnxtxt"},
}

// matchSignature returns the advice of the first signature that matches the start of a file, or nil.
func matchSignature(start []byte, signatures []fileSignature) error {
	characters := make([]rune, min(len(start), 2<<10))
	for i := range characters {
		characters[i] = rune(start[i])
	}
	for _, f := range signatures {
		if regexp.MustCompile(f.pattern).MatchString(string(characters)) {
			return errors.New(f.advice)
		}
	}
	return nil
}

// diagnose says what a file that failed to parse is, and what to do about it.
func diagnose(file *io.SectionReader, corruption *corruptionError) error {
	if file.Size() == 0 {
		return errEmpty
	}
	head, err := io.ReadAll(io.LimitReader(file, 2<<10))
	if err != nil {
		return err
	}
	if err := matchSignature(head, slices.Concat(textSignatures, otherSignatures)); err != nil {
		return err
	}
	const irVersionTag = 0x08
	startsAsModel := head[0] == irVersionTag && (len(head) == 1 || head[1] < 0x80) || corruption.number == graphField
	switch {
	case corruption.nested, startsAsModel && !corruption.noGraph && corruption.missing == 0:
		return fmt.Errorf("the model is damaged at byte %s of %s; download or export it again, and copy it in binary mode",
			display.Count(corruption.offset), display.Count(file.Size()))
	case startsAsModel && corruption.missing > 0 && corruption.missing < 1<<40:
		return fmt.Errorf("%w: it stops at byte %s, and at least %s is missing; download or copy it again",
			ErrTruncated, display.Count(file.Size()), display.Bytes(corruption.missing))
	case startsAsModel && corruption.noGraph:
		return errors.New("the file holds no graph, so it is truncated or is another kind of protobuf, such as a tensor; " +
			"open the model itself")
	}
	return errors.New("this is not an ONNX model; open the .onnx file itself, not its data file or another format")
}
