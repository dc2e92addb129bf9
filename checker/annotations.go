package checker

import (
	"maps"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

func annotationRules() []Rule {
	return []Rule{
		{"sharding", Error, "A device annotation names a configuration, tensor, device or axis that does not exist.", checkSharding},
		{"training-binding", Error, "A binding of the training info names a weight or an output that does not exist.", checkBindings},
		{"quantization-annotation", Warning, "A quantization annotation names a value that does not exist.", checkQuantization},
	}
}

func checkSharding(p *pass) {
	configurations := map[string]model.DeviceConfiguration{}
	for _, c := range p.model.DeviceConfigurations() {
		if configurations[c.Name] = c; len(c.Devices) > 0 && len(c.Devices) != int(c.NumDevices) {
			p.report(Place{}, "device configuration %s has %d devices, but names %d", quote(c.Name), c.NumDevices, len(c.Devices))
		}
	}
	for _, n := range p.nodes {
		if len(raw.Of(n.Node).GetDeviceConfigurations()) == 0 {
			continue
		}
		for _, placement := range n.Placements() {
			c, known := configurations[placement.Configuration]
			if !known {
				p.reportNode(n.Node, "is placed in the device configuration %s, which the model does not have",
					quote(placement.Configuration))
				continue
			}
			for _, s := range placement.Shardings {
				checkShardingSpec(p, n.Node, c, s)
			}
		}
	}
}

func checkShardingSpec(p *pass, n model.Node, c model.DeviceConfiguration, s model.Sharding) {
	v, defined := n.Graph().Value(s.Tensor)
	if !defined || !slices.Contains(append(n.Inputs(), n.Outputs()...), s.Tensor) {
		p.reportNode(n, "shards %s, which is not one of its inputs or outputs", quote(s.Tensor))
		return
	}
	for _, entry := range s.Devices {
		devices, isGroup := s.Groups[entry]
		if !isGroup {
			devices = []int64{entry}
		}
		if i := slices.IndexFunc(devices, func(d int64) bool { return d < 0 || d >= int64(c.NumDevices) }); i >= 0 {
			p.reportNode(n, "shards %s onto device %d, but %s has %d", quote(s.Tensor), devices[i], quote(c.Name), c.NumDevices)
		}
	}
	t := p.types().Type(v)
	for _, split := range s.Splits {
		if _, err := op.Axis(split.Axis, len(t.Shape)); t.Ranked && err != nil {
			p.reportNode(n, "shards axis %d of %s, which is %s", split.Axis, quote(s.Tensor), t)
		}
	}
}

func checkBindings(p *pass) {
	for _, info := range p.model.TrainingInfo() {
		check := func(kind string, bindings []model.Entry, sources ...*model.Graph) {
			for _, b := range bindings {
				if !anyValue(b.Key, model.Value.IsWeight, p.model.Graph(), info.Algorithm) {
					p.report(Place{}, "an %s binding assigns to %s, which is not a weight", kind, quote(b.Key))
				}
				if !anyValue(b.Value, model.Value.IsOutput, sources...) {
					p.report(Place{}, "the %s binding of %s takes %s, which is not an output of its graph",
						kind, quote(b.Key), quote(b.Value))
				}
			}
			for i := range duplicates(bindings, func(b model.Entry) string { return b.Key }) {
				p.report(Place{}, "%s has two %s bindings", quote(bindings[i].Key), kind)
			}
		}
		check("initialization", info.InitializationBindings(), info.Initialization)
		check("update", info.UpdateBindings(), info.Algorithm, p.model.Graph())
	}
}

// anyValue reports whether one of the graphs has a value of this name for which holds is true.
func anyValue(name string, holds func(model.Value) bool, graphs ...*model.Graph) bool {
	return slices.ContainsFunc(graphs, func(g *model.Graph) bool {
		v, ok := g.Value(name)
		return ok && holds(v)
	})
}

func checkQuantization(p *pass) {
	for _, g := range p.graphs {
		annotations := g.QuantizationAnnotations()
		for _, name := range slices.Sorted(maps.Keys(annotations)) {
			for _, e := range append(annotations[name], model.Entry{Value: name}) {
				if _, defined := g.Value(e.Value); !defined {
					p.reportValue(g, "value", e.Value, "is in a quantization annotation, but does not exist")
				}
			}
		}
	}
}
