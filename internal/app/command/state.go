package command

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/npy"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/stats"
	"onnxtui/model/train"
)

// loadState loads a training loop's state from a file that numpy.savez wrote.
func loadState(m *model.Model, l Line) (result Result, err error) {
	path := l.Args[0]
	if err := l.loadContent(path); err != nil {
		return Result{}, err
	}
	members, err := npy.Members(bytes.NewReader(l.Content), int64(len(l.Content)))
	if err != nil {
		return Result{}, fmt.Errorf("%s %w; write one with numpy.savez(path, **state)", path, err)
	}
	setup, err := train.Read(m)
	if err != nil {
		return Result{}, err
	}
	s := newStateLoader(m.Graph(), setup)
	for _, member := range members {
		if err := s.add(l.ctx, member); err != nil {
			return Result{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(s.values) == 0 {
		return Result{}, fmt.Errorf("%s names no weight of this model; it holds %s",
			path, display.List(append(s.unknown, "nothing else"), 4))
	}
	result = Result{Summary: fmt.Sprintf("Loaded %s from %s", display.Plural(len(s.values), "tensor"), path), Exact: []Line{l}}
	if len(s.unknown) > 0 {
		result.Notes = append(result.Notes, "Left out, since the model has no such weights: "+display.List(s.unknown, 4)+".")
	}
	if absent := slices.DeleteFunc(setup.State(), func(name string) bool { return s.loaded[name] }); len(absent) > 0 {
		result.Notes = append(result.Notes, "Unchanged, since the file lacks them: "+display.List(absent, 4)+".")
	}
	if nonFinite := s.nonFinite(l.ctx); len(nonFinite) > 0 {
		const warning = "Training seems to have diverged. These tensors hold NaN, infinity or numbers too large for their type: "
		result.Notes = append(result.Notes, warning+display.List(nonFinite, 4)+".")
	}
	result.Model, err = edit.SetWeights(m, s.values...)
	return result, err
}

// A stateLoader collects the arrays of an archive that match a model's initializers.
type stateLoader struct {
	graph   *model.Graph
	masters map[string]string  // the master weight of each weight
	moments map[string][]int64 // the shape of each moment's weight

	castToFloat16 map[string]bool // the masters of float16 weights

	values  []edit.Weight
	loaded  map[string]bool
	unknown []string
}

func newStateLoader(g *model.Graph, setup train.Setup) *stateLoader {
	s := &stateLoader{
		graph: g, masters: map[string]string{}, moments: map[string][]int64{}, castToFloat16: map[string]bool{}, loaded: map[string]bool{},
	}
	for _, p := range setup.Parameters {
		s.masters[p.Weight] = p.Input
		v, _ := g.Value(p.Input)
		weight, _ := v.Initializer()
		own, _ := g.Value(p.Weight)
		if cast, _, computed := own.Producer(); computed {
			to, _ := cast.Attribute("to")
			s.castToFloat16[p.Input] = model.Elem(to.Int()) == model.Float16
		}
		for _, moment := range p.Moments {
			s.moments[moment] = weight.Dims()
		}
	}
	return s
}

// nonFinite returns the names of the arrays that are not finite, or that would overflow when cast back to float16.
func (s *stateLoader) nonFinite(ctx context.Context) (names []string) {
	for _, w := range s.values {
		t, _ := w.Value.Initializer()
		found := stats.Of(ctx, model.NewRawTensor(t.Elem(), w.Data, w.Dims...), nil)
		if found.NaN+found.Inf > 0 || found.Overflow > 0 && s.castToFloat16[t.Name()] {
			names = append(names, t.Name())
		}
	}
	return names
}

// findInitializer returns the initializer for an archive's key. A weight's name finds its master weight. NAME.next finds NAME, and so does
// NAME.master in a model without master weights.
func (s *stateLoader) findInitializer(key string) (model.Value, bool) {
	stateName := strings.TrimSuffix(key, train.NextSuffix)
	for _, name := range []string{key, s.masters[key], stateName, strings.TrimSuffix(stateName, ".master")} {
		if v, defined := s.graph.Value(name); defined {
			if _, stored := v.Initializer(); stored {
				return v, true
			}
		}
	}
	return model.Value{}, false
}

func (s *stateLoader) add(ctx context.Context, member npy.Member) error {
	key := member.Key
	v, found := s.findInitializer(key)
	if !found {
		s.unknown = append(s.unknown, strconv.Quote(key))
		return nil
	}
	if s.loaded[v.Name()] {
		return fmt.Errorf("it holds %q twice; keep one", v.Name())
	}
	t, _ := v.Initializer()
	dims := t.Dims()
	if full, isMoment := s.moments[v.Name()]; isMoment {
		dims = full
	}
	file, err := member.Open()
	if err != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	if given := file.Shape.Dims(); !slices.Equal(given, dims) && !slices.Equal(given, t.Dims()) {
		return fmt.Errorf("%q has the shape %v, and the model's has %v; it is the state of another model", key, given, dims)
	}
	weight, err := readWeight(ctx, file, v, t.Elem())
	if err != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	s.values, s.loaded[v.Name()] = append(s.values, weight), true
	return nil
}
