package cli

import (
	"github.com/spf13/cobra"

	"onnxtui/internal/app/command"
)

func newConfigCommand() *cobra.Command {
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
				return failureError(err)
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
	cmd.Flags().Bool("json", true, "print JSON, which is the only format")
	return cmd
}
