package compare_test

import (
	"testing"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

func madeUp(t *testing.T, m *model.Model) map[string]eval.Value {
	return Must(feed.Options{}.Build(t.Context(), m)).Values()
}

func run(t *testing.T, a, b *model.Model, inputs map[string]eval.Value) *compare.Report {
	t.Helper()
	r, err := compare.Options{}.Run(t.Context(), compare.Side{Model: a}, compare.Side{Model: b}, inputs)
	OK(t, err)
	return r
}
