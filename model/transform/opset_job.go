package transform

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"onnxtui/internal/base/irversion"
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

// An opsetJob is one call of ConvertOpset.
type opsetJob struct {
	*convert.Converter
	ctx      context.Context
	model    *model.Model
	progress Progress

	from    int64        // the model's own opset
	nodes   []model.Node // to convert
	hasLoss bool         // if so, the gradient nodes are regenerated instead of converted
}

func newOpsetJob(ctx context.Context, m *model.Model, progress Progress) (*opsetJob, error) {
	setup, _ := train.Read(m) // unreadable training nodes are converted like any other nodes
	j := &opsetJob{Converter: convert.New(ctx, m), ctx: ctx, model: m, progress: progress, hasLoss: setup.Objective != nil}
	j.from, _ = m.Opsets().Version(model.DefaultDomain)
	for g := range m.Graphs() {
		if f := g.Function(); j.hasLoss && f != nil && f.Domain() == model.TrainingDomain {
			continue
		}
		_, imported := g.Opsets().Version(model.DefaultDomain)
		for n := range g.Nodes() {
			if n.Domain() != model.DefaultDomain || j.hasLoss && addedByTraining(n) {
				continue
			}
			if !imported {
				return nil, fmt.Errorf("%s %s has no opset to convert from, as its domain is not imported; `onnxtui check` offers a fix",
					n.OpType(), n.Path())
			}
			j.nodes = append(j.nodes, n)
		}
	}
	return j, nil
}

// addedByTraining reports whether n is a training node of the main graph, or is inside a subgraph of one.
func addedByTraining(n model.Node) bool {
	if owner, nested := n.Graph().Owner(); nested {
		return addedByTraining(owner)
	}
	return n.Graph() == n.Graph().Model().Graph() && train.Added(n)
}

// tryConvert returns the converted model, or the nodes that cannot be converted. It returns neither if the context is canceled.
func (j *opsetJob) tryConvert(version int64) (c *convert.Conversion, converted *model.Model, refused []Unconverted) {
	c = j.To(version)
	for i, n := range j.nodes {
		if i%1024 == 0 && j.progress != nil {
			j.progress(fmt.Sprint("Converting to opset ", version), int64(i), int64(len(j.nodes)))
		}
		if j.ctx.Err() != nil {
			return c, nil, nil
		}
		if err := c.Convert(n); err != nil {
			refused = append(refused, Unconverted{n, err.Error()})
		}
	}
	if len(refused) > 0 {
		return c, nil, refused
	}
	converted = j.apply(c, version)
	return c, converted, j.checkCallTypes(converted, c.Caveats[convert.UnknownType])
}

// nearestWorkingOpset searches from a failed version towards the model's opset, and returns the first opset that works, or 0. It
// converts the whole model only after the nodes that failed last have been converted successfully.
func (j *opsetJob) nearestWorkingOpset(version int64, refused []Unconverted) int64 {
	for last := max(j.from, OldestOpset); version != last && j.ctx.Err() == nil; {
		version += int64(cmp.Compare(last, version))
		c := j.To(version)
		if slices.ContainsFunc(refused, func(u Unconverted) bool { return j.ctx.Err() != nil || c.Convert(u.Node) != nil }) {
			continue
		}
		if _, _, refused = j.tryConvert(version); len(refused) == 0 {
			return version
		}
	}
	return 0
}

// irVersion returns the IR version for the target opset. In a downgrade, it is the lowest that the model needs, because old runtimes
// reject newer IR versions.
func (j *opsetJob) irVersion(version int64) int64 {
	declared, needed := j.model.Header().IRVersion, irversion.OfOpset(version)
	lowest, newest := max(needed, irversion.UnlistedInitializers), irversion.OfOpset(opset.Newest(model.DefaultDomain))
	if version < j.from && declared > lowest && declared <= newest {
		return min(declared, max(lowest, op.NewestFeature(j.model, j.Elem).Since))
	}
	return max(declared, needed)
}

func (j *opsetJob) apply(c *convert.Conversion, version int64) *model.Model {
	declared, ir := j.model.Header().IRVersion, j.irVersion(version)
	c.Patch.EditModel(func(root *onnxpb.ModelProto) {
		if ir >= irversion.UnlistedInitializers {
			patch.UnlistWeights(root)
		}
		if ir < declared || ir > root.GetIrVersion() { // new initializers may have raised the root's IR version
			root.IrVersion = &ir
		}
		for i, f := range root.GetFunctions() {
			root.Functions[i] = withOpsetImport(f, version)
		}
	})
	converted, _ := edit.SetOpset(c.Patch.Apply(), model.DefaultDomain, version) // the version is in range
	return converted
}

// withOpsetImport returns a function with its import of the default domain at a version.
func withOpsetImport(f *onnxpb.FunctionProto, version int64) *onnxpb.FunctionProto {
	for i, o := range f.GetOpsetImport() {
		if (o.GetDomain() == "" || o.GetDomain() == model.DefaultDomain) && o.GetVersion() != version {
			f, o = raw.Shallow(f), raw.Shallow(o)
			o.Version, f.OpsetImport = &version, raw.Replace(f.GetOpsetImport(), i, o)
		}
	}
	return f
}

// checkCallTypes returns the untyped nodes of each function in which some call causes a type error. Inference checks each call separately.
func (j *opsetJob) checkCallTypes(converted *model.Model, untyped []model.Node) (refused []Unconverted) {
	untyped = slices.DeleteFunc(slices.Clone(untyped), func(n model.Node) bool { return n.Graph().Function() == nil })
	if len(untyped) == 0 {
		return nil
	}
	types, err := infer.Options{Strict: true}.Run(j.ctx, converted)
	if err != nil {
		return nil
	}
	isMistyped := map[int]bool{}
	for _, c := range types.Conflicts() {
		if f := c.Node.Graph().Function(); f != nil && (c.Cause == infer.TypeNotAllowed || c.Cause == infer.TypeMismatch) {
			isMistyped[f.Index()] = true
		}
	}
	for _, n := range untyped {
		if isMistyped[n.Graph().Function().Index()] {
			reason := "may get a type from some call that the opset does not allow (run `function inline` first)"
			refused = append(refused, Unconverted{n, reason})
		}
	}
	return refused
}
