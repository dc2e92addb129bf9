package transform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/checker"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/transform"
)

// A mixedSketch writes a graph of positive vectors in float32 and float16, whose arithmetic magnifies no error.
type mixedSketch struct {
	*rapid.T
	statements []string
	count      int
}

type mixedValue struct {
	name string
	elem model.Elem
}

func (s *mixedSketch) write(format string, args ...any) {
	s.statements = append(s.statements, fmt.Sprintf(format, args...))
}

func (s *mixedSketch) fresh(elem model.Elem) mixedValue {
	s.count++
	return mixedValue{fmt.Sprint("v", s.count), elem}
}

func (s *mixedSketch) node(elem model.Elem, format string, args ...any) mixedValue {
	v := s.fresh(elem)
	s.write(v.name+" = "+format, args...)
	return v
}

// pick returns one of the values in a type.
func (s *mixedSketch) pick(values []mixedValue, elem model.Elem) string {
	v := values[len(values)-1-rapid.IntRange(0, len(values)-1).Draw(s.T, "operand")]
	if v.elem != elem {
		v = s.node(elem, "Cast %s to=%d", v.name, elem)
	}
	return v.name
}

// body writes a subgraph that gives a value in a type, and returns its name.
func (s *mixedSketch) body(values []mixedValue, elem model.Elem, depth int, isLoop bool) string {
	name := s.fresh(elem).name
	s.write("graph %s {", name)
	if isLoop {
		carried := s.fresh(elem)
		s.write("input i%[1]s i64[]; input c%[1]s bool[]; input %[1]s %[2]s[3]; d%[1]s = Identity c%[1]s; output d%[1]s bool[]",
			carried.name, elem.Short())
		values = append(slices.Clip(values), carried)
	}
	values = s.nodes(values, depth+1)
	result := values[len(values)-1]
	if result.elem != elem {
		result = s.node(elem, "Cast %s to=%d", result.name, elem)
	}
	s.write("output %s %s[3]; }", result.name, elem.Short())
	return name
}

func (s *mixedSketch) nodes(values []mixedValue, depth int) []mixedValue {
	values = slices.Clip(values)
	for range rapid.IntRange(1, 8>>depth).Draw(s.T, "nodes") {
		elem := rapid.SampledFrom([]model.Elem{model.Float32, model.Float32, model.Float16}).Draw(s.T, "type")
		a := s.pick(values, elem)
		var v mixedValue
		switch kind := rapid.IntRange(0, 8-2*min(depth/2, 1)).Draw(s.T, "kind"); {
		case kind == 5:
			v = s.node(elem, "Cast %s to=%d", a, elem)
		case kind == 1 && elem == model.Float32:
			v = s.node(elem, "Celu %s", a)
		case kind == 2 && elem == model.Float32:
			v = s.node(elem, "local.Twice %s", a)
		case kind == 3:
			v = s.node(elem, "SequenceAt %s zero", s.node(elem, "SequenceConstruct %s", a).name)
		case kind == 4:
			v = s.node(elem, "Cast %s to=%d", s.node(elem, "Shape %s", a).name, elem)
			v = s.node(elem, "Mul %s %s", v.name, a)
		case kind == 7:
			v = s.node(elem, "If flag then_branch=@%s else_branch=@%s",
				s.body(values, elem, depth, false), s.body(values, elem, depth, false))
		case kind == 8:
			v = s.node(elem, "Loop trips _ %s body=@%s", a, s.body(values, elem, depth, true))
		default:
			v = s.node(elem, "Mean %s %s", a, s.pick(values, elem))
		}
		values = append(values, v)
	}
	return values
}

func TestAnyMixOfTypesConverts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &mixedSketch{T: t}
		s.write(localImport + `function Twice {; input v; w = Add v v; output w; }; input x f32[3]; input h f16[3]; input flag bool[]
			weight w f32[3] 0.3 0.7 1.1; weight zero i64[] 0; weight trips i64[] 2; px = Sigmoid x; ph = Sigmoid h`)
		values := s.nodes([]mixedValue{{"px", model.Float32}, {"ph", model.Float16}, {"w", model.Float32}}, 0)
		for i, v := range values {
			if i == len(values)-1 || rapid.Bool().Draw(t, "is an output") {
				s.write("output %s %s[3]", v.name, v.elem.Short())
			} else {
				s.write("declare %s %s[3]", v.name, v.elem.Short())
			}
		}
		t.Log(strings.Join(s.statements, "\n"))
		m := Sketch(strings.Join(s.statements, "\n"))
		if problems := checker.Check(m); checker.Count(problems, checker.Error) > 0 {
			t.Fatal("the sketch is invalid:", problems)
		}
		var nodes []model.Node
		for g := range m.Graphs() {
			nodes = slices.AppendSeq(nodes, g.Nodes())
		}
		some := rapid.SliceOfN(rapid.SampledFrom(nodes), 0, 3)
		options := transform.PrecisionOptions{ConvertIO: rapid.Bool().Draw(t, "io")}
		if rapid.Bool().Draw(t, "chooses") {
			options.Keep, options.Only = some.Draw(t, "keep"), some.Draw(t, "only")
		}
		expectConverted(t, m, options, rapid.SampledFrom([]model.Elem{model.Float16, model.BFloat16, model.Float32}).Draw(t, "to"), 0.03)
	})
}
