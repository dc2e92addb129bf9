package eval_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/valuepb"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
)

// The cases are one-node models that internal/dev/reference/cases.py draws, with onnxruntime's outputs.

// families returns the names of each family's generators.
func families(tb testing.TB) map[string][]string {
	generators := map[string][]string{}
	for _, script := range Must(filepath.Glob(filepath.Join(Root(), "internal", "dev", "reference", "cases_*.py"))) {
		family := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(script), "cases_"), ".py")
		for _, match := range regexp.MustCompile(`@generator\s+def (\w+)`).FindAllSubmatch(Read(script), -1) {
			generators[family] = append(generators[family], string(match[1]))
		}
	}
	if len(generators) == 0 {
		tb.Fatal("no generators of cases were found")
	}
	return generators
}

// recordedCases fails unless each of a family's generators has some.
func recordedCases(tb testing.TB, family string) (cases []kernelCase) {
	path := Path("kernels/" + family + ".tar.gz")
	if _, err := os.Stat(path); err == nil {
		cases = readCases(tb, path)
	}
	for _, generator := range families(tb)[family] {
		if !slices.ContainsFunc(cases, func(c kernelCase) bool { return c.name == generator+"-0" }) {
			tb.Fatalf("%s has no recording; run python internal/dev/reference/cases.py %s", generator, family)
		}
	}
	return cases
}

func TestKernelsGiveTheRecordedOutputs(t *testing.T) {
	for family := range families(t) {
		t.Run(family, func(t *testing.T) { checkCases(t, recordedCases(t, family)) })
	}
}

func TestKernelsAgreeWithOnnxruntime(t *testing.T) {
	count := Must(strconv.Atoi(cmp.Or(os.Getenv("ONNXTUI_CASES"), "100")))
	for family := range families(t) {
		t.Run(family, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "cases.tar.gz")
			Ask[any](t, "cases.py", []map[string]any{{"Family": family, "Count": count, "Path": path}})
			checkCases(t, readCases(t, path))
		})
	}
}

type kernelCase struct {
	name    string
	model   *model.Model
	inputs  map[string]eval.Value
	outputs []array.Value
}

func readArchive(tb testing.TB, path string) map[string][]byte {
	files, archive := map[string][]byte{}, tar.NewReader(Must(gzip.NewReader(bytes.NewReader(Read(path)))))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		OK(tb, err)
		files[header.Name] = Must(io.ReadAll(archive))
	}
}

func readCases(tb testing.TB, path string) (cases []kernelCase) {
	files := readArchive(tb, path)
	for _, file := range slices.Sorted(maps.Keys(files)) {
		folder, isModel := strings.CutSuffix(file, "/model.onnx")
		if !isModel {
			continue
		}
		read := func(name string) []byte { return files[folder+"/"+name] }
		value := func(kind string, i int, port model.Port) array.Value {
			_, v, err := valuepb.Unmarshal(tb.Context(), read(fmt.Sprintf("%s_%d.pb", kind, i)), port.Type)
			OK(tb, err)
			return v
		}
		c := kernelCase{name: folder, model: Must(codec.Unmarshal(read("model.onnx"))), inputs: map[string]eval.Value{}}
		for i, port := range c.model.Graph().Inputs() {
			c.inputs[port.Name] = eval.ValueOf(value("input", i, port))
		}
		for i, port := range c.model.Graph().Outputs() {
			c.outputs = append(c.outputs, value("output", i, port))
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		tb.Fatalf("%s has no cases", path)
	}
	return cases
}

func checkCases(t *testing.T, cases []kernelCase) {
	for _, c := range cases {
		if problem := c.check(t); problem != "" {
			t.Errorf("%s: %s\n\t%s", c.name, problem, c)
		}
	}
}

func (c kernelCase) check(t *testing.T) string {
	outputs, err := eval.Run(t.Context(), c.model, c.inputs)
	if err != nil {
		return err.Error()
	}
	tolerance := Must(strconv.ParseFloat(c.model.Metadata()[0].Value, 64))
	types := Must(infer.Options{Fresh: true}.Run(t.Context(), c.model))
	for i, port := range c.model.Graph().Outputs() {
		got := raw.Of(outputs[port.Name])
		if problem := difference(got, c.outputs[i], tolerance); problem != "" {
			return port.Name + ": " + problem
		}
		if v, _ := c.model.Graph().Value(port.Name); types.Type(v).Contradicts(got.Type()) {
			return fmt.Sprintf("%s is %s, and inference says %s", port.Name, got.Type(), types.Type(v))
		}
	}
	return ""
}

func (c kernelCase) String() string {
	n := c.model.Graph().Node(0)
	version, _ := c.model.Opsets().Version(n.Domain())
	words := []string{fmt.Sprint(n.OpType(), "-", version)}
	for slot := range n.NumInputs() {
		if v, given := n.Input(slot); given {
			words = append(words, v.Type().Short())
		} else {
			words = append(words, "_")
		}
	}
	for _, a := range n.Attributes() {
		words = append(words, a.Name()+"="+a.String())
	}
	return strings.Join(words, " ")
}

// difference says how two values differ. Floats may differ by a share of the largest one.
func difference(got, want array.Value, tolerance float64) string {
	var gotArrays, wantArrays []*array.Array
	array.Each(got, func(a *array.Array) { gotArrays = append(gotArrays, a) })
	array.Each(want, func(a *array.Array) { wantArrays = append(wantArrays, a) })
	if got.Type().Kind != want.Type().Kind || len(gotArrays) != len(wantArrays) {
		return fmt.Sprintf("got %s with %d tensors, want %s with %d", got.Type(), len(gotArrays), want.Type(), len(wantArrays))
	}
	for i, a := range gotArrays {
		if problem := arrayDifference(a, wantArrays[i], tolerance); problem != "" {
			return problem
		}
	}
	return ""
}

func arrayDifference(got, want *array.Array, tolerance float64) string {
	switch {
	case got.Elem != want.Elem || !slices.Equal(got.Shape, want.Shape):
		return fmt.Sprintf("got %s, want %s", got, want)
	case got.Elem == model.String:
		return firstDifference(array.Data[string](got), array.Data[string](want), func(a, b string) bool { return a == b })
	case !got.Elem.IsFloat():
		gotInts, wantInts := array.Data[int64](got.As(model.Int64)), array.Data[int64](want.As(model.Int64))
		return firstDifference(gotInts, wantInts, func(a, b int64) bool { return a == b })
	}
	wanted, largest := array.Data[float64](want.As(model.Float64)), 0.0
	for _, v := range wanted {
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			largest = max(largest, math.Abs(v))
		}
	}
	return firstDifference(array.Data[float64](got.As(model.Float64)), wanted, func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= tolerance*largest
	})
}

func firstDifference[T any](got, want []T, agree func(a, b T) bool) string {
	for i := range got {
		if !agree(got[i], want[i]) {
			return fmt.Sprintf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
	return ""
}
