package outline

import (
	"strings"

	"onnxtui/model"
)

// PythonSource returns the line of Python that produced a node, from the stack trace that the dynamo exporter records. It prefers the
// innermost frame outside torch itself.
func PythonSource(n model.Node) (file, code string) {
	for _, e := range n.Metadata() {
		if e.Key != "pkg.torch.onnx.stack_trace" {
			continue
		}
		outside := false
		for frame := range strings.SplitSeq(e.Value, `File "`) {
			path, rest, isFrame := strings.Cut(frame, `", line `)
			isTorch := strings.Contains(path, "torch/nn/") || strings.Contains(path, "torch/fx/")
			if !isFrame || isTorch && outside {
				continue
			}
			outside = !isTorch
			place, line, _ := strings.Cut(rest, "\n")
			line, _, _ = strings.Cut(strings.TrimSpace(line), "\n")
			file, code = path[strings.LastIndexAny(path, `/\`)+1:]+":"+strings.Replace(place, ",", "", 1), line
		}
	}
	return file, code
}
