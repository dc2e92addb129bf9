package tui

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	. "onnxtui/internal/dev/fixture"
)

// checkFrame checks that a frame fills the screen exactly, with nothing but text and colours.
func (p *user) checkFrame() {
	p.t.Helper()
	rows := strings.Split(p.View().Content, "\n")
	Equal(p.t, len(rows), p.height)
	for y, row := range rows {
		plain := ansi.Strip(row)
		unfit := func(r rune) bool { return !unicode.IsGraphic(r) || p.ascii && r > '~' }
		if ansi.StringWidthWc(row) != p.width || strings.ContainsFunc(plain, unfit) {
			p.t.Fatal("row", y, "does not fit", p.width, "cells:\n"+p.screen())
		}
	}
}
