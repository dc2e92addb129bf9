package infer

// Faults returns the panics that rules have had.
func (r *Result) Faults() []string { return r.faults }

// HasRule reports whether an operator has a rule.
func HasRule(domain, op string) bool { return allRules()[operator{domain, op}] != nil }
