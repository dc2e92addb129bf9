// Package describe formats the parts of a model as lines and detail pages, so that they look the same in every pane.
package describe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// InferredPrefix precedes a type that was inferred, and not declared in the file.
const InferredPrefix = "~"

// Type returns a value's short type, marked if it is inferred.
func Type(s *ui.State, v model.Value) text.Line {
	switch t, inferred := s.Type(v); {
	case t.Kind == model.UnknownKind:
		return text.Muted("?")
	case inferred:
		return text.New(themes.Inferred, InferredPrefix+t.Short())
	default:
		return text.New(themes.Declared, t.Short())
	}
}

var dimName = regexp.MustCompile(`[\[,( ]-?[A-Za-z_][A-Za-z_0-9]{4,}`)

// FitType fits a [Type] to a width. It first abbreviates symbolic dimensions, and then clips the middle.
func FitType(t text.Line, width int) text.Line {
	for _, letters := range []int{3, 1} {
		if t.Width() <= width {
			break
		}
		short := t.MapText(func(s string) string {
			return dimName.ReplaceAllStringFunc(s, func(name string) string { return name[:1+letters] + "…" })
		})
		if short.Width() <= width || letters == 1 {
			t = short
		}
	}
	return t.ClipMiddle(width)
}

// OutputType returns the [Type] of a node's first output.
func OutputType(s *ui.State, n model.Node) text.Line {
	for slot := range n.NumOutputs() {
		if v, ok := n.Output(slot); ok {
			return Type(s, v)
		}
	}
	return nil
}

// Op returns a node's operator in the colour of its family.
func Op(n model.Node) text.Line {
	return text.Name(Family(n), cmp.Or(n.OpType(), "(no operator)"), 64)
}

// Name returns a node's name, or else that of its first output.
func Name(n model.Node) string {
	if n.Name() != "" || n.NumOutputs() == 0 {
		return n.Name()
	}
	v, ok := n.Output(0)
	if !ok {
		return ""
	}
	return v.Name()
}

// ShortName is like [Name], without a last part that only repeats the operator.
func ShortName(n model.Node) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimSuffix(Name(n), "/"+n.OpType()), "/"), Name(n))
}

// FitName returns a node's [Name] without prefix, or its [ShortName] if the name is too wide.
func FitName(role themes.Role, n model.Node, prefix string, width int) text.Line {
	if whole := strings.TrimPrefix(strings.TrimPrefix(Name(n), "/"), prefix); len(whole) <= width {
		return text.Name(role, whole, width)
	}
	return text.Name(role, strings.TrimPrefix(ShortName(n), prefix), width)
}

// NodeLine returns a node's index, operator and name.
func NodeLine(n model.Node, width int) text.Line {
	head := text.Join(text.Newf(themes.Muted, "@%d ", n.Index()), Op(n), text.Space(1))
	return text.Join(head, FitName(themes.Plain, n, "", width-head.Width())).Clip(width)
}

// GraphPath returns the path to a graph, as in "main › If @3 › then_branch".
func GraphPath(g *model.Graph) string {
	steps := []string{g.Label()}
	for owner, nested := g.Owner(); nested; owner, nested = g.Owner() {
		g = owner.Graph()
		steps = append(steps, fmt.Sprintf("%s @%d", owner.OpType(), owner.Index()), g.Label())
	}
	if g.Function() != nil {
		steps = append(steps, "functions")
	}
	slices.Reverse(steps)
	return strings.Join(steps, " › ")
}
