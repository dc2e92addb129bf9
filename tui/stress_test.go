package tui

import (
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"onnxtui/codec"
	"onnxtui/internal/app/demo"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/themes"
)

// anyKeys leaves out what saves or opens models.
var anyKeys = strings.Fields(`1 2 3 4 5 6 7 8 9 9 r tab enter enter enter esc esc space
	up down down down left right home end pgdown backspace
	a b c d e f i m n o p r s t u v w x y z C D F G H I L O P R T X , . < > + - / : ? [ ] 字 ctrl+r ctrl+a ctrl+j ctrl+l shift+tab`)

func pressRandomKeys(t *rapid.T, outer *testing.T, m *model.Model) {
	width, height := rapid.IntRange(1, 200), rapid.IntRange(1, 60)
	p := newUser(outer, Options{Model: m, ASCII: rapid.Bool().Draw(t, "ascii")}, 80, 24)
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
		p.checkFrame()
	}
}

func TestAnyInputGivesAFrameThatFits(t *testing.T) {
	t.Chdir(t.TempDir())
	models := []*model.Model{
		demo.Model(), Sketch(""), Sketch("weight v f32[1]; weight w f32[1]; w = Relu v; v = Neg w"),
		Sketch("a = Relu b; b = _ a c; output a; output d; weight a f32[2] 1"),
	}
	for _, path := range Models() {
		models = append(models, Must(codec.Load(path)))
	}
	rapid.Check(t, func(rt *rapid.T) { pressRandomKeys(rt, t, models[rapid.IntRange(0, len(models)-1).Draw(rt, "model")]) })
}

func TestEveryPaneFitsOnEveryCorpusModel(t *testing.T) {
	for i, path := range CorpusModels(t) {
		m, err := codec.Load(path)
		if err != nil || strings.Contains(path, "public") && i%16 > 0 {
			continue
		}
		p := newUser(t, Options{Model: m}, 80+i%2*80, 24+i%2*24)
		p.visitPanes()
		p.visitRunViews()
		OK(t, codec.Close(m))
	}
}

// visitPanes looks at both ends of every pane.
func (p *user) visitPanes() {
	p.t.Helper()
	for range paneKinds() {
		for _, name := range []string{"down", "end", "tab"} {
			p.press(name).checkFrame()
		}
	}
}

// visitRunViews runs the model, and looks at each view of the run and at the panes that show its values.
func (p *user) visitRunViews() {
	p.t.Helper()
	for name := range strings.FieldsSeq("9 r end i esc 9 p down z z end a esc v b down 2 t end 3 t t down 8") {
		p.press(name).checkFrame()
	}
}

// FuzzPanes takes whatever loads through inference, the checker and every pane.
func FuzzPanes(f *testing.F) {
	for _, path := range Models() {
		if data := Read(path); len(data) < 4<<10 {
			f.Add(data)
		}
	}
	f.Add(Must(codec.Marshal(Sketch(`input x f32[n,4]; s = Shape x; weight w f32[4] 1 2 3 4
		a = Mul x w; b = Reshape a s; y = Concat a b axis=0; output y f32[?,4]`))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := codec.Unmarshal(data); err == nil {
			p := newUser(t, Options{Model: m}, 120, 24)
			p.visitPanes()
			p.press("T").checkFrame()
			p.press("esc 8 X").checkFrame()
			for _, problem := range p.state.Problems {
				Equal(t, strings.Contains(problem.Message, "an internal error in onnxtui"), false)
			}
		}
	})
}

func TestEveryPaneFitsOnLopsidedModels(t *testing.T) {
	wordy := SketchProto("input x f32[2]; y = Relu x; output y f32[2]")
	wordy.MetadataProps = []*onnxpb.StringStringEntryProto{{Key: new("vocabulary"), Value: new(strings.Repeat(`{"token": 1}, `, 750_000))}}
	wide := SketchProto("input x f32[2]; y = Concat" + strings.Repeat(" x", 10_000) + " axis=0; output y f32[20000]")
	for _, m := range []*onnxpb.ModelProto{wordy, wide} {
		p := newUser(t, Options{Model: model.FromProto(m)}, 160, 48)
		p.visitPanes()
		p.sees("✓ ok")
	}
}

// TestMonkey sends input without waiting, to the real event loop, so that the race
// detector sees keys meet background work.
func TestMonkey(t *testing.T) {
	paths := Models()
	if os.Getenv("ONNXTUI_CORPUS") != "" {
		paths = slices.Concat(CorpusModels(t, "exports"), CorpusModels(t, "oddities"))
	}
	t.Chdir(t.TempDir())
	for i, path := range paths {
		m, random := Must(codec.Load(path)), rand.New(rand.NewPCG(uint64(i), 0))
		r := newRoot(t.Context(), Options{Model: m}, themes.Theme{})
		program := tea.NewProgram(r, tea.WithInput(nil), tea.WithOutput(io.Discard), tea.WithWindowSize(120, 40), tea.WithoutSignals())
		go func() {
			defer program.Quit()
			for range 300 {
				program.Send(anyInput(random))
				program.Send(taskDoneMsg(func() {
					if strings.Contains(r.notice.message, "a fault in") {
						t.Error(path, r.notice.message)
					}
				}))
			}
		}()
		Must(program.Run())
		r.goroutines.Wait()
	}
}

func anyInput(random *rand.Rand) tea.Msg {
	at := tea.Mouse{X: random.IntN(120), Y: random.IntN(39), Button: tea.MouseLeft}
	switch random.IntN(30) {
	case 0:
		return tea.WindowSizeMsg{Width: 20 + random.IntN(180), Height: 5 + random.IntN(55)}
	case 1, 2:
		return tea.MouseClickMsg(at)
	case 3:
		return tea.MouseMotionMsg(at)
	case 4:
		return tea.PasteMsg{Content: "a\x1b[31m b\n"}
	}
	return key(anyKeys[random.IntN(len(anyKeys))])
}
