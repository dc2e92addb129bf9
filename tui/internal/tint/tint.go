// Package tint colours nodes by a figure of the last run.
package tint

import (
	"math"
	"time"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A measure is a figure that each node of a run has.
type measure struct {
	name   string
	of     func(*ui.Run, model.Node) float64
	format func(float64) string
	isSum  bool // over a module, and otherwise the largest counts
}

var measures = []measure{
	{"time", func(r *ui.Run, n model.Node) float64 { return float64(r.Profile.Cost(n).Duration) },
		func(v float64) string { return display.Duration(time.Duration(v)) }, true},
	{"memory", func(r *ui.Run, n model.Node) float64 { return r.Profile.Cost(n).Live },
		func(v float64) string { return summary.Size(v, false) }, false},
	{"|value|", ofOutputs(Magnitude), describe.Number, false},
	{"error", ofOutputs(func(r *ui.Run, v model.Value) float64 {
		if pair := r.Pair(v); pair != nil {
			return pair.Error
		}
		return 0
	}), compare.Percent, false},
}

func ofOutputs(of func(*ui.Run, model.Value) float64) func(*ui.Run, model.Node) float64 {
	return func(r *ui.Run, n model.Node) (most float64) {
		for slot := range n.NumOutputs() {
			if v, named := n.Output(slot); named {
				most = max(most, of(r, v))
			}
		}
		return most
	}
}

// Magnitude returns the largest magnitude of a value of floats: infinity if it is broken, and 0 if it is a mask or did not run.
func Magnitude(r *ui.Run, v model.Value) float64 {
	switch recorded := r.Recording.Value(v); {
	case recorded == nil || recorded.IsMask || !recorded.Type.Elem.IsFloat():
		return 0
	case recorded.IsBroken():
		return math.Inf(1)
	case recorded.Count == 0:
		return 0
	default:
		return recorded.Largest()
	}
}

// A Tint is one pane's choice of a measure. The zero Tint has none.
type Tint struct {
	chosen int // counts the measures from 1

	// These are of the run and the comparison that were last drawn.
	run    ui.Run
	most   float64
	groups map[*outline.Group]float64
}

// Name returns the measure's name, or "" if there is none.
func (t *Tint) Name(s *ui.State) string {
	if t.chosen == 0 || t.chosen > available(s) {
		return ""
	}
	return measures[t.chosen-1].name
}

// available counts the measures that can be shown. The last needs a comparison.
func available(s *ui.State) int {
	switch {
	case s.Run.Recording == nil:
		return 0
	case s.Run.Comparison == nil:
		return len(measures) - 1
	}
	return len(measures)
}

// Actions returns the key that goes through the measures, once the model has run.
func (t *Tint) Actions(s *ui.State) []ui.Action {
	if available(s) == 0 {
		return nil
	}
	return []ui.Action{ui.Do("t", "tint", "Tint the nodes by time, memory, magnitude or error, in turn", func() {
		*t = Tint{chosen: (t.chosen + 1) % (available(s) + 1)}
	})}
}

// Of returns an item's figure in its colour. It is nil if there is none.
func (t *Tint) Of(s *ui.State, o *outline.Outline, it outline.Item) (figure text.Line, role themes.Role) {
	if t.Name(s) == "" {
		return nil, 0
	}
	m := measures[t.chosen-1]
	if t.run.Profile != s.Run.Profile || t.run.Comparison != s.Run.Comparison {
		t.run, t.most, t.groups = s.Run, 0, map[*outline.Group]float64{}
		for _, n := range s.Run.Recording.Nodes {
			if amount := m.of(&t.run, n); !math.IsInf(amount, 0) && amount > t.most {
				t.most = amount
			}
		}
	}
	amount, most := 0.0, t.most
	if it.Group != nil {
		if amount = t.ofGroup(m, o, it.Group); m.isSum {
			most = max(float64(s.Run.Profile.Total.Duration)/4, most)
		}
	} else if it.IsNode() {
		amount = t.ofNode(m, it.Node)
	}
	if amount == 0 {
		return nil, themes.Muted
	}
	role = Role(amount / most)
	return text.New(role, m.format(amount)), role
}

// Role returns the colour of a figure by its share of the largest.
func Role(share float64) themes.Role {
	switch {
	case share < 0.1:
		return themes.Muted
	case share < 0.35:
		return themes.Accent
	case share < 0.7:
		return themes.Warning
	}
	return themes.Error
}

func (t *Tint) ofNode(m measure, n model.Node) float64 {
	if n.Graph().Model() != t.run.Recording.Model {
		// Finding a node again after an edit may search its graph, but a value is found by its name.
		values := describe.Values(ui.AtNode(n))
		if len(values) == 0 {
			return 0
		}
		own, existed := t.run.Recording.Own(values[0])
		if !existed {
			return 0
		}
		if n, _, existed = own.Producer(); !existed {
			return 0
		}
	}
	return m.of(&t.run, n)
}

func (t *Tint) ofGroup(m measure, o *outline.Outline, g *outline.Group) float64 {
	amount, isKnown := t.groups[g]
	for position := g.First; !isKnown && position < g.End; position++ {
		if own := t.ofNode(m, o.Node(position)); m.isSum {
			amount += own
		} else {
			amount = max(amount, own)
		}
	}
	t.groups[g] = amount
	return amount
}
