package describe

import (
	"slices"

	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// Producers returns the producers of a place's inputs. Initializers and constants are omitted unless there is nothing else.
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
	var computed, constants []ui.Place
	for _, v := range values {
		source := ui.ProducerPlace(v)
		switch _, isWeight := source.Initializer(); {
		case source == p:
		case isWeight || source.IsNode() && source.Node.IsConstant():
			constants = append(constants, source)
		default:
			computed = append(computed, source)
		}
	}
	if len(computed) == 0 {
		return withoutRepeats(constants)
	}
	return withoutRepeats(computed)
}

// withoutRepeats keeps the first occurrence of each place.
func withoutRepeats(places []ui.Place) []ui.Place {
	seen := map[ui.Place]bool{}
	return slices.DeleteFunc(places, func(p ui.Place) bool {
		isRepeat := seen[p]
		seen[p] = true
		return isRepeat
	})
}

func consumersOf(p ui.Place) (places []ui.Place) {
	if p.Output == 0 {
		for _, v := range Values(p) {
			places = append(places, Consumers(v)...)
		}
	}
	return withoutRepeats(places)
}

// jumpAction returns an action that jumps to one of the places, or says that there is none.
func jumpAction(app ui.App, key, noun, help string, places func() []ui.Place) ui.Action {
	return ui.Bind(key, noun, help, func() {
		if found := places(); len(found) > 0 {
			ChoosePlace(app, "Go to a "+noun, found)
		} else {
			app.ShowInfo("The selection has no " + noun)
		}
	})
}

// EdgeActions returns the keys that follow a place's edges.
func EdgeActions(app ui.App, p ui.Place) (toProducer, toConsumer ui.Action) {
	return jumpAction(app, "left", "producer", "Go to the producer of an input", func() []ui.Place { return Producers(p) }).Or("h"),
		jumpAction(app, "right", "consumer", "Go to a consumer of an output", func() []ui.Place { return consumersOf(p) }).Or("l")
}

// NestingActions returns the keys that step into and out of subgraphs and functions.
func NestingActions(app ui.App, p ui.Place) (actions []ui.Action) {
	if p.IsNode() && len(NestedGraphs(p.Node)) > 0 {
		actions = append(actions, ui.Bind("i", "step in", "Step into a subgraph or the called function", func() {
			var places []ui.Place
			for _, g := range NestedGraphs(p.Node) {
				places = append(places, ui.AtGraph(g))
			}
			ChoosePlace(app, "Step into", places)
		}))
	}
	if p.Graph != p.Graph.Model().Graph() {
		actions = append(actions, ui.Bind("o", "step out", "Go to the node that owns or calls this graph", func() {
			ChoosePlace(app, "Go to a caller", parentNodes(p.Graph))
		}))
	}
	return actions
}

// parentNodes returns the node that owns a subgraph, or the nodes that call a function, or else the main graph.
func parentNodes(g *model.Graph) (places []ui.Place) {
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
	return ui.Bind("y", "copy", "Copy the name to the clipboard", func() { app.Copy(PlaceName(p)) })
}
