package precision

import (
	"context"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// These limit the number of trial runs: the runs that add float32 nodes, and the runs that try to remove some again.
const (
	maxRounds   = 12
	maxRemovals = 24
)

// search returns the nodes that must compute in float32 to bring the outputs within the tolerance, and the trial with those nodes. If
// no set is enough, it returns the nodes that reduced the error.
func (c *Calibration) search(ctx context.Context) (kept []model.Node, best trial, err error) {
	if best, err = c.runTrial(ctx, nil); err != nil {
		return nil, best, err
	}
	last, tried := best, []model.Node(nil)
	for round := 0; round < maxRounds && !last.withinTolerance(); round++ {
		more := last.candidates()
		if len(more) == 0 {
			break
		}
		tried = append(tried, more...)
		if last, err = c.runTrial(ctx, tried); err != nil {
			return nil, best, err
		}
		if last.withinTolerance() || last.maxError < best.maxError/2 {
			kept, best = slices.Clone(tried), last
		}
	}
	if !best.withinTolerance() {
		return kept, best, nil
	}
	return c.prune(ctx, kept, best)
}

// prune removes the nodes that are not needed to stay within the tolerance. If there are many nodes, it tries them in batches.
func (c *Calibration) prune(ctx context.Context, kept []model.Node, best trial) ([]model.Node, trial, error) {
	size := (len(kept) + maxRemovals - 1) / maxRemovals
	for end := len(kept); end > 0 && len(kept) > 1; end -= size {
		fewer := slices.Delete(slices.Clone(kept), max(end-size, 0), end)
		t, err := c.runTrial(ctx, fewer)
		if err != nil {
			return nil, t, err
		}
		if t.withinTolerance() {
			kept, best = fewer, t
		}
	}
	return kept, best, nil
}

// candidates returns the nodes to try in float32 next: each node that amplifies the error of its inputs, and the nearest narrow nodes
// upstream, whose rounding causes that error.
func (t trial) candidates() (nodes []model.Node) {
	isAdded := map[model.Node]bool{}
	add := func(u *unit) bool {
		if u == nil || !t.isNarrow(u) || t.exclusionOf(u) == keptByUser {
			return false
		}
		for _, n := range u.nodes() {
			if !isAdded[n] {
				nodes, isAdded[n] = append(nodes, n), true
			}
		}
		return true
	}
	seen := map[model.Value]bool{}
	for _, n := range t.errorSources() {
		for _, u := range t.unitsOf[n] {
			if add(u); t.readsMask(u) {
				t.addMasked(add)
			}
		}
		for next := t.operands(n); len(next) > 0; next = next[1:] {
			v := next[0]
			if producer := t.producers[v]; !seen[v] && (!add(producer) || producer.onlyMovesData()) {
				next = append(next, t.predecessors(v)...)
			}
			seen[v] = true
		}
	}
	return nodes
}

// addMasked adds all nodes that a mask reaches, so that the mask is not clamped.
func (t trial) addMasked(add func(*unit) bool) {
	for _, u := range t.units {
		if t.readsMask(u) {
			add(u)
		}
	}
}

// errorSources traces the error back from the outputs, to the nodes whose output error is much larger than their input error. If the
// error grows gradually, it returns the nodes at which the error passes half of the tolerance.
func (t trial) errorSources() (nodes []model.Node) {
	var next []model.Value
	for _, v := range t.outputs() {
		if t.errorOf(t.castRoot(v)) > tolerance(t.To) {
			next = append(next, t.castRoot(v))
		}
	}
	for seen := map[model.Value]bool{}; len(next) > 0; next = next[1:] {
		v := next[0]
		if seen[v] {
			continue
		}
		seen[v] = true
		inherited := 0.0
		for _, operand := range t.predecessors(v) {
			e := t.errorOf(operand)
			if _, isObserved := t.actual[operand]; e > tolerance(t.To)/2 || !isObserved && t.producers[operand] != nil {
				next = append(next, operand)
			}
			inherited = max(inherited, e)
		}
		n, _, isComputed := v.Producer()
		if isComputed && t.errorOf(v) > 0 && (inherited <= tolerance(t.To)/2 || t.errorOf(v) > 8*inherited) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// predecessors returns the cast roots that a value is computed from, across subgraph and function boundaries.
func (d *Dataflow) predecessors(v model.Value) (values []model.Value) {
	if port := d.producers[v]; port != nil && port.isPort() {
		values = castRoots(port.inputs)
	}
	if n, _, isComputed := v.Producer(); isComputed && (values == nil || isOp(n, "If")) {
		values = append(values, d.operands(n)...)
	}
	return values
}

func (d *Dataflow) operands(n model.Node) (values []model.Value) {
	for i := range n.NumInputs() {
		if v, given := n.Input(i); given && !op.IgnoresElements(n, i) {
			values = append(values, d.castRoot(v))
		}
	}
	return values
}
