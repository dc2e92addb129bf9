package cli

import (
	"github.com/spf13/cobra"

	"onnxtui/internal/app/command"
)

func newNewCommand() *cobra.Command {
	var f saveFlags
	var output string
	cmd := &cobra.Command{
		Use: "new mlp|optimizer [OPTION=VALUE]... -o OUT", Short: "Make a model from scratch", ValidArgs: []string{"mlp", "optimizer"},
		Long: "Make a model from scratch.\n\n" + commandList(command.Creations()),
		Example: `  onnxtui new mlp sizes=784,256,10 activation=relu -o mlp.onnx
  onnxtui new mlp weights=net.json -o mlp.onnx
  onnxtui new optimizer adam lr=0.001 -o adam.onnx`,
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
			return f.save(cmd, result.Model, output, result.Summary)
		},
	}
	f.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "save to `OUT`")
	return cmd
}
