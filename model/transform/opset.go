package transform

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/opset"
	"onnxtui/model/train"
	"onnxtui/model/transform/internal/convert"
)

// OldestOpset is the lowest target opset of [ConvertOpset]. The source opset may be lower.
const OldestOpset = 7

// ConvertOpset converts the standard operators to another opset, including those in subgraphs and functions. An operator that the
// target opset lacks is decomposed into older operators. The IR version follows the opset as far as the model allows, and the gradient
// nodes of a model with a loss are regenerated. If any node cannot be converted, the error is an [*OpsetError].
func ConvertOpset(ctx context.Context, m *model.Model, version int64, progress Progress) (Result, error) {
	newest := opset.Newest(model.DefaultDomain)
	if version < OldestOpset || version > newest {
		return Result{}, fmt.Errorf("a model can be converted to an opset from %d to %d, not %d", OldestOpset, newest, version)
	}
	_, isAtVersion := m.Opsets().Version(model.DefaultDomain)
	for g := range m.Graphs() {
		declared, hasOwn := g.Opsets().Version(model.DefaultDomain)
		if isAtVersion = isAtVersion && (!hasOwn || declared == version); declared > newest {
			return Result{}, fmt.Errorf("the model imports opset %d, and this release supports opsets up to %d; use a newer onnxtui",
				declared, newest)
		}
	}
	if isAtVersion {
		return Result{Model: m, Summary: fmt.Sprint("The model already imports opset ", version)}, nil
	}
	sorted, err := validateAndSort(m)
	if err != nil {
		return Result{}, err
	}
	job, err := newOpsetJob(ctx, sorted, progress)
	if err != nil {
		return Result{}, err
	}
	conversion, converted, refused := job.tryConvert(version)
	if len(refused) > 0 {
		refusal := &OpsetError{Version: version, Nodes: refused, Nearest: job.nearestWorkingOpset(version, refused)}
		return Result{}, cmp.Or(ctx.Err(), error(refusal))
	}
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	return job.finish(conversion, converted, version)
}

func (j *opsetJob) finish(c *convert.Conversion, converted *model.Model, version int64) (Result, error) {
	result := Result{Model: converted, Summary: conversionSummary(c, version), Notes: conversionNotes(c, version)}
	if before, current := j.model.Header().IRVersion, converted.Header().IRVersion; current != before {
		result.Notes = append(result.Notes, fmt.Sprintf("The IR version is now %d; it was %d.", current, before))
	}
	if j.hasLoss {
		trained, err := train.UpdateGradients(j.model, converted)
		if err != nil {
			return Result{}, err
		}
		result.Model, result.Notes = trained.Model, append(result.Notes, "The training nodes were regenerated for the new opset.")
	}
	if len(c.Caveats[convert.ShorterPool]) == 0 {
		return result, nil
	}
	types, err := infer.Options{}.Run(j.ctx, result.Model)
	if err != nil {
		return Result{}, err
	}
	if slices.ContainsFunc(types.Conflicts(), func(conflict infer.Conflict) bool { return conflict.Cause == infer.WrongDeclaration }) {
		result.Model = edit.Refresh(types)
		result.Notes = append(result.Notes, "Declared shapes after pooling with ceil_mode were corrected to match the shapes at run time.")
	}
	return result, nil
}
