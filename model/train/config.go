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

// A Config is an optimizer and an optional scheduler, independent of any model.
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

// UnmarshalJSON gives omitted options their defaults. It rejects unknown keys, an option with two different values, and null for
// anything except the scheduler.
func (c *Config) UnmarshalJSON(data []byte) (err error) {
	var j configJSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&j); err != nil {
		return fmt.Errorf("%w; a configuration has optimizer_type, learning_rate, parameters and scheduler", err)
	}
	if j.Type == "" {
		return errors.New("the configuration has no optimizer_type")
	}
	if c.Optimizer, err = NewOptimizer(j.Type); err == nil {
		err = c.Optimizer.apply(j.Parameters, options{"learning_rate": j.LearningRate})
	}
	if c.Scheduler = nil; err != nil || j.Scheduler == nil {
		return err
	}
	s, err := NewScheduler(j.Scheduler.Type)
	if c.Scheduler = &s; err != nil {
		return err
	}
	return s.apply(j.Scheduler.Parameters)
}

// apply sets all options twice. If the second pass changes a value, the option was given under two aliases with different values.
func (s *settings) apply(groups ...options) error {
	for _, again := range []bool{false, true} {
		for _, group := range groups {
			for _, name := range slices.Sorted(maps.Keys(group)) {
				before := s.String()
				if err := s.setJSON(name, group[name]); err != nil {
					return err
				}
				if again && s.String() != before {
					return fmt.Errorf("%s is given a second time, with another value; keep one", name)
				}
			}
		}
	}
	return nil
}

func (s *settings) setJSON(name string, value json.RawMessage) error {
	var text string
	switch {
	case value == nil:
		return nil
	case string(value) == "null":
		return errNull(name)
	case json.Unmarshal(value, &text) != nil: // a number, a switch or a list
		text = strings.Trim(strings.Join(strings.Fields(string(value)), ""), "[]")
	}
	return s.Set(name, text)
}

func errNull(key string) error {
	return fmt.Errorf("%s is null; give it a value, or leave it out for the default", key)
}

func (o *options) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return errNull("parameters")
	}
	return json.Unmarshal(data, (*map[string]json.RawMessage)(o))
}
