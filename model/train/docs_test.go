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
	row := func(summary, typed string) {
		name, options, _ := strings.Cut(typed, " ")
		fmt.Fprintf(&page, "| `%s` | %s | `%s` |\n", name, summary, options)
	}
	page.WriteString("\n| optimizer | what it does | defaults |\n| --- | --- | --- |\n")
	for _, o := range train.Optimizers() {
		row(o.Summary(), o.String())
	}
	page.WriteString("\n| scheduler | what it does | defaults |\n| --- | --- | --- |\n")
	for _, s := range train.Schedulers() {
		row(s.Summary(), s.String())
	}
	fmt.Fprintf(&page, "\nGradients pass through %s.\n", strings.Join(train.Differentiable(), ", "))
	Documented(t, "training.md", page.String())
}
