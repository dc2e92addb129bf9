package display

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

var asciiSymbols = strings.NewReplacer("…", "...", "→", "->", "←", "<-", "×", "x", "·", "-")

// ASCII replaces the symbols used in messages with ASCII, and writes any other character beyond ASCII as a \u escape.
func ASCII(s string) string {
	var b strings.Builder
	for _, r := range asciiSymbols.Replace(s) {
		if r < utf8.RuneSelf {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
