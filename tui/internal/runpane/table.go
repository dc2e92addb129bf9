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

// A source is all that a table is made from. Nothing in it changes, so a large table is made in the background.
type source struct {
	*ui.Run
	key tableKey
}

// A tableKey tells whether a table is still the one to show.
type tableKey struct {
	view         ui.RunView
	grouping     grouping
	order        order
	showsShapes  bool
	measured     *profile.Profile
	types        *infer.Result // only if there is no run
	comparison   *ui.Comparison
	quantization *ui.Quantization
}

// An order names the column that a table is sorted by. Without a name, the table has its own order.
type order struct {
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

	// prefix is what the nodes' names share, and hidden counts the nodes that only compute shapes and have no row.
	prefix string
	hidden int

	// nameWidth, if it is set, is what the names keep before a column is added.
	nameWidth int

	// cause is the place that the view's verdict names, if there is one.
	cause ui.Place
}

// A row is a node, one of its values, or a group of nodes. Its place is in the model that ran.
type row struct {
	at ui.Place

	// position counts along the model, and last is that of a group's last node.
	position, last int

	value  model.Value
	group  *group
	pair   *compare.Pair
	tensor *quantization.Tensor

	mark themes.Role // Error or Warning, or else Plain
}

// A column is one figure of each row.
type column struct {
	name  string
	width int
	cell  func(*row) text.Line

	// amount, if set, sorts the rows, the greatest first. NaN comes last.
	amount func(*row) float64

	// place orders the columns on the screen.
	place  int
	isLeft bool
}

const (
	nameColumn     = "name"
	operatorColumn = "operator"
	modelOrder     = "model order"
)

func (s source) build() *table {
	t := [...]func(source) *table{valuesTable, profileTable, compareTable, quantizationTable}[s.key.view](s)
	t.sortBy = cmp.Or(s.key.order.column, t.sortBy)
	t.findPrefix()
	t.sort()
	if s.key.order.reversed {
		slices.Reverse(t.rows)
	}
	return t
}

// findPrefix passes over the few names, such as an output's, that would leave nothing to share.
func (t *table) findPrefix() {
	const sample = 200
	counts, total := map[string]int{}, 0
	for i := 0; i < len(t.rows); i += 1 + len(t.rows)/sample {
		name := t.rows[i].name()
		for end := strings.LastIndex(name, "/"); end > 0; end = strings.LastIndex(name[:end], "/") {
			counts[name[:end+1]]++
		}
		total++
	}
	for prefix, count := range counts {
		if 10*count >= 8*total && len(prefix) > len(t.prefix) && t.rows[0].group == nil {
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
	case i >= 0 && t.columns[i].amount != nil:
		sortByKey(t.rows, func(r *row) float64 {
			if amount := t.columns[i].amount(r); !math.IsNaN(amount) {
				return -amount
			}
			return math.Inf(1)
		})
	}
}

// sortByKey works out each key once.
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
		if c.amount != nil {
			choices = append(choices, c.name)
		}
	}
	return append(choices, modelOrder, nameColumn, operatorColumn)
}

// A layout is the columns that fit a width.
type layout struct {
	width, operatorWidth, nameWidth int
	columns                         []column
	prefix                          string
	grouped                         bool
}

const markWidth, leastNameWidth = 2, 20

// layOut takes the column that is sorted by, and then the most important ones that fit.
func (t *table) layOut(width int) layout {
	l := layout{width: width, operatorWidth: min(max(width/7, 11), 20), prefix: t.prefix}
	l.grouped = len(t.rows) > 0 && t.rows[0].group != nil
	if l.grouped {
		l.operatorWidth = len("10,000 nodes ")
	}
	l.nameWidth = width - markWidth - l.operatorWidth
	for _, isSortedBy := range []bool{true, false} {
		for _, c := range t.columns {
			if (c.name == t.sortBy) == isSortedBy && (l.nameWidth-c.width >= max(leastNameWidth, t.nameWidth, width/5) || len(l.columns) == 0) {
				l.columns, l.nameWidth = append(l.columns, c), l.nameWidth-c.width
			}
		}
	}
	slices.SortStableFunc(l.columns, func(a, b column) int { return a.place - b.place })
	return l
}

func (l layout) line(mark, operator, name text.Line, cell func(column) text.Line) text.Line {
	line := text.Join(mark.Fit(markWidth), operator.Clip(l.operatorWidth-1).Fit(l.operatorWidth), name.Fit(max(l.nameWidth, 0)))
	for _, c := range l.columns {
		if c.isLeft {
			line = text.Join(line, text.Space(2), cell(c).Fit(c.width-2))
		} else {
			line = text.Join(line, text.Space(1), cell(c).Right(c.width-1))
		}
	}
	return line
}

func (l layout) row(r *row) text.Line {
	var mark text.Line
	if r.mark != themes.Plain {
		mark = text.New(r.mark, ui.Either(r.mark == themes.Error, "✗", "▲"))
	}
	name := text.Name(themes.Plain, strings.TrimPrefix(r.name(), l.prefix), l.nameWidth)
	if r.group == nil && r.at.IsNode() && r.at.Node.NumOutputs() == 1 {
		name = describe.FitName(themes.Plain, r.at.Node, l.prefix, l.nameWidth)
	}
	return l.line(mark, r.operator(), name, func(c column) text.Line { return c.cell(r) })
}

// header marks the column that is sorted by. A click on a column's name sorts by it.
func (l layout) header(sortedBy string, isReversed bool, sortBy func(string)) text.Line {
	title := func(name string, sorts bool) text.Line {
		label := text.Muted(name)
		if name == sortedBy {
			label = text.New(themes.Accent, name+ui.Either(isReversed, "↑", "↓"))
		}
		if sorts {
			label = label.OnClick(func() { sortBy(name) })
		}
		return label
	}
	operator := title(operatorColumn, true)
	if l.grouped {
		operator = nil
	}
	name := text.Separated(text.Space(2), title(nameColumn, true), text.New(themes.Border, l.prefix))
	return l.line(nil, operator, name, func(c column) text.Line { return title(c.name, c.amount != nil) })
}

// number draws a figure, or a dash for NaN.
func number(amount float64, format func(float64) string) text.Line {
	if math.IsNaN(amount) {
		return text.Muted("-")
	}
	return text.New(themes.Number, format(amount))
}

// figure returns a column that shows the amount that it sorts by.
func figure(name string, width, place int, amount func(*row) float64, format func(float64) string) column {
	return column{name: name, width: width, place: place, amount: amount, cell: func(r *row) text.Line { return number(amount(r), format) }}
}
