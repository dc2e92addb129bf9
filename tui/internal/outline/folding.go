package outline

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"onnxtui/model"
)

// A Folding is what a person has chosen to see. It goes by the modules' paths,
// so it outlasts edits.
type Folding struct {
	Folds      bool // else all groups are open
	HideShapes bool

	// Drawn is for a drawing. It has no constants and no rows for open groups, and
	// its inputs and outputs stand beside their nodes.
	Drawn bool

	open    map[string]bool
	started map[string]bool // the graphs that have been given a first folding
}

func (f *Folding) most() kind {
	switch {
	case f.HideShapes:
		return computing
	case f.Drawn:
		return shaping
	}
	return constant
}

// Shown returns how many nodes of a group are not hidden.
func (f *Folding) Shown(o *Outline, g *Group) int {
	return int(o.shownBefore[f.most()][g.End] - o.shownBefore[f.most()][g.First])
}

// Hidden returns how many nodes are hidden as shape arithmetic.
func (f *Folding) Hidden(o *Outline) int {
	if !f.HideShapes {
		return 0
	}
	return int(o.shownBefore[shaping][o.Root.End] - o.shownBefore[computing][o.Root.End])
}

func (f *Folding) isFolded(o *Outline, g *Group) bool {
	return f.Folds && !f.open[g.Path] && f.Shown(o, g) > 1
}

// Open unfolds a group, and those that are all there is in it.
func (f *Folding) Open(o *Outline, g *Group) {
	f.open[g.Path] = true
	if i := slices.IndexFunc(g.Children, func(child *Group) bool { return f.Shown(o, child) == f.Shown(o, g) }); i >= 0 {
		f.Open(o, g.Children[i])
	}
}

// Close folds the smallest group around g, or g itself, that has more than so
// many nodes. It reports false if that would be the whole graph.
func (f *Folding) Close(o *Outline, g *Group, nodes int) bool {
	for g.Parent != nil && (f.Shown(o, g) <= nodes || f.Shown(o, g) == f.Shown(o, g.Parent)) {
		g = g.Parent
	}
	if g.Parent == nil {
		return false
	}
	if !f.Folds {
		f.openAll(o.Root)
	}
	f.Folds, f.open[g.Path] = true, false
	return true
}

func (f *Folding) openAll(g *Group) {
	for _, child := range g.Children {
		f.open[child.Path] = true
		f.openAll(child)
	}
}

// Reveal unfolds and unhides what it takes to see a node.
func (f *Folding) Reveal(o *Outline, n model.Node) {
	f.HideShapes = f.HideShapes && o.kinds[o.position(n)] == computing
	for g := o.GroupOf(n); g != nil; g = g.Parent {
		f.open[g.Path] = true
	}
}

// start opens the largest modules, with all that are like them, while the result
// stays small enough to take in.
func (f *Folding) start(o *Outline) {
	const comfortable, mostSteps = 56, 64
	if f.open == nil {
		f.open, f.started = map[string]bool{}, map[string]bool{}
	}
	if f.started[o.Graph.Path()] {
		return
	}
	f.started[o.Graph.Path()] = true
	defer f.foldTraining()
	total := f.Shown(o, o.Root)
	for _, g := range o.Root.Children {
		if isTraining(g) {
			total -= f.Shown(o, g)
		}
	}
	if total <= comfortable {
		f.openAll(o.Root)
		return
	}
	folded, items := f.opening(o, o.Root)
	folded = slices.DeleteFunc(folded, isTraining)
	for step := 0; step < mostSteps && len(folded) > 0; step++ {
		largest := slices.MaxFunc(folded, func(a, b *Group) int { return f.Shown(o, a) - f.Shown(o, b) })
		var alike, rest []*Group
		for _, g := range folded {
			if withoutDigits(g.Path) != withoutDigits(largest.Path) {
				rest = append(rest, g)
				continue
			}
			inner, count := f.opening(o, g)
			alike, rest, items = append(alike, g), append(rest, inner...), items+count-1
		}
		if items > comfortable && 2*f.Shown(o, largest) <= total || len(largest.Children) == 0 && items > comfortable {
			return
		}
		for _, g := range alike {
			f.open[g.Path] = true
		}
		folded = rest
	}
}

func isTraining(g *Group) bool { return strings.HasPrefix(g.Path+"/", model.TrainingDomain+"/") }

// foldTraining shows the loss, the backward pass and the updates as one box each.
func (f *Folding) foldTraining() {
	maps.DeleteFunc(f.open, func(path string, _ bool) bool { return strings.HasPrefix(path, model.TrainingDomain+"/") })
	f.open[model.TrainingDomain] = true
}

// opening returns the groups that opening g would show folded, and the count of all that it would show.
func (f *Folding) opening(o *Outline, g *Group) (folded []*Group, items int) {
	items = f.Shown(o, g)
	for _, child := range g.Children {
		if shown := f.Shown(o, child); shown > 1 {
			folded, items = append(folded, child), items-shown+1
		}
	}
	return folded, items
}

func withoutDigits(path string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, path)
}
