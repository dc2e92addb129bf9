package infer

import "onnxtui/internal/base/op"

// Faults returns the panics that rules have had.
func (r *Result) Faults() []string { return r.panics }

// HasRule reports whether an operator has a rule.
func HasRule(domain, opType string) bool {
	return allRules()[op.ID{Domain: domain, OpType: opType}] != nil
}
