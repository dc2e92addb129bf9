// Package simplify holds the passes that make a model smaller and keep what it computes.
package simplify

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// A Pass is one kind of change. It reads a snapshot, and writes a patch.
type Pass struct {
	Name, Summary string

	// done and noun form the phrase in the report, for example "folded %s" and "node".
	done, noun string
	run        func(*state)
}

// Passes returns all passes, in the order in which they run.
func Passes() []Pass {
	return []Pass{
		{"dead-code", "Remove the nodes, weights and functions that no output needs", "removed %s", "unused part", removeDeadCode},
		{"constants", "Turn Constant nodes into initializers", "stored %s as weights", "Constant", eachNode(constantToInitializer)},
		{
			"no-ops", "Remove nodes that pass their input on, such as Identity, or a Reshape to the same shape",
			"removed %s", "no-op", eachNode(removeNoOp),
		},
		{"fold", "Compute the nodes whose inputs are all constants (constant folding)", "folded %s", "node", foldConstants},
		{"branches", "Replace an If whose condition is known by its branch", "inlined %s", "If", inlineConstantIfs},
		{
			"sequences", "Replace the operations on a sequence whose items are known",
			"resolved %s", "sequence node", eachNode(resolveSequence),
		},
		{
			"shapes", "Fold shape arithmetic, and give Reshape and Expand constant targets that stay dynamic",
			"simplified %s", "shape node", simplifyShapes,
		},
		{"chains", "Merge chains of Reshape, Transpose, Slice, Concat and Cast", "merged %s", "chain", mergeChains},
		{
			"operators", "Replace a decomposed LayerNormalization, Gelu, Gemm and the like by the operator",
			"recognized %s", "operator", eachNode(matchPatterns),
		},
		{
			"fuse", "Fuse BatchNormalization, Mul, Add and Pad into the Conv, Gemm or normalization beside them",
			"fused %s", "node", eachNode(fuse),
		},
		{"equal-weights", "Merge duplicate weights", "merged %s", "equal weight", deduplicateInitializers},
		{"common", "Merge duplicate nodes (common subexpression elimination)", "merged %s", "repeated node", eliminateCommonSubexpressions},
	}
}

// A Report is what the passes did.
type Report struct {
	Model *model.Model

	// Done has a phrase for each pass that changed something.
	Done []string

	// SkippedFolds counts the nodes that were not folded because of the growth limit.
	SkippedFolds int

	// Refreshed is set if declarations were stale, and have been corrected.
	Refreshed bool

	// ShapeErrors names the outputs of subgraph nodes with mismatched shapes. Their upstream nodes were not simplified.
	ShapeErrors []string
}

// maxRounds is far more than any model needs. It only stops passes that keep undoing each other.
const maxRounds = 200

// Run runs the passes in rounds until none changes the model. The model must be in topological order, and no subgraph may shadow an
// outer name. growth limits the bytes that new weights may add. progress may be nil. If the result has new shape errors, Run starts
// again and protects the nodes upstream of them.
func Run(ctx context.Context, m *model.Model, passes []Pass, growth int64, progress func(string, int64, int64)) (Report, error) {
	for shapeErrors := []string(nil); ; {
		s := &state{ctx: ctx, growthLimit: growth, growthLeft: growth, digests: digestCache{}, shapeErrors: shapeErrors}
		report, err := s.run(m, passes, progress)
		if err != nil || report.Model == m {
			return report, err
		}
		if shapeErrors = union(shapeErrors, s.shapeErrorOutputs()); len(shapeErrors) == len(s.shapeErrors) {
			return report, ctx.Err()
		}
	}
}

func (s *state) run(m *model.Model, passes []Pass, progress func(string, int64, int64)) (Report, error) {
	s.setModel(m)
	counts, skippedFolds := make([]int, len(passes)), make([]int, len(passes))
	for step, passesWithoutChange := 0, 0; passesWithoutChange < len(passes) && step < maxRounds*len(passes); step++ {
		i := step % len(passes)
		if progress != nil {
			progress(fmt.Sprint("Simplifying, round ", 1+step/len(passes)), int64(i), int64(len(passes)))
		}
		s.patch, s.changes, s.skippedFolds, s.next = patch.New(s.model), 0, 0, nil
		passes[i].run(s)
		if err := s.ctx.Err(); err != nil {
			return Report{}, err
		}
		if passesWithoutChange, skippedFolds[i] = passesWithoutChange+1, s.skippedFolds; s.changes > 0 {
			if s.next == nil {
				s.next = s.patch.Apply()
			}
			passesWithoutChange, counts[i] = 0, counts[i]+s.changes
			s.setModel(s.next)
		}
	}
	report := Report{Model: s.model, ShapeErrors: s.shapeErrors}
	if s.model != m && contradictsDeclarations(s.types()) {
		report.Model, report.Refreshed = edit.Refresh(s.types()), true
	}
	for i, p := range passes {
		if report.SkippedFolds += skippedFolds[i]; counts[i] > 0 {
			report.Done = append(report.Done, fmt.Sprintf(p.done, display.Plural(counts[i], p.noun)))
		}
	}
	return report, s.ctx.Err()
}

// contradictsDeclarations reports whether a declared type is stale. Other tools may miss that in the original model, but reject the
// simplified model.
func contradictsDeclarations(types *infer.Result) bool {
	for g := range types.Model().Graphs() {
		for v := range g.Values() {
			if _, _, isComputed := v.Producer(); (isComputed || v.IsWeight() && !v.IsInput()) &&
				slices.ContainsFunc(v.Declarations(), func(t model.Type) bool { return t.Contradicts(types.Declarable(v)) }) {
				return true
			}
		}
	}
	return false
}

func (s *state) setModel(m *model.Model) {
	s.model, s.schemas, s.protected = m, map[*model.Graph][]*opset.Schema{}, upstreamNodes(m, s.shapeErrors)
	s.types = sync.OnceValue(func() *infer.Result {
		types, err := infer.Options{Strict: true}.Run(s.ctx, m)
		if err != nil {
			return infer.Run(model.FromProto(&onnxpb.ModelProto{})) // an empty result; the context's error ends the run
		}
		return types
	})
}
