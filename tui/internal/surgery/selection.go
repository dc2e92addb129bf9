package surgery

import (
	"context"
	"errors"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/query"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// MarkedActions returns the keys that edit the marked nodes, if any. They take precedence over the keys for the place under the cursor.
func MarkedActions(app ui.App) []ui.Action {
	nodes, markedQuery := app.State().Marked()
	if len(nodes) == 0 {
		return nil
	}
	previewAction := func(key, label, help, name string) ui.Action {
		return ui.Bind(key, label, help, func() { app.Preview(nil, command.ForNodes(name, nodes, markedQuery, nil)) })
	}
	return []ui.Action{
		ui.Bind("s", "replace", "Replace the operator of the marked nodes", func() { Replace(app, "") }),
		ui.Bind("e", "edit", "Set the attributes that the marked nodes share", func() { editMarked(app, nodes, markedQuery) }),
		previewAction("b", "bypass", "Remove the marked nodes, and connect their inputs to their consumers", "node bypass"),
		previewAction("d", "delete", "Delete the marked nodes", "node delete").Or("delete"),
		previewAction("E", "expand", "Expand the marked nodes into simpler operators", "node expand"),
		ui.Bind("esc", "unmark", "Unmark all nodes", func() { app.State().Marks = ui.Marks{} }),
	}
}

func editMarked(app ui.App, nodes []model.Node, markedQuery string) {
	attributes := sharedAttributes(nodes)
	if len(attributes) == 0 {
		app.ShowInfo("The marked nodes have no attribute in common. Press s to replace their operator.")
		return
	}
	form := &dialog.Form{Title: "Edit " + display.Plural(len(nodes), "node"), SubmitLabel: "preview"}
	form.Fields = func() (fields []dialog.Field) {
		for _, a := range attributes {
			fields = append(fields, a.field())
		}
		return fields
	}
	form.Plan = func() (dialog.Plan, error) {
		set, unset, err := attributeChanges(attributes)
		if err != nil {
			return dialog.Plan{}, err
		}
		markedQuery := ui.If(min(len(set), 1)+len(unset) == 1, markedQuery) // after one command, the query may no longer match
		var lines []command.Line
		if len(set) > 0 {
			lines = append(lines, command.ForNodes("node set", nodes, markedQuery, nil, set...))
		}
		for _, name := range unset {
			lines = append(lines, command.ForNodes("node unset", nodes, markedQuery, []string{name}))
		}
		plan, err := commandPlan(lines, "")
		plan.NeedsPreview = true
		return plan, err
	}
	form.Open(app, 0)
}

// sharedAttributes returns a field for each attribute that all the nodes accept. A field is empty if the nodes' values differ.
func sharedAttributes(nodes []model.Node) []attributeField {
	fields := slices.DeleteFunc(attributeFields(opset.Of(nodes[0]), nodes[0].Attributes()), func(f attributeField) bool {
		return slices.ContainsFunc(nodes, func(n model.Node) bool { return !acceptsAttribute(n, f.name) })
	})
	for i, f := range fields {
		if slices.ContainsFunc(nodes, func(n model.Node) bool { return nodeAttributeText(n, f.name) != f.original }) {
			fields[i].TextField, fields[i].original = dialog.NewReplacingField(""), ""
			fields[i].Placeholder = "several values"
		}
	}
	return fields
}

// nodeAttributeText returns a node's attribute as text, or "".
func nodeAttributeText(n model.Node, name string) string {
	if a, has := n.Attribute(name); has {
		value, _ := attributeText(a)
		return value
	}
	return ""
}

func acceptsAttribute(n model.Node, attribute string) bool {
	_, has := n.Attribute(attribute)
	if schema := opset.Of(n); schema != nil && !has {
		_, has = schema.Attribute(attribute)
	}
	return has
}

// A selectionField chooses the nodes of a command: the marked ones, or else those that a query matches.
type selectionField struct {
	app         ui.App
	marked      []model.Node
	markedQuery string // selects the marked nodes, or is ""
	input       *dialog.TextField

	// found and err are the cached result of lastQuery.
	lastQuery string
	found     []model.Node
	err       error
}

// maxDryRunNodes is the node count up to which a form runs its command on every key.
const maxDryRunNodes = 20_000

// newSelectionField selects all nodes of op. If op is "", it selects the marked nodes, or else all nodes with the selected node's operator.
func newSelectionField(app ui.App, op string) *selectionField {
	f := &selectionField{app: app}
	if op == "" {
		if f.marked, f.markedQuery = app.State().Marked(); app.State().Selected.IsNode() {
			op = app.State().Selected.Node.OpType()
		}
	}
	f.input = dialog.NewReplacingField(ui.If(op != "", "op:"+op))
	f.input.Placeholder = "type an operator or a query"
	return f
}

func (f *selectionField) field() dialog.Field {
	if f.marked != nil {
		return dialog.Field{Label: "nodes", Control: dialog.Label("the " + display.Count(len(f.marked)) + " that are marked")}
	}
	const hint = "Such as op:Relu, *norm*, axis=-1, feeds:Softmax or reads:Conv."
	return dialog.Field{Label: "nodes", Hint: hint, Control: f.input}
}

// query returns the typed query. A bare operator name means op:NAME.
func (f *selectionField) query() string {
	typed := strings.TrimSpace(f.input.Value())
	for _, count := range slices.Concat(f.app.State().Summary.Ops, f.app.State().Summary.NestedOps) {
		if strings.EqualFold(count.Name, typed) {
			return "op:" + count.Name
		}
	}
	return typed
}

// nodes returns the selected nodes. It returns no nodes and no error if the model is too large to search on every key.
func (f *selectionField) nodes() ([]model.Node, error) {
	switch typed, s := f.query(), f.app.State(); {
	case f.marked != nil:
		return f.marked, nil
	case typed == "":
		return nil, errors.New("enter a query for the nodes, such as op:Relu")
	case typed != f.lastQuery && s.Summary.Nodes+s.Summary.NestedNodes <= maxDryRunNodes:
		f.found, f.err = query.Nodes(context.Background(), s.Model(), typed)
		f.lastQuery = typed
	}
	return f.found, f.err
}

// plan returns the plan for a command on the selected nodes, with a list of those nodes.
func (f *selectionField) plan(name string, options ...command.Option) (dialog.Plan, error) {
	nodes, err := f.nodes()
	if err != nil {
		return dialog.Plan{}, err
	}
	markedQuery := f.markedQuery
	if f.marked == nil {
		markedQuery = f.query()
	}
	plan := dialog.Plan{Lines: []command.Line{command.ForNodes(name, nodes, markedQuery, nil, options...)}, NeedsPreview: true}
	if len(nodes) > 0 {
		plan.Draw = func(width, height int) []text.Line {
			return firstRows(len(nodes), height, func(i int) text.Line { return describe.Match(command.Match{Node: nodes[i]}, width) })
		}
	}
	return plan, nil
}

// firstRows draws the first rows, and says how many more there are.
func firstRows(count, height int, draw func(i int) text.Line) (rows []text.Line) {
	for i := range min(count, height) {
		if i == height-1 && count > height {
			return append(rows, text.Muted("and "+display.Count(count-i)+" more"))
		}
		rows = append(rows, draw(i))
	}
	return rows
}
