package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/feed"
	"onnxtui/model"
)

// inputFlags holds the flags that give a model its inputs.
type inputFlags struct {
	from          string
	sources, dims []string
	seed          uint64
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("inputs", "read the inputs from a .npz `FILE`, or from a folder of input_N.pb", func(path string) error {
		if f.from != "" || path == "" {
			return errors.New("name one file or folder")
		}
		f.from = path
		return nil
	})
	flags.StringArrayVar(&f.sources, "input", nil, "give one input, as `NAME=SOURCE`; may be repeated")
	flags.StringArrayVar(&f.dims, "dim", nil, "set a symbolic dimension, as `NAME=SIZE`; may be repeated")
	flags.Uint64Var(&f.seed, "seed", 0, "seed the random inputs and operators with `N`")
}

// options checks the flags against a model. memory is the limit in bytes, as in [feed.Options].
func (f *inputFlags) options(m *model.Model, memory int64) (feed.Options, error) {
	dims, err := command.ParseDims(m, f.dims)
	if err != nil {
		return feed.Options{}, fmt.Errorf("--dim: %w", err)
	}
	return feed.Options{From: f.from, Sources: f.sources, Dims: dims, Seed: f.seed, Memory: memory}, nil
}

// resolve reads the inputs that are given, and generates the others.
func (f *inputFlags) resolve(ctx context.Context, m *model.Model, memory int64) (feed.Set, error) {
	o, err := f.options(m, memory)
	if err != nil {
		return feed.Set{}, err
	}
	return interruptible(ctx, func() (feed.Set, error) { return o.Build(ctx, m) })
}
