package recording

import (
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
)

// padded ends each attention mask with zeros, as a batch of unequal texts does.
func padded(set feed.Set) feed.Set {
	for _, in := range set.Inputs {
		if a, isArray := in.Value.(*array.Array); isArray && strings.Contains(in.Name, "mask") {
			a.Range(a.Len()-a.Len()/4, a.Len()).Clear()
		}
	}
	return set
}

func TestNoHealthyModelIsBlamedForItsMasks(t *testing.T) {
	masks := 0
	for _, path := range slices.Concat(CorpusModels(t, "exports"), CorpusModels(t, "architectures")) {
		m := Must(codec.Load(path))
		r := Must(Options{}.Record(t.Context(), m, padded(Must(feed.Options{}.Build(t.Context(), m))), nil))
		if problems := r.Problems(); problems != nil {
			t.Errorf("%s: %s", path, problems[0].Message)
		}
		for v, recorded := range r.values {
			if recorded.IsBroken() {
				t.Errorf("%s: %q is marked as not finite", path, v.Name())
			} else if recorded.IsMask {
				masks++
			}
		}
	}
	if masks == 0 {
		t.Error("no model had a mask")
	}
}
