package cli

import (
	"github.com/spf13/cobra"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
)

func newConvertCommand() *cobra.Command {
	var f saveFlags
	var external, inline bool
	var threshold, output string
	cmd := &cobra.Command{
		Use: "convert IN OUT", Short: "Convert a model to another format, or to or from external data",
		Long: `Convert a model to another format, or move its weights to or from external data.

The file extensions choose the formats: .onnx, .json, .textproto and .onnxtxt.`,
		Example: `  onnxtui convert model.onnx model.onnxtxt --elide 16
  onnxtui convert model.json model.onnx
  onnxtui convert big.onnx out/big.onnx --external`,
		ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			if output != "" {
				args = append(args, output)
			}
			if len(args) != 2 || external && inline {
				return usageError(cmd, "convert takes IN and OUT, and at most one of --external and --inline")
			}
			m, err := load(cmd, args[0])
			if err != nil {
				return err
			}
			result := command.Result{Model: m}
			if inline {
				result, err = command.New("data inline", nil).Run(m)
			} else if external || cmd.Flag("threshold").Changed {
				result, err = command.New("data external", nil, command.Option{Key: "threshold", Value: threshold}).Run(m)
			}
			if err != nil {
				return failureError(err)
			}
			if _, known := codec.FormatOf(args[1]); !known && f.Format == "" {
				return f.save(cmd, result.Model, args[1], "The file extension names no model format, so the binary format was used.")
			}
			return f.save(cmd, result.Model, args[1])
		},
	}
	f.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "another way to give `OUT`")
	cmd.Flags().BoolVar(&external, "external", false, "move the weights to one external data file next to OUT")
	cmd.Flags().StringVar(&threshold, "threshold", "1024", "keep tensors below this `SIZE` in the model")
	cmd.Flags().BoolVar(&inline, "inline", false, "move external data into the model")
	cmd.Flags().Int64Var(&f.Elide, "elide", 0, "in onnxtxt, omit the data of tensors that have more than `N` elements")
	return cmd
}
