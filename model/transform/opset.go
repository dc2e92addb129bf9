package transform

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
	"onnxtui/model/train"
	"onnxtui/model/transform/internal/convert"
)

// OldestOpset is the lowest opset that [ConvertOpset] converts to. It converts from any.
const OldestOpset = 7

// ConvertOpset rewrites the standard operators, in subgraphs and functions too, so that they compute the same at another opset.
// An operator that the opset lacks is written out in older ones. The IR version follows the opset, as far as the model allows, and
// the gradients of a model with a loss are written again. If any node cannot be converted, the error is an [*OpsetError].
func ConvertOpset(ctx context.Context, m *model.Model, version int64, progress Progress) (Result, error) {
	newest := opset.Newest(model.DefaultDomain)
	if version < OldestOpset || version > newest {
		return Result{}, fmt.Errorf("a model can be converted to an opset from %d to %d, not %d", OldestOpset, newest, version)
	}
	from, imported := m.Opsets().Version(model.DefaultDomain)
	isThere := imported
	for g := range m.Graphs() {
		own, hasOwn := g.Opsets().Version(model.DefaultDomain)
		if isThere = isThere && (!hasOwn || own == version); own > newest {
			return Result{}, fmt.Errorf("the model imports opset %d, and this release knows them up to %d; use a newer onnxtui", own, newest)
		}
	}
	if isThere {
		return Result{Model: m, Summary: fmt.Sprint("The model already imports opset ", version)}, nil
	}
	sorted, err := wellWired(m)
	if err != nil {
		return Result{}, err
	}
	job, err := newOpsetJob(ctx, sorted, progress)
	if err != nil {
		return Result{}, err
	}
	conversion, refused := job.attempt(version, job.nodes)
	if len(refused) > 0 {
		err = &OpsetError{Version: version, Nodes: refused, Nearest: job.nearest(version, from, refused)}
	}
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	} else if err != nil {
		return Result{}, err
	}
	return job.finish(conversion, from, version)
}

// An opsetJob is one call of ConvertOpset.
type opsetJob struct {
	*convert.Converter
	ctx      context.Context
	model    *model.Model
	progress Progress

	nodes   []model.Node // to convert
	hasLoss bool
}

func newOpsetJob(ctx context.Context, m *model.Model, progress Progress) (*opsetJob, error) {
	setup, _ := train.Read(m) // training that cannot be read is converted like any other nodes
	j := &opsetJob{Converter: convert.New(ctx, m), ctx: ctx, model: m, progress: progress, hasLoss: setup.Objective != nil}
	for g := range m.Graphs() {
		if f := g.Function(); j.hasLoss && f != nil && f.Domain() == model.TrainingDomain {
			continue
		}
		_, imported := g.Opsets().Version(model.DefaultDomain)
		for n := range g.Nodes() {
			if n.Domain() != model.DefaultDomain || j.hasLoss && g == m.Graph() && train.Added(n) {
				continue
			}
			if !imported {
				return nil, fmt.Errorf("%s %s has no opset to convert from, as its domain is not imported; `onnxtui check` offers a fix", n.OpType(), n.Path())
			}
			j.nodes = append(j.nodes, n)
		}
	}
	return j, nil
}

func (j *opsetJob) attempt(version int64, nodes []model.Node) (c *convert.Conversion, refused []Unconverted) {
	c = j.To(version)
	for i, n := range nodes {
		if j.ctx.Err() != nil {
			break
		}
		if i%1024 == 0 && j.progress != nil {
			j.progress(fmt.Sprint("Converting to opset ", version), int64(i), int64(len(nodes)))
		}
		if err := c.Convert(n); err != nil {
			refused = append(refused, Unconverted{n, err.Error()})
		}
	}
	return c, refused
}

// nearest returns the first opset that works on the way from one that does not to the model's own.
// It converts the whole model only for an opset at which the nodes that were refused last pass.
func (j *opsetJob) nearest(version, from int64, refused []Unconverted) int64 {
	from = max(from, OldestOpset-1)
	for version != from && j.ctx.Err() == nil {
		if version < from {
			version++
		} else if version--; version < OldestOpset {
			break
		}
		c := j.To(version)
		if slices.ContainsFunc(refused, func(u Unconverted) bool { return c.Convert(u.Node) != nil }) {
			continue
		}
		if _, refused = j.attempt(version, j.nodes); len(refused) == 0 {
			return version
		}
	}
	return 0
}

func (j *opsetJob) finish(c *convert.Conversion, from, version int64) (Result, error) {
	before := j.model.Header().IRVersion
	ir := max(before, op.IRVersionOf(version))
	if needed := max(op.IRVersionOf(version), 4); version < from && before > needed && before <= op.IRVersionOf(opset.Newest(model.DefaultDomain)) {
		ir = min(before, max(needed, op.NewestFeature(j.model, j.Elem).Since))
	}
	c.Patch.EditModel(func(root *onnxpb.ModelProto) {
		if ir > before && ir >= 4 {
			patch.UnlistWeights(root)
		}
		if ir < before || ir > root.GetIrVersion() {
			root.IrVersion = &ir
		}
		root.Functions = slices.Clone(root.GetFunctions())
		for i, f := range root.GetFunctions() {
			root.Functions[i] = importing(f, version)
		}
	})
	converted, err := edit.SetOpset(c.Patch.Apply(), model.DefaultDomain, version)
	if err != nil {
		return Result{}, err
	}
	result := Result{Model: converted, Summary: conversionSummary(c, version), Notes: conversionNotes(c, version)}
	if now := converted.Header().IRVersion; now != before {
		result.Notes = append(result.Notes, fmt.Sprintf("The IR version is now %d, where it was %d.", now, before))
	}
	if j.hasLoss {
		trained, err := train.UpdateGradients(j.model, converted)
		if err != nil {
			return Result{}, err
		}
		result.Model = trained.Model
	}
	return j.settle(c, result, version)
}

// importing returns a function with its import of the default domain at a version.
func importing(f *onnxpb.FunctionProto, version int64) *onnxpb.FunctionProto {
	for i, o := range f.GetOpsetImport() {
		if (o.GetDomain() == "" || o.GetDomain() == model.DefaultDomain) && o.GetVersion() != version {
			f, o = raw.Shallow(f), raw.Shallow(o)
			o.Version, f.OpsetImport = &version, raw.Replace(f.GetOpsetImport(), i, o)
		}
	}
	return f
}

// settle deals with the caveats that only the types of the whole result can decide.
func (j *opsetJob) settle(c *convert.Conversion, result Result, version int64) (Result, error) {
	if len(c.Caveats[convert.ShorterPool])+len(c.Caveats[convert.UnknownType]) == 0 {
		return result, j.ctx.Err()
	}
	types, err := infer.Options{}.Run(j.ctx, result.Model)
	if err != nil {
		return Result{}, err
	}
	if refused := typesOfCalls(types, c.Caveats[convert.UnknownType]); len(refused) > 0 {
		return Result{}, &OpsetError{Version: version, Nodes: refused}
	}
	isStale := func(conflict infer.Conflict) bool { return conflict.Cause == infer.WrongDeclaration }
	if len(c.Caveats[convert.ShorterPool]) > 0 && slices.ContainsFunc(types.Conflicts(), isStale) {
		result.Model = edit.Refresh(types)
		result.Notes = append(result.Notes, "Declared shapes after pooling with ceil_mode were corrected to those that a run gives.")
	}
	return result, nil
}

// typesOfCalls refuses the nodes of functions to which some call gives a type that they no longer take.
func typesOfCalls(after *infer.Result, unknown []model.Node) (refused []Unconverted) {
	faults := map[[2]string]string{}
	for _, c := range after.Conflicts() {
		if f := c.Node.Graph().Function(); f != nil && c.Cause != infer.WrongDeclaration && c.Cause != infer.ShapeMismatch {
			faults[[2]string{fmt.Sprint(f.Index()), c.Node.OpType()}] = c.Message
		}
	}
	for _, n := range unknown {
		if f := n.Graph().Function(); f != nil && faults[[2]string{fmt.Sprint(f.Index()), n.OpType()}] != "" {
			refused = append(refused, Unconverted{n, "gets a type from some call that the opset does not take (run `function inline` first)"})
		}
	}
	return refused
}
