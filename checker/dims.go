package checker

import (
	"strconv"
	"strings"

	"onnxtui/model"
)

// knownSize returns a dimension's size, or -1 if the size is not a known positive number.
func knownSize(d model.Dim) int64 {
	if size, fixed := d.Size(); fixed && size > 0 {
		return size
	}
	return -1
}

func compatibleDims(a, b model.Dim) bool { return knownSize(a) < 0 || knownSize(b) < 0 || a == b }

func scaleDim(d model.Dim, factor int64) model.Dim {
	switch {
	case factor == 1:
		return d
	case knownSize(d) < 0 || factor < 0:
		return anySize
	}
	return model.Fixed(knownSize(d) * factor)
}

// numBlocks returns how many blocks of a size it takes to cover d.
func numBlocks(d model.Dim, size int64) model.Dim {
	if knownSize(d) < 0 || size < 1 {
		return anySize
	}
	return model.Fixed((knownSize(d)-1)/size + 1)
}

func shapeOf(dims ...model.Dim) []model.Dim { return dims }

func shapeText(dims []model.Dim) string {
	texts := make([]string, len(dims))
	for i, d := range dims {
		texts[i] = d.String()
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// parseInts parses the elements that inference knows, and is nil unless all are numbers.
func parseInts(elements []string) (values []int64) {
	for _, text := range elements {
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil
		}
		values = append(values, value)
	}
	return values
}
