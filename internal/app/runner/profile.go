package runner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"onnxtui/internal/base/module"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A Timing is the self time of one node over all its calls. It excludes nested nodes, so that timings can be summed.
type Timing struct {
	Node     model.Node
	Calls    int
	Duration time.Duration
}

type profiler struct {
	list  []Timing
	index map[model.Node]int

	// inner holds, by depth, the time of the steps whose enclosing node has not finished.
	inner []time.Duration
}

func (j *job) newProfiler() *profiler {
	if !j.Profile {
		return nil
	}
	return &profiler{index: map[model.Node]int{}}
}

func (p *profiler) add(step eval.Step) {
	i, seen := p.index[step.Node]
	if !seen {
		i = len(p.list)
		p.index[step.Node], p.list = i, append(p.list, Timing{Node: step.Node})
	}
	depth := len(step.Within)
	for len(p.inner) < depth+2 {
		p.inner = append(p.inner, 0)
	}
	p.list[i].Calls++
	p.list[i].Duration += max(step.Duration-p.inner[depth+1], 0)
	p.inner[depth], p.inner[depth+1] = p.inner[depth]+step.Duration, 0
}

func (p *profiler) timings() []Timing {
	if p == nil {
		return nil
	}
	return p.list
}

// A Total is the time of a group of nodes.
type Total struct {
	Name     string
	Nodes    int
	Duration time.Duration
}

// SumBy groups a profile's nodes by a name, such as their operator. The slowest group comes first.
func SumBy(profile []Timing, name func(model.Node) string) []Total {
	return sumByEach(profile, func(n model.Node) []string { return []string{name(n)} })
}

// SumByModule is like [SumBy] for modules, each of which includes its submodules. It omits a module that contains all the others, and
// a wrapper as in [IsWrapper]. It returns nil if functions ran, because a node of a function does not say which module called it.
func SumByModule(profile []Timing) []Total {
	if slices.ContainsFunc(profile, func(t Timing) bool { return t.Node.Graph().Function() != nil }) {
		return nil
	}
	paths, inModules, hasSubmodule := module.Paths{}, 0, map[string]bool{}
	totals := sumByEach(profile, func(n model.Node) (enclosing []string) {
		for path, _ := paths.Of(n); path != ""; path = path[:max(strings.LastIndex(path, "/"), 0)] {
			hasSubmodule[path] = hasSubmodule[path] || len(enclosing) > 0
			enclosing = append(enclosing, path)
		}
		inModules += min(len(enclosing), 1)
		return enclosing
	})
	return slices.DeleteFunc(totals, func(t Total) bool {
		return t.Nodes == inModules || hasSubmodule[t.Name] && IsWrapper(t.Nodes, inModules)
	})
}

// IsWrapper reports whether a module with submodules is nearly the whole model, such as a transformer without its head. Such a module
// would always be the slowest. inModules counts the nodes that belong to any module.
func IsWrapper(nodes, inModules int) bool { return 10*nodes >= 9*inModules }

func sumByEach(profile []Timing, names func(model.Node) []string) (totals []Total) {
	index := map[string]int{}
	for _, t := range profile {
		for _, name := range names(t.Node) {
			if _, seen := index[name]; !seen {
				index[name], totals = len(totals), append(totals, Total{Name: name})
			}
			totals[index[name]].Nodes++
			totals[index[name]].Duration += t.Duration
		}
	}
	slices.SortStableFunc(totals, func(a, b Total) int { return cmp.Compare(b.Duration, a.Duration) })
	return totals
}
