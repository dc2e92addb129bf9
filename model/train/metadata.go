package train

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/version"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

const (
	keyPrefix          = model.TrainingDomain + "."
	versionKey         = keyPrefix + "version"
	optimizerKey       = keyPrefix + "optimizer"
	hyperparametersKey = keyPrefix + "hyperparameters"
	schedulerKey       = keyPrefix + "scheduler"
	scheduleKey        = keyPrefix + "scheduler_parameters"
	lossKey            = keyPrefix + "loss"
	stateKey           = keyPrefix + "state"
	originalIRKey      = keyPrefix + "former_ir_version"
)

var metadataKeys = []string{versionKey, optimizerKey, hyperparametersKey, schedulerKey, scheduleKey, lossKey, stateKey, originalIRKey}

func metadataValue(m *model.Model, key string) string {
	entries := m.Metadata()
	if i := slices.IndexFunc(entries, func(e model.Entry) bool { return e.Key == key }); i >= 0 {
		return entries[i].Value
	}
	return ""
}

// restoreOptions restores the optimizer's options from the metadata. The user may have edited the metadata, so it skips invalid values
// and values that would select another variant of the function.
func restoreOptions(m *model.Model, o *Optimizer) {
	var recorded map[string]json.RawMessage
	if json.Unmarshal([]byte(metadataValue(m, hyperparametersKey)), &recorded) != nil {
		return
	}
	for name, value := range recorded {
		changed := *o
		if changed.Set(name, string(value)) == nil && changed.signature(model.Float32).op == o.signature(model.Float32).op {
			*o = changed
		}
	}
}

func (s settings) json() string {
	var members []string
	for _, o := range s.listedOptions() {
		value := s.Get(o.Name)
		if o.allowed.isList {
			value = "[" + value + "]"
		} else if o.allowed.choices != nil {
			value = strconv.Quote(value)
		}
		members = append(members, strconv.Quote(o.Name)+": "+value)
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// writeMetadata updates this package's metadata entries, and keeps the order of existing entries.
func (r *rewriter) writeMetadata(s Setup) {
	values := map[string]string{}
	if s.Optimizer != nil {
		state, _ := json.Marshal(s.State()) // strings always encode
		values[stateKey] = string(state)
		values[optimizerKey], values[hyperparametersKey] = s.Optimizer.Type(), s.Optimizer.json()
	}
	if s.Objective != nil {
		values[lossKey] = s.Objective.Type()
	}
	if len(values) > 0 {
		if values[versionKey] = version.Number; r.originalIR != 0 {
			values[originalIRKey] = strconv.FormatInt(r.originalIR, 10)
		}
	}
	if s.Scheduler != nil {
		values[schedulerKey], values[scheduleKey] = s.Scheduler.Type(), s.Scheduler.json()
	}
	var entries []*onnxpb.StringStringEntryProto
	for _, e := range r.root.GetMetadataProps() {
		value, wanted := values[e.GetKey()]
		if wanted && value != e.GetValue() {
			e = raw.Shallow(e)
			e.Value = &value
		}
		if wanted || !slices.Contains(metadataKeys, e.GetKey()) {
			entries = append(entries, e)
		}
		delete(values, e.GetKey())
	}
	for _, key := range metadataKeys {
		if value, wanted := values[key]; wanted {
			entries = append(entries, &onnxpb.StringStringEntryProto{Key: &key, Value: &value})
		}
	}
	r.root.MetadataProps = entries
}
