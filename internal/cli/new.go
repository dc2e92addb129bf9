package cli

import (
	"github.com/spf13/cobra"

	"onnxtui/internal/command"
)

func newNew() *cobra.Command {
	var w writer
	var output string
	cmd := &cobra.Command{
		Use: "new mlp|optimizer [OPTION=VALUE]... -o OUT", Short: "Make a model from scratch", ValidArgs: []string{"mlp", "optimizer"},
		Long:    "Make a model from scratch.\n\n" + commandList(command.Creations()),
		Example: "  onnxtui new mlp sizes=784,256,10 activation=relu -o mlp.onnx\n  onnxtui new mlp weights=net.json -o mlp.onnx\n  onnxtui new optimizer adam lr=0.001 -o adam.onnx",
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := command.Creations().ParseWords(append([]string{"new"}, args...))
			if err != nil {
				return err
			}
			if output == "" {
				return usageError(cmd, "say where to save, with -o OUT")
			}
			result, err := l.Run(nil)
			if err != nil {
				return err
			}
			return w.save(cmd, result.Model, output, result.Summary)
		},
	}
	w.addFlags(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "save to `OUT`")
	return cmd
}

func newConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use: "config FILE", Short: "Print a model's optimizer and scheduler as JSON", Args: oneFile, ValidArgsFunction: completeModels,
		Example: "  onnxtui config train.onnx > adamw.json\n  onnxtui edit model.onnx -o out.onnx -e 'optimizer add config=adamw.json'",
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := load(cmd, args[0])
			if err != nil {
				return err
			}
			text, err := command.ConfigOf(m)
			if err != nil {
				return refused(err)
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
	cmd.Flags().Bool("json", true, "print JSON, as it always does")
	return cmd
}
