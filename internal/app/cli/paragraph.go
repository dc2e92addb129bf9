package cli

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// unbreakable matches a word with the spaces before it. A command in backquotes counts as one word, so that it can be pasted.
var unbreakable = regexp.MustCompile(" *(`[^`]*`|[^ ])+")

// wordWrap breaks a paragraph into lines that fit the terminal. In a pipe, the paragraph stays on one line.
func (out printer) wordWrap(text string, indent int) []string {
	if text = out.escape(text); out.width <= 2*indent {
		return []string{text}
	}
	lines := []string{""}
	for _, word := range unbreakable.FindAllString(text, -1) {
		if last := &lines[len(lines)-1]; *last == "" || indent+ansi.StringWidth(*last+word) <= out.width {
			*last += word
		} else {
			lines = append(lines, strings.TrimLeft(word, " "))
		}
	}
	return lines
}

// paragraph returns a text as the rows of a section.
func (out printer) paragraph(text string) [][]string {
	return mapSlice(out.wordWrap(text, 2), func(line string) []string { return []string{line} })
}

// wrapped prints an indented paragraph.
func (out printer) wrapped(indent int, text string) {
	for _, line := range out.wordWrap(text, indent) {
		out.line("%s%s", strings.Repeat(" ", indent), line)
	}
}

func (out printer) notes(notes []string) {
	if len(notes) > 0 {
		out.line("")
	}
	for _, note := range notes {
		out.wrapped(0, note)
	}
}

// printHelp prints cobra's help, wrapped to the terminal. A custom template would link text/template, which adds megabytes to the binary.
func printHelp(cmd *cobra.Command, _ []string) {
	out, usage := newPrinter(cmd), cmd.UsageString()
	for line := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short)+"\n", "\n") {
		out.wrapped(0, line)
	}
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		usage = strings.Replace(usage, flags.FlagUsages(), flags.FlagUsagesWrapped(out.width), 1)
	}
	_, _ = out.WriteString(usage)
	_ = out.Flush() // cobra gives a help function no way to fail
}
