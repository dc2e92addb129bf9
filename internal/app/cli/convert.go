package cli

import (
	"github.com/spf13/cobra"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
)

func newConvert() *cobra.Command {
	var w writer
	var external, inline bool
	var threshold, output string
	cmd := &cobra.Command{
		Use: "convert IN OUT", Short: "Write a model in another form, or move its weights out or in",
		Long:              "Write a model in another form, or move its weights out or in.\n\nExtensions choose the forms: .onnx, .json, .textproto and .onnxtxt.",
		Example:           "  onnxtui convert model.onnx model.onnxtxt --elide 16\n  onnxtui convert model.json model.onnx\n  onnxtui convert big.onnx out/big.onnx --external",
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
				return refused(err)
			}
			if _, known := codec.FormatOf(args[1]); !known && w.Format == "" {
				return w.save(cmd, result.Model, args[1], "That is no extension of a model, so it has the binary form.")
			}
			return w.save(cmd, result.Model, args[1])
		},
	}
	w.addFlags(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "another way to give `OUT`")
	cmd.Flags().BoolVar(&external, "external", false, "move the weights to one data file beside OUT")
	cmd.Flags().StringVar(&threshold, "threshold", "1024", "keep tensors below this `SIZE` in the model")
	cmd.Flags().BoolVar(&inline, "inline", false, "move external data into the model")
	cmd.Flags().Int64Var(&w.Elide, "elide", 0, "in onnxtxt, leave out the values of tensors that have more than `N`")
	return cmd
}
