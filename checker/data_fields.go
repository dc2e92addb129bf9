package checker

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// dataFields names the fields in which a tensor has data. A valid tensor has at most one.
func dataFields(m *model.Model, t model.Tensor) (names []string) {
	p := raw.Of(t)
	for _, field := range []struct {
		name string
		size int
	}{
		{"raw_data", len(p.GetRawData())}, {"float_data", len(p.GetFloatData())}, {"double_data", len(p.GetDoubleData())},
		{"int32_data", len(p.GetInt32Data())}, {"int64_data", len(p.GetInt64Data())}, {"uint64_data", len(p.GetUint64Data())},
		{"string_data", len(p.GetStringData())},
	} {
		if field.size > 0 {
			names = append(names, field.name)
		}
	}
	if payload := raw.Of(m).Payload(p); payload != nil {
		for _, number := range payload.Fields {
			names = append(names, string(p.ProtoReflect().Descriptor().Fields().ByNumber(number).Name()))
		}
	}
	if t.Storage() == model.ExternalStorage {
		names = append(names, "a data file")
	}
	return names
}
