package cli

import (
	"github.com/spf13/cobra"

	"onnxtui/codec"
	"onnxtui/model"
)

func load(cmd *cobra.Command, path string) (*model.Model, error) {
	defer prepareHeap(path)()
	format, err := inputFormat(cmd)
	if err != nil {
		return nil, err
	}
	return codec.LoadOptions{Format: format}.Load(cmd.Context(), path)
}

func inputFormat(cmd *cobra.Command) (codec.Format, error) {
	return codec.ParseFormat(cmd.Flag("format").Value.String())
}
