package transform

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/transform/internal/simplify"
)

// DefaultGrowth is the default limit, in bytes, on how much simplification may grow a model.
const DefaultGrowth = 1 << 20

// SimplifyOptions configures [SimplifyOptions.Simplify]. With the zero value, all passes run.
type SimplifyOptions struct {
	// Only and Skip hold names of [Passes].
	Only, Skip []string

	// Growth limits the bytes that new weights may add. Zero means [DefaultGrowth], and a negative number allows no growth.
	Growth int64

	Progress Progress
}

// A Pass is one kind of simplification.
type Pass struct{ Name, Summary string }

// Passes returns the passes in the order in which they run.
func Passes() (passes []Pass) {
	for _, p := range simplify.Passes() {
		passes = append(passes, Pass{p.Name, p.Summary})
	}
	return passes
}

// Simplify is [SimplifyOptions.Simplify] with the default options.
func Simplify(ctx context.Context, m *model.Model) (Result, error) {
	return SimplifyOptions{}.Simplify(ctx, m)
}

// Simplify runs the passes until none changes the model. The result computes the same, up to rounding, for all inputs that match the
// declared input types. A symbolic dimension is assumed to be at least 1, unless its name contains "past" or "cache".
func (o SimplifyOptions) Simplify(ctx context.Context, m *model.Model) (Result, error) {
	passes, err := o.passes()
	if err = cmp.Or(err, checkNoTraining(m)); err != nil {
		return Result{}, err
	}
	sorted, err := validateAndSort(m)
	if err != nil {
		return Result{}, err
	}
	report, err := simplify.Run(ctx, patch.Unshadow(sorted), passes, max(cmp.Or(o.Growth, DefaultGrowth), 0), o.Progress)
	if err != nil {
		return Result{}, err
	}
	result := Result{Model: m}
	if done := strings.Join(report.Done, ", "); done != "" {
		before, after := display.Count(countNodes(m)), display.Plural(countNodes(report.Model), "node")
		summary := fmt.Sprintf("Simplified from %s to %s", before, after)
		result = Result{report.Model, summary, []string{strings.ToUpper(done[:1]) + done[1:] + "."}}
	}
	if report.Refreshed {
		result.Notes = append(result.Notes, "Some declared types contradicted the inferred types, and were corrected.")
	}
	if len(report.ShapeErrors) > 0 {
		for i, name := range report.ShapeErrors {
			report.ShapeErrors[i] = strconv.Quote(name)
		}
		result.Notes = append(result.Notes, "Did not simplify the nodes that lead to "+display.List(report.ShapeErrors, 3)+
			", where the shapes do not match if the subgraph runs. "+
			"A runtime would detect that in a simplified model, and refuse to load it.")
	}
	if report.SkippedFolds > 0 {
		skipped := display.Plural(report.SkippedFolds, "node")
		result.Notes = append(result.Notes, "Folding "+skipped+" would have grown the model too much; grow=SIZE allows more.")
	}
	return result, nil
}

func (o SimplifyOptions) passes() ([]simplify.Pass, error) {
	var names []string
	for _, p := range Passes() {
		names = append(names, p.Name)
	}
	for _, name := range slices.Concat(o.Only, o.Skip) {
		if !slices.Contains(names, name) {
			hint := spell.Hint(name, slices.Values(names))
			return nil, fmt.Errorf("there is no pass %q; choose from %s%s", name, strings.Join(names, ", "), hint)
		}
	}
	return slices.DeleteFunc(simplify.Passes(), func(p simplify.Pass) bool {
		return len(o.Only) > 0 && !slices.Contains(o.Only, p.Name) || slices.Contains(o.Skip, p.Name)
	}), nil
}

func countNodes(m *model.Model) (count int) {
	for g := range m.Graphs() {
		count += g.NumNodes()
	}
	return count
}
