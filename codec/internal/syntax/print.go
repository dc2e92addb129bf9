package syntax

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/model/onnxpb"
)

// Options configures printing. What the syntax cannot hold is left out.
type Options struct {
	// Elide, if positive, omits the data of tensors that have more than Elide elements.
	Elide int64
}

type printer struct {
	Options
	strings.Builder
	depth int
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) newline() { p.write("\n", strings.Repeat("  ", p.depth)) }

func commaSeparated[T any](p *printer, list []T, item func(T)) {
	for i, it := range list {
		if i > 0 {
			p.write(", ")
		}
		item(it)
	}
}

// block writes items on lines of their own, between brackets.
func (p *printer) block(opening, separator, closing string, items ...func()) {
	p.write(opening)
	p.depth++
	for i, item := range items {
		if i > 0 {
			p.write(separator)
		}
		p.newline()
		item()
	}
	p.depth--
	p.newline()
	p.write(closing)
}

func printFuncs[T any](list []T, item func(T)) (items []func()) {
	for _, it := range list {
		items = append(items, func() { item(it) })
	}
	return items
}

// escaper also escapes line endings, so that converting the file's line endings does not change a string.
var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", "\\\r", "\n", "\\\n")

func quote(s string) string { return `"` + escaper.Replace(s) + `"` }

func quoteName(s string) string {
	if isTypeName(s) || isFloatWord(s) {
		return quote(s)
	}
	return quoteUnlessIdentifier(s)
}

func (p *printer) names(list []string) {
	commaSeparated(p, list, func(s string) { p.write(quoteName(s)) })
}

// Model returns a whole model.
func (o Options) Model(m *onnxpb.ModelProto) string {
	p := &printer{Options: o}
	fields := []func(){func() { fmt.Fprint(&p.Builder, "ir_version: ", m.GetIrVersion()) }, p.imports(m.GetOpsetImport())}
	fields = slices.Concat(fields, p.text("producer_name", m.ProducerName),
		p.text("producer_version", m.ProducerVersion), p.text("domain", m.Domain))
	if m.ModelVersion != nil {
		fields = append(fields, func() { fmt.Fprint(&p.Builder, "model_version: ", m.GetModelVersion()) })
	}
	if fields = append(fields, p.text("doc_string", m.DocString)...); len(m.GetMetadataProps()) > 0 {
		fields = append(fields, func() { p.block("metadata_props: [", ",", "]", printFuncs(m.GetMetadataProps(), p.entry)...) })
	}
	p.block("<", ",", ">\n", fields...)
	p.graph(m.GetGraph())
	for _, f := range m.GetFunctions() {
		p.write("\n\n")
		p.function(f)
	}
	return p.String() + "\n"
}

// Graph returns one graph.
func (o Options) Graph(g *onnxpb.GraphProto) string {
	p := &printer{Options: o}
	p.graph(g)
	return p.String()
}

// Function returns one function.
func (o Options) Function(f *onnxpb.FunctionProto) string {
	p := &printer{Options: o}
	p.function(f)
	return p.String()
}

func (p *printer) text(key string, value *string) []func() {
	if value == nil {
		return nil
	}
	return []func(){func() { p.write(key, ": ", quote(*value)) }}
}

func (p *printer) entry(e *onnxpb.StringStringEntryProto) {
	p.write(quote(e.GetKey()), ": ", quote(e.GetValue()))
}

func (p *printer) imports(list []*onnxpb.OperatorSetIdProto) func() {
	return func() {
		p.write("opset_import: [")
		commaSeparated(p, list, func(o *onnxpb.OperatorSetIdProto) { fmt.Fprint(&p.Builder, quote(o.GetDomain()), ": ", o.GetVersion()) })
		p.write("]")
	}
}

func (p *printer) valueInfo(info *onnxpb.ValueInfoProto) {
	if t := typeText(info.GetType()); t != "" {
		p.write(t, " ")
	}
	p.write(quoteName(info.GetName()))
}

func (p *printer) ports(list []*onnxpb.ValueInfoProto) {
	if len(list) > 2 {
		p.block("(", ",", ")", printFuncs(list, p.valueInfo)...)
		return
	}
	p.write("(")
	commaSeparated(p, list, p.valueInfo)
	p.write(")")
}

func (p *printer) graph(g *onnxpb.GraphProto) {
	p.write(quoteName(g.GetName()), " ")
	p.ports(g.GetInput())
	p.write(" => ")
	p.ports(g.GetOutput())
	initializers := printFuncs(g.GetInitializer(), func(t *onnxpb.TensorProto) { p.tensor(t, true) })
	p.body(append(initializers, printFuncs(g.GetValueInfo(), p.valueInfo)...), g.GetNode())
}

func (p *printer) body(declarations []func(), nodes []*onnxpb.NodeProto) {
	if len(declarations) > 0 {
		p.block(" <", ",", ">", declarations...)
	}
	p.block(" {", "", "}", printFuncs(nodes, p.node)...)
}

func (p *printer) function(f *onnxpb.FunctionProto) {
	fields := slices.Concat(p.text("domain", new(f.GetDomain())), p.text("overload", f.Overload), p.text("doc_string", f.DocString))
	p.block("<", ",", ">\n", append(fields, p.imports(f.GetOpsetImport()))...)
	p.write(quoteName(f.GetName()), " ")
	attributeNames := printFuncs(f.GetAttribute(), func(s string) { p.write(quoteName(s)) })
	p.angleBracketed(append(attributeNames, p.attributes(f.GetAttributeProto())...), "", " ")
	p.write("(")
	p.names(f.GetInput())
	p.write(") => (")
	p.names(f.GetOutput())
	p.write(")")
	p.body(printFuncs(f.GetValueInfo(), p.valueInfo), f.GetNode())
}

func (p *printer) angleBracketed(items []func(), before, after string) {
	if len(items) > 0 {
		p.write(before, "<")
		commaSeparated(p, items, func(item func()) { item() })
		p.write(">", after)
	}
}

func (p *printer) node(n *onnxpb.NodeProto) {
	if n.GetName() != "" {
		p.write("[", quoteName(n.GetName()), "] ")
	}
	p.names(n.GetOutput())
	p.write(" = ")
	for part := range strings.SplitSeq(n.GetDomain(), ".") {
		if n.GetDomain() != "" {
			p.write(quoteUnlessIdentifier(part), ".")
		}
	}
	if p.write(quoteUnlessIdentifier(n.GetOpType())); n.GetOverload() != "" {
		p.write(":", quoteUnlessIdentifier(n.GetOverload()))
	}
	attributes := p.attributes(n.GetAttribute())
	hasGraphs := slices.ContainsFunc(n.GetAttribute(), func(a *onnxpb.AttributeProto) bool { return a.G != nil || len(a.GetGraphs()) > 0 })
	if !hasGraphs {
		p.angleBracketed(attributes, " ", "")
	}
	p.write(" (")
	p.names(n.GetInput())
	if p.write(")"); hasGraphs {
		p.block(" <", ",", ">", attributes...)
	}
}

// quoteUnlessIdentifier quotes s only if it is not an identifier. It is for places where the onnx package's parser accepts
// no quotes.
func quoteUnlessIdentifier(s string) string {
	if s == "" || leadingWord(s) != s {
		return quote(s)
	}
	return s
}
