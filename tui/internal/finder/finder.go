package finder

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/app/query"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Finder is the dialog. It keeps its index from one use to the next, until the model changes.
type Finder struct {
	App ui.App

	index    *index
	input    *widget.Input
	list     widget.List
	found    []entry
	total    int
	err      error
	searched string // the query that found, total and err belong to
	stop     context.CancelFunc
}

// Open shows the finder with an empty query, and starts to index the model if needed.
func (f *Finder) Open() {
	if f.stop != nil {
		f.stop() // a search may have been running when the user jumped to a result
	}
	f.input, f.list, f.stop = widget.NewInput(""), widget.List{OnChoose: f.choose}, func() {}
	f.show("", nil, 0, nil)
	f.App.Open(f)
	if m := f.App.State().Model(); f.index == nil || f.index.model != m {
		idx := &index{model: m, ready: make(chan struct{})}
		f.index = idx
		f.App.StartTask(indexTask, func(ctx context.Context, progress ui.Progress) func() {
			idx.build(ctx, progress)
			return func() {}
		})
	}
}

const indexTask = "Indexing"

// close also discards an index that is not finished.
func (f *Finder) close() {
	if _, isIndexing := f.App.Task(indexTask); isIndexing {
		f.App.CancelTask(indexTask)
		f.index = nil
	}
	f.stop()
	f.App.Close(f)
}

func (f *Finder) show(typed string, found []entry, total int, err error) {
	f.searched, f.found, f.total, f.err = typed, found, total, err
	f.list.SetRows(widget.Rows{Len: len(found), Draw: f.draw, Empty: "Nothing matches."}, 0)
}

// newSearch cancels the last search, and returns the background work that searches for the current query.
func (f *Finder) newSearch() func(context.Context) func() {
	f.stop()
	ctx, stop := context.WithCancel(context.Background())
	typed, idx, state := f.input.Value(), f.index, *f.App.State()
	f.stop = stop
	return func(outer context.Context) func() {
		defer context.AfterFunc(outer, stop)()
		found, total, err := idx.search(ctx, typed, &state)
		return func() {
			if ctx.Err() == nil {
				f.show(typed, found, total, err)
			}
		}
	}
}

func (f *Finder) choose() {
	if f.searched != f.input.Value() { // the search for the current query has not finished
		search := f.newSearch()
		f.App.RunJob("Searching", func(ctx context.Context, _ codec.Progress) func() {
			show := search(ctx)
			return func() {
				if show(); f.searched == f.input.Value() {
					f.choose()
				}
			}
		})
		return
	}
	if row, ok := f.list.Selected(); ok && f.found[row].at.Graph == nil {
		f.App.GoToPane("Metadata")
	} else if ok {
		f.App.JumpTo(f.found[row].at)
	}
}

// markAll marks every node that matches, including those that are not listed, and jumps to the first.
func (f *Finder) markAll() {
	typed, idx, state := strings.TrimSpace(f.input.Value()), f.index, *f.App.State()
	if typed == "" {
		return
	}
	f.App.RunJob("Searching", func(ctx context.Context, _ codec.Progress) func() {
		nodes, err := idx.nodes(ctx, typed, &state)
		// Keep the query if it selects the same nodes in a command, so that an exported script also works on a new export of the model.
		if exact, _ := query.Nodes(ctx, idx.model, typed); !slices.Equal(exact, nodes) {
			typed = ""
		}
		marks := ui.NewMarks(nodes, typed)
		return func() {
			if errors.Is(err, context.Canceled) {
				return
			}
			if err != nil || len(nodes) == 0 {
				f.App.ShowError(cmp.Or(err, errors.New("no node matches, and only nodes can be marked")))
				return
			}
			f.App.State().Marks = marks
			f.App.JumpTo(ui.AtNode(nodes[0]))
			f.App.ShowInfo("Marked " + display.Plural(len(nodes), "node") + ". Edits now apply to all marked nodes.")
		}
	})
}

// Actions implements [ui.Dialog].
func (f *Finder) Actions() []ui.Action {
	return append([]ui.Action{
		ui.Bind("enter", "go there", "Go there", f.choose),
		ui.Bind("tab", "mark all", "Mark all the nodes that match, to edit them at once", f.markAll),
		ui.Bind("esc", "cancel", "Cancel", f.close),
	}, widget.NonTextKeys(f.list.Actions())...)
}

// HandleInput implements [ui.Dialog].
func (f *Finder) HandleInput(msg tea.Msg) {
	before := f.input.Value()
	if f.input.HandleInput(msg); f.input.Value() != before {
		f.App.Background(f.newSearch())
	}
}

func (f *Finder) draw(row, width int) text.Line {
	e := f.found[row]
	lead, tail := text.Muted(kindNames[e.kind]), text.Line(nil)
	switch {
	case e.kind == nodeKind:
		lead, tail, e.text = describe.Op(e.at.Node), describe.PlaceType(f.App.State(), e.at), describe.Name(e.at.Node)
	case e.kind <= valueKind:
		lead, tail = describe.Kind(e.at), describe.PlaceType(f.App.State(), e.at)
	case e.kind >= attributeKind && e.at.Graph != nil:
		tail = describe.Line(e.at, width/3)
	}
	if tail = describe.FitType(tail, width/4); e.at.Graph != nil && e.at.Graph != f.App.State().Model().Graph() && e.kind != functionKind {
		tail = text.Join(text.Muted("in "+e.at.Graph.Label()).Clip(width/6).Fit(width/6), tail.AlignRight(width/4+1))
	}
	name := describe.WeightName(themes.Plain, e.text, module.OfWeight(e.at.Value), width-14-tail.Width())
	if e.kind >= attributeKind {
		name = text.Plain(strings.ReplaceAll(f.excerpt(e), "\n", " "))
	}
	return text.Justify(text.Join(lead.Clip(11).Fit(12), name), tail, width)
}

// excerpt returns an entry's text, from a little before the query's first word if that word is far into the text.
func (f *Finder) excerpt(e entry) string {
	q, _ := parse(f.searched) // a pasted error message may not parse, but its words are still returned
	if len(q.words) > 0 && len(e.lowerCase) == len(e.text) {
		if at := strings.Index(e.lowerCase, q.words[0]); at > 40 {
			return "…" + strings.ToValidUTF8(display.Truncate(e.text[at-20:], maxTextBytes), "")
		}
	}
	return display.Truncate(e.text, maxTextBytes)
}

var examples = [][2]string{
	{"lay3 attn", "letters in order, in any name or text"},
	{"op:Conv", "nodes of an operator"},
	{"axis=-1", "nodes with an attribute, given or by default"},
	{"feeds:Softmax", "nodes whose consumer is a Softmax"},
	{"reads:Conv", "nodes whose producer is a Conv"},
	{"type:float16", "nodes, values and weights of an element type"},
	{"is:weight", "or node, value, function, attribute or metadata"},
	{"is:nan", "after a run, values that contain NaN"},
	{"is:inf", "after a run, values that contain infinity"},
	{"is:overflow", "after a run, values too large for float16"},
	{`re:layers\.[12]/`, "a regular expression"},
	{"an error message", "paste one, to land on the node that it names"},
}

// View implements [ui.Dialog].
func (f *Finder) View(width, height int) ui.Layer {
	boxWidth, rows := min(width-4, 130), min(height-6, 24)
	box := text.Box{Title: text.New(themes.Heading, "Find"), Focused: true}
	lines := []text.Line{text.Join(text.New(themes.Key, "  › "), f.input.View(boxWidth-8, true)), nil}
	switch task, isIndexing := f.App.Task(indexTask); {
	case isIndexing && task.Total > 0:
		lines = append(lines, text.Join(text.Space(4), describe.Progress(task, boxWidth/2)))
	case f.err != nil:
		lines = append(lines, text.Indent(2, text.Wrap(themes.Warning, f.err.Error(), boxWidth-6))...)
	case strings.TrimSpace(f.searched) == "":
		for _, example := range examples {
			lines = append(lines, text.Join(text.New(themes.Accent, "    "+example[0]).Fit(23), text.Muted(example[1])))
		}
	default:
		lines = append(lines, f.list.View(boxWidth-2, rows, true)...)
		if box = f.list.WithScrollBar(box); f.total > len(f.found) {
			box.BottomRight = text.Muted("the best of " + display.Count(f.total))
		}
		box.TopRight, box.Total = f.list.Position(), box.Total+2
	}
	return ui.Centred(box.Draw(lines, boxWidth, rows+4), width, height)
}
