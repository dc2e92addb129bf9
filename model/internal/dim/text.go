package dim

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// String returns e as Python would read it, or "?" unless it is [Expr.Printable].
func (e Expr) String() string {
	if a := e.atom(); a != nil && a.op == opName && !a.anonymous {
		return a.name
	}
	if !e.Printable() {
		return "?"
	}
	return e.text()
}

func (e Expr) text() string {
	if e.poly == nil {
		return strconv.FormatInt(e.constant, 10)
	}
	return e.poly.text
}

// format writes the terms that are added before those that are subtracted.
func format(terms []term) string {
	if len(terms) == 1 && terms[0].coefficient == 1 && len(terms[0].factors) == 1 {
		return terms[0].factors[0].text
	}
	var b strings.Builder
	for _, sign := range []string{" + ", " - "} {
		for _, t := range terms {
			negative := t.coefficient < 0
			if negative != (sign == " - ") {
				continue
			}
			leadingMinus := negative && b.Len() == 0
			if leadingMinus {
				b.WriteByte('-')
			} else if b.Len() > 0 {
				b.WriteString(sign)
			}
			b.WriteString(formatTerm(t, leadingMinus))
		}
	}
	return b.String()
}

func formatTerm(t term, leadingMinus bool) string {
	var parts []string
	if size := strings.TrimPrefix(strconv.FormatInt(t.coefficient, 10), "-"); size != "1" || len(t.factors) == 0 {
		parts = append(parts, size)
	}
	alone := len(parts)+len(t.factors) == 1 && !leadingMinus
	for _, a := range t.factors {
		parts = append(parts, a.operand(alone))
	}
	return strings.Join(parts, "*")
}

func (a *atom) operand(alone bool) string {
	if !alone && (a.op == opDiv || a.op == opMod) {
		return "(" + a.text + ")"
	}
	return a.text
}

func formatAtom(op operation, args []Expr) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.text()
		if op == opMin || op == opMax {
			continue
		}
		if a := arg.atom(); a != nil {
			texts[i] = a.operand(false)
		} else if arg.poly != nil || arg.constant < 0 {
			texts[i] = "(" + texts[i] + ")"
		}
	}
	switch op {
	case opDiv:
		return texts[0] + "//" + texts[1]
	case opMod:
		return texts[0] + "%" + texts[1]
	case opMin:
		return "min(" + strings.Join(texts, ", ") + ")"
	default:
		return "max(" + strings.Join(texts, ", ") + ")"
	}
}

// Parse reads what [Expr.String] writes, and gives unknown for anything else.
func Parse(text string, lookup func(name string) Expr) Expr {
	if len(text) > maxTextLength || strings.Contains(strings.ReplaceAll(text, "//", ""), "/") {
		return Expr{}
	}
	// Apart from the sign for division, this is Go's grammar.
	tree, err := parser.ParseExpr(strings.ReplaceAll(text, "//", "/"))
	if err != nil {
		return Expr{}
	}
	return evaluate(tree, lookup)
}

var (
	operators = map[token.Token]func(a, b Expr) Expr{token.ADD: Add, token.SUB: Sub, token.MUL: Mul, token.QUO: Div, token.REM: Mod}
	functions = map[string]func(a, b Expr) Expr{"min": Min, "max": Max}
)

func evaluate(tree ast.Expr, lookup func(string) Expr) Expr {
	switch node := tree.(type) {
	case *ast.Ident:
		return lookup(node.Name)
	case *ast.BasicLit:
		n, err := strconv.ParseInt(node.Value, 10, 64)
		return checked(n, err == nil)
	case *ast.ParenExpr:
		return evaluate(node.X, lookup)
	case *ast.UnaryExpr:
		if node.Op == token.SUB {
			return evaluate(node.X, lookup).Times(-1)
		}
	case *ast.BinaryExpr:
		if apply := operators[node.Op]; apply != nil {
			return apply(evaluate(node.X, lookup), evaluate(node.Y, lookup))
		}
	case *ast.CallExpr:
		name, ok := node.Fun.(*ast.Ident)
		if !ok || functions[strings.ToLower(name.Name)] == nil || len(node.Args) == 0 {
			break
		}
		result := evaluate(node.Args[0], lookup)
		for _, arg := range node.Args[1:] {
			result = functions[strings.ToLower(name.Name)](result, evaluate(arg, lookup))
		}
		return result
	}
	return Expr{}
}

// Substitute returns e with each name replaced. An anonymous dim has the name "".
func (e Expr) Substitute(replace func(name string) Expr) Expr {
	return e.rewrite(func(a *atom) Expr { return replace(a.name) })
}

// rewrite returns e with each name and anonymous dim replaced.
func (e Expr) rewrite(replace func(*atom) Expr) Expr {
	if e.poly == nil {
		return e
	}
	sum := Const(0)
	for _, t := range e.poly.terms {
		product := Const(t.coefficient)
		for _, a := range t.factors {
			product = Mul(product, a.rewrite(replace))
		}
		sum = Add(sum, product)
	}
	return sum
}

func (a *atom) rewrite(replace func(*atom) Expr) Expr {
	if a.op == opName {
		return replace(a)
	}
	apply := [...]func(a, b Expr) Expr{opDiv: Div, opMod: Mod, opMin: Min, opMax: Max}[a.op]
	result := a.args[0].rewrite(replace)
	for _, arg := range a.args[1:] {
		result = apply(result, arg.rewrite(replace))
	}
	return result
}

// Key returns a string that is equal for two known expressions exactly if they are the [Same].
func (e Expr) Key() string { return e.text() }
