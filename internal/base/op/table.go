package op

import (
	"strings"

	"onnxtui/model"
)

// An ID identifies an operator.
type ID struct{ Domain, OpType string }

// A Table holds one entry for each operator, such as a shape rule or a kernel.
type Table[T any] map[ID]T

// Add registers operators of one domain. Each key of a family is a list of op types, separated by spaces.
func (t Table[T]) Add(domain string, families ...map[string]T) {
	for _, family := range families {
		for opTypes, entry := range family {
			for opType := range strings.FieldsSeq(opTypes) {
				t[ID{domain, opType}] = entry
			}
		}
	}
}

// Of returns the entry for a node's operator, or the zero value.
func (t Table[T]) Of(n model.Node) T { return t[ID{n.Domain(), n.OpType()}] }
