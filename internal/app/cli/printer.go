package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// A printer writes a text report. It escapes all text, since most text comes from the model.
type printer struct {
	*bufio.Writer
	escape func(string) string
	width  int // of the terminal, or 0 in a pipe
}

func newPrinter(cmd *cobra.Command) printer {
	out := printer{Writer: bufio.NewWriter(cmd.OutOrStdout()), escape: escaper(cmd)}
	if file, isFile := cmd.OutOrStdout().(*os.File); isFile {
		out.width, _, _ = term.GetSize(file.Fd())
	}
	return out
}

// line prints one line. Flush reports any write error.
func (out printer) line(format string, args ...any) {
	_, _ = out.WriteString(strings.TrimRight(out.escape(fmt.Sprintf(format, args...)), " ") + "\n")
}

// printJSON writes one line of JSON, and escapes every character that could control a terminal.
func printJSON(cmd *cobra.Command, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out, ascii := make([]byte, 0, encoded.Len()), printsASCII(cmd)
	for _, r := range encoded.String() {
		if r < 0x7f || !ascii && strconv.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	_, err := cmd.OutOrStdout().Write(out)
	return err
}

// jsonText escapes text that is not UTF-8, which JSON cannot hold.
func jsonText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return display.Escape(s)
}

// A statisticsJSON has null for Min, Max, Mean and Std if no element is finite.
type statisticsJSON struct {
	Min   any      `json:"min"`
	Max   any      `json:"max"`
	Mean  *float64 `json:"mean"`
	Std   *float64 `json:"std"`
	Zeros int64    `json:"zeros"`
	NaN   int64    `json:"nan"`
	Inf   int64    `json:"inf"`
}

// finiteOrNull returns nil for NaN and infinity, which JSON cannot hold.
func finiteOrNull(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

// extremeJSON returns a minimum or a maximum, with the exact digits if it is an integer.
func extremeJSON(v float64, exact string) any {
	if exact != "" {
		return json.Number(exact)
	}
	return finiteOrNull(v)
}

// A typeJSON has null for an unknown type, shape or dimension.
type typeJSON struct {
	Type  *string `json:"type"`
	Shape []any   `json:"shape"`
}

func newTypeJSON(t model.Type) typeJSON {
	var j typeJSON
	switch {
	case t.Kind == model.TensorKind && t.Elem != model.Undefined:
		j.Type = new(t.Elem.String())
	case t.Kind != model.TensorKind && t.Kind != model.UnknownKind:
		j.Type = new(jsonText(t.String()))
	}
	if t.Ranked {
		j.Shape = make([]any, len(t.Shape))
	}
	for i, d := range t.Shape {
		if size, fixed := d.Size(); fixed {
			j.Shape[i] = size
		} else if d.Name() != "" {
			j.Shape[i] = jsonText(d.Name())
		}
	}
	return j
}
