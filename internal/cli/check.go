package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/command"
	"onnxtui/internal/display"
	"onnxtui/internal/summary"
	"onnxtui/model"
)

func newCheck() *cobra.Command {
	var asJSON bool
	var options checker.Options
	cmd := &cobra.Command{
		Use: "check FILE...", Short: "Say what is wrong with models",
		Example:           "  onnxtui check model.onnx\n  onnxtui check *.onnx --ort 1.17 --weights --json",
		ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return usageError(cmd, "name a FILE to check")
			}
			status := exitOK
			for _, path := range paths {
				own, err := checkFile(cmd, path, options, asJSON)
				if status = max(status, own); err != nil {
					return err
				}
			}
			return statusError{status: status}
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, one line a file")
	cmd.Flags().BoolVar(&options.Weights, "weights", false, "also read the tensors' values, for NaN and infinity")
	runtimeFlag(cmd, &options.Runtime)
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

func checkFile(cmd *cobra.Command, path string, options checker.Options, asJSON bool) (status int, err error) {
	m, err := load(cmd, path)
	switch {
	case err != nil && cmd.Context().Err() != nil:
		return exitUnusable, err
	case err != nil && asJSON:
		return exitUnusable, printJSON(cmd, checkJSON{File: jsonText(path), Unreadable: jsonText(cmp.Or(errors.Unwrap(err), err).Error())})
	case err != nil:
		complain(cmd.ErrOrStderr(), err)
		return exitUnusable, nil
	}
	problems, err := options.Check(cmd.Context(), m)
	if err = errors.Join(err, codec.Close(m)); err != nil {
		return exitUnusable, err
	}
	if checker.Count(problems, checker.Error) > 0 {
		status = exitRefused
	}
	if asJSON {
		return status, printJSON(cmd, checkJSON{File: jsonText(path), Problems: each(problems, newProblemJSON)})
	}
	return status, printProblems(cmd, path, problems)
}

func printProblems(cmd *cobra.Command, path string, problems []checker.Problem) error {
	r, fixable := newReport(cmd), false
	r.line("%s: %s", path, summary.Problems(problems))
	for _, p := range problems {
		r.line("")
		r.line("  %-7s  %s  [%s]", p.Severity, p.Where(), p.Rule)
		r.line("    %s", p.Message)
		if fixable = fixable || p.Fix.Safe; p.Fix.Command != nil {
			r.line("    %s: %s", p.Fix.Label, command.OfFix(p.Fix))
		}
	}
	if fixable {
		commands := "fix"
		if runtime := cmd.Flag("ort").Value.String(); runtime != "" {
			commands += " ort=" + runtime
		}
		r.line("")
		r.line("  To make the safe fixes: onnxtui edit %s -o fixed.onnx -e %s", command.Quote(path), command.Quote(commands))
	}
	return r.Flush()
}

func refuseNewErrors(before, after *model.Model) error {
	messages := command.AddedErrors(before, after)
	if len(messages) == 0 {
		return nil
	}
	return refused(fmt.Errorf("the edits would add %s, so nothing was saved (--force saves anyway): %s",
		display.Plural(len(messages), "error"), strings.Join(messages[:min(len(messages), 3)], "; ")))
}
