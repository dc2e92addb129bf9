package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/summary"
)

func newCheckCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use: "check FILE...", Short: "Check models for errors",
		Example:           "  onnxtui check model.onnx\n  onnxtui check *.onnx --ort 1.17 --weights --json",
		ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return usageError(cmd, "name a FILE to check")
			}
			status := exitOK
			for _, path := range paths {
				own, err := c.checkFile(cmd, path)
				if status = max(status, own); err != nil {
					return err
				}
			}
			return statusError{status: status}
		},
	}
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print JSON, one line per file")
	cmd.Flags().BoolVar(&c.Weights, "weights", false, "also scan the weights for NaN and infinity")
	cmd.Flags().BoolVar(&c.strict, "strict", false, "exit with 1 on warnings too, such as a model that onnxruntime cannot load")
	runtimeFlag(cmd, &c.Runtime)
	return cmd
}

func runtimeFlag(cmd *cobra.Command, runtime *string) {
	cmd.Flags().StringVar(runtime, "ort", "", "check against the IR and opset limits of this `VERSION` of onnxruntime")
}

type checkJSON struct {
	File       string        `json:"file"`
	Problems   []problemJSON `json:"problems,omitzero"`
	Unreadable string        `json:"unreadable,omitzero"`
}

type problemJSON struct {
	Severity string `json:"severity"`
	Rule     string `json:"rule"`
	Where    string `json:"where"`
	Message  string `json:"message"`
	Fix      string `json:"fix"`
	SafeFix  bool   `json:"safe_fix"`
}

func newProblemJSON(p checker.Problem) problemJSON {
	j := problemJSON{p.Severity.String(), p.Rule, jsonText(p.Where()), jsonText(p.Message), "", p.Fix.Safe}
	if p.Fix.Command != nil {
		j.Fix = command.OfFix(p.Fix).String()
	}
	return j
}

type checkFlags struct {
	checker.Options
	asJSON, strict bool
}

func (c checkFlags) checkFile(cmd *cobra.Command, path string) (status int, err error) {
	m, err := load(cmd, path)
	switch {
	case err != nil && cmd.Context().Err() != nil:
		return exitBadInput, err
	case err != nil && c.asJSON:
		return exitBadInput, printJSON(cmd, checkJSON{File: jsonText(path), Unreadable: jsonText(cmp.Or(errors.Unwrap(err), err).Error())})
	case err != nil:
		printError(cmd, err)
		return exitBadInput, nil
	}
	problems, err := c.Check(cmd.Context(), m)
	if err = errors.Join(err, codec.Close(m)); err != nil {
		return exitBadInput, err
	}
	if checker.Count(problems, checker.Error) > 0 || c.strict && checker.Count(problems, checker.Warning) > 0 {
		status = exitFailure
	}
	if c.asJSON {
		return status, printJSON(cmd, checkJSON{File: jsonText(path), Problems: mapSlice(problems, newProblemJSON)})
	}
	return status, printProblems(cmd, path, problems)
}

func printProblems(cmd *cobra.Command, path string, problems []checker.Problem) error {
	out, fixable := newPrinter(cmd), false
	out.line("%s: %s", path, summary.Verdict(problems))
	for _, p := range problems {
		out.line("")
		out.line("  %-7s  %s  [%s]", p.Severity, p.Where(), p.Rule)
		out.wrapped(4, p.Message)
		if fixable = fixable || p.Fix.Safe; p.Fix.Command != nil {
			out.line("    %s: %s", p.Fix.Label, command.OfFix(p.Fix))
		}
	}
	if fixable {
		commands := "fix"
		if runtime := cmd.Flag("ort").Value.String(); runtime != "" {
			commands += " ort=" + runtime
		}
		out.line("")
		out.line("  To make the safe fixes: onnxtui edit %s -o fixed.onnx -e %s", command.Quote(path), command.Quote(commands))
	}
	return out.Flush()
}
