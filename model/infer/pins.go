package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dimtrace"
)

// A Pin is a Reshape whose constant target hard-codes the former size of a dim.
type Pin struct {
	Node model.Node

	// Target is a constant target that works at the new size. It is nil if no such constant can be proved.
	Target []int64

	// Assumed is set if several entries could be the dim, and nothing in the model tells which.
	Assumed bool
}

// Pins finds the Reshapes that hard-code an input dim, which was fixed at the size was and is changing to now. After each
// Reshape, the search continues as if the Reshape had its new Target.
func Pins(m *model.Model, name string, was int64, now model.Dim) (pins []Pin) {
	report := TraceDim(m, dimtrace.Request{Name: name, Was: was, Now: now})
	for _, fix := range report.Fixes {
		if fix.Node.OpType() == "Reshape" {
			pins = append(pins, Pin{fix.Node, fix.Constants(), slices.Contains(report.Assumed, fix.Node)})
		}
	}
	for _, n := range report.Unproven {
		if n.OpType() == "Reshape" {
			pins = append(pins, Pin{Node: n})
		}
	}
	return pins
}
