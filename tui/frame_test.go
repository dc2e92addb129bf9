package tui

import (
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"onnxtui/codec"
	"onnxtui/internal/demo"
	. "onnxtui/internal/fixture"
	"onnxtui/model"
)

// fits checks that a frame fills the screen exactly, with nothing but text and colours.
func (p *person) fits() {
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
	if strings.Contains(p.notice.message, "a fault in") {
		p.t.Fatal(p.notice.message)
	}
}

// anyKeys leaves out what saves or opens models.
var anyKeys = strings.Fields(`1 2 3 4 5 6 7 8 tab enter enter enter esc esc space up down down down left right home end pgdown backspace
	a b c d e f i m n o p r s t u v w x y z C D H O R X < > + - / : ? [ ] 字 ctrl+r ctrl+a ctrl+j`)

func wander(t *rapid.T, outer *testing.T, m *model.Model) {
	width, height := rapid.IntRange(1, 200), rapid.IntRange(1, 60)
	p := use(outer, Options{Model: m, ASCII: rapid.Bool().Draw(t, "ascii")}, 80, 24)
	p.t = t
	for range 60 {
		switch choice := rapid.IntRange(0, len(anyKeys)+8).Draw(t, "choice") - len(anyKeys); {
		case choice < 0:
			p.press(anyKeys[choice+len(anyKeys)])
		case choice < 2:
			p.send(tea.WindowSizeMsg{Width: width.Draw(t, "width"), Height: height.Draw(t, "height")})
		default:
			p.send(tea.MouseClickMsg{X: width.Draw(t, "x") % p.width, Y: height.Draw(t, "y") % max(p.height-1, 1), Button: tea.MouseLeft})
		}
		p.fits()
	}
}

func TestAnyInputGivesAFrameThatFits(t *testing.T) {
	t.Chdir(t.TempDir())
	models := []*model.Model{demo.Model(), Sketch(""), Sketch("a = Relu b; b = _ a c; output a; output d; weight a f32[2] 1")}
	for _, path := range Models() {
		models = append(models, Must(codec.Load(path)))
	}
	rapid.Check(t, func(rt *rapid.T) { wander(rt, t, models[rapid.IntRange(0, len(models)-1).Draw(rt, "model")]) })
}

func TestEveryPaneFitsOnEveryCorpusModel(t *testing.T) {
	for i, path := range CorpusModels(t) {
		m, err := codec.Load(path)
		if err != nil || strings.Contains(path, "public") && i%16 > 0 {
			continue
		}
		p := use(t, Options{Model: m}, 80+i%2*80, 24+i%2*24)
		for range paneKinds() {
			for _, name := range []string{"down", "end", "tab"} {
				p.press(name).fits()
			}
		}
		OK(t, codec.Close(m))
	}
}
