package patch

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// WithNames returns a copy of a node with a new name for each input and output. Its sharding specs follow their slots.
func WithNames(n *onnxpb.NodeProto, inputs, outputs []string) *onnxpb.NodeProto {
	renamed := raw.Shallow(n)
	renamed.Input, renamed.Output = inputs, outputs
	return withShardingsOf(renamed, n)
}

// withShardingsOf returns n with the sharding specs of old, which has the same slots, under n's value names. It drops a spec that names
// no input or output.
func withShardingsOf(n, old *onnxpb.NodeProto) *onnxpb.NodeProto {
	if len(old.GetDeviceConfigurations()) == 0 {
		return n
	}
	oldNames, names := slices.Concat(old.GetInput(), old.GetOutput()), slices.Concat(n.GetInput(), n.GetOutput())
	n = raw.Shallow(n)
	n.DeviceConfigurations = nil
	for _, configuration := range old.GetDeviceConfigurations() {
		copied := proto.CloneOf(configuration)
		var specs []*onnxpb.ShardingSpecProto
		for _, spec := range copied.GetShardingSpec() {
			if slot := slices.Index(oldNames, spec.GetTensorName()); slot >= 0 && names[slot] != "" {
				spec.TensorName, specs = &names[slot], append(specs, spec)
			}
		}
		copied.ShardingSpec, n.DeviceConfigurations = specs, append(n.DeviceConfigurations, copied)
	}
	return n
}
