package transform_test

import (
	"slices"
	"strings"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/transform"
)

// withSharding is like withWeights, and shards every input and output of the node named s.
func withSharding(sketch string) *model.Model {
	p := Must(withWeights(sketch).Proto())
	p.IrVersion, p.Configuration = new(int64(11)), []*onnxpb.DeviceConfigurationProto{{Name: new("pair"), NumDevices: new(int32(2))}}
	nodes := p.GetGraph().GetNode()
	for _, f := range p.GetFunctions() {
		nodes = slices.Concat(nodes, f.GetNode())
	}
	n := nodes[slices.IndexFunc(nodes, func(n *onnxpb.NodeProto) bool { return n.GetName() == "s" })]
	placement := &onnxpb.NodeDeviceConfigurationProto{ConfigurationId: new("pair")}
	for _, name := range slices.Concat(n.GetInput(), n.GetOutput()) {
		placement.ShardingSpec = append(placement.ShardingSpec, &onnxpb.ShardingSpecProto{TensorName: &name, Device: []int64{0, 1}})
	}
	n.DeviceConfigurations = append(n.DeviceConfigurations, placement)
	return model.FromProto(p)
}

func TestShardingFollowsRenamedValuesAndDropsReplacedOnes(t *testing.T) {
	const function = "opset ai.onnx 20; opset local 1; function F {; input v; w = Relu v name=s; output w; };"
	simplify := func(m *model.Model) (transform.Result, error) { return transform.Simplify(t.Context(), m) }
	inline := func(m *model.Model) (transform.Result, error) { return transform.Inline(t.Context(), m, "") }
	downgrade := func(m *model.Model) (transform.Result, error) { return convertTo(m, 12) }
	for _, c := range []struct {
		change       func(*model.Model) (transform.Result, error)
		sketch, want string
	}{
		{simplify, tokens + "i = Identity x; r = Relu i name=s; y = Identity r", "x y"},
		{simplify, tokens + "a = Transpose x perm=1,0,2; y = Transpose a perm=0,2,1 name=s", "y"},
		{simplify, image + "a = Conv x w name=s; y = BatchNormalization a g h mean var", "x"},
		{inline, function + tokens + "y = local.F x", "x y"},
		{downgrade, tokens + "y = Unsqueeze x v0 name=s", "x y"},
	} {
		t.Run("", func(t *testing.T) {
			before := withSharding(c.sketch + "; output y")
			after := Must(c.change(before)).Model
			expectSameOutputs(t, before, after)
			var sharded []string
			for n := range after.Graph().Nodes() {
				for _, placement := range n.Placements() {
					for _, s := range placement.Shardings {
						sharded = append(sharded, s.Tensor)
					}
				}
			}
			Equal(t, strings.Join(sharded, " "), c.want)
		})
	}
}
