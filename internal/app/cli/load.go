package cli

import (
	"os"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"onnxtui/codec"
	"onnxtui/model"
)

var firstLargeFile sync.Once

func load(cmd *cobra.Command, path string) (*model.Model, error) {
	// Nearly all that a subcommand allocates lives until it exits.
	debug.SetGCPercent(400)
	if info, err := os.Stat(path); err == nil && info.Size() > 4<<20 {
		firstLargeFile.Do(func() { prepareHeap(min(12*info.Size(), 256<<20)) })
	}
	format, err := inputFormat(cmd)
	if err != nil {
		return nil, err
	}
	return codec.LoadOptions{Format: format}.Load(cmd.Context(), path)
}

func inputFormat(cmd *cobra.Command) (codec.Format, error) {
	return codec.ParseFormat(cmd.Flag("format").Value.String())
}
