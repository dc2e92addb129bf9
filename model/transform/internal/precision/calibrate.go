package precision

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A Calibration finds the nodes that must compute in float32, by running the model in float32 and then in the narrow type.
type Calibration struct {
	*Dataflow
	Request
	Inputs   map[string]eval.Value
	Progress func(stage string, done, total int64)

	reference runSummary
	runs      int
}

// CalibrationResult lists the nodes that must stay in float32, and the error that remains.
type CalibrationResult struct {
	// Overflowing lists the nodes that produce or consume a number outside the type's range. Sensitive lists the nodes whose conversion
	// takes the output error above the tolerance.
	Overflowing, Sensitive []model.Node

	// Error is the error of the worst output, relative to its largest magnitude. For a discrete output, Error is the fraction of
	// elements that differ.
	Error            float64
	Output           string
	ExceedsTolerance bool
}

// tolerance returns the largest acceptable relative error of an output. bfloat16 has 8 times the rounding error of float16.
func tolerance(elem model.Elem) float64 {
	if elem == model.BFloat16 {
		return 0.08
	}
	return 0.02
}

// Run finds the nodes that must stay in float32. Call [Dataflow.Measure] first.
func (c *Calibration) Run(ctx context.Context) (result CalibrationResult, err error) {
	wide, err := c.Plan(ctx, Request{To: model.Float32})
	if err != nil {
		return result, err
	}
	if c.reference, err = wide.run(ctx, c.Inputs, c.stage()); err != nil {
		return result, fmt.Errorf("the model does not run on these inputs: %w", err)
	}
	if result.Overflowing, err = c.overflowing(ctx); err != nil {
		return result, err
	}
	c.Keep = slices.Concat(c.Keep, result.Overflowing)
	var last trial
	if result.Sensitive, last, err = c.search(ctx); err != nil {
		return result, err
	}
	result.Error, result.ExceedsTolerance = last.maxError, !last.withinTolerance()
	if last.maxError > 0 {
		result.Output = last.output.Name()
	}
	return result, nil
}

func (c *Calibration) stage() func(done, total int64) {
	name := "Running in float32"
	if c.runs++; c.runs > 1 {
		name = fmt.Sprintf("Running in %s, trial %d", c.To, c.runs-1)
	}
	return func(done, total int64) { c.Progress(name, done, total) }
}

// isNarrow reports whether a unit has a narrow slot in a plan.
func (p *Plan) isNarrow(u *unit) bool {
	if elems, changes := p.elems[u]; changes {
		return slices.ContainsFunc(elems, func(elem model.Elem) bool { return elem != model.Float32 })
	}
	return p.hasTypeOtherThan(u, model.Float32)
}

// nodes returns the node, if there is one, by which a request selects the unit. For a port, that is its control-flow node or first call.
func (u *unit) nodes() (nodes []model.Node) {
	for _, s := range u.slots {
		if s.node != (model.Node{}) {
			return append(nodes, s.node)
		}
	}
	return nil
}

// overflowing returns the nodes that produce or consume a value outside the target type's range.
func (c *Calibration) overflowing(ctx context.Context) (nodes []model.Node, err error) {
	p, err := c.Plan(ctx, c.Request)
	if err != nil {
		return nil, err
	}
	isHuge := map[model.Value]bool{}
	for v, s := range c.reference {
		isHuge[v] = overflows(s.largest, c.To) && (!p.masked[v] || len(p.clamped) == 0)
	}
	// The run does not observe the inputs of subgraphs and functions, so copy the result from the values that their ports read.
	for v := range c.reference {
		if isHuge[v] {
			c.walkForward(v, map[model.Value]bool{}, func(u *unit, _ model.Value) bool {
				for _, s := range u.outputs {
					isHuge[s.value] = isHuge[s.value] || u.isPort() && s.graph != nil
				}
				return u.isPort()
			})
		}
	}
	isListed := map[model.Node]bool{}
	for _, u := range c.units {
		i := slices.IndexFunc(u.slots, func(s slot) bool { return isHuge[s.castRoot] })
		if i < 0 || !p.isNarrow(u) {
			continue
		}
		if s := u.slots[i]; u.isModelPort {
			return nil, c.portOverflowError(s)
		}
		for _, n := range u.nodes() {
			if !isListed[n] {
				nodes, isListed[n] = append(nodes, n), true
			}
		}
	}
	return nodes, nil
}

func (c *Calibration) portOverflowError(s slot) error {
	kind, advice := "output", "leave out io=convert"
	if s.value.IsInput() {
		kind = "input"
	}
	if c.elem(s.value) != model.Float32 {
		advice = "`precision set float32 io=convert` changes its type"
	}
	largest := display.Approx(c.reference[s.castRoot].largest)
	return fmt.Errorf("the %s %q reaches %s, which %s cannot hold; %s", kind, s.value.Name(), largest, c.To, advice)
}
