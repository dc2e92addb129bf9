package command

import (
	"encoding/json"
	"fmt"

	"onnxtui/model"
	"onnxtui/model/train"
)

var configOption = Arg{Name: "config", Summary: "a JSON file that `onnxtui config` wrote; other options override it"}

// config builds an optimizer's configuration from a line's TYPE, config= and options. It skips the options named in others.
func (l *Line) config(others ...string) (c train.Config, err error) {
	_, fromFile := l.option("config")
	if !fromFile && len(l.Args) == 0 {
		return c, fmt.Errorf("TYPE is missing; use `%s`", l.Command.Usage())
	}
	if len(l.Args) > 0 {
		c.Optimizer, err = train.NewOptimizer(l.Args[0])
	}
	if named := c.Optimizer; fromFile && err == nil {
		if err = l.readJSON("config", &c); err == nil && len(l.Args) > 0 && named.Type() != c.Optimizer.Type() {
			err = fmt.Errorf("the configuration file is for %s, not %s; leave out TYPE", c.Optimizer.Type(), named.Type())
		}
	}
	if err == nil {
		err = configure(c.Optimizer.Set, *l, append(others, "config")...)
	}
	return c, err
}

// ConfigOf returns a model's optimizer and scheduler as JSON.
func ConfigOf(m *model.Model) ([]byte, error) {
	o, err := currentOptimizer(m)
	if err != nil {
		return nil, err
	}
	setup, _ := train.Read(m) // currentOptimizer has read it without an error
	text, err := json.MarshalIndent(train.Config{Optimizer: o, Scheduler: setup.Scheduler}, "", "  ")
	return append(text, '\n'), err
}
