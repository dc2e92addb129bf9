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

// showSource shows the graph of the selection in ONNX's own syntax.
func (r *root) showSource() {
	const shownValues = 16
	at := r.state.Selected
	r.Wait("Printing", func(context.Context, codec.Progress) func() {
		lines := strings.Split(codec.Text(at.Graph, shownValues), "\n")
		selected := 0
		for i := 0; at.IsNode() && selected == 0 && i < len(lines); i++ {
			if defines(lines[i], at.Node) {
				selected = i
			}
		}
		return func() {
			dialog.Browse(r, dialog.Listing{
				Title: text.New(themes.Heading, describe.GraphPath(at.Graph)), Selected: selected, Whole: true,
				Rows: widget.Rows{
					Len: len(lines), Match: func(i int, f widget.Filter) bool { return f.Matches(lines[i]) },
					Draw: func(i, width int) text.Line { return highlight(display.Head(lines[i], 4*width)) },
				},
				Describe: func(i int, p *widget.Page) {
					for l := highlight(display.Head(strings.TrimSpace(lines[i]), 8000)); l.Width() > 0; l = l.Cut(p.Width, l.Width()) {
						p.Add(l.Cut(0, p.Width))
					}
				},
				Actions: func(i int) []ui.Action {
					return []ui.Action{ui.Do("y", "copy", "Copy the line", func() { r.Copy(display.Escape(lines[i])) })}
				},
			})
		}
	})
}

// defines reports whether a printed line is that of a node, by its first output.
func defines(line string, n model.Node) bool {
	outputs, _, isNode := strings.Cut(line, " = ")
	first := append(n.Outputs(), "")[0]
	words := strings.FieldsFunc(outputs, func(r rune) bool { return r == ' ' || r == ',' })
	return isNode && (slices.Contains(words, first) || strings.Contains(outputs, " "+strconv.Quote(first)))
}

// The groups of token are a node's name, a text, an operator, a type and a number.
var token = regexp.MustCompile(`^( *\[(?:"(?:[^"\\]|\\.)*"|\w+)\] )|("(?:[^"\\]|\\.)*")|= ([A-Za-z][\w.:]*) [(<]|` +
	`\b((?:u?int|b?float|complex)\w*|double|bool|strings?|tensors?|graphs?|seq|map|optional)\b|(-?\b\d[\w.+-]*)`)

func highlight(line string) (l text.Line) {
	done := 0
	for _, match := range token.FindAllStringSubmatchIndex(line, -1) {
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
