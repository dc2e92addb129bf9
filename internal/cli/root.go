package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"onnxtui/internal/demo"
	"onnxtui/internal/spell"
	"onnxtui/internal/version"
	"onnxtui/themes"
	"onnxtui/tui"
)

func newRoot() *cobra.Command {
	var options tui.Options
	var showDemo bool
	root := &cobra.Command{
		Use:   "onnxtui [FILE]",
		Short: "Explore and edit ONNX models in the terminal",
		Long: `Explore and edit ONNX models in the terminal.

Without FILE, a file picker opens. Without a terminal, FILE is described as by info.
Exit status: 0 fine; 1 check found errors, diff found differences, or an edit was refused; 2 unreadable input or wrong usage.`,
		Example: `  onnxtui model.onnx
  onnxtui --demo
  onnxtui info model.onnx --json
  onnxtui edit model.onnx --in-place -e 'meta set license MIT'`,
		Version: version.Number, SilenceErrors: true, SilenceUsage: true,
		Args: atMostOneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := themes.Named(options.Theme); err != nil {
				return err
			}
			if len(args) > 0 && showDemo {
				return errors.New("give FILE or --demo, not both")
			}
			if len(args) > 0 {
				options.Path = args[0]
			} else if showDemo {
				options.Model = demo.Model()
			}
			return explore(cmd, options)
		},
	}
	root.Flags().BoolVar(&showDemo, "demo", false, "open a built-in model")
	root.Flags().BoolVar(&options.ASCII, "ascii", false, "draw with ASCII only")
	runtimeFlag(root, &options.Runtime)
	root.Flags().StringVar(&options.Theme, "theme", themes.Auto, strings.Join(themes.Names(), ", "))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("theme", cobra.FixedCompletions(themes.Names(), cobra.ShellCompDirectiveNoFileComp)))
	root.PersistentFlags().String("format", "", "read this `FORMAT`, whatever the extension: protobuf, json, textproto or onnxtxt")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	root.AddCommand(newInfo(), newCheck(), newShapes(), newWeights(), newDiff(), newEdit(), newConvert(), newNew(), newConfig())
	return root
}

func explore(cmd *cobra.Command, options tui.Options) error {
	out, isFile := cmd.OutOrStdout().(*os.File)
	switch {
	case isFile && term.IsTerminal(out.Fd()) && os.Getenv("TERM") != "dumb":
		var err error
		if options.Format, err = inputFormat(cmd); err != nil {
			return err
		}
		return tui.Run(cmd.Context(), options)
	case options.Model != nil:
		return printInfo(cmd, "demo", options.Model)
	case options.Path == "":
		return usageError(cmd, "there is no terminal to pick a file in, so name one")
	}
	m, err := load(cmd, options.Path)
	if err != nil {
		return err
	}
	return printInfo(cmd, options.Path, m)
}

func usageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s; see `%s --help`", problem, cmd.CommandPath())
}

func atMostOneFile(cmd *cobra.Command, args []string) error {
	if len(args) <= 1 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if meant, ok := spell.Nearest(args[0], slices.Values(names)); ok {
		return usageError(cmd, fmt.Sprintf("there is no subcommand %q, but there is %q", args[0], meant))
	}
	return usageError(cmd, "open one FILE at a time")
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, fmt.Sprintf("%s takes one FILE, and got %d", cmd.Name(), len(args)))
	}
	return nil
}

func completeModels(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"onnx", "json", "onnxjson", "textproto", "txtpb", "prototxt", "pbtxt", "onnxtxt", "onnxtext"}, cobra.ShellCompDirectiveFilterFileExt
}
