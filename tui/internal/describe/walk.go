package describe

import (
	"slices"

	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// Producers returns where a place's inputs come from. Weights and constants
// are left out unless there is nothing else.
func Producers(p ui.Place) []ui.Place {
	var values []model.Value
	if p.IsNode() {
		for slot := range p.Node.NumInputs() {
			if v, ok := p.Node.Input(slot); ok {
				values = append(values, v)
			}
		}
	} else {
		values = Values(p)
	}
	var computed, fixed []ui.Place
	for _, v := range values {
		source := ui.Source(v)
		switch _, isWeight := source.Weight(); {
		case source == p:
		case isWeight || source.IsNode() && source.Node.IsConstant():
			fixed = append(fixed, source)
		default:
			computed = append(computed, source)
		}
	}
	if len(computed) == 0 {
		return slices.Compact(fixed)
	}
	return slices.Compact(computed)
}

func consumersOf(p ui.Place) (places []ui.Place) {
	if p.Output == 0 {
		for _, v := range Values(p) {
			places = append(places, Consumers(v)...)
		}
	}
	return places
}

// offering returns an action that goes to one of some places, or says that there is none.
func offering(app ui.App, key, noun, help string, places func() []ui.Place) ui.Action {
	return ui.Do(key, noun, help, func() {
		if found := places(); len(found) > 0 {
			Offer(app, "Go to a "+noun, found)
		} else {
			app.Say("This has no " + noun)
		}
	})
}

// EdgeActions returns the keys that follow a place's edges.
func EdgeActions(app ui.App, p ui.Place) (toProducer, toConsumer ui.Action) {
	return offering(app, "left", "producer", "Go to where an input comes from", func() []ui.Place { return Producers(p) }).Or("h"),
		offering(app, "right", "consumer", "Go to where an output is used", func() []ui.Place { return consumersOf(p) }).Or("l")
}

// NestingActions returns the keys that step into and out of graphs, where they apply.
func NestingActions(app ui.App, p ui.Place) (actions []ui.Action) {
	if p.IsNode() && len(Inside(p.Node)) > 0 {
		actions = append(actions, ui.Do("i", "step in", "Step into a branch, a body or the function", func() {
			var places []ui.Place
			for _, g := range Inside(p.Node) {
				places = append(places, ui.AtGraph(g))
			}
			Offer(app, "Step into", places)
		}))
	}
	if p.Graph != p.Graph.Model().Graph() {
		actions = append(actions, ui.Do("o", "step out", "Go to what holds or calls this graph", func() { Offer(app, "Go to a caller", holders(p.Graph)) }))
	}
	return actions
}

func holders(g *model.Graph) (places []ui.Place) {
	if owner, nested := g.Owner(); nested {
		return []ui.Place{ui.AtNode(owner)}
	}
	for other := range g.Model().Graphs() {
		for n := range other.Nodes() {
			if g.Function() != nil && n.Function() == g.Function() {
				places = append(places, ui.AtNode(n))
			}
		}
	}
	if len(places) == 0 {
		return []ui.Place{ui.AtGraph(g.Model().Graph())}
	}
	return places
}

// CopyAction returns the key that copies a place's name.
func CopyAction(app ui.App, p ui.Place) ui.Action {
	return ui.Do("y", "copy", "Copy the name to the clipboard", func() { app.Copy(PlaceName(p)) })
}
