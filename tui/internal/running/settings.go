package running

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"onnxtui/internal/app/onnxruntime"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// A settingsForm holds the controls of the form for a run's inputs and engine.
type settingsForm struct {
	app     ui.App
	inputs  []model.Port
	sources []*dialog.TextField
	sizes   *dialog.DimFields

	from, seed, provider, python *dialog.TextField
	engine                       *dialog.Choice
}

func newField(value, placeholder string) *dialog.TextField {
	field := dialog.NewReplacingField(value)
	if filepath.Ext(value) != "" && !isNumeric(value) { // users edit a path rather than retype it
		field = dialog.NewTextField(value)
	}
	field.Placeholder = placeholder
	return field
}

func isNumeric(text string) bool { return strings.Trim(text, "0123456789.,+-e ") == "" }

// checkPath reports a missing file while the form is still open.
func checkPath(path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist", path)
	}
	return nil
}

// EditSettings opens the form for the inputs and the engine. Submitting the form runs the model.
func EditSettings(app ui.App) {
	s := app.State()
	settings := s.Run.Settings
	f := &settingsForm{
		app: app, inputs: s.Model().Graph().Inputs(), sizes: dialog.NewDimFields(s.Model(), s.DimSizes, "automatic"),
		from: newField(settings.From, "none"), seed: newField(strconv.FormatUint(settings.Seed, 10), "0"),
		provider: newField(settings.Runtime.Provider, "CPUExecutionProvider"),
		python:   newField(settings.Runtime.Python, "$ONNXTUI_PYTHON, or python3"),
		engine:   &dialog.Choice{Options: []string{"builtin", "onnxruntime"}},
	}
	if settings.UseRuntime {
		f.engine.Index = 1
	}
	for _, port := range f.inputs {
		f.sources = append(f.sources, newField(settings.Sources[port.Name], "generated · "+port.Type.Short()))
	}
	form := &dialog.Form{Title: "Inputs and engine", SubmitLabel: "run", Fields: f.fields, Plan: f.plan}
	form.Open(app, 0)
}

func (f *settingsForm) fields() (fields []dialog.Field) {
	// A decoder has dozens of KV cache inputs, which would hide the other fields, so a long list of inputs comes last.
	const leadingInputs = 5
	var inputs []dialog.Field
	for i, port := range f.inputs {
		const hint = "A .npy, .pb, .png or .jpg file; zeros, ones, random; or 1,2,3."
		inputs = append(inputs, dialog.Field{Label: display.Truncate(port.Name, 200), Hint: hint, Control: f.sources[i]})
	}
	split := len(inputs)
	if split > leadingInputs {
		split = 0
	}
	fields = append(fields, inputs[:split]...)
	const fromHint = "A .npz file, or a folder with input_0.pb, input_1.pb and so on."
	fields = append(fields, dialog.Field{Label: "all inputs from", Hint: fromHint, Control: f.from})
	fields = append(fields, f.sizes.Fields("The size of this dimension in the generated inputs.")...)
	fields = append(fields,
		dialog.Field{Label: "seed", Hint: "The seed for the random inputs.", Control: f.seed},
		dialog.Field{Label: "engine", Hint: "onnxruntime runs in your own Python.", Control: f.engine})
	if f.engine.Index == 1 {
		fields = append(fields,
			dialog.Field{Label: "provider", Hint: "An execution provider, such as CUDAExecutionProvider.", Control: f.provider},
			dialog.Field{Label: "python", Hint: "A Python that has onnxruntime and numpy.", Control: f.python})
	}
	return append(fields, inputs[split:]...)
}

func (f *settingsForm) plan() (dialog.Plan, error) {
	settings := ui.RunSettings{
		From: dialog.CleanPath(f.from.Value()), Sources: map[string]string{}, UseRuntime: f.engine.Index == 1,
		Runtime: onnxruntime.Engine{Python: dialog.CleanPath(f.python.Value()), Provider: strings.TrimSpace(f.provider.Value())},
	}
	for i, port := range f.inputs {
		source := dialog.CleanPath(f.sources[i].Value())
		if settings.Sources[port.Name] = source; filepath.Ext(source) != "" && !isNumeric(source) && !strings.Contains(source, ",") {
			if err := checkPath(source); err != nil {
				return dialog.Plan{}, err
			}
		}
	}
	if err := checkPath(cmp.Or(settings.From, ".")); err != nil {
		return dialog.Plan{}, err
	}
	sizes, err := f.sizes.Value()
	if err != nil {
		return dialog.Plan{}, err
	}
	if settings.Seed, err = strconv.ParseUint(cmp.Or(strings.TrimSpace(f.seed.Value()), "0"), 10, 64); err != nil {
		return dialog.Plan{}, errors.New("the seed must be an integer, 0 or more")
	}
	run := func() {
		s := f.app.State()
		s.Run.Settings, s.DimSizes = settings, sizes
		f.app.Analyse()
		Start(f.app)
	}
	return dialog.Plan{Do: run, Note: fmt.Sprintf("Runs on %s. Inputs left empty are generated.", EngineName(settings.UseRuntime))}, nil
}
