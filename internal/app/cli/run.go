package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/valuepb"
	"onnxtui/model/eval"
)

func newRun() *cobra.Command {
	var inputFolder, outputFolder string
	cmd := &cobra.Command{
		Use: "run FILE", Short: "Run a model on the built-in engine",
		Example: "  onnxtui run model.onnx --inputs test_data_set_0 --save results",
		Args:    oneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := load(cmd, args[0])
			if err != nil {
				return err
			}
			inputs := map[string]eval.Value{}
			for i, port := range m.Graph().Inputs() {
				file, err := os.ReadFile(filepath.Join(inputFolder, fmt.Sprintf("input_%d.pb", i)))
				if err != nil {
					return err
				}
				_, v, err := valuepb.Unmarshal(cmd.Context(), file, port.Type)
				if err != nil {
					return err
				}
				inputs[port.Name] = eval.ValueOf(v)
			}
			outputs, err := eval.Run(cmd.Context(), m, inputs)
			if err != nil {
				return refused(err)
			}
			if err := os.MkdirAll(outputFolder, 0o777); err != nil {
				return err
			}
			for i, port := range m.Graph().Outputs() {
				file, err := valuepb.Marshal(port.Name, raw.Of(outputs[port.Name]))
				if err == nil {
					err = os.WriteFile(filepath.Join(outputFolder, fmt.Sprintf("output_%d.pb", i)), file, 0o666)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&inputFolder, "inputs", "", "read input_N.pb from `DIR`")
	cmd.Flags().StringVar(&outputFolder, "save", "", "write output_N.pb to `DIR`")
	return cmd
}
