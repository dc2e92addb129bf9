package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dimtrace"
)

// A Pin is a Reshape whose constant target holds the former size of a dim.
type Pin struct {
	Node model.Node

	// Target would follow the dim. It is nil if there is no proof of a constant that does.
	Target []int64

	// Assumed is set if several entries could be the dim, and nothing in the model tells which.
	Assumed bool
}

// Pins follows a named dim of the inputs that used to be fixed at a size and is to
// become another dim. Past each Reshape it goes on as if that had its new Target.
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
