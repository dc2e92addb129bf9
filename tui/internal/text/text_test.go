package text_test

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

func TestShortenedNamesKeepTheirDistinctiveParts(t *testing.T) {
	for name, want := range map[string]string{
		"model/layers.10/self_attn/q_proj/MatMul_1":  "…layers.10…q_proj/MatMul_1",
		"model.decoder.layers.31.mlp.up_proj.weight": "…31.mlp.up_proj.weight",
		"short": "short",
		"a_very_long_name_without_any_parts_0001": "a_very_lon…_any_parts_0001",
	} {
		Equal(t, text.Name(themes.Plain, name, 26).String(), want)
	}
}

func TestShortenedNamesNeverDoubleAnEllipsis(t *testing.T) {
	names := []string{
		"/encoder/layer.0/attention/self/Reshape_1", "a1/long/b2/other/c3/part/of/it", "model.decoder.layers.31.mlp.up.weight",
	}
	for _, name := range names {
		for width := range len(name) {
			if short := text.Name(themes.Plain, name, width); strings.Contains(short.String(), "……") || short.Width() > width {
				t.Errorf("in %d cells, got %q", width, short)
			}
		}
	}
}

func TestLinesHaveTheWidthThatTheyClaim(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"a", "bc ", "/", "字", "😀", "e\u0301", "\x1b", "\n", "\xff"})
		s := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		width, from := rapid.IntRange(2, 30).Draw(t, "width"), rapid.IntRange(0, 9).Draw(t, "from")
		l := text.Join(text.Plain(s), text.Muted(s))
		fitted := []text.Line{l.Fit(width), l.ClipMiddle(width), l.Cut(from, from+width), text.Name(themes.Plain, s, width)}
		for _, made := range append(text.Wrap(themes.Plain, s, width), fitted...) {
			if cells := ansi.StringWidthWc(made.String()); cells != made.Width() || cells > width {
				t.Fatalf("%q takes %d cells and claims %d, of %d", made, cells, made.Width(), width)
			}
		}
	})
}

func TestAMinusSignStaysWithItsNumber(t *testing.T) {
	if lines := text.Wrap(0, "it goes from -1,281", 15); lines[1].String() != "-1,281" {
		t.Error("the second line is", lines[1])
	}
}

func TestWrapEndsWithoutAnyRoom(t *testing.T) {
	Equal(t, len(text.Wrap(0, "aaaa/", 0)), len(text.Wrap(0, "aaaa/", 2)))
}
