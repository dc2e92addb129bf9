package runpane

import (
	"fmt"
	"strings"
	"testing"

	"onnxtui/internal/app/profile"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/infer"
)

func TestAModuleAroundNearlyAllNodesHasNoRow(t *testing.T) {
	var sketch strings.Builder
	sketch.WriteString("input v0 f32[2]")
	for i := range 20 {
		fmt.Fprintf(&sketch, "; v%d = Neg v%d name=/net/layer%d/Neg_%[1]d", i+1, i, i/10)
	}
	m := Sketch(sketch.String() + "; h = Neg v20 name=/head/Neg; y = Abs h name=/head/Abs; output y")
	var names []string
	for _, r := range groupNodes(profile.Static(infer.Run(m)), byModule) {
		names = append(names, r.group.name)
	}
	Equal(t, names, []string{"net/layer0", "net/layer1", "head"})
}
