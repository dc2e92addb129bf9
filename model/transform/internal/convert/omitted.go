package convert

import "onnxtui/model"

// presence says whether an optional value is passed. For a function input, it is the union over all calls.
type presence uint8

const (
	passed presence = 1 << iota
	omitted
	passedBySome = passed | omitted
)

// callArguments returns, for each input of a function that is called, what each call passes. The zero Value is an omitted one.
func callArguments(m *model.Model) map[model.Value][]model.Value {
	arguments := map[model.Value][]model.Value{}
	for g := range m.Graphs() {
		for call := range g.Nodes() {
			f := call.Function()
			for slot := 0; f != nil && slot < f.Body().NumDeclaredInputs(); slot++ {
				formal, _ := f.Body().Value(f.Body().DeclaredInput(slot).Name)
				argument, _ := call.Input(slot)
				arguments[formal] = append(arguments[formal], argument)
			}
		}
	}
	return arguments
}

// presence follows a function's input through any chain of calls. An uncalled function is assumed to get every input.
func (c *Converter) presence(v model.Value) presence {
	if v == (model.Value{}) {
		return omitted
	}
	if v.Graph().Function() == nil || len(c.arguments()[v]) == 0 {
		return passed
	}
	if c.presences[v] == 0 {
		c.presences[v] = passed // for a function that calls itself
		var union presence
		for _, argument := range c.arguments()[v] {
			union |= c.presence(argument)
		}
		c.presences[v] = union
	}
	return c.presences[v]
}

// resolveOmitted removes the original node's optional inputs that no caller of its function passes, and records the inputs that only
// some callers pass.
func (n *node) resolveOmitted() {
	for slot := range n.inputs {
		v, isDefined := n.original.Input(slot)
		if p, _ := n.schema.Input(slot); !isDefined || !p.Optional {
			continue
		}
		switch n.presence(v) {
		case omitted:
			n.inputs[slot] = ""
		case passedBySome:
			n.sometimesOmitted = append(n.sometimesOmitted, v.Name())
		}
	}
}
