package cli

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"
)

// wordWrap breaks a paragraph into lines that fit the terminal. In a pipe, the paragraph stays on one line.
func wordWrap(cmd *cobra.Command, text string, indent int) []string {
	if out, isFile := cmd.OutOrStdout().(*os.File); isFile {
		if width, _, _ := term.GetSize(out.Fd()); width > 2*indent {
			text = ansi.Wordwrap(text, width-indent, "")
		}
	}
	return strings.Split(text, "\n")
}

// paragraph returns a text as the rows of a section.
func paragraph(cmd *cobra.Command, out printer, text string) [][]string {
	return mapSlice(wordWrap(cmd, out.escape(text), 2), func(line string) []string { return []string{line} })
}

// wrapped prints an indented paragraph.
func (out printer) wrapped(cmd *cobra.Command, indent int, text string) {
	for _, line := range wordWrap(cmd, out.escape(text), indent) {
		out.line("%s%s", strings.Repeat(" ", indent), line)
	}
}

func printNotes(cmd *cobra.Command, out printer, notes []string) {
	if len(notes) > 0 {
		out.line("")
	}
	for _, note := range notes {
		out.wrapped(cmd, 0, note)
	}
}
