package tui

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// showGraphText shows the selected graph in the ONNX text syntax.
func (r *root) showGraphText() {
	const shownValues = 16
	at := r.state.Selected
	r.RunJob("Printing", func(context.Context, codec.Progress) func() {
		lines := strings.Split(codec.Text(at.Graph, shownValues), "\n")
		selected := 0
		for i := 0; at.IsNode() && selected == 0 && i < len(lines); i++ {
			if definesNode(lines[i], at.Node) {
				selected = i
			}
		}
		return func() {
			dialog.OpenListing(r, dialog.Listing{
				Title: text.New(themes.Heading, describe.GraphPath(at.Graph)), Selected: selected, HideDetail: true,
				Rows: widget.Rows{
					Len: len(lines), Match: func(i int, f widget.Filter) bool { return f.Matches(lines[i]) },
					Draw: func(i, width int) text.Line { return highlight(display.Truncate(lines[i], 4*width)) },
				},
				Describe: func(i int, p *widget.Page) {
					for l := highlight(display.Truncate(strings.TrimSpace(lines[i]), 8000)); l.Width() > 0; l = l.Cut(p.Width, l.Width()) {
						p.Add(l.Cut(0, p.Width))
					}
				},
				RowActions: func(i int) []ui.Action {
					return []ui.Action{ui.Bind("y", "copy", "Copy the line", func() { r.Copy(display.Escape(lines[i])) })}
				},
			})
		}
	})
}

// definesNode reports whether a line of ONNX text defines a node. It matches the node's first output.
func definesNode(line string, n model.Node) bool {
	outputs, _, isNode := strings.Cut(line, " = ")
	first := append(n.Outputs(), "")[0]
	words := strings.FieldsFunc(outputs, func(r rune) bool { return r == ' ' || r == ',' })
	return isNode && (slices.Contains(words, first) || strings.Contains(outputs, " "+strconv.Quote(first)))
}

// The groups of tokenPattern are a node name, a string, an operator, a type and a number.
var tokenPattern = regexp.MustCompile(`^( *\[(?:"(?:[^"\\]|\\.)*"|\w+)\] )|("(?:[^"\\]|\\.)*")|= ([A-Za-z][\w.:]*) [(<]|` +
	`\b((?:u?int|b?float|complex)\w*|double|bool|strings?|tensors?|graphs?|seq|map|optional)\b|(-?\b\d[\w.+-]*)`)

func highlight(line string) (l text.Line) {
	done := 0
	for _, match := range tokenPattern.FindAllStringSubmatchIndex(line, -1) {
		for group, role := range []themes.Role{themes.Muted, themes.Plain, themes.Layer, themes.Declared, themes.Number} {
			if start, end := match[2*group+2], match[2*group+3]; start >= 0 {
				if role == themes.Layer {
					role = describe.OpFamily(line[start:end])
				}
				l, done = text.Join(l, text.Plain(line[done:start]), text.New(role, line[start:end])), end
			}
		}
	}
	return text.Join(l, text.Plain(line[done:]))
}
