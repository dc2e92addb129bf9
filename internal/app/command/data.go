package command

import (
	"cmp"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"onnxtui/model"
	"onnxtui/model/edit"
)

func dataCommands() Table {
	return Table{
		{
			Name: "data external", Summary: "Save the weights in one new external data file",
			Example: "data external threshold=1MiB", run: externalize,
			Options: []Arg{{Name: "threshold", Summary: "the size below which a tensor stays in the model; by default 1024 bytes"}},
		},
		simpleCommand("data inline", "Save all external data inside the model", "The weights will be saved in the model", edit.Inline),
		simpleCommand("data inline-shapes", "Move the small external tensors that give shapes into the model",
			"Moved the shapes into the model", edit.InlineShapes),
		simpleCommand("data normalize", "Drop unknown keys from the references to data files, and write their numbers as plain digits",
			"Normalized the references to data files", withNilError(edit.NormalizeReferences)),
		{
			Name: "data relink", Args: []Arg{{Name: "OLD"}, {Name: "NEW"}},
			Summary: "Change the name of the external data file that the model refers to",
			Example: "data relink model.onnx.data model.onnx_data",
			run: func(m *model.Model, l Line) (Result, error) {
				edited, err := edit.Relink(m, l.Args[0], l.Args[1])
				return Result{Model: edited, Summary: fmt.Sprintf("The data is now read from %q", l.Args[1])}, err
			},
		},
	}
}

func externalize(m *model.Model, l Line) (Result, error) {
	text, _ := l.option("threshold")
	threshold, err := humanize.ParseBytes(cmp.Or(text, "1024"))
	if err != nil {
		return Result{}, fmt.Errorf("the threshold is a size such as 1024 or 1MiB, not %q", text)
	}
	edited, err := edit.Externalize(m, int64(min(threshold, math.MaxInt64)))
	return Result{Model: edited, Summary: "The weights will be saved in a data file beside the model"}, err
}
