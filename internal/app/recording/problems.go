package recording

import (
	"fmt"
	"math"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// The rules of a run's problems.
const (
	failureRule   = "run-failure"
	nonFiniteRule = "run-non-finite"
	overflowRule  = "float16-overflow"
)

// Problems returns the node that failed, the cause of a NaN or an infinity, and the overflows, in that order.
func (r *Recording) Problems() (problems []checker.Problem) {
	if f := r.Failure; f != nil {
		problems = append(problems, checker.Problem{
			Severity: checker.Error, Rule: failureRule, Message: runner.FailureMessage(f), Place: atNode(f.Node),
		})
	}
	if c := r.NonFinite; c != nil {
		problem := checker.Problem{Severity: checker.Error, Rule: nonFiniteRule, Message: r.CauseMessage(), Place: atValue(c.Value)}
		if c.Node != (model.Node{}) && c.Node != problem.Node {
			problem.Also = []checker.Place{atNode(c.Node)}
		}
		if r.IsOnlyMasked() {
			problem.Severity = checker.Note
		}
		problems = append(problems, problem)
	}
	if c := r.InternalNonFinite; c != nil {
		problems = append(problems, checker.Problem{
			Severity: checker.Warning, Rule: nonFiniteRule, Message: r.InternalNonFiniteMessage(), Place: atNode(c.Node),
		})
	}
	for _, o := range r.Overflows {
		problems = append(problems, checker.Problem{
			Severity: checker.Warning, Rule: overflowRule, Message: o.Message(), Place: atValue(o.Value),
		})
	}
	return problems
}

// IsOfRun reports whether a problem comes from a run, and not from the checker.
func IsOfRun(p checker.Problem) bool {
	return p.Rule == failureRule || p.Rule == nonFiniteRule || p.Rule == overflowRule
}

// CauseMessage returns the message of NonFinite. If the cause is a weight or an input, the message also names the node that reads it.
func (r *Recording) CauseMessage() string {
	c := r.NonFinite
	_, _, computed := c.Value.Producer()
	if computed || c.Node == (model.Node{}) || strings.Contains(c.Message, runner.Label(c.Node, nil)) {
		return c.Message
	}
	return c.Message + ". " + runner.Label(c.Node, c.Within) + " reads it"
}

// InternalNonFiniteMessage returns the message for InternalNonFinite.
func (r *Recording) InternalNonFiniteMessage() string {
	return r.InternalNonFinite.Message + ". No output shows it, but the outputs may be wrong"
}

// IsOnlyMasked reports whether the only non-finite numbers in the outputs are the infinities of masks.
func (r *Recording) IsOnlyMasked() bool {
	for _, output := range r.Outputs {
		if v, defined := r.Model.Graph().Value(output.Name); defined && !r.values[v].IsFinite() && !r.values[v].IsMask {
			return false
		}
	}
	return r.NonFinite != nil
}

// Message says what would overflow, without a final period.
func (o Overflow) Message() string {
	subject := fmt.Sprintf("The input %q", o.Value.Name())
	if n, _, computed := o.Value.Producer(); computed {
		subject = "The result of " + runner.Label(n, nil)
	}
	extreme := display.Approx(o.Extreme)
	if math.Abs(o.Extreme) < 1e9 {
		extreme = display.Count(int64(o.Extreme))
	}
	return fmt.Sprintf("%s reaches %s, and would overflow float16, whose maximum is %s", subject, extreme, display.Count(int64(Float16Max)))
}

func atNode(n model.Node) checker.Place {
	if n == (model.Node{}) {
		return checker.Place{}
	}
	return checker.Place{Graph: n.Graph(), Node: n}
}

func atValue(v model.Value) checker.Place {
	if n, _, computed := v.Producer(); computed {
		return atNode(n)
	}
	return checker.Place{Graph: v.Graph(), Value: v.Name()}
}
