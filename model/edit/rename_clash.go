package edit

import (
	"fmt"

	"onnxtui/model"
)

// A scopedName is a name in one graph.
type scopedName struct {
	graph *model.Graph
	name  string
}

// enclosing returns the graph whose values g sees, or nil.
func enclosing(g *model.Graph) *model.Graph {
	if owner, nested := g.Owner(); nested {
		return owner.Graph()
	}
	for _, info := range g.Model().TrainingInfo() {
		if g == info.Algorithm {
			return g.Model().Graph()
		}
	}
	return nil
}

// checkClashes refuses names that would stand for two values in some graph. A value that already hides another may go on doing so.
func (names valueNames) checkClashes(m *model.Model, renames []Rename[model.Value]) error {
	takers := map[scopedName]model.Value{}
	for _, r := range renames {
		if _, isTaken := takers[scopedName{r.Old.Graph(), r.Name}]; !isTaken && r.Name != r.Old.Name() {
			takers[scopedName{r.Old.Graph(), r.Name}] = r.Old
		}
	}
	for _, r := range renames {
		for g := r.Old.Graph(); g != nil && r.Name != r.Old.Name(); g = enclosing(g) {
			if other, isTaken := takers[scopedName{g, r.Name}]; isTaken && other.Name() != r.Old.Name() {
				return fmt.Errorf("%q and %q would both be named %q", other.Name(), r.Old.Name(), r.Name)
			}
			if other, isDefined := g.Value(r.Name); isDefined && names.of(other) == r.Name {
				return fmt.Errorf("there is a value %q already; choose another name for %q", r.Name, r.Old.Name())
			}
		}
	}
	for g := range m.Graphs() {
		if err := names.checkHiding(g, takers); err != nil {
			return err
		}
	}
	return nil
}

// checkHiding refuses a new name around g that a value of g has and keeps.
func (names valueNames) checkHiding(g *model.Graph, takers map[scopedName]model.Value) error {
	for outer := enclosing(g); outer != nil; outer = enclosing(outer) {
		for inner := range g.Values() {
			if v, isTaken := takers[scopedName{outer, inner.Name()}]; isTaken && names.of(inner) == inner.Name() && means(g, v) {
				return fmt.Errorf("graph %s has a value %q already, which would hide %q; choose another name", g.Path(), inner.Name(), v.Name())
			}
		}
	}
	return nil
}

// checkNodeClashes refuses names that two nodes of one graph would have. Nodes that share a name may go on doing so only unchanged.
func checkNodeClashes(renames []Rename[model.Node]) error {
	takers, isRenamed, graphs := map[scopedName]model.Node{}, map[model.Node]bool{}, map[*model.Graph]bool{}
	for _, r := range renames {
		key := scopedName{r.Old.Graph(), r.Name}
		if isRenamed[r.Old] = r.Name != r.Old.Name(); !isRenamed[r.Old] || r.Name == "" {
			continue
		}
		if other, isTaken := takers[key]; isTaken {
			return fmt.Errorf("the nodes %q and %q would both be named %q", other.Name(), r.Old.Name(), r.Name)
		}
		takers[key] = r.Old
	}
	for _, r := range renames {
		if g := r.Old.Graph(); !graphs[g] {
			graphs[g] = true
			for n := range g.Nodes() {
				if taker, isTaken := takers[scopedName{g, n.Name()}]; isTaken && !isRenamed[n] {
					return fmt.Errorf("node @%d has the name %q already; choose another for node @%d", n.Index(), n.Name(), taker.Index())
				}
			}
		}
	}
	return nil
}
