package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model/infer"
)

func newShapesCommand() *cobra.Command {
	var asJSON bool
	var options infer.Options
	var sizes []string
	cmd := &cobra.Command{
		Use: "shapes FILE", Short: "Infer the type and shape of every value in the main graph",
		Example: "  onnxtui shapes model.onnx\n  onnxtui shapes model.onnx --fresh --dim batch=8 --dim sequence=512",
		Args:    oneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := load(cmd, args[0])
			if err != nil {
				return err
			}
			if options.Dims, err = command.ParseDims(m, sizes); err != nil {
				return fmt.Errorf("--dim: %w", err)
			}
			types, err := options.Run(cmd.Context(), m)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, newShapesJSON(types))
			}
			return printShapes(cmd, types)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&options.Fresh, "fresh", false, "ignore the main graph's value_info and output types")
	cmd.Flags().StringArrayVar(&sizes, "dim", nil, "set a symbolic dimension, as `NAME=SIZE`; may be repeated")
	return cmd
}

func printShapes(cmd *cobra.Command, types *infer.Result) error {
	out, g := newPrinter(cmd), types.Model().Graph()
	rows := [][]string{{"NODE", "OPERATOR", "VALUE", "TYPE", "MACS", "BYTES"}}
	for _, in := range g.Inputs() {
		v, _ := g.Value(in.Name)
		rows = append(rows, []string{"", "input", in.Name, types.Type(v).String()})
	}
	for n := range g.Nodes() {
		cost := types.Cost(n)
		for slot := range n.NumOutputs() {
			if v, ok := n.Output(slot); ok && slot == 0 {
				size := summary.Size(cost.Bytes, cost.Partial)
				rows = append(rows, []string{n.Path(), n.OpType(), v.Name(), types.Type(v).String(), summary.MACs(cost), size})
			} else if ok {
				rows = append(rows, []string{"", "", v.Name(), types.Type(v).String()})
			}
		}
	}
	out.wideTable(rows, 2)
	out.line("")
	peak := profile.PeakOf(types)
	macs, memory := display.ShortFloat(types.Total().MACs), summary.Size(peak.Bytes, peak.Partial)
	out.wrapped(0, macs+" multiply-accumulates, and "+memory+" of activations at the peak "+summary.Assumption(types))
	var conflicts [][]string
	for _, c := range types.Conflicts() {
		conflicts = append(conflicts, []string{c.Node.Path(), c.Node.OpType(), c.Message})
	}
	out.section("Shape conflicts", conflicts)
	return out.Flush()
}

type shapesJSON struct {
	Values          map[string]typeJSON `json:"values"`
	Conflicts       []conflictJSON      `json:"conflicts"`
	MACs            float64             `json:"macs"`
	ActivationBytes float64             `json:"activation_bytes"`
	PeakBytes       float64             `json:"peak_bytes"`
}

type conflictJSON struct {
	Where   string `json:"where"`
	Message string `json:"message"`
}

func newShapesJSON(types *infer.Result) shapesJSON {
	total := types.Total()
	shapes := shapesJSON{
		Values: map[string]typeJSON{}, MACs: total.MACs, ActivationBytes: total.Bytes, PeakBytes: profile.PeakOf(types).Bytes,
	}
	for v := range types.Model().Graph().Values() {
		shapes.Values[jsonText(v.Name())] = newTypeJSON(types.Type(v))
	}
	shapes.Conflicts = mapSlice(types.Conflicts(), func(c infer.Conflict) conflictJSON {
		return conflictJSON{jsonText(c.Node.Path()), jsonText(c.Message)}
	})
	return shapes
}
