package display

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

var signs = strings.NewReplacer("…", "...", "→", "->", "←", "<-", "×", "x", "·", "-")

// ASCII spells out the signs that our messages use, and writes any other character beyond ASCII as a \u escape.
func ASCII(s string) string {
	var b strings.Builder
	for _, r := range signs.Replace(s) {
		if r < utf8.RuneSelf {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
