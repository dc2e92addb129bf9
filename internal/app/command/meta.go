package command

import (
	"errors"
	"fmt"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
)

func metaCommands() Table {
	targets := []Arg{
		{
			Name: "node", Summary: "a node: its name, %OUTPUT, @INDEX, or a path such as @3/then_branch/@7",
			Values: suggestInScope(nodeNames),
		},
		{Name: "value", Summary: "an input, a weight or a node's output", Values: suggestInScope(valueNames)},
	}
	targets = append(targets, scopeArgs()...)
	key := Arg{Name: "KEY", Values: func(m *model.Model, _ Line) []Suggestion {
		var keys []Suggestion
		for _, e := range m.Metadata() {
			keys = append(keys, Suggestion{e.Key, display.Truncate(e.Value, 80)})
		}
		return keys
	}}
	return Table{
		{
			Name: "meta set", Args: []Arg{key, {Name: "VALUE", ReplacedBy: []string{"file"}}},
			run: setMetadata, footprint: footprintOfMetadata,
			Options: append([]Arg{{Name: "file", Summary: "a text file to use as VALUE, such as a list of labels"}}, targets...),
			Summary: "Add or replace a metadata entry", Example: "meta set author 'Vision team'",
		},
		{
			Name: "meta delete", Args: []Arg{key}, Options: targets, run: deleteMetadata, footprint: footprintOfMetadata,
			Summary: "Remove a metadata entry", Example: "meta delete author",
		},
		{
			Name: "meta dedupe", Options: []Arg{{Name: "keep", Summary: "last keeps the last value if the values differ"}},
			run:     dedupeMetadata,
			Summary: "Remove repeated metadata keys whose values are equal", Example: "meta dedupe keep=last",
		},
	}
}

func footprintOfMetadata(l Line) footprint {
	node, _ := l.option("node")
	value, _ := l.option("value")
	return footprint{node: node, operands: []string{value}, key: l.Args[0], keepsTypes: true}
}

// metadataOwner returns the part of m whose metadata the options name: the model, a graph, a node or a value.
func metadataOwner(m *model.Model, options []Option) (edit.Holder, error) {
	l := Line{Options: options}
	scope, err := scopeOf(m, l)
	node, isNode := l.option("node")
	value, isValue := l.option("value")
	switch {
	case err != nil:
		return edit.Holder{}, err
	case isNode && isValue:
		return edit.Holder{}, errors.New("give node= or value=, not both")
	case isNode:
		n, err := findNode(scope, node)
		if err != nil {
			return edit.Holder{}, err
		}
		return edit.OnNode(n), nil
	case isValue:
		v, err := findValue(scope, value)
		if err != nil {
			return edit.Holder{}, err
		}
		return edit.OnValue(v), nil
	case len(options) > 0:
		return edit.OnGraph(scope), nil
	}
	return edit.OnModel(m), nil
}

func setMetadata(m *model.Model, l Line) (Result, error) {
	const innerMetadataFromIR = 10
	targets := raw.Without(l.Options, func(o Option) bool { return o.Key == "file" })
	owner, err := metadataOwner(m, targets)
	if err != nil {
		return Result{}, err
	}
	key, value, copies := l.Args[0], l.Args[1], 0
	result := Result{Summary: fmt.Sprintf("Set %q on %s", key, owner)}
	if l.isReplaced(1) {
		if value, err = l.readText("file"); err != nil {
			return Result{}, err
		}
		result.Summary += ", to " + display.Plural(strings.Count(strings.TrimSuffix(value, "\n"), "\n")+1, "line")
		result.Exact = []Line{l}
	} else if len(targets) < len(l.Options) {
		return Result{}, errors.New("give VALUE or file=, not both")
	}
	for _, e := range owner.Metadata() {
		if e.Key == key {
			copies++
		}
	}
	if copies > 1 {
		result.Notes = append(result.Notes, fmt.Sprintf("The key appeared %d times, and now appears once.", copies))
	}
	if ir := m.Header().IRVersion; len(targets) > 0 && ir < innerMetadataFromIR {
		const format = "Metadata on graphs, nodes and values needs IR %d and the model has IR %d, so older tools may not show it."
		result.Notes = append(result.Notes, fmt.Sprintf(format, innerMetadataFromIR, ir))
	}
	result.Model, err = owner.SetMetadata(key, value)
	return result, err
}

func deleteMetadata(m *model.Model, l Line) (Result, error) {
	owner, err := metadataOwner(m, l.Options)
	if err != nil {
		return Result{}, err
	}
	edited, err := owner.DeleteMetadata(l.Args[0])
	return Result{Model: edited, Summary: fmt.Sprintf("Deleted %q from %s", l.Args[0], owner)}, err
}

func dedupeMetadata(m *model.Model, l Line) (Result, error) {
	keep, keepsLast := l.option("keep")
	if keepsLast && !strings.EqualFold(keep, "last") {
		return Result{}, fmt.Errorf("keep can only be last, not %q; for another value, use `meta set`", keep)
	}
	return Result{Model: edit.DedupeMetadata(m, keepsLast), Summary: "Removed the repeated metadata entries"}, nil
}
