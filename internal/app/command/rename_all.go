package command

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/train"
)

func renameAllCommands() Table {
	args := []Arg{
		{Name: "PATTERN", Summary: "a regular expression; every match in a name is replaced"},
		{Name: "REPLACEMENT", Summary: "$1 stands for the first group, $0 for the whole match and $$ for $"},
	}
	return Table{
		{
			Name: "node rename-all", Args: args, Options: scopeArgs(), run: renameAllNodes,
			Summary: "Rename every node whose name matches", Example: `node rename-all '^/model/' ''`,
		},
		{
			Name: "value rename-all", Args: args, Options: scopeArgs(), run: renameAllValues,
			Summary: "Rename every input, weight and node's output whose name matches",
			Example: `value rename-all '^past_(\d+)$' 'cache.$1'`,
		},
	}
}

// groupReference matches a reference to a capture group in a replacement, in Go's or Python's syntax.
var groupReference = regexp.MustCompile(`\$\$|\$\d+|\$\{\w+\}|\$\w+|\\\d|\\g<\w+>`)

// Substitution returns a function that gives a name's replacement, and reports whether the pattern matched.
func Substitution(pattern, replacement string) (func(name string) (string, bool), error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("PATTERN is not a regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	// Go would read $1_new as a group named 1_new, and would replace a missing group with empty text.
	template := groupReference.ReplaceAllStringFunc(replacement, func(reference string) string {
		group := strings.Trim(strings.TrimPrefix(reference, `\g`), `${}\<>`)
		if number, notNumber := strconv.Atoi(group); reference == "$$" {
			return reference
		} else if notNumber == nil && number > re.NumSubexp() || notNumber != nil && re.SubexpIndex(group) < 0 {
			err = fmt.Errorf("the pattern has no group for %s; add a group in parentheses, or write $$ for $", reference)
		}
		return "${" + group + "}"
	})
	return func(name string) (string, bool) { return re.ReplaceAllString(name, template), re.MatchString(name) }, err
}

// findRenames returns the nodes or values in a line's scope whose names the substitution changes, with their new names.
func findRenames[T interface {
	model.Value | model.Node
	Name() string
}](m *model.Model, l Line, kind string, all func(*model.Graph) []T) (renames []edit.Rename[T], result Result, err error) {
	scope, err := scopeOf(m, l)
	if err != nil {
		return nil, result, err
	}
	substitute, err := Substitution(l.Args[0], l.Args[1])
	if err != nil {
		return nil, result, err
	}
	isInScope, matches := l.scopeFilter(scope), false
	for g := range m.Graphs() {
		if f := g.Function(); !isInScope(g) || f != nil && f.Domain() == model.TrainingDomain {
			continue
		}
		for _, old := range all(g) {
			name, isMatch := substitute(old.Name())
			if matches = matches || isMatch; name != old.Name() {
				renames = append(renames, edit.Rename[T]{Old: old, Name: name})
				result.Matches = append(result.Matches, Match{Old: old.Name(), New: name})
			}
		}
	}
	if !matches {
		return nil, result, fmt.Errorf("no %s has a name that matches %q", kind, display.Truncate(l.Args[0], 100))
	}
	if result.Summary = "Renamed " + display.Plural(len(renames), kind); len(renames) > 0 {
		result.Summary += fmt.Sprintf(", such as %q to %q",
			display.Truncate(renames[0].Old.Name(), 200), display.Truncate(renames[0].Name, 200))
	}
	return renames, result, nil
}

func renameAllNodes(m *model.Model, l Line) (Result, error) {
	renames, result, err := findRenames(m, l, "node", func(g *model.Graph) []model.Node {
		return slices.DeleteFunc(slices.Collect(g.Nodes()), func(n model.Node) bool { return n.Name() == "" || train.Added(n) })
	})
	if err == nil {
		result.Model, err = edit.RenameNodes(m, renames...)
	}
	return result, err
}

func renameAllValues(m *model.Model, l Line) (Result, error) {
	renames, result, err := findRenames(m, l, "value", func(g *model.Graph) []model.Value { return slices.Collect(g.Values()) })
	if err != nil {
		return Result{}, err
	}
	setup, _ := train.Read(m)
	isTrainingName := trainingNames(setup)
	var ports []string
	for _, r := range renames {
		switch v := r.Old; {
		case v.Graph() != m.Graph():
		case isTrainingName(v.Name()):
			return Result{}, errTrainingName(v)
		case v.IsOutput() || v.IsInput() && !v.IsWeight():
			ports = append(ports, r.Name)
		}
	}
	if len(ports) > 0 {
		result.Notes = []string{"Callers must use the new names of these inputs and outputs: " + display.List(ports, 6) + "."}
	}
	result.Model, err = edit.RenameValues(m, renames...)
	return result, err
}
