package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
)

func fixCommands() Table {
	rules := func(*model.Model, Line) (list []Suggestion) {
		for _, r := range checker.Rules() {
			list = append(list, Suggestion{r.Name, r.Summary})
		}
		return list
	}
	rule := Arg{Name: "RULE", Summary: "apply this rule's fixes, including the unsafe ones", Optional: true, Values: rules}
	return Table{{
		Name: "fix", Args: []Arg{rule}, Options: []Arg{{Name: "ort", Summary: "the onnxruntime version to target, such as 1.17"}},
		Summary: "Apply the checker's safe fixes", Example: "fix node-order", run: fix,
	}}
}

// OfFix returns the command that applies a fix.
func OfFix(f checker.Fix) Line {
	words := make([]word, len(f.Command))
	for i, text := range f.Command {
		words[i].text = text
	}
	l, _, _ := Edits().parseLine(words)
	return l
}

func fix(m *model.Model, l Line) (Result, error) {
	var names []string
	for _, r := range checker.Rules() {
		names = append(names, r.Name)
	}
	if len(l.Args) > 0 {
		l.Args = []string{strings.ToLower(l.Args[0])}
	}
	if len(l.Args) > 0 && !slices.Contains(names, l.Args[0]) {
		return Result{}, fmt.Errorf("there is no rule %q; `onnxtui check` shows the rule of each problem%s",
			l.Args[0], spell.Hint(l.Args[0], slices.Values(names)))
	}
	wanted := func(p checker.Problem) bool {
		return len(l.Args) == 0 && p.Fix.Safe || len(l.Args) > 0 && p.Rule == l.Args[0] && p.Fix.Command != nil
	}
	runtime, _ := l.option("ort")
	total := Result{Model: m}
	// One fix can reveal another problem, so check again until no untried fix is left.
	for tried := map[fixAttempt]bool{}; ; {
		problems, err := checker.Options{Runtime: runtime}.Check(l.ctx, total.Model)
		if err != nil {
			return Result{}, err
		}
		errorCount, before := checker.Count(problems, checker.Error), total.Model
		var offered []string
		for _, p := range problems {
			if p.Fix.Command != nil && !p.Fix.Safe && !wanted(p) && !slices.Contains(offered, "`fix "+p.Rule+"`") {
				offered = append(offered, "`fix "+p.Rule+"`")
			}
		}
		total.applyFixes(l.ctx, slices.DeleteFunc(problems, func(p checker.Problem) bool { return !wanted(p) }), tried)
		if total.Model == before {
			if total.Summary = fmt.Sprintf("Made %d of the checker's fixes", len(total.Exact)); errorCount > 0 {
				total.Notes = append(total.Notes, "The model still has "+display.Plural(errorCount, "error")+".")
			}
			if len(offered) > 0 {
				total.Notes = append(total.Notes,
					"These fixes may change the model's meaning, so they were not applied: "+display.List(offered, 6)+".")
			}
			return total, nil
		}
	}
}

// A fixAttempt is a fix for one problem. If the problem remains afterwards, the fix is not applied again.
type fixAttempt struct{ command, problem string }

// applyFixes applies the fixes of one check. Fixes that name a node by position go first, from the last node to the first, so that adding
// a node does not move the nodes that are still to be fixed.
func (r *Result) applyFixes(ctx context.Context, problems []checker.Problem, tried map[fixAttempt]bool) {
	position := func(p checker.Problem) int {
		if p.HasNode() && p.Fix.Command[0] == "node" {
			return p.Node.Index()
		}
		return -1
	}
	slices.SortStableFunc(problems, func(a, b checker.Problem) int { return cmp.Compare(position(b), position(a)) })
	made := map[string]bool{}
	for _, p := range problems {
		l := OfFix(p.Fix)
		this := fixAttempt{l.String(), p.Message}
		if made[this.command] || tried[this] || position(p) >= 0 && hasMoved(p.Node, r.Model) {
			continue
		}
		made[this.command], tried[this] = true, true
		result, err := l.RunContext(ctx, r.Model)
		if note := fmt.Sprintf("`%s` was refused: %v", l, err); err != nil && !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		} else if err == nil && result.Model != r.Model {
			r.Model, r.Exact, r.Notes = result.Model, append(r.Exact, l), append(r.Notes, result.Summary)
		}
	}
}

// hasMoved reports whether a node's path leads to a different node in a later snapshot.
func hasMoved(n model.Node, m *model.Model) bool {
	scope := m.Graph()
	if f := n.Graph().Function(); f != nil {
		if scope = f.Body().In(m); scope == nil {
			return true
		}
	}
	updated, err := findNode(scope, n.Path())
	return err != nil || raw.Of(updated) != raw.Of(n)
}
