package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

func (p Page) node(n model.Node) { p.NodeWithValue(n, model.Value{}) }

// NodeWithValue writes a node, and first of all what the last run recorded of one value, unless that is the zero Value.
func (p Page) NodeWithValue(n model.Node, v model.Value) {
	schema := opset.Of(n)
	p.Title, p.Corner = Op(n).Bold(), text.Muted(n.Domain())
	if schema != nil {
		p.Corner = text.Newf(themes.Muted, "%s %d", n.Domain(), schema.Since())
	}
	if n.Name() != "" {
		p.Text(themes.Plain, n.Name())
	}
	Each(p, p.App.State().ProblemsAt[ui.AtNode(n)], func(_ int, problem *checker.Problem) {
		if v == (model.Value{}) || problem.Severity != checker.Error || !recording.IsOfRun(*problem) { // else the Run pane says it above
			p.Problem(*problem)
		}
	})
	p.triedSizes(n)
	if v != (model.Value{}) {
		p.Recorded(v)
	}
	if p.Short {
		p.attributesInBrief(n)
	}
	p.inputs(n, schema)
	p.outputs(n, schema)
	p.inside(n)
	p.attributes(n, schema)
	p.python(n)
	p.cost(n)
	p.placements(n)
	p.Entries("Metadata", n.Metadata())
	p.doc(n.DocString())
}

// formals returns the formal names of a node's inputs or outputs, padded alike.
func formals(count int, parameter func(slot int) (opset.Parameter, bool)) []text.Line {
	names, column := make([]string, min(count, mostRows)), 0
	for slot := range names {
		names[slot] = strconv.Itoa(slot)
		if formal, ok := parameter(slot); ok && !formal.Variadic {
			names[slot] = formal.Name
		}
		column = max(column, min(len(names[slot]), 14)+1)
	}
	lines := make([]text.Line, len(names))
	for slot, name := range names {
		lines[slot] = text.Muted(name).Clip(column - 1).Fit(column)
	}
	return lines
}

func parameters(schema *opset.Schema, of func(*opset.Schema, int) (opset.Parameter, bool)) func(int) (opset.Parameter, bool) {
	return func(slot int) (opset.Parameter, bool) {
		if schema == nil {
			return opset.Parameter{}, false
		}
		return of(schema, slot)
	}
}

func (p Page) inputs(n model.Node, schema *opset.Schema) {
	if n.NumInputs() == 0 {
		return
	}
	p.Heading("Inputs", p.runNote(n))
	formal := formals(n.NumInputs(), parameters(schema, (*opset.Schema).Input))
	Each(p, n.Inputs(), func(slot int, name string) {
		switch v, defined := n.Input(slot); {
		case name == "":
			p.Add(text.Join(formal[slot], text.Muted("  omitted")))
		case !defined:
			p.Add(text.Join(formal[slot], text.New(themes.Error, "✗ "+display.Head(name, 200)), text.Muted(" is not defined")))
		default:
			p.source(formal[slot], v)
		}
	})
}

// source writes a link to where a value comes from, and a glimpse of it if it is fixed.
func (p Page) source(lead text.Line, v model.Value) {
	s, link, indent := p.App.State(), p.To(ui.Source(v), v.Name()), lead.Width()+2
	if t, ok := v.Initializer(); ok {
		p.Named(text.Join(lead, text.New(themes.Weight, "■ ")), themes.Weight, v.Name(), Type(s, v), link)
		p.glimpse(indent, t)
		return
	}
	if from, _, ok := v.Producer(); ok {
		lead = text.Join(lead, text.Muted("← "), Op(from).Clip(p.Width/3), text.Space(1))
	} else {
		lead = text.Join(lead, text.New(themes.Good, "◆ input "))
	}
	p.Named(lead, themes.Plain, v.Name(), Type(s, v), link)
	p.elements(indent, v)
}

// elements writes what the last run recorded of a value, or else what inference knows of its elements.
func (p Page) elements(indent int, v model.Value) {
	if s := p.App.State(); !p.Glance(indent, v) && s.Analysed() {
		if known := s.Types.Elements(v); known != nil {
			p.Add(text.Join(text.Space(indent), text.Muted("= "), text.New(themes.Number, strings.Join(known, ", "))))
		}
	}
}

func (p Page) outputs(n model.Node, schema *opset.Schema) {
	if n.NumOutputs() == 0 {
		return
	}
	p.Heading("Outputs", "")
	formal := formals(n.NumOutputs(), parameters(schema, (*opset.Schema).Output))
	Each(p, n.Outputs(), func(slot int, name string) {
		v, defined := n.Output(slot)
		if !defined {
			p.Add(text.Join(formal[slot], text.Muted("omitted")))
			return
		}
		inspect := widget.Link{Follow: func() { openValue(p.App, v) }, Name: name}
		p.Named(formal[slot], themes.Plain, name, Type(p.App.State(), v), inspect)
		p.elements(formal[slot].Width(), v)
		p.uses(text.Space(formal[slot].Width()), v, 8)
	})
}

// Inside returns the graphs that a node holds or calls.
func Inside(n model.Node) []*model.Graph {
	if f := n.Function(); f != nil {
		return append(n.Subgraphs(), f.Body())
	}
	return n.Subgraphs()
}

func (p Page) inside(n model.Node) {
	if graphs := Inside(n); len(graphs) > 0 {
		p.Heading("Inside", "")
		Each(p, graphs, func(_ int, g *model.Graph) { p.Graph(text.Muted("▸ "), g.Label(), g) })
	}
}

func (p Page) cost(n model.Node) {
	s := p.App.State()
	if !s.Analysed() {
		return
	}
	if measured := s.Run.Profile; measured != nil && measured.Model == s.Model() && measured.Cost(n).Calls > 0 {
		p.Heading("Cost", "in the last run")
		p.Facts(CostFacts(measured.Cost(n))...)
	} else if cost := s.Types.Cost(n); cost.MACs > 0 || cost.Bytes > 0 {
		p.Heading("Cost", summary.Assumption(s.Types))
		p.Facts(
			widget.Fact{Label: "multiply-accumulates", Value: summary.MACs(cost), Role: themes.Number},
			widget.Fact{Label: "size of the outputs", Value: summary.Size(cost.Bytes, cost.Partial), Role: themes.Number},
		)
	}
}

func (p Page) placements(n model.Node) {
	Each(p, n.Placements(), func(_ int, placement model.Placement) {
		p.Heading("Sharding", placement.Configuration)
		var facts []widget.Fact
		if placement.HasPipelineStage {
			facts = append(facts, widget.Fact{Label: "pipeline stage", Value: fmt.Sprint(placement.PipelineStage)})
		}
		Each(p, placement.Shardings, func(_ int, s model.Sharding) {
			var splits []string
			for _, split := range s.Splits {
				splits = append(splits, fmt.Sprintf("axis %d in %s", split.Axis, display.Plural(split.Shards, "shard")))
			}
			value := fmt.Sprintf("%s, on devices %v", cmp.Or(strings.Join(splits, ", "), "whole"), s.Devices)
			if len(s.Groups) > 0 {
				value += ", with groups " + strings.TrimPrefix(fmt.Sprint(s.Groups), "map")
			}
			facts = append(facts, widget.Fact{Label: s.Tensor, Value: value})
		})
		p.Facts(facts...)
	})
}
