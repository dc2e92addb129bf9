package train_test

import (
	"fmt"
	"strings"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/train"
)

func TestTheTablesOfTypesAreCurrent(t *testing.T) {
	var page strings.Builder
	row := func(name, summary string, options []train.Option) {
		var defaults []string
		for _, o := range options {
			defaults = append(defaults, o.Name+"="+o.Default())
		}
		fmt.Fprintf(&page, "| `%s` | %s | `%s` |\n", name, summary, strings.Join(defaults, " "))
	}
	page.WriteString("\n| optimizer | what it does | defaults |\n| --- | --- | --- |\n")
	for _, o := range train.Optimizers() {
		row(o.Type(), o.Summary(), o.Options())
	}
	page.WriteString("\n| scheduler | what it does | defaults |\n| --- | --- | --- |\n")
	for _, s := range train.Schedulers() {
		row(s.Type(), s.Summary(), s.Options())
	}
	fmt.Fprintf(&page, "\nGradients pass through %s.\n", strings.Join(train.Differentiable(), ", "))
	Documented(t, "training.md", page.String())
}
