// Package inspector shows one tensor: its statistics, a heat map and a grid of its elements.
package inspector

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/npy"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

type tab int

const (
	statisticsTab tab = iota
	heatTab
	valuesTab
)

var tabTitles = []string{"Statistics", "Heat map", "Values"}

type inspector struct {
	app    ui.App
	name   string
	tensor model.Tensor
	tab    tab

	scan
	slice2D
	grid, heat    elementCache
	top, left     int64 // the first visible row and column of the grid
	pageRows      int64
	needsCentring bool // the cursor has jumped
}

// Open shows a tensor, and starts to compute its statistics.
func Open(app ui.App, name string, t model.Tensor) {
	in := &inspector{app: app, name: name, tensor: t, slice2D: newSlice2D(t.Dims())}
	if t.Elem() == model.String {
		in.tab = valuesTab
	}
	app.Open(in)
	in.startScan()
}

func (in *inspector) Actions() []ui.Action {
	count := tab(len(tabTitles))
	actions := []ui.Action{
		ui.Bind("tab", strings.ToLower(tabTitles[(in.tab+1)%count]), "Go to the next view", func() { in.tab = (in.tab + 1) % count }),
		ui.Bind("shift+tab", "", "Go to the previous view", func() { in.tab = (in.tab + count - 1) % count }),
	}
	for t := range count {
		actions = append(actions, ui.Bind(string(rune('1'+t)), "", "", func() { in.tab = t }))
	}
	if in.stats != nil && in.stats.NaN+in.stats.Inf > 0 {
		label := ui.IfElse(in.stats.NaN > 0, "next NaN", "next Inf")
		actions = append(actions, ui.Bind("n", label, "Go to the next NaN, or else infinity", in.findNonFinite))
	}
	if in.tab != statisticsTab && in.hasElements() {
		actions = slices.Concat(actions, in.sliceActions(), in.gridActions())
	}
	actions = append(actions, ui.Bind("e", "export", "Write the tensor to a .npy file", in.export))
	return dialog.WithHelp(in.app, append(actions, ui.Bind("esc", "close", "Close", func() {
		in.cancel()
		in.app.Close(in)
	}).Or("q")))
}

func (in *inspector) hasElements() bool { return in.tensor.Len() > 0 && slices.Min(in.dims) > 0 }

func (in *inspector) HandleInput(tea.Msg) {}

func (in *inspector) View(width, height int) ui.Layer {
	var tabs text.Line
	for t, title := range tabTitles {
		label := text.Join(text.Newf(themes.Accent, " %d", t+1), text.Muted(" "+title+" "))
		if tab(t) == in.tab {
			label = label.WithRole(themes.Accent).Bold().Selected()
		}
		tabs = append(tabs, label.OnClick(func() { in.tab = tab(t) })...)
	}
	inner, rows := width-6, height-5
	var body []text.Line
	switch {
	case in.tab == statisticsTab:
		body = in.viewStatistics(inner, rows)
	case !in.hasElements():
		body = []text.Line{text.Muted("This tensor is empty.")}
	case in.tab == heatTab:
		body = in.viewHeatMap(inner, rows)
	default:
		body = in.viewGrid(inner, rows)
	}
	if in.tab != statisticsTab {
		tabs = text.Justify(tabs, in.sliceLabel().Clip(inner-tabs.Width()-1), inner+1)
	}
	box := text.Box{
		Title: text.Name(themes.Weight, in.name, width/2).Bold(), Focused: true,
		TopRight: text.Join(text.New(themes.Declared, in.tensor.Type().Short()), text.Muted("  "+display.Bytes(in.tensor.Size()))),
	}
	lines := box.Draw(slices.Concat([]text.Line{text.Join(text.Space(1), tabs), nil}, text.Indent(2, body)), width, height-1)
	text.OnMouse(lines, nil, func(rows int) { in.move(int64(rows), 0) })
	return ui.Layer{Lines: lines, Y: 1}
}

func (in *inspector) findNonFinite() {
	t, onlyNaN, from := in.tensor, in.stats.NaN > 0, int64(0)
	if in.tab == valuesTab {
		from = in.flatIndex(in.cursor()) + 1
	}
	in.app.RunJob("Searching", func(ctx context.Context, progress codec.Progress) func() {
		found, err := elements.NotFinite(ctx, t, from, 1, onlyNaN, progress)
		if len(found) == 0 && err == nil {
			found, err = elements.NotFinite(ctx, t, 0, 1, onlyNaN, progress)
		}
		return func() {
			if err != nil {
				in.app.ShowError(err)
			} else if len(found) > 0 {
				in.tab = valuesTab
				in.moveTo(found[0])
				in.needsCentring = true
			}
		}
	})
}

var unsafeFileNameChars = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func (in *inspector) export() {
	t, note := in.tensor, ""
	if wide := npy.Widened(t.Elem()); wide != t.Elem() {
		note = "numpy has no " + t.Elem().String() + ", so the same values are written as " + wide.String() + "."
	}
	name := cmp.Or(strings.Trim(unsafeFileNameChars.ReplaceAllString(display.Truncate(in.name, 100), "_"), "._-"), "tensor") + ".npy"
	dialog.AskPath(in.app, "Export as .npy", "export", name, note, func(path string) {
		in.app.RunJob("Exporting", func(ctx context.Context, progress codec.Progress) func() {
			if err := npy.Save(ctx, t, path, progress); err != nil {
				return func() { in.app.ShowError(err) }
			}
			return func() { in.app.ShowInfo("Wrote " + path) }
		})
	})
}
