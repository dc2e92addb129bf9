package pane

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/surgery"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type overviewPane struct{ columnLayout }

// NewOverview returns the Overview pane.
func NewOverview(app ui.App) ui.Pane {
	return &overviewPane{columnLayout{app: app, arrange: func(width int) []column {
		first := []section{writeModelProperties, writeProblems, writeUnsupported, writeInputsAndOutputs}
		about := column{text.New(themes.Heading, "Model"), 5, first}
		structure := column{text.New(themes.Heading, "Operators"), 4, []section{writeOps, writeCompute}}
		data := column{text.New(themes.Heading, "Tensor data"), 4, []section{writeBytes, writeLargest, writeDataFiles}}
		rest := []section{writeFunctions, writeTrainingInfo, writeDevices, writeModelMetadata}
		about.sections = append(about.sections, rest...)
		if width >= 132 {
			return []column{about, structure, data}
		}
		structure.sections = slices.Concat([]section{writeOps, heading("Tensor data")}, data.sections, []section{writeCompute})
		if width >= 72 {
			return []column{about, structure}
		}
		about.sections = slices.Concat(about.sections, []section{heading("Operators")}, structure.sections)
		return []column{about}
	}}}
}

func (p *overviewPane) Actions() []ui.Action {
	var actions []ui.Action
	isUnderCursor := func(op summary.NamedAmount) bool { return op.Name == p.selectedLink().Name }
	if counts := p.app.State().Summary; p.selectedLink().Place == (ui.Place{}) &&
		(slices.ContainsFunc(counts.Ops, isUnderCursor) || slices.ContainsFunc(counts.NestedOps, isUnderCursor)) {
		actions = append(actions, ui.Bind("s", "replace", "Replace this operator in all nodes", func() {
			surgery.Replace(p.app, p.selectedLink().Name)
		}))
	}
	const help = "Rename the input, output or weight, or change its type, dimensions or elements; on other rows, edit the first input"
	if v, label, ok := p.editTarget(); ok && label == editOutput {
		actions = append(actions, ui.Bind("e", label, help, func() { surgery.EditOutput(p.app, v) }))
	} else if ok {
		actions = append(actions, ui.Bind("e", label, help, func() { surgery.EditValue(p.app, v) }))
		for _, a := range surgery.InputActions(p.app, v) {
			a.Label = ui.If(label == editInput, a.Label) // show these keys in the footer only on an input
			actions = append(actions, a)
		}
	}
	actions = append(actions, ui.Bind("a", "", "Add an input", func() { surgery.AddInput(p.app) }))
	navigation := p.columnLayout.Actions()
	split := max(slices.IndexFunc(navigation, func(a ui.Action) bool { return a.Keys[0] == "right" }), 0)
	return slices.Concat(navigation[:split], actions, navigation[split:], []ui.Action{dimSizesAction(p.app)})
}

// selectedLink returns the link under the cursor, or the zero Link.
func (p *overviewPane) selectedLink() (link widget.Link) {
	if len(p.pagers) > 0 {
		link, _ = p.pagers[p.focus].Link()
	}
	return link
}

const editInput, editOutput = "edit input", "edit output"

// editTarget returns the value that e edits, and the key's footer label. That is the value under the cursor, or else the first input.
func (p *overviewPane) editTarget() (v model.Value, label string, ok bool) {
	switch at := p.selectedLink().Place; {
	case at.Output > 0:
		v, ok = at.Graph.Value(describe.PlaceName(at))
		return v, editOutput, ok && at.Graph == at.Graph.Model().Graph()
	case at.IsValue():
		return at.Value, ui.IfElse(at.Value.IsWeight(), "edit weight", editInput), true
	}
	g := p.app.State().Model().Graph()
	for i := range g.NumDeclaredInputs() {
		if v, ok := g.Value(g.DeclaredInput(i).Name); ok && !v.IsWeight() {
			return v, "edit first input", true
		}
	}
	return model.Value{}, "", false
}

func heading(title string) section { return func(p describe.Page) { p.Heading(title, "") } }

func writeModelProperties(p describe.Page) {
	s := p.App.State()
	m, h := s.Model(), s.Model().Header()
	nodes := display.Count(s.Summary.Nodes)
	if s.Summary.NestedNodes > 0 {
		nodes += ", and " + display.Count(s.Summary.NestedNodes) + " nested"
	}
	properties := []widget.Property{
		{Label: "graph", Value: m.Graph().Name()},
		{Label: "producer", Value: summary.Producer(m)},
		{Label: "domain", Value: h.Domain},
		{Label: "version", Value: strings.TrimPrefix(fmt.Sprint(h.ModelVersion), "0")},
		{Label: "format", Value: fmt.Sprintf("IR %d, %s", h.IRVersion, summary.Opsets(m))},
		widget.NumberProperty("nodes", nodes),
		widget.NumberProperty("initializers", display.Count(s.Summary.Initializers)),
		widget.NumberProperty("parameters", display.Count(s.Summary.Parameters)),
	}
	if s.Summary.OtherElements > s.Summary.Parameters/10 {
		properties = append(properties, widget.NumberProperty("in constants", display.Plural(s.Summary.OtherElements, "element")))
	}
	if loss := s.Summary.Training.Objective; loss != nil {
		properties = append(properties, widget.Property{Label: "loss", Value: loss.Title()})
	}
	if training := s.Summary.Training; training.Optimizer != nil {
		optimizer := training.Optimizer.Title() + " on " + display.Plural(len(training.Parameters), "weight")
		properties = append(properties, widget.Property{Label: "optimizer", Value: optimizer})
		if training.Scheduler != nil {
			properties = append(properties, widget.Property{Label: "scheduler", Value: training.Scheduler.Title()})
		}
	}
	p.Properties(properties...)
	if h.DocString != "" {
		p.Gap()
		p.Text(themes.Muted, display.Truncate(h.DocString, 400))
	}
}

// writeProblems writes the worst problem, if it is more than a note.
func writeProblems(p describe.Page) {
	s := p.App.State()
	if len(s.Problems) == 0 || s.Problems[0].Severity == checker.Note {
		return
	}
	p.Heading("Problems", "")
	const maxBytes = 500 // only a message with very long names or lists is longer
	worst := s.Problems[0]
	worst.Message = display.Truncate(worst.Message, maxBytes)
	p.Problem(worst)
	link := widget.Link{Follow: func() { p.App.GoToPane("Problems") }}
	p.AddLink(text.New(themes.Accent, "  See "+summary.Problems(s.Problems)+" ›"), link)
}

func writeUnsupported(p describe.Page) {
	s := p.App.State()
	if len(s.Unsupported) == 0 || !s.AnalysisIsCurrent() {
		return
	}
	p.Heading("Unsupported", "by onnxruntime "+opset.Runtime+" CPU")
	describe.EachLimited(p, slices.Sorted(maps.Keys(s.Unsupported)), func(_ int, op string) {
		nodes := s.Unsupported[op]
		p.NamedLink(text.New(themes.Warning, "▲ "), themes.Warning, op, text.Muted(display.Plural(len(nodes), "node")),
			widget.Link{Name: op, Follow: func() { chooseNode(p.App, op, nodes) }})
	})
}

func writeInputsAndOutputs(p describe.Page) {
	g := p.App.State().Model().Graph()
	list := func(title, mark string, ports []model.Port, at func(int) ui.Place) {
		p.Heading(title, display.Count(len(ports)))
		describe.EachLimited(p, ports, func(i int, port model.Port) {
			t := text.New(themes.Declared, port.Type.Short())
			if len(p.App.State().DimSizes) > 0 || port.Type.Kind == model.UnknownKind {
				t = describe.PlaceType(p.App.State(), at(i))
			}
			p.NamedLink(text.New(themes.Good, mark), themes.Plain, port.Name, t, p.LinkTo(at(i), port.Name))
		})
	}
	inputs := g.Inputs()
	list("Inputs", "◆ ", inputs, func(i int) ui.Place { return ui.AtName(g, inputs[i].Name) })
	list("Outputs", "◇ ", g.Outputs(), func(i int) ui.Place { return ui.AtOutput(g, i) })
}

func writeDataFiles(p describe.Page) {
	if files := p.App.State().DataFiles; len(files) > 0 {
		p.Heading("External data", "")
		describe.EachLimited(p, files, func(_ int, f codec.DataFile) {
			if f.Err != nil {
				p.Text(themes.Error, "✗ "+f.Err.Error())
				return
			}
			p.Add(text.Justify(text.Name(themes.Plain, f.Location, p.Width-10), text.New(themes.Number, display.Bytes(f.Size)), p.Width))
		})
	}
}

func writeFunctions(p describe.Page) {
	if functions := p.App.State().Model().Functions(); len(functions) > 0 {
		p.Heading("Functions", display.Count(len(functions)))
		describe.EachLimited(p, functions, func(_ int, f *model.Function) {
			p.GraphLink(text.Muted("▸ "), describe.FunctionName(f), f.Body())
		})
	}
}

func writeTrainingInfo(p describe.Page) {
	describe.EachLimited(p, p.App.State().Model().TrainingInfo(), func(_ int, info model.TrainingInfo) {
		p.Heading("Training info", "preserved, not used")
		phase := func(name string, g *model.Graph, bindings []model.Entry) {
			if g != nil {
				p.GraphLink(text.Muted("▸ "), name, g)
			}
			describe.EachLimited(p, bindings, func(_ int, b model.Entry) {
				target, source := text.Name(themes.Weight, b.Key, p.Width/2), text.Name(themes.Plain, b.Value, p.Width/2)
				p.Add(text.Join(text.Space(2), target, text.Muted(" ← "), source))
			})
		}
		phase("initialization", info.Initialization, info.InitializationBindings())
		phase("algorithm", info.Algorithm, info.UpdateBindings())
	})
}

func writeDevices(p describe.Page) {
	if configurations := p.App.State().Model().DeviceConfigurations(); len(configurations) > 0 {
		p.Heading("Device configurations", "")
		describe.EachLimited(p, configurations, func(_ int, c model.DeviceConfiguration) {
			devices := strings.TrimSuffix(display.Plural(int(c.NumDevices), "device")+": "+display.List(c.Devices, 16), ": ")
			p.Properties(widget.Property{Label: cmp.Or(c.Name, "(no name)"), Value: devices})
		})
	}
}

func writeModelMetadata(p describe.Page) {
	entries := p.App.State().Model().Metadata()
	for i := range entries {
		entries[i].Value = strings.Join(strings.Fields(display.Truncate(entries[i].Value, 500)), " ")
	}
	p.Entries("Metadata", entries)
}
