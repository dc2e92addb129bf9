package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// A dataForm holds the controls of the form for the data and the length of a run.
type dataForm struct {
	*dialog.Form
	app          ui.App
	neededArrays string // for messages

	file, length, batch, heldOut, seed *dialog.TextField
	unit                               *dialog.Choice
}

// ChooseData opens the form for the data. It then starts a run, if the model has a loss and an optimizer.
func ChooseData(app ui.App) {
	s := app.State()
	path, options := s.Training.Path, s.Training.Options
	if s.Training.Data == nil {
		path = findDataFile(s.Document.Path())
		options = trainer.Options{Steps: scheduledSteps(s.Summary.Training.Scheduler), Epochs: 10, HeldOutFraction: 0.1}
	}
	f := &dataForm{
		app: app, neededArrays: neededArrays(s.Model()), file: dialog.NewReplacingField(path),
		length:  dialog.NewReplacingField(strconv.Itoa(cmp.Or(options.Steps, options.Epochs))),
		unit:    &dialog.Choice{Options: []string{"steps", "epochs"}},
		batch:   dialog.NewReplacingField(ui.If(options.BatchSize > 0, strconv.Itoa(options.BatchSize))),
		heldOut: dialog.NewReplacingField(display.Float(options.HeldOutFraction)),
		seed:    dialog.NewReplacingField(strconv.FormatUint(options.Seed, 10)),
	}
	if f.file.Placeholder = "data.npz"; s.Training.Data != nil && path == "" {
		f.file.Placeholder = s.Training.Data.Name
	}
	f.batch.Placeholder = fmt.Sprint(trainer.DefaultBatch, ", unless the model fixes it")
	if options.Steps == 0 {
		f.unit.Index = 1
	}
	f.Form = &dialog.Form{Title: "Training data", SubmitLabel: ui.IfElse(IsReady(s), "train", "choose"), Fields: f.fields, Plan: f.plan}
	f.Open(app, 0)
}

// IsReady reports whether the model has a loss and an optimizer.
func IsReady(s *ui.State) bool {
	return s.Summary.Training.Objective != nil && s.Summary.Training.Optimizer != nil
}

// findDataFile returns a .npz file in a model's folder, preferring one that is named like the model or like training data.
func findDataFile(modelPath string) (found string) {
	folder := filepath.Dir(modelPath)
	entries, _ := os.ReadDir(folder) // an unreadable folder gives no suggestions
	for _, e := range entries {
		switch stem, isArchive := strings.CutSuffix(e.Name(), ".npz"); {
		case !isArchive:
		case stem == "data" || stem == "train" || stem+".onnx" == filepath.Base(modelPath):
			return filepath.Join(folder, e.Name())
		case found == "":
			found = filepath.Join(folder, e.Name())
		}
	}
	return found
}

func (f *dataForm) fields() []dialog.Field {
	return []dialog.Field{
		{Label: "file", Hint: "A .npz file, with the samples along each array's first axis.", Control: f.file},
		{Label: "length", Hint: "The length of the training run, which you can pause and resume.", Control: f.length},
		{Label: "counted in", Hint: "A step is one update, and an epoch takes every sample once.", Control: f.unit},
		{Label: "batch", Hint: "The batch size: the number of samples in one step.", Control: f.batch},
		{Label: "held out", Hint: "The fraction of the samples that is held out for validation.", Control: f.heldOut},
		{Label: "seed", Hint: "The seed for the held-out split and for shuffling.", Control: f.seed},
	}
}

func (f *dataForm) options() (o trainer.Options, err error) {
	typed := func(w *dialog.TextField, otherwise string) string {
		return cmp.Or(strings.TrimSpace(w.Value()), otherwise)
	}
	if o.Steps, err = strconv.Atoi(typed(f.length, "")); err != nil || o.Steps < 1 {
		return o, errors.New("the length must be a positive integer")
	}
	if f.unit.Index == 1 {
		o.Steps, o.Epochs = 0, o.Steps
	}
	if batch := typed(f.batch, ""); batch != "" {
		if o.BatchSize, err = strconv.Atoi(batch); err != nil || o.BatchSize < 1 {
			return o, errors.New("the batch size must be a positive integer")
		}
	}
	o.HeldOutFraction, err = strconv.ParseFloat(typed(f.heldOut, "0"), 64)
	if err != nil || !(o.HeldOutFraction >= 0 && o.HeldOutFraction < 1) {
		return o, errors.New("the held-out fraction must be at least 0 and below 1, such as 0.1")
	}
	if o.Seed, err = strconv.ParseUint(typed(f.seed, "0"), 10, 64); err != nil {
		return o, errors.New("the seed must be an integer, 0 or more")
	}
	return o, nil
}

// plan checks only that the file exists. loadData checks the content, because the file may have changed since it was last read.
func (f *dataForm) plan() (dialog.Plan, error) {
	s, path := f.app.State(), dialog.CleanPath(f.file.Value())
	options, err := f.options()
	if err != nil {
		return dialog.Plan{}, err
	}
	plan := dialog.Plan{Note: "The file needs these arrays: " + f.neededArrays + ".", Do: func() { f.loadData(path, options) }}
	isLoaded := path == s.Training.Path && s.Training.Data != nil
	if isLoaded {
		if sizes, err := options.Sizes(s.Model(), s.Training.Data); err == nil {
			plan.Note = sizes.Length() + " on " + sizes.DescribeSplit() + "."
		}
	}
	if path == "" && !isLoaded {
		return plan, errors.New("enter a .npz file with these arrays: " + f.neededArrays)
	}
	if _, err := os.Stat(path); err != nil && path != "" {
		return plan, fmt.Errorf("%s does not exist", path)
	}
	return plan, nil
}

func neededArrays(m *model.Model) string {
	var needed []string
	inputs, target := trainer.Inputs(m)
	for _, port := range inputs {
		needed = append(needed, display.Truncate(port.Name, 100)+" "+port.Type.Short())
	}
	if target == "" {
		needed = append(needed, trainer.TargetKey)
	}
	return display.List(needed, 6)
}

// loadData reads the data, and reopens the form if the data does not match the model.
func (f *dataForm) loadData(path string, options trainer.Options) {
	s := f.app.State()
	m, data := s.Model(), s.Training.Data
	f.app.RunJob("Reading the data", func(ctx context.Context, _ codec.Progress) func() {
		var sizes trainer.Sizes
		var err error
		if path != "" {
			data, err = trainer.ReadData(ctx, path, 0)
		}
		if err == nil {
			sizes, err = options.Sizes(m, data)
		}
		return func() {
			if err != nil {
				f.Open(f.app, 0)
				f.SetError(err)
				return
			}
			t := &s.Training
			if t.Data, t.Path, t.Options, t.Sizes = data, path, options, sizes; t.Last() != nil {
				Release(t.Last())
			}
			if f.app.RunChanged(); IsReady(s) {
				Start(f.app)
			}
		}
	})
}
