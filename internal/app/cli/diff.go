package cli

import (
	"math"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model/diff"
)

func newDiffCommand() *cobra.Command {
	var asJSON, all bool
	cmd := &cobra.Command{
		Use: "diff A B", Short: "List the differences between two models",
		Example: "  onnxtui diff old.onnx new.onnx\n  onnxtui diff old.onnx new.onnx --json", ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError(cmd, "diff takes two files")
			}
			a, err := load(cmd, args[0])
			if err != nil {
				return err
			}
			b, err := load(cmd, args[1])
			if err != nil {
				return err
			}
			changes, err := diff.Compare(cmd.Context(), a, b)
			if err == nil && asJSON {
				err = printJSON(cmd, map[string][]changeJSON{"changes": mapSlice(changes, newChangeJSON)})
			} else if err == nil {
				err = printChanges(cmd, changes, all)
			}
			if err == nil && len(changes) > 0 {
				return statusError{status: exitFailure}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&all, "all", false, "list every cosmetic change, not only the first 20")
	return cmd
}

func printChanges(cmd *cobra.Command, changes []diff.Change, all bool) error {
	const maxCosmetic = 20
	var rows [][]string
	cosmetic := 0
	for _, c := range changes {
		if c.Cosmetic {
			cosmetic++
		}
		if cosmetic <= maxCosmetic || all {
			rows = append(rows, []string{string(c.Kind), string(c.Part), summary.ChangeName(c), c.Detail})
		}
	}
	out := newPrinter(cmd)
	out.table("", rows)
	if hidden := len(changes) - len(rows); hidden > 0 {
		out.line("and %s, which --all lists", display.Plural(hidden, "more cosmetic change"))
	}
	out.line("%s", summary.Changes(changes))
	return out.Flush()
}

type changeJSON struct {
	Kind     diff.Kind `json:"kind"`
	Part     diff.Part `json:"part"`
	Name     string    `json:"name"`
	Module   string    `json:"module,omitzero"`
	Graph    string    `json:"graph,omitzero"`
	Detail   string    `json:"detail"`
	Largest  float64   `json:"largest_difference,omitzero"`
	Cosmetic bool      `json:"cosmetic"`
}

func newChangeJSON(c diff.Change) changeJSON {
	j := changeJSON{
		c.Kind, c.Part, jsonText(c.Name), jsonText(c.Module), "", jsonText(c.Detail), min(c.Largest, math.MaxFloat64), c.Cosmetic,
	}
	if c.Graph != nil {
		j.Graph = jsonText(c.Graph.Path())
	}
	return j
}
