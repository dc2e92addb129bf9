package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/model"
	"onnxtui/model/stats"
)

func newWeightsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "weights FILE", Short: "Print exact statistics of every weight",
		Example: "  onnxtui weights model.onnx\n  onnxtui weights model.onnx --json | jq '.weights[] | select(.nan > 0)'",
		Args:    oneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := load(cmd, args[0])
			if err != nil {
				return err
			}
			tensors := summary.Weights(m)
			results := stats.All(cmd.Context(), mapSlice(tensors, func(w summary.Weight) model.Tensor { return w.Tensor }), nil)
			if err = cmd.Context().Err(); err == nil && asJSON {
				err = printJSON(cmd, newWeightsJSON(tensors, results))
			} else if err == nil {
				err = printWeights(cmd, tensors, results)
			}
			for i, s := range results {
				if err == nil && s.Err != nil && !errors.Is(s.Err, elements.ErrNotNumeric) {
					err = errors.New("weight " + tensors[i].Label() + " cannot be read: " + s.Err.Error())
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printWeights(cmd *cobra.Command, tensors []summary.Weight, results []stats.Stats) error {
	rows := [][]string{{"NAME", "TYPE", "MIN", "MAX", "MEAN", "STD", "ZEROS", "NAN", "INF", "F16 OVERFLOW", "F16 UNDERFLOW"}}
	for i, s := range results {
		row := []string{tensors[i].Label(), tensors[i].Type().String()}
		if s.Err == nil {
			row = append(row, cmp.Or(s.ExactMin, display.Approx(s.Min)), cmp.Or(s.ExactMax, display.Approx(s.Max)))
			row = append(row, display.Approx(s.Mean), display.Approx(s.Std))
			row = append(row, mapSlice([]int64{s.Zeros, s.NaN, s.Inf, s.Overflow, s.Vanish}, display.Count)...)
		}
		rows = append(rows, row)
	}
	out := newPrinter(cmd)
	out.wideTable(rows, 0)
	return out.Flush()
}

type weightJSON struct {
	portJSON
	statisticsJSON
	Overflow int64  `json:"float16_overflow"`
	Vanish   int64  `json:"float16_vanish"`
	Module   string `json:"module,omitzero"`
	Error    string `json:"error,omitzero"`
}

func newWeightsJSON(tensors []summary.Weight, results []stats.Stats) map[string][]weightJSON {
	weights := make([]weightJSON, len(tensors))
	for i, s := range results {
		port := portJSON{jsonText(tensors[i].Name), newTypeJSON(model.TensorOf(tensors[i].Elem(), model.Dims(tensors[i].Dims()...)...))}
		weights[i] = weightJSON{
			port,
			statisticsJSON{
				extremeJSON(s.Min, s.ExactMin), extremeJSON(s.Max, s.ExactMax),
				finiteOrNull(s.Mean), finiteOrNull(s.Std), s.Zeros, s.NaN, s.Inf,
			},
			s.Overflow, s.Vanish, "", "",
		}
		if s.Err != nil {
			weights[i] = weightJSON{portJSON: port, Error: jsonText(s.Err.Error())}
		}
		weights[i].Module = jsonText(tensors[i].Module())
	}
	return map[string][]weightJSON{"weights": weights}
}
