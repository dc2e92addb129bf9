// Package metric colours nodes by a metric of the last run: time, memory, magnitude or error.
package metric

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

// A definition describes a metric that each node of a run has.
type definition struct {
	name   string
	value  func(*ui.Run, model.Node) float64
	format func(float64) string
	isSum  bool // a module's value is the sum over its nodes, and otherwise the maximum
}

var metrics = []definition{
	{"time", func(r *ui.Run, n model.Node) float64 { return float64(r.Profile.Cost(n).Duration) },
		func(v float64) string { return display.Duration(time.Duration(v)) }, true},
	{"memory", func(r *ui.Run, n model.Node) float64 { return r.Profile.Cost(n).Live },
		func(v float64) string { return summary.Size(v, false) }, false},
	{"|value|", maxOverOutputs(Magnitude), describe.Number, false},
	{"error", maxOverOutputs(func(r *ui.Run, v model.Value) float64 {
		if pair := r.Pair(v); pair != nil {
			return pair.Error
		}
		return 0
	}), compare.Percent, false},
}

func maxOverOutputs(of func(*ui.Run, model.Value) float64) func(*ui.Run, model.Node) float64 {
	return func(r *ui.Run, n model.Node) (largest float64) {
		for slot := range n.NumOutputs() {
			if v, named := n.Output(slot); named {
				largest = max(largest, of(r, v))
			}
		}
		return largest
	}
}

// Magnitude returns the largest absolute element of a float value: infinity if it holds an unexpected NaN or infinity, and 0 if it is a
// mask or was not computed.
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

// A Colouring is the metric that one pane has selected. The zero Colouring has none.
type Colouring struct {
	selected int // an index into metrics plus 1, or 0 for none

	// These fields are cached for the run and the comparison that were last drawn.
	run     ui.Run
	largest float64
	groups  map[*outline.Group]float64
}

// Name returns the metric's name, or "" if none is selected.
func (c *Colouring) Name(s *ui.State) string {
	if c.selected == 0 || c.selected > available(s) {
		return ""
	}
	return metrics[c.selected-1].name
}

// available counts the metrics that can be shown. The last one needs a comparison.
func available(s *ui.State) int {
	switch {
	case s.Run.Recording == nil:
		return 0
	case s.Run.Comparison == nil:
		return len(metrics) - 1
	}
	return len(metrics)
}

// Actions returns the key that cycles through the metrics, once the model has run.
func (c *Colouring) Actions(s *ui.State) []ui.Action {
	if available(s) == 0 {
		return nil
	}
	return []ui.Action{ui.Bind("t", "colour", "Colour the nodes by time, memory, magnitude or error; press again for the next", func() {
		*c = Colouring{selected: (c.selected + 1) % (available(s) + 1)}
	})}
}

// Label returns an item's metric as coloured text, or nil if it has none.
func (c *Colouring) Label(s *ui.State, o *outline.Outline, it outline.Item) (label text.Line, role themes.Role) {
	if c.Name(s) == "" {
		return nil, 0
	}
	m := metrics[c.selected-1]
	if c.run.Profile != s.Run.Profile || c.run.Comparison != s.Run.Comparison {
		c.run, c.largest, c.groups = s.Run, 0, map[*outline.Group]float64{}
		for _, n := range s.Run.Recording.Nodes {
			if amount := m.value(&c.run, n); !math.IsInf(amount, 0) && amount > c.largest {
				c.largest = amount
			}
		}
	}
	amount, largest := 0.0, c.largest
	if it.Group != nil {
		if amount = c.ofGroup(m, o, it.Group); m.isSum {
			largest = max(float64(s.Run.Profile.Total.Duration)/4, largest)
		}
	} else if it.IsNode() {
		amount = c.ofNode(m, it.Node)
	}
	if amount == 0 {
		return nil, themes.Muted
	}
	role = Role(amount / largest)
	return text.New(role, m.format(amount)), role
}

// Role returns the colour of a value, given as a fraction of the largest value.
func Role(fraction float64) themes.Role {
	switch {
	case fraction < 0.1:
		return themes.Muted
	case fraction < 0.35:
		return themes.Accent
	case fraction < 0.7:
		return themes.Warning
	}
	return themes.Error
}

func (c *Colouring) ofNode(m definition, n model.Node) float64 {
	if n.Graph().Model() != c.run.Recording.Model {
		// Finding a node again after an edit may search its graph, but a value is found by its name.
		values := describe.Values(ui.AtNode(n))
		if len(values) == 0 {
			return 0
		}
		own, existed := c.run.Recording.Own(values[0])
		if !existed {
			return 0
		}
		if n, _, existed = own.Producer(); !existed {
			return 0
		}
	}
	return m.value(&c.run, n)
}

func (c *Colouring) ofGroup(m definition, o *outline.Outline, g *outline.Group) float64 {
	amount, isKnown := c.groups[g]
	for position := g.First; !isKnown && position < g.End; position++ {
		if own := c.ofNode(m, o.Node(position)); m.isSum {
			amount += own
		} else {
			amount = max(amount, own)
		}
	}
	c.groups[g] = amount
	return amount
}
