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

// enclosing returns the outer scope of g, or nil.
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

// checkClashes returns an error if a new name would refer to two values in some graph. Existing shadowing is allowed to stay.
func (names valueNames) checkClashes(m *model.Model, renames []Rename[model.Value]) error {
	newOwners := map[scopedName]model.Value{}
	for _, r := range renames {
		if _, isTaken := newOwners[scopedName{r.Old.Graph(), r.Name}]; !isTaken && r.Name != r.Old.Name() {
			newOwners[scopedName{r.Old.Graph(), r.Name}] = r.Old
		}
	}
	for _, r := range renames {
		for g := r.Old.Graph(); g != nil && r.Name != r.Old.Name(); g = enclosing(g) {
			if other, isTaken := newOwners[scopedName{g, r.Name}]; isTaken && other.Name() != r.Old.Name() {
				return fmt.Errorf("%q and %q would both be named %q", other.Name(), r.Old.Name(), r.Name)
			}
			if other, isDefined := g.Value(r.Name); isDefined && names.of(other) == r.Name {
				return fmt.Errorf("there is a value %q already; choose another name for %q", r.Name, r.Old.Name())
			}
		}
	}
	for g := range m.Graphs() {
		if err := names.checkShadowing(g, newOwners); err != nil {
			return err
		}
	}
	return nil
}

// checkShadowing returns an error if a value of g would shadow a renamed value of an outer graph.
func (names valueNames) checkShadowing(g *model.Graph, newOwners map[scopedName]model.Value) error {
	for outer := enclosing(g); outer != nil; outer = enclosing(outer) {
		for inner := range g.Values() {
			if v, isTaken := newOwners[scopedName{outer, inner.Name()}]; isTaken && names.of(inner) == inner.Name() && isVisibleIn(g, v) {
				return fmt.Errorf("graph %s has a value %q already, which would hide %q; choose another name",
					g.Path(), inner.Name(), v.Name())
			}
		}
	}
	return nil
}

// checkNodeClashes returns an error if a new name would belong to two nodes of one graph. Existing duplicates are allowed to stay.
func checkNodeClashes(renames []Rename[model.Node]) error {
	newOwners, isRenamed, graphs := map[scopedName]model.Node{}, map[model.Node]bool{}, map[*model.Graph]bool{}
	for _, r := range renames {
		key := scopedName{r.Old.Graph(), r.Name}
		if isRenamed[r.Old] = r.Name != r.Old.Name(); !isRenamed[r.Old] || r.Name == "" {
			continue
		}
		if other, isTaken := newOwners[key]; isTaken {
			return fmt.Errorf("the nodes %q and %q would both be named %q", other.Name(), r.Old.Name(), r.Name)
		}
		newOwners[key] = r.Old
	}
	for _, r := range renames {
		if g := r.Old.Graph(); !graphs[g] {
			graphs[g] = true
			for n := range g.Nodes() {
				if newOwner, isTaken := newOwners[scopedName{g, n.Name()}]; isTaken && !isRenamed[n] {
					return fmt.Errorf("node @%d has the name %q already; choose another for node @%d",
						n.Index(), n.Name(), newOwner.Index())
				}
			}
		}
	}
	return nil
}
