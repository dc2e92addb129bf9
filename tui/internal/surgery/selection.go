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

// MarkedActions returns the edits of the marked nodes, if there are any. They go before those of the place under the cursor.
func MarkedActions(app ui.App) []ui.Action {
	nodes, where := app.State().Marked()
	if len(nodes) == 0 {
		return nil
	}
	previewing := func(key, label, help, name string) ui.Action {
		return ui.Do(key, label, help, func() { app.Preview(nil, command.ForNodes(name, nodes, where, nil)) })
	}
	return []ui.Action{
		ui.Do("s", "replace", "Give the marked nodes another operator", func() { Replace(app, "") }),
		ui.Do("e", "edit", "Set the attributes that the marked nodes share", func() { editMarked(app, nodes, where) }),
		previewing("b", "bypass", "Remove the marked nodes, and pass their inputs on", "node bypass"),
		previewing("d", "delete", "Delete the marked nodes", "node delete").Or("delete"),
		previewing("E", "expand", "Replace the marked nodes by their definitions in simpler operators", "node expand"),
		ui.Do("esc", "unmark", "Drop the marks", func() { app.State().Marks = ui.Marks{} }),
	}
}

func editMarked(app ui.App, nodes []model.Node, where string) {
	attributes := sharedAttributes(nodes)
	if len(attributes) == 0 {
		app.Say("The marked nodes have no attribute in common. Press s to give them another operator.")
		return
	}
	form := &dialog.Form{Title: "Edit " + display.Plural(len(nodes), "node"), Verb: "preview"}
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
		where := ui.When(min(len(set), 1)+len(unset) == 1, where) // one change may keep the query from matching for the next
		var lines []command.Line
		if len(set) > 0 {
			lines = append(lines, command.ForNodes("node set", nodes, where, nil, set...))
		}
		for _, name := range unset {
			lines = append(lines, command.ForNodes("node unset", nodes, where, []string{name}))
		}
		plan, err := planned(lines, "")
		plan.IsPreviewed = true
		return plan, err
	}
	form.Open(app, 0)
}

// sharedAttributes has a field for each attribute that all the nodes take. It is empty where their values differ.
func sharedAttributes(nodes []model.Node) []attributeField {
	fields := slices.DeleteFunc(attributeFields(opset.Of(nodes[0]), nodes[0].Attributes()), func(f attributeField) bool {
		return slices.ContainsFunc(nodes, func(n model.Node) bool { return !takes(n, f.name) })
	})
	for i, f := range fields {
		if slices.ContainsFunc(nodes, func(n model.Node) bool { return typedAttribute(n, f.name) != f.was }) {
			fields[i].Word, fields[i].was = dialog.NewWord(""), ""
			fields[i].Placeholder = "several values"
		}
	}
	return fields
}

// typedAttribute returns an attribute as its field has it.
func typedAttribute(n model.Node, name string) string {
	if a, has := n.Attribute(name); has {
		value, _ := typed(a)
		return value
	}
	return ""
}

func takes(n model.Node, attribute string) bool {
	_, has := n.Attribute(attribute)
	if schema := opset.Of(n); schema != nil && !has {
		_, has = schema.Attribute(attribute)
	}
	return has
}

// A selectionField chooses the nodes of a command: the marked ones, or else those that a query matches.
type selectionField struct {
	app    ui.App
	marked []model.Node
	where  string // for the marked ones
	word   *dialog.Word

	// These are for the query that was last tried.
	tried string
	found []model.Node
	err   error
}

// largestTried is the count of nodes up to which a form tries its command at each key.
const largestTried = 20_000

// newSelectionField starts with all nodes of an operator, or for "" of the selected node's, unless some are marked.
func newSelectionField(app ui.App, op string) *selectionField {
	f := &selectionField{app: app}
	if op == "" {
		if f.marked, f.where = app.State().Marked(); app.State().Selected.IsNode() {
			op = app.State().Selected.Node.OpType()
		}
	}
	f.word = dialog.NewWord(ui.When(op != "", "op:"+op))
	f.word.Placeholder = "type an operator or a query"
	return f
}

func (f *selectionField) field() dialog.Field {
	if f.marked != nil {
		return dialog.Field{Label: "nodes", Control: dialog.Label("the " + display.Count(len(f.marked)) + " that are marked")}
	}
	const hint = "Such as op:Relu, *norm*, axis=-1, feeds:Softmax or reads:Conv."
	return dialog.Field{Label: "nodes", Hint: hint, Control: f.word}
}

// query takes a bare operator's name for op:NAME.
func (f *selectionField) query() string {
	typed := strings.TrimSpace(f.word.Value())
	for _, share := range slices.Concat(f.app.State().Summary.Ops, f.app.State().Summary.NestedOps) {
		if strings.EqualFold(share.Name, typed) {
			return "op:" + share.Name
		}
	}
	return typed
}

// nodes returns none, and no error, for a query on a model that is too large to try at each key.
func (f *selectionField) nodes() ([]model.Node, error) {
	switch typed, s := f.query(), f.app.State(); {
	case f.marked != nil:
		return f.marked, nil
	case typed == "":
		return nil, errors.New("say which nodes, as in op:Relu")
	case typed != f.tried && s.Summary.Nodes+s.Summary.NestedNodes <= largestTried:
		f.found, f.err = query.Nodes(context.Background(), s.Model(), typed)
		f.tried = typed
	}
	return f.found, f.err
}

// plan returns the plan of a command on the nodes, which it lists.
func (f *selectionField) plan(name string, options ...command.Option) (dialog.Plan, error) {
	nodes, err := f.nodes()
	if err != nil {
		return dialog.Plan{}, err
	}
	where := f.where
	if f.marked == nil {
		where = f.query()
	}
	plan := dialog.Plan{Lines: []command.Line{command.ForNodes(name, nodes, where, nil, options...)}, IsPreviewed: true}
	if len(nodes) > 0 {
		plan.Picture = func(width, height int) []text.Line {
			return listing(len(nodes), height, func(i int) text.Line { return describe.Match(command.Match{Node: nodes[i]}, width) })
		}
	}
	return plan, nil
}

// listing draws the first rows, and says how many more there are.
func listing(count, height int, draw func(i int) text.Line) (rows []text.Line) {
	for i := range min(count, height) {
		if i == height-1 && count > height {
			return append(rows, text.Muted("and "+display.Count(count-i)+" more"))
		}
		rows = append(rows, draw(i))
	}
	return rows
}
