package train

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Config is an optimizer and its scheduler, if it has one, apart from any model.
type Config struct {
	Optimizer Optimizer
	Scheduler *Scheduler
}

type options map[string]json.RawMessage

type configJSON struct {
	Type         string          `json:"optimizer_type"`
	LearningRate json.RawMessage `json:"learning_rate"`
	Parameters   options         `json:"parameters"`
	Scheduler    *schedulerJSON  `json:"scheduler,omitzero"`
}

type schedulerJSON struct {
	Type       string  `json:"scheduler_type"`
	Parameters options `json:"parameters"`
}

// MarshalJSON writes optimizer_type, learning_rate, parameters, and a scheduler
// with its scheduler_type and parameters.
func (c Config) MarshalJSON() ([]byte, error) {
	j := configJSON{Type: c.Optimizer.Type()}
	err := json.Unmarshal([]byte(c.Optimizer.json()), &j.Parameters)
	j.LearningRate = j.Parameters["lr"]
	delete(j.Parameters, "lr")
	if c.Scheduler != nil && err == nil {
		j.Scheduler = &schedulerJSON{Type: c.Scheduler.Type()}
		err = json.Unmarshal([]byte(c.Scheduler.json()), &j.Scheduler.Parameters)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(j)
}

// UnmarshalJSON gives what is left out its default, and refuses keys that it does not know.
func (c *Config) UnmarshalJSON(data []byte) (err error) {
	var j configJSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&j); err != nil {
		return fmt.Errorf("%w; a configuration has optimizer_type, learning_rate, parameters and scheduler", err)
	}
	if j.Type == "" {
		return errors.New("it has no optimizer_type")
	}
	if c.Optimizer, err = NewOptimizer(j.Type); err == nil {
		err = j.Parameters.apply(c.Optimizer.Set)
	}
	if err == nil {
		err = options{"lr": j.LearningRate}.apply(c.Optimizer.Set)
	}
	if c.Scheduler = nil; err != nil || j.Scheduler == nil {
		return err
	}
	s, err := NewScheduler(j.Scheduler.Type)
	if c.Scheduler = &s; err != nil {
		return err
	}
	return j.Scheduler.Parameters.apply(s.Set)
}

func (o options) apply(set func(name, text string) error) error {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if text := strings.Join(strings.Fields(strings.Trim(string(o[name]), `"[]`)), ""); o[name] != nil && text != "null" {
			if err := set(name, text); err != nil {
				return err
			}
		}
	}
	return nil
}
