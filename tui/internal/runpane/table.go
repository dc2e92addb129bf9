package runpane

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/quantization"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A tableSource is the immutable input of a table, so that a large table can be built in the background.
type tableSource struct {
	*ui.Run
	key tableKey
}

// A tableKey holds everything that a table depends on. The table is rebuilt when its key changes.
type tableKey struct {
	view            ui.RunView
	grouping        grouping
	order           sortOrder
	showsShapeNodes bool
	profile         *profile.Profile
	types           *infer.Result // only if there is no run
	comparison      *ui.Comparison
	quantization    *ui.Quantization
}

// A sortOrder names the sort column. An empty name means the table's default order.
type sortOrder struct {
	column   string
	reversed bool
}

// A table is one view's rows.
type table struct {
	rows    []row
	columns []column // the most important first
	sortBy  string
	plot    plot
	profile *profile.Profile
	empty   string

	// prefix is the common prefix of the node names. hidden counts the shape nodes, which have no rows.
	prefix string
	hidden int

	// minNameWidth, if set, is the width that names keep before another column is added.
	minNameWidth int

	// cause is the place that the messages above the table blame, if any.
	cause ui.Place
	// mostError is the pair whose node adds the most error, if the models agree and that error is more than rounding.
	mostError *compare.Pair
}

// A row is a node, one of its values, or a group of nodes. Its place is in the model that ran.
type row struct {
	at ui.Place

	// position is the index in model order. For a group, last is the index of its last node.
	position, last int

	value  model.Value
	group  *group
	pair   *compare.Pair
	tensor *quantization.Tensor

	severity themes.Role // Error or Warning, or else Plain
}

// A column is one metric or property of each row.
type column struct {
	name  string
	width int
	cell  func(*row) text.Line

	// sortValue, if set, sorts the rows in descending order, with NaN last.
	sortValue func(*row) float64

	// displayOrder orders the columns on the screen.
	displayOrder int
	alignLeft    bool
}

const (
	nameColumn     = "name"
	operatorColumn = "operator"
	modelOrder     = "model order"
)

func (s tableSource) build() *table {
	t := [...]func(tableSource) *table{valuesTable, profileTable, compareTable, quantizationTable}[s.key.view](s)
	t.sortBy = cmp.Or(s.key.order.column, t.sortBy)
	t.findPrefix()
	t.sort()
	if s.key.order.reversed {
		slices.Reverse(t.rows)
	}
	return t
}

// findPrefix sets t.prefix to the longest common path prefix of a sample of the names. It ignores names without a "/", such as input names.
func (t *table) findPrefix() {
	const sample = 200
	counts, total := map[string]int{}, 0
	for i := 0; i < len(t.rows); i += 1 + len(t.rows)/sample {
		name := t.rows[i].name()
		for end := strings.LastIndex(name, "/"); end > 0; end = strings.LastIndex(name[:end], "/") {
			counts[name[:end+1]]++
		}
		total += min(strings.Count(name, "/"), 1)
	}
	for prefix, count := range counts {
		if count == total && total > 1 && len(prefix) > len(t.prefix) && t.rows[0].group == nil {
			t.prefix = prefix
		}
	}
}

func (r *row) name() string {
	switch {
	case r.group != nil:
		return r.group.name
	case r.at.IsNode() && (r.at.Node.NumOutputs() == 1 || r.value == model.Value{}):
		return describe.ShortName(r.at.Node)
	case r.value != model.Value{}:
		return strings.TrimPrefix(r.value.Name(), "/")
	}
	return describe.PlaceName(r.at)
}

func (r *row) operator() text.Line {
	if r.group != nil {
		return text.Muted(display.Plural(len(r.group.nodes), "node"))
	}
	if r.tensor != nil && !r.tensor.IsWeight {
		return text.Muted("activation")
	}
	depth := 0
	for g := r.at.Graph; g != nil && g != g.Model().Graph() && depth < 3; depth++ {
		owner, nested := g.Owner()
		if g = nil; nested {
			g = owner.Graph()
		}
	}
	return text.Join(text.Repeat(themes.Border, '›', depth), describe.Kind(r.at))
}

func (t *table) sort() {
	switch i := slices.IndexFunc(t.columns, func(c column) bool { return c.name == t.sortBy }); {
	case t.sortBy == modelOrder:
		sortByKey(t.rows, func(r *row) int { return r.position })
	case t.sortBy == nameColumn:
		sortByKey(t.rows, (*row).name)
	case t.sortBy == operatorColumn:
		sortByKey(t.rows, func(r *row) string { return r.operator().String() })
	case i >= 0 && t.columns[i].sortValue != nil:
		sortByKey(t.rows, func(r *row) float64 {
			if amount := t.columns[i].sortValue(r); !math.IsNaN(amount) {
				return -amount
			}
			return math.Inf(1)
		})
	}
}

// sortByKey computes each key only once.
func sortByKey[K cmp.Ordered](rows []row, key func(*row) K) {
	type keyed struct {
		key   K
		index int
	}
	keys, unsorted := make([]keyed, len(rows)), slices.Clone(rows)
	for i := range rows {
		keys[i] = keyed{key(&rows[i]), i}
	}
	slices.SortFunc(keys, func(a, b keyed) int { return cmp.Or(cmp.Compare(a.key, b.key), a.index-b.index) })
	for i, k := range keys {
		rows[i] = unsorted[k.index]
	}
}

// sortChoices returns what the table can be sorted by.
func (t *table) sortChoices() []string {
	var choices []string
	for _, c := range t.columns {
		if c.sortValue != nil {
			choices = append(choices, c.name)
		}
	}
	return append(choices, modelOrder, nameColumn, operatorColumn)
}

// numberCell formats a number, or a dash for NaN.
func numberCell(amount float64, format func(float64) string) text.Line {
	if math.IsNaN(amount) {
		return text.Muted("-")
	}
	return text.New(themes.Number, format(amount))
}

// numberColumn returns a sortable column of numbers.
func numberColumn(name string, width, displayOrder int, amount func(*row) float64, format func(float64) string) column {
	cell := func(r *row) text.Line { return numberCell(amount(r), format) }
	return column{name: name, width: width, displayOrder: displayOrder, sortValue: amount, cell: cell}
}
