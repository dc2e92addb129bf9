package transform

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/opset"
	"onnxtui/model/transform/internal/convert"
)

// SetOpset is like [edit.SetOpset], but returns an error if a valid node would become invalid or compute something else. It converts no
// node. It only drops attributes and inputs that have no effect and that the new version lacks.
func SetOpset(ctx context.Context, m *model.Model, domain string, version int64) (Result, error) {
	imported, err := edit.SetOpset(m, domain, version)
	result := Result{Model: imported, Summary: fmt.Sprintf("Imported %s %d", domain, version)}
	from, wasImported := m.Opsets().Version(domain)
	if err != nil || !wasImported || from == version {
		return result, err
	}
	c, redefined, err := checkNodesUnchanged(ctx, m, domain, version)
	if err == nil && c.Changed > 0 { // a patch needs topological order
		if m, err = validateAndSort(m); err == nil {
			c, _, err = checkNodesUnchanged(ctx, m, domain, version)
		}
		if err == nil {
			result.Model, err = edit.SetOpset(c.Patch.Apply(), domain, version)
			nodes := display.Plural(c.Changed, "node")
			note := fmt.Sprintf("Attributes and inputs that have no effect, and that version %d lacks, were dropped from %s.",
				version, nodes)
			result.Notes = []string{note}
		}
	}
	if err != nil {
		return Result{}, err
	}
	if len(redefined) > 0 {
		names := display.List(redefined, 12)
		note := fmt.Sprintf("No node was converted, but these operators are defined differently in %d: %s.", version, names)
		result.Notes = append(result.Notes, note)
	}
	if domain == model.DefaultDomain {
		result.Notes = append(result.Notes, conversionNotes(c, version)...)
	}
	return result, nil
}

// checkNodesUnchanged returns an error if a node would need conversion. It also returns the operators whose schema version changes.
func checkNodesUnchanged(ctx context.Context, m *model.Model, domain string, version int64) (*convert.Conversion, []string, error) {
	c, redefined := convert.New(ctx, m).To(version), map[string]bool{}
	var refused []Unconverted
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if ctx.Err() != nil {
				return nil, nil, ctx.Err()
			}
			if n.Domain() != domain || opset.Of(n) == opset.Lookup(domain, n.OpType(), version) {
				continue
			}
			if f := g.Function(); f != nil && f.Domain() != model.TrainingDomain && opset.Of(n) != nil {
				refused = append(refused, Unconverted{n, "would differ from the one that its function imports"})
			} else if err := c.Keep(n); err != nil {
				refused = append(refused, Unconverted{n, err.Error()})
			} else if f == nil {
				redefined[n.OpType()] = true
			}
		}
	}
	if len(refused) == 0 || ctx.Err() != nil {
		return c, slices.Sorted(maps.Keys(redefined)), ctx.Err()
	}
	advice := "export the model again for that version"
	if domain == model.DefaultDomain && version >= OldestOpset && version <= opset.Newest(domain) {
		advice = fmt.Sprintf("run `opset convert %d` to rewrite the nodes", version)
	}
	clauses := groupByReason(refused, 2)
	if len(clauses) > 4 {
		clauses = append(clauses[:4], fmt.Sprintf("and %d more", len(clauses)-4))
	}
	return nil, nil, fmt.Errorf("opset set converts nothing, and the model does not fit version %d: %s; %s",
		version, strings.Join(clauses, "; "), advice)
}
