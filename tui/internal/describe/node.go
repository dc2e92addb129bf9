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

// NodeWithValue writes a node's detail. It starts with the recorded statistics of v, unless v is the zero Value.
func (p Page) NodeWithValue(n model.Node, v model.Value) {
	schema := opset.Of(n)
	p.Title, p.TopRight = Op(n).Bold(), text.Muted(n.Domain())
	if schema != nil {
		p.TopRight = text.Newf(themes.Muted, "%s %d", n.Domain(), schema.Since())
	}
	if n.Name() != "" {
		p.Text(themes.Plain, n.Name())
	}
	EachLimited(p, p.App.State().ProblemsAt[ui.AtNode(n)], func(_ int, problem *checker.Problem) {
		// The Run pane shows a run's errors above its table.
		if v == (model.Value{}) || problem.Severity != checker.Error || !recording.IsOfRun(*problem) {
			p.Problem(*problem)
		}
	})
	p.dimSizeConflicts(n)
	if v != (model.Value{}) {
		p.Recorded(v)
	}
	if p.Compact {
		p.attributeSummary(n)
	}
	p.inputs(n, schema)
	p.outputs(n, schema)
	p.nestedGraphs(n)
	p.attributes(n, schema)
	p.pythonSource(n)
	p.cost(n)
	p.placements(n)
	p.Entries("Metadata", n.Metadata())
	p.docString(n.DocString())
}

// formalNames returns the schema's names for a node's inputs or outputs, padded to the same width.
func formalNames(count int, parameter func(slot int) (opset.Parameter, bool)) []text.Line {
	names, column := make([]string, min(count, maxListRows)), 0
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

// parameters binds Schema.Input or Schema.Output to a schema, which may be nil.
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
	formal := formalNames(n.NumInputs(), parameters(schema, (*opset.Schema).Input))
	EachLimited(p, n.Inputs(), func(slot int, name string) {
		switch v, defined := n.Input(slot); {
		case name == "":
			p.Add(text.Join(formal[slot], text.Muted("  omitted")))
		case !defined:
			p.Add(text.Join(formal[slot], text.New(themes.Error, "✗ "+display.Truncate(name, 200)), text.Muted(" is not defined")))
		default:
			p.producerLink(formal[slot], v)
		}
	})
}

// producerLink writes a link to a value's producer, or to the value if it has none, and a one-line summary of the value.
func (p Page) producerLink(prefix text.Line, v model.Value) {
	s, link, indent := p.App.State(), p.LinkTo(ui.ProducerPlace(v), v.Name()), prefix.Width()+2
	if t, ok := v.Initializer(); ok {
		p.NamedLink(text.Join(prefix, text.New(themes.Weight, "■ ")), themes.Weight, v.Name(), Type(s, v), link)
		p.tensorSummary(indent, t)
		return
	}
	if from, _, ok := v.Producer(); ok {
		prefix = text.Join(prefix, text.Muted("← "), Op(from).Clip(p.Width/3), text.Space(1))
	} else {
		prefix = text.Join(prefix, text.New(themes.Good, "◆ input "))
	}
	p.NamedLink(prefix, themes.Plain, v.Name(), Type(s, v), link)
	p.knownElements(indent, v)
}

// knownElements writes a value's recorded summary, or else the elements that shape inference knows.
func (p Page) knownElements(indent int, v model.Value) {
	if s := p.App.State(); !p.RecordedSummary(indent, v) && s.AnalysisIsCurrent() {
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
	formal := formalNames(n.NumOutputs(), parameters(schema, (*opset.Schema).Output))
	EachLimited(p, n.Outputs(), func(slot int, name string) {
		v, defined := n.Output(slot)
		if !defined {
			p.Add(text.Join(formal[slot], text.Muted("omitted")))
			return
		}
		inspect := widget.Link{Follow: func() { openValue(p.App, v) }, Name: name}
		p.NamedLink(formal[slot], themes.Plain, name, Type(p.App.State(), v), inspect)
		p.knownElements(formal[slot].Width(), v)
		p.consumerLinks(text.Space(formal[slot].Width()), v, 8)
	})
}

// NestedGraphs returns a node's subgraphs, and the body of the function that it calls.
func NestedGraphs(n model.Node) []*model.Graph {
	if f := n.Function(); f != nil {
		return append(n.Subgraphs(), f.Body())
	}
	return n.Subgraphs()
}

func (p Page) nestedGraphs(n model.Node) {
	if graphs := NestedGraphs(n); len(graphs) > 0 {
		p.Heading("Nested graphs", "")
		EachLimited(p, graphs, func(_ int, g *model.Graph) { p.GraphLink(text.Muted("▸ "), g.Label(), g) })
	}
}

func (p Page) cost(n model.Node) {
	s := p.App.State()
	if !s.AnalysisIsCurrent() {
		return
	}
	if measured := s.Run.Profile; measured != nil && measured.Model == s.Model() && measured.Cost(n).Calls > 0 {
		p.Heading("Cost", "in the last run")
		p.Properties(CostProperties(measured.Cost(n))...)
	} else if cost := s.Types.Cost(n); cost.MACs > 0 || cost.Bytes > 0 {
		p.Heading("Cost", summary.Assumption(s.Types))
		p.Properties(
			widget.NumberProperty("multiply-accumulates", summary.MACs(cost)),
			widget.NumberProperty("output size", summary.Size(cost.Bytes, cost.Partial)),
		)
	}
}

func (p Page) placements(n model.Node) {
	EachLimited(p, n.Placements(), func(_ int, placement model.Placement) {
		p.Heading("Sharding", placement.Configuration)
		var properties []widget.Property
		if placement.HasPipelineStage {
			properties = append(properties, widget.Property{Label: "pipeline stage", Value: fmt.Sprint(placement.PipelineStage)})
		}
		EachLimited(p, placement.Shardings, func(_ int, s model.Sharding) {
			var splits []string
			for _, split := range s.Splits {
				splits = append(splits, fmt.Sprintf("axis %d in %s", split.Axis, display.Plural(split.Shards, "shard")))
			}
			value := fmt.Sprintf("%s, on devices %v", cmp.Or(strings.Join(splits, ", "), "whole"), s.Devices)
			if len(s.Groups) > 0 {
				value += ", with groups " + strings.TrimPrefix(fmt.Sprint(s.Groups), "map")
			}
			properties = append(properties, widget.Property{Label: s.Tensor, Value: value})
		})
		p.Properties(properties...)
	})
}
