package op

import (
	"fmt"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// CheckDefinitions fails if a node has an undefined input, or an output name that is defined twice.
func CheckDefinitions(n model.Node) error {
	for slot, name := range raw.Of(n).GetInput() {
		if _, defined := n.Input(slot); !defined && name != "" {
			return fmt.Errorf("it reads %q, which nothing defines", name)
		}
	}
	for slot := range n.NumOutputs() {
		v, named := n.Output(slot)
		if !named {
			continue
		}
		if producer, at, _ := v.Producer(); producer != n || at != slot || v.IsInput() || v.IsWeight() {
			return fmt.Errorf("it writes %q, which is defined twice", v.Name())
		}
	}
	return nil
}
