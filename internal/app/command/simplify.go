package command

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"onnxtui/model"
	"onnxtui/model/transform"
)

func simplifyCommands() Table {
	passes := func(*model.Model, Line) (list []Suggestion) {
		for _, p := range transform.Passes() {
			list = append(list, Suggestion{p.Name, p.Summary})
		}
		return list
	}
	functions := func(m *model.Model, _ Line) (list []Suggestion) {
		for _, f := range m.Functions() {
			list = append(list, Suggestion{f.Name(), f.Domain()})
		}
		return list
	}
	return Table{
		{
			Name: "graph simplify", IsTransform: true, run: simplify,
			Summary: "Fold constants and shapes, remove no-op nodes, and fuse nodes", Example: "graph simplify skip=fuse",
			Options: []Arg{
				{Name: "only", Summary: "the passes to run", IsList: true, Values: passes},
				{Name: "skip", Summary: "the passes to leave out", IsList: true, Values: passes},
				{Name: "grow", Summary: "how much constant folding may grow the model; 1MiB by default"},
			},
		},
		{
			Name: "function inline", IsTransform: true, Args: []Arg{{Name: "NAME", Optional: true, Values: functions}},
			Summary: "Inline the calls of one local function, or of all", Example: "function inline",
			run: func(m *model.Model, l Line) (Result, error) {
				return transformResult(transform.Inline(l.ctx, m, strings.Join(l.Args, "")))
			},
		},
	}
}

func simplify(m *model.Model, l Line) (Result, error) {
	options := transform.SimplifyOptions{Progress: l.Progress}
	for _, o := range l.Options {
		switch names := strings.Split(strings.ToLower(o.Value), ","); o.Key {
		case "only":
			options.Only = append(options.Only, names...)
		case "skip":
			options.Skip = append(options.Skip, names...)
		default:
			size, err := humanize.ParseBytes(o.Value)
			if err != nil {
				return Result{}, errors.New("grow= takes a size, such as 0, 100KiB or 64MiB")
			}
			if options.Growth = int64(min(size, math.MaxInt64/4)); size == 0 {
				options.Growth = -1
			}
		}
	}
	return transformResult(options.Simplify(l.ctx, m))
}
