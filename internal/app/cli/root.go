package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"onnxtui/internal/app/demo"
	"onnxtui/internal/base/spell"
	"onnxtui/internal/base/version"
	"onnxtui/themes"
	"onnxtui/tui"
)

func newRootCommand() *cobra.Command {
	var options tui.Options
	root := &cobra.Command{
		Use:   "onnxtui [FILE [NEWER]]",
		Short: "Explore, edit and run ONNX models in the terminal",
		Long: `Explore, edit and run ONNX models in the terminal.

Without FILE, a file picker opens. With NEWER, the TUI shows how NEWER differs from FILE.
Without a terminal, FILE is described as the info subcommand does.
Exit status: 0 success; 1 check found errors, diff or compare found differences, a run failed or stopped, or an edit was refused;
2 unreadable input or wrong usage.`,
		Example: `  onnxtui model.onnx
  onnxtui --demo
  onnxtui info model.onnx --json
  onnxtui edit model.onnx --in-place -e 'meta set license MIT'`,
		Version: version.Number, SilenceErrors: true, SilenceUsage: true,
		Args: atMostTwoFiles, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := themes.Named(options.Theme); err != nil {
				return err
			}
			switch {
			case options.Demo != "" && len(args) == 1 && args[0] == demo.Broken:
				options.Demo = demo.Broken
			case options.Demo != "" && len(args) > 0:
				return errors.New("give FILE or --demo, not both")
			case len(args) == 2:
				options.Baseline, options.Path = args[0], args[1]
			case len(args) == 1:
				options.Path = args[0]
			}
			return explore(cmd, options)
		},
	}
	root.Flags().BoolFunc("demo", "take a tour of a built-in model; --demo=broken has bugs to find", func(text string) (err error) {
		options.Demo, err = demoVariant(text)
		return err
	})
	addASCIIFlag(root)
	runtimeFlag(root, &options.Runtime)
	root.Flags().StringVar(&options.Theme, "theme", themes.Auto, strings.Join(themes.Names(), ", "))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("theme", cobra.FixedCompletions(themes.Names(), cobra.ShellCompDirectiveNoFileComp)))
	root.PersistentFlags().String("format", "", "read this `FORMAT`, whatever the extension: protobuf, json, textproto or onnxtxt")
	root.SetHelpFunc(printHelp)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	root.AddCommand(
		newInfoCommand(), newCheckCommand(), newShapesCommand(), newWeightsCommand(), newRunCommand(), newCompareCommand(),
		newTrainCommand(), newDiffCommand(), newEditCommand(), newConvertCommand(), newNewCommand(), newConfigCommand(),
	)
	return root
}

// demoVariant parses the value of --demo: a boolean, or the name of a variant.
func demoVariant(text string) (string, error) {
	switch isOn, err := strconv.ParseBool(text); {
	case text == demo.Broken || text == demo.Shapes:
		return text, nil
	case err != nil:
		return "", errors.New("give --demo or --demo=broken")
	case isOn:
		return demo.Shapes, nil
	}
	return "", nil
}

func explore(cmd *cobra.Command, options tui.Options) error {
	out, isFile := cmd.OutOrStdout().(*os.File)
	isTerminal := isFile && term.IsTerminal(out.Fd())
	if isTerminal && os.Getenv("TERM") == "dumb" {
		printError(cmd, errors.New("TERM is dumb, so the TUI cannot open; `onnxtui --help` lists the subcommands that print text"))
		isTerminal = false
	}
	switch {
	case isTerminal:
		var err error
		if options.Format, err = inputFormat(cmd); err != nil {
			return err
		}
		options.ASCII = drawsASCII(cmd)
		limitTUIGarbage()
		return tui.Run(cmd.Context(), options)
	case options.Demo != "":
		return printInfo(cmd, "demo", demo.Named(options.Demo))
	case options.Baseline != "":
		return usageError(cmd, "without a terminal, compare two files with `onnxtui diff A B`")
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

func atMostTwoFiles(cmd *cobra.Command, args []string) error {
	if len(args) <= 1 {
		return nil
	}
	if _, err := os.Stat(args[0]); err == nil && len(args) == 2 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if suggestion, ok := spell.Nearest(args[0], slices.Values(names)); ok {
		return usageError(cmd, fmt.Sprintf("there is no subcommand %q, but there is %q", args[0], suggestion))
	}
	if len(args) == 2 {
		return fmt.Errorf("%s: %w; check the path", args[0], os.ErrNotExist)
	}
	return usageError(cmd, "open one FILE, or two to compare")
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, fmt.Sprintf("%s takes one FILE, and got %d", cmd.Name(), len(args)))
	}
	return nil
}

func completeModels(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	extensions := []cobra.Completion{"onnx", "json", "onnxjson", "textproto", "txtpb", "prototxt", "pbtxt", "onnxtxt", "onnxtext"}
	return extensions, cobra.ShellCompDirectiveFilterFileExt
}
