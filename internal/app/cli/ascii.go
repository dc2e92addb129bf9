package cli

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"onnxtui/internal/base/display"
)

var (
	utf8Locale    = regexp.MustCompile(`(?i)(^|\.)utf-?8(@|$)`)
	plainTerminal = regexp.MustCompile(`^(linux$|vt\d)`)
)

// localeLacksUTF8 is false if no locale is set. That is usual in containers and over SSH, and says nothing about the terminal.
func localeLacksUTF8() bool {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))
	return locale != "" && !utf8Locale.MatchString(locale)
}

func addASCIIFlag(root *cobra.Command) {
	root.PersistentFlags().Bool("ascii", localeLacksUTF8(), "draw and print with ASCII only; on by default in a locale that is not UTF-8")
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		var text strings.Builder
		out := cmd.OutOrStdout()
		cmd.SetOut(&text)
		help(cmd, args)
		cmd.SetOut(out)
		if printsASCII(cmd) {
			cmd.Print(display.ASCII(text.String()))
		} else {
			cmd.Print(text.String())
		}
	})
}

func printsASCII(cmd *cobra.Command) bool { return cmd.Flag("ascii").Value.String() == "true" }

// drawsASCII is like printsASCII, and is also true on a terminal that lacks the TUI's glyphs, unless --ascii=false is given.
func drawsASCII(cmd *cobra.Command) bool {
	return printsASCII(cmd) || !cmd.Flag("ascii").Changed && plainTerminal.MatchString(os.Getenv("TERM"))
}

// escaper returns the function that escapes a line of text for the terminal.
func escaper(cmd *cobra.Command) func(string) string {
	if printsASCII(cmd) {
		return func(s string) string { return display.ASCII(display.Escape(s)) }
	}
	return display.Escape
}
