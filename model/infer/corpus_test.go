package infer_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/dim"
)

func fresh(t *testing.T, m *model.Model) *infer.Result {
	t.Helper()
	return Must(infer.Options{Fresh: true}.Run(t.Context(), m))
}

func isFull(t model.Type) bool { return t.Ranked && !slices.Contains(t.Shape, model.Dim{}) }

func count(total *int, holds bool) {
	if holds {
		*total++
	}
}

func TestConformanceOutputsResolveAsFarAsBefore(t *testing.T) {
	var outputs, types, ranks, full int
	for _, path := range CorpusModels(t, "public", "onnx") {
		m := Must(codec.Load(path))
		result := fresh(t, m)
		for _, out := range m.Graph().Outputs() {
			v, _ := m.Graph().Value(out.Name)
			got := result.Type(v)
			if got.Contradicts(out.Type) {
				t.Errorf("%s: %s is %s, want %s", filepath.Base(path), out.Name, got, out.Type)
			}
			if out.Type.Kind == model.TensorKind {
				outputs++
				count(&types, got.Elem != model.Undefined)
				count(&ranks, got.Ranked)
				count(&full, isFull(got))
			}
		}
		OK(t, codec.Close(m))
	}
	t.Logf("%d tensor outputs: %d types, %d ranks, %d full shapes", outputs, types, ranks, full)
	if types < 2305 || ranks < 2303 || full < 1975 {
		t.Error("inference has regressed from 2,305 types, 2,303 ranks and 1,975 full shapes")
	}
}

func TestExportsHaveTheShapesThatTheRuntimeGives(t *testing.T) {
	var recorded map[string][]struct {
		Dims   map[string]int64
		Values map[string][]int64
	}
	OK(t, json.Unmarshal(Read(Corpus(t, "exports", "shapes.json")), &recorded))
	var values, full int
	for name, settings := range recorded {
		m := Must(codec.Load(Corpus(t, "exports", name)))
		result := fresh(t, m)
		for _, setting := range settings {
			size := func(name string) dim.Expr { return dim.Const(setting.Dims[name]) }
			for valueName, want := range setting.Values {
				v, _ := m.Graph().Value(valueName)
				got := result.Type(v)
				values++
				count(&full, isFull(got))
				for i, d := range got.Shape {
					if n, ok := dim.Parse(d.Name(), size).Int(); ok {
						got.Shape[i] = model.Fixed(n)
					} else if d.Name() != "" {
						t.Errorf("%s: %q is no expression over the inputs' dims", name, d.Name())
					}
				}
				if got.Contradicts(model.TensorOf(got.Elem, model.Dims(want...)...)) {
					t.Errorf("%s: %s is %s, want %v at %v", name, valueName, result.Type(v), want, setting.Dims)
				}
			}
		}
		if declared := infer.Run(m); len(declared.Conflicts()) > 0 || len(infer.UnsupportedOps(m)) > 0 {
			t.Errorf("%s has conflicts %v and unsupported operators %v", name, declared.Conflicts(), infer.UnsupportedOps(m))
		}
	}
	t.Logf("%d of %d values have a full shape", full, values)
	if full < values {
		t.Error("every value must have a full shape")
	}
}

func TestNoFileTripsARule(t *testing.T) {
	for _, path := range CorpusModels(t) {
		if m, err := codec.Load(path); err == nil {
			if faults := append(infer.Run(m).Faults(), fresh(t, m).Faults()...); len(faults) > 0 {
				t.Errorf("%s: %v", path, faults)
			}
			Equal(t, infer.UnsupportedOps(m), slices.Sorted(maps.Keys(infer.Run(m).Unsupported())))
			OK(t, codec.Close(m))
		}
	}
}
