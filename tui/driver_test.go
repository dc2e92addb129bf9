package tui

import (
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/themes"
)

func TestMain(m *testing.M) { WithOwnState(m) }

// A user drives the program without a terminal, and waits after each key until the program is idle.
type user struct {
	t T
	*root
	quit bool

	expectsPanic bool
}

func newUser(tb testing.TB, options Options, width, height int) *user {
	tb.Helper()
	p := &user{t: tb, root: newRoot(tb.Context(), options, themes.Theme{})}
	p.send(tea.WindowSizeMsg{Width: width, Height: height})
	return p
}

func openFixture(t *testing.T, name string) *user {
	t.Helper()
	return newUser(t, Options{Path: Copy(t, name)}, 140, 40)
}

func openSketch(t *testing.T, sketch string) *user {
	t.Helper()
	return newUser(t, Options{Model: Sketch(sketch)}, 140, 40)
}

func (p *user) send(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.QuitMsg:
		p.quit = true
	case tea.BatchMsg:
		for _, cmd := range msg {
			p.send(cmd())
		}
	default:
		_, cmd := p.Update(msg)
		if !p.expectsPanic && strings.Contains(p.notice.message, "an internal error in") {
			p.t.Fatal(p.notice.message)
		}
		if cmd != nil {
			p.send(cmd())
		}
	}
}

// pressWithoutWaiting presses keys, and returns a function that waits for the work that they started.
func (p *user) pressWithoutWaiting(names string) (wait func()) {
	var work []tea.Cmd
	for name := range strings.FieldsSeq(names) {
		if _, cmd := p.Update(key(name)); cmd != nil {
			work = append(work, cmd)
		}
	}
	return func() { p.send(tea.BatchMsg(work)) }
}

func key(name string) tea.KeyPressMsg {
	codes := map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "backspace": tea.KeyBackspace,
		"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight,
		"home": tea.KeyHome, "end": tea.KeyEnd, "pgdown": tea.KeyPgDown,
	}
	if name == "shift+tab" {
		return tea.KeyPressMsg{Code: tea.KeyTab, Mod: tea.ModShift}
	}
	if letter, ok := strings.CutPrefix(name, "ctrl+"); ok {
		return tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl}
	}
	if code, ok := codes[name]; ok {
		return tea.KeyPressMsg{Code: code, Text: map[string]string{"space": " "}[name]}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

// press takes the names of keys, with spaces between them.
func (p *user) press(names string) *user {
	for name := range strings.FieldsSeq(names) {
		p.send(key(name))
	}
	return p
}

func (p *user) write(text string) *user {
	for _, r := range text {
		p.send(key(string(r)))
	}
	return p
}

func (p *user) run(command string) *user { return p.press(":").write(command).press("enter") }

func (p *user) screen() string {
	lines := make([]string, len(p.frame))
	for y, l := range p.frame {
		lines[y] = l.String()
	}
	return strings.Join(lines, "\n")
}

func (p *user) sees(parts ...string) *user {
	p.t.Helper()
	Contains(p.t, p.screen(), parts...)
	return p
}

func (p *user) doesNotSee(part string) *user {
	p.t.Helper()
	if strings.Contains(p.screen(), part) {
		p.t.Error("the screen has", part, "\n"+p.screen())
	}
	return p
}

// cursorIsOn checks the first row that has a cursor.
func (p *user) cursorIsOn(parts ...string) *user {
	p.t.Helper()
	_, row, _ := strings.Cut(p.screen(), "▌")
	row, _, _ = strings.Cut(row, "│")
	Contains(p.t, row, parts...)
	return p
}

func (p *user) click(label string) *user {
	p.t.Helper()
	for y, row := range strings.Split(p.screen(), "\n") {
		if before, _, found := strings.Cut(row, label); found {
			p.send(tea.MouseClickMsg{X: len([]rune(before)), Y: y, Button: tea.MouseLeft})
			return p
		}
	}
	p.t.Fatal("there is no", label, "to click\n"+p.screen())
	return p
}

// goToPane goes to a pane by its title.
func (p *user) goToPane(title string) *user {
	i := slices.IndexFunc(paneKinds(), func(kind paneKind) bool { return kind.title == title })
	if i < 0 {
		p.t.Fatal("there is no pane ", title)
	}
	return p.press(paneKey(i))
}
