package text

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"onnxtui/internal/base/display"
	"onnxtui/themes"
)

// Cut returns the cells from one column up to another. Half of a wide
// character becomes a space.
func (l Line) Cut(from, to int) Line {
	cut, x := make(Line, 0, len(l)), 0
	for _, s := range l {
		start, end := max(from-x, 0), min(to-x, s.width)
		if start < end || s.cursor && from <= x && x < to {
			cut = append(cut, s.cut(start, end))
		}
		x += s.width
	}
	return cut
}

func (s span) cut(start, end int) span {
	switch {
	case start == 0 && end == s.width:
	case len(s.text) == s.width:
		s.text = s.text[start:end]
	default:
		head := ansi.TruncateWc(s.text, start, "")
		if cellWidth(head) < start {
			head = ansi.TruncateWc(s.text, start+1, "")
		}
		rest := strings.Repeat(" ", cellWidth(head)-start) + s.text[len(head):]
		s.text = ansi.TruncateWc(rest, end-start, "")
		s.text += strings.Repeat(" ", end-start-cellWidth(s.text))
	}
	s.width = end - start
	return s
}

// Clip truncates a line that is wider than width. The result ends with exactly one ellipsis.
func (l Line) Clip(width int) Line {
	switch {
	case width <= 0:
		return nil
	case l.Width() <= width:
		return l
	}
	cut := l.Cut(0, width)
	last := cut[len(cut)-1]
	last.text, last.width = "…", 1
	if cut = cut.Cut(0, width-1); len(cut) > 0 && strings.HasSuffix(cut[len(cut)-1].text, "…") {
		return cut
	}
	return append(cut, last)
}

// Fit clips or pads the line to exactly width.
func (l Line) Fit(width int) Line {
	l = l.Clip(width)
	return append(slices.Clip(l), Space(width-l.Width())...)
}

// AlignRight is like [Line.Fit], and pads on the left.
func (l Line) AlignRight(width int) Line {
	l = l.Clip(width)
	return Join(Space(width-l.Width()), l)
}

// Centre is like [Line.Fit], and pads on both sides.
func (l Line) Centre(width int) Line { return Join(Space((width-l.Width())/2), l).Fit(width) }

// Justify puts right at the end of a line of exactly width, and clips left to make room.
func Justify(left, right Line, width int) Line {
	if right.Width() == 0 {
		return left.Fit(width)
	}
	return Join(left.Fit(width-right.Width()-1), Space(1), right).Fit(width)
}

// Name shortens a name to at most width cells. Path components without a digit are dropped first, from the left, because layer numbers and
// last components distinguish names.
func Name(role themes.Role, name string, width int) Line {
	const maxBytes = 1024 // a longer name never fits a row
	if len(name) > maxBytes {
		name = name[:maxBytes/2] + "…" + name[len(name)-maxBytes/2:]
	}
	l := New(role, name)
	if l.Width() <= width {
		return l
	}
	separator := "/"
	if !strings.Contains(strings.TrimPrefix(name, "/"), "/") {
		separator = "."
	}
	parts := strings.Split(display.Escape(name), separator)
	for i := 0; i < len(parts)-2 && l.Width() > width; i++ {
		const maxComponent = 20 // a longer component is a generated prefix
		if !strings.ContainsAny(parts[i], "0123456789") || len(parts[i]) > maxComponent {
			parts[i] = "…"
			bothElided := func(a, b string) bool { return a == "…" && b == "…" }
			short := strings.Join(slices.CompactFunc(slices.Clone(parts), bothElided), separator)
			l = New(role, strings.NewReplacer(separator+"…"+separator, "…", "…"+separator, "…").Replace(short))
		}
	}
	return l.ClipMiddle(width)
}

// ClipMiddle replaces the middle of a line that is wider than width by an ellipsis.
func (l Line) ClipMiddle(width int) Line {
	fullWidth := l.Width()
	if fullWidth <= width || width < 4 {
		return l.Clip(width)
	}
	head := (width + 1) * 2 / 5
	start := l.Clip(head + 1)
	end := l.Cut(fullWidth-(width-start.Width()), fullWidth)
	if strings.HasPrefix(end.String(), "…") {
		end = end.Cut(1, width)
	}
	return Join(start, end)
}

// Wrap breaks s into lines of at most width cells, at its newlines and, where
// it can, between words.
func Wrap(role themes.Role, s string, width int) []Line {
	width = max(width, 2) // a wide character must fit
	var lines []Line
	for paragraph := range strings.SplitSeq(s, "\n") {
		for row := range strings.SplitSeq(wrapWords(display.Escape(paragraph), width), "\n") {
			// The library can return a line that is too wide if a break point falls exactly on the edge.
			l := New(role, row)
			for ; l.Width() > width; l = l.Cut(width, l.Width()) {
				lines = append(lines, l.Cut(0, width))
			}
			lines = append(lines, l)
		}
	}
	return lines
}

// wrapWords keeps a minus sign with its number. The library would treat the sign as a hyphen and break after it.
func wrapWords(s string, width int) string {
	const unbreakable = "\u2011"
	if strings.Contains(s, unbreakable) {
		return ansi.WrapWc(s, width, "/")
	}
	return strings.ReplaceAll(ansi.WrapWc(strings.ReplaceAll(s, " -", " "+unbreakable), width, "/"), unbreakable, "-")
}

// WrapLimit is like [Wrap] for one paragraph in at most maxLines lines. If text is left over, the last line ends with an ellipsis.
func WrapLimit(role themes.Role, s string, width, maxLines int) []Line {
	rest := display.Escape(display.Truncate(s, 4*max(width, 2)*(maxLines+1)))
	lines := Wrap(role, rest, width)
	if len(lines) <= maxLines {
		return lines
	}
	for _, l := range lines[:maxLines-1] {
		_, rest, _ = strings.Cut(rest, strings.TrimSpace(l.String()))
	}
	return append(lines[:maxLines-1], New(role, strings.TrimSpace(rest)).Clip(width))
}
