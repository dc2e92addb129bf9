package runner

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/model"
	"onnxtui/model/train"
)

// A Class is one of a classifier's predictions.
type Class struct {
	Index int
	Label string // "" if the model has none
	Score float64
}

// TopClasses returns the best classes in the first row of an output, or nil if the output does not look like a classifier's.
func TopClasses(m *model.Model, output Value, count int) []Class {
	scores, labels := scoresOf(m, output)
	if len(scores) < 2 || output.NaN > 0 {
		return nil
	}
	var top []Class
	for i, score := range scores {
		at := slices.IndexFunc(top, func(c Class) bool { return c.Score < score })
		if at < 0 {
			at = len(top)
		}
		if at < count {
			top = slices.Insert(top, at, Class{Index: i, Score: score})[:min(len(top)+1, count)]
		}
	}
	for i := range top {
		if labels != nil {
			top[i].Label = labels[top[i].Index]
		}
	}
	return top
}

var scoreName = regexp.MustCompile(`(?i)logit|prob|score|class|softmax|predict`)

// spanName matches the logits of a question-answering model, which are by token and not by class.
var spanName = regexp.MustCompile(`(?i)start|end`)

func scoresOf(m *model.Model, output Value) (scores []float64, labels []string) {
	if s, isSequence := output.Data.(array.Sequence); isSequence && len(s.Items) > 0 {
		if zipped, isMap := s.Items[0].(array.Map); isMap && zipped.Values.Elem.IsFloat() {
			return array.Data[float64](zipped.Values.As(model.Float64)), Texts(zipped.Keys)
		}
	}
	a, isArray := output.Data.(*array.Array)
	if !isArray || !a.Elem.IsFloat() || a.Len() == 0 || a.Rank() < 2 || a.Shape[2:].Len() != 1 {
		return nil, nil
	}
	v, _ := m.Graph().Value(output.Name)
	producer, _, computed := v.Producer()
	if computed && train.Added(producer) { // a weight's next value
		return nil, nil
	}
	labels = labelsOf(m, a.Shape[1])
	isNamed := scoreName.MatchString(output.Name) && !spanName.MatchString(output.Name)
	if labels == nil && !isNamed && !takesImage(m) && (!computed || !strings.HasSuffix(producer.OpType(), "Softmax")) {
		return nil, nil
	}
	return array.Data[float64](a.Range(0, a.Shape[1]).As(model.Float64)), labels
}

func takesImage(m *model.Model) bool {
	inputs := m.Graph().Inputs()
	return len(inputs) == 1 && len(inputs[0].Type.Shape) == 4 && m.Graph().NumOutputs() == 1
}

// Texts formats each element of an array.
func Texts(a *array.Array) []string {
	switch {
	case a.Elem == model.String:
		return array.Data[string](a)
	case a.Elem == model.Complex64:
		return formatEach(array.Data[complex64](a), "%.4g")
	case a.Elem == model.Complex128:
		return formatEach(array.Data[complex128](a), "%.4g")
	case a.Elem.IsFloat():
		return formatEach(array.Data[float64](a.As(model.Float64)), "%.4g")
	case a.Elem.IsUnsigned():
		return formatEach(array.Data[uint64](a.As(model.Uint64)), "%d")
	}
	return formatEach(array.Data[int64](a.As(model.Int64)), "%d")
}

func formatEach[T any](values []T, format string) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = fmt.Sprintf(format, v)
	}
	return texts
}

var labelsKey = regexp.MustCompile(`(?i)label|class|categor|^names$`)

// labelsOf returns the first list of count labels in the metadata, or in an ai.onnx.ml classifier.
func labelsOf(m *model.Model, count int) []string {
	for _, entry := range m.Metadata() {
		if labelsKey.MatchString(entry.Key) {
			if labels := parseLabels(entry.Value); len(labels) == count {
				return labels
			}
		}
	}
	for n := range m.Graph().Nodes() {
		if !strings.HasSuffix(n.OpType(), "Classifier") {
			continue
		}
		for _, a := range n.Attributes() {
			labels := append(a.Texts(), formatEach(a.Ints(), "%d")...)
			if strings.HasPrefix(a.Name(), "classlabels") && len(labels) == count {
				return labels
			}
		}
	}
	return nil
}

// labelLiteral matches a JSON or Python string, or an integer.
var labelLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d+`)

// parseLabels parses a JSON or Python list or dict, or else labels separated by newlines or commas.
func parseLabels(text string) (labels []string) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		separator := ","
		if strings.Contains(text, "\n") {
			separator = "\n"
		}
		for label := range strings.SplitSeq(text, separator) {
			labels = append(labels, strings.TrimSpace(label))
		}
		return labels
	}
	for _, item := range labelLiteral.FindAllString(text, -1) {
		if item[0] == '"' || item[0] == '\'' {
			unquoted, _ := strconv.Unquote(`"` + strings.ReplaceAll(item[1:len(item)-1], `\'`, `'`) + `"`)
			item = cmp.Or(unquoted, item[1:len(item)-1])
		}
		labels = append(labels, item)
	}
	if text[0] == '[' {
		return labels
	}
	if byKey := labelsByIndex(labels, 0); byKey != nil {
		return byKey
	}
	return labelsByIndex(labels, 1)
}

// labelsByIndex takes a dict's keys and values, interleaved, and returns the labels in index order. indexSide is 0 if the keys are the
// indices, and 1 if the values are. It returns nil if that side is not a permutation of the indices.
func labelsByIndex(items []string, indexSide int) []string {
	labels, seen := make([]string, len(items)/2), map[int]bool{}
	for i := range labels {
		index, err := strconv.Atoi(items[2*i+indexSide])
		if err != nil || index < 0 || index >= len(labels) || seen[index] {
			return nil
		}
		labels[index], seen[index] = items[2*i+1-indexSide], true
	}
	return labels
}
