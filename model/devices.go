package model

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A DeviceConfiguration is a named set of devices that a model can run across.
type DeviceConfiguration struct {
	Name       string
	NumDevices int32
	Devices    []string
}

// DeviceConfigurations returns the model's configurations, in order.
func (m *Model) DeviceConfigurations() []DeviceConfiguration {
	return mapSlice(m.root().GetConfiguration(), func(c *onnxpb.DeviceConfigurationProto) DeviceConfiguration {
		return DeviceConfiguration{c.GetName(), c.GetNumDevices(), slices.Clone(c.GetDevice())}
	})
}

// A Placement says how a node runs under one device configuration.
type Placement struct {
	Configuration    string
	PipelineStage    int32
	HasPipelineStage bool
	Shardings        []Sharding
}

// A Sharding splits one of a node's tensors across devices. An item of Devices is either a device or a key of Groups.
type Sharding struct {
	Tensor  string
	Devices []int64
	Groups  map[int64][]int64
	Splits  []Split
}

// A Split divides Size elements of an axis into Shards pieces. An axis that fuses several axes has one Split for each of them.
type Split struct {
	Axis   int64
	Size   Dim
	Shards int64
}

// Placements returns the node's device configurations, in order.
func (n Node) Placements() []Placement {
	return mapSlice(raw.Of(n).GetDeviceConfigurations(), func(c *onnxpb.NodeDeviceConfigurationProto) Placement {
		return Placement{c.GetConfigurationId(), c.GetPipelineStage(), c.PipelineStage != nil, mapSlice(c.GetShardingSpec(), sharding)}
	})
}

func sharding(spec *onnxpb.ShardingSpecProto) Sharding {
	s := Sharding{Tensor: spec.GetTensorName(), Devices: slices.Clone(spec.GetDevice()), Groups: map[int64][]int64{}}
	for _, group := range spec.GetIndexToDeviceGroupMap() {
		s.Groups[group.GetKey()] = slices.Clone(group.GetValue())
	}
	for _, dim := range spec.GetShardedDim() {
		for _, simple := range dim.GetSimpleSharding() {
			size := Named(simple.GetDimParam())
			if fixed, ok := simple.GetDim().(*onnxpb.SimpleShardedDimProto_DimValue); ok {
				size = Fixed(fixed.DimValue)
			}
			s.Splits = append(s.Splits, Split{dim.GetAxis(), size, simple.GetNumShards()})
		}
	}
	return s
}
