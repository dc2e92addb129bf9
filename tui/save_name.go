package tui

import (
	"fmt"
	"path/filepath"
	"strings"

	"onnxtui/internal/app/document"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// suggestedPath returns the document's own path, unless the model has become something that should not replace that file.
func suggestedPath(d document.Document) (path, reason string) {
	if d.Path() == "" {
		return "model.onnx", ""
	}
	if !d.Dirty() {
		return d.Path(), ""
	}
	unsaved := d.Unsaved()
	if len(unsaved) == 0 { // the user has undone past the last save
		unsaved = d.History()
	}
	extension := filepath.Ext(d.Path())
	stem := strings.TrimSuffix(d.Path(), extension)
	switch wasTraining, isTraining := hasTraining(d.Saved()), hasTraining(d.Model()); {
	case document.HasCommand(unsaved, "graph extract"):
		return stem + ".part" + extension, "This is only part of the model. Use a new name to keep the whole model."
	case document.HasCommand(unsaved, "graph append"):
		return stem + ".joined" + extension, "Another model was appended. Use a new name to keep the original model."
	case isTraining && !wasTraining:
		return stem + ".train" + extension, "The model now needs more inputs. Use a new name to keep the original for inference."
	case wasTraining && !isTraining:
		stem = strings.TrimSuffix(stem, ".train")
		return stem + ".inference" + extension, "The training nodes were removed. Use a new name to keep the training model."
	case !isTraining && document.HasCommand(unsaved, "training load"):
		return stem + ".trained" + extension, "The weights were trained. Use a new name to keep the original weights."
	}
	if elem := narrowedTo(unsaved); elem != "" {
		return stem + "." + elem + extension, "The weights were rounded to " + elem + ". Use a new name to keep the original weights."
	}
	switch left := describeRemainder(summary.Of(d.Saved()), summary.Of(d.Model())); {
	case left == "":
		return d.Path(), ""
	case document.HasCommand(unsaved, "graph simplify"):
		return stem + ".simplified" + extension, "Simplifying left " + left + ". Use a new name to keep the original model."
	default:
		return stem + ".part" + extension, "The model has only " + left + " left. Use a new name to keep the whole model."
	}
}

// narrowedTo returns the 16-bit type to which one of the steps converted the model, or "". Converting back does not restore the weights.
func narrowedTo(steps []document.Step) string {
	for _, step := range steps {
		for _, l := range step.Lines {
			if l.Command.Name == "precision set" && !strings.EqualFold(l.Args[0], "float32") {
				return strings.ToLower(l.Args[0])
			}
		}
	}
	return ""
}

func hasTraining(m *model.Model) bool {
	_, imported := m.Opsets().Version(model.TrainingDomain)
	return imported
}

// describeRemainder says how much is left of a model that has lost more than half of its nodes or stored elements, or else "".
func describeRemainder(before, after summary.Summary) string {
	if was, now := before.Nodes+before.NestedNodes, after.Nodes+after.NestedNodes; now < was-now {
		return fmt.Sprintf("%s of its %s", display.Count(now), display.Plural(was, "node"))
	}
	values := func(s summary.Summary) float64 { return float64(s.Parameters) + float64(s.OtherElements) }
	if was, now := values(before), values(after); now < was-now {
		return fmt.Sprintf("%s of its %s stored elements", display.ShortFloat(now), display.ShortFloat(was))
	}
	return ""
}
