package syntax

import (
	"maps"
	"slices"
	"strings"

	"onnxtui/model/onnxpb"
)

// Parse reads a model. Its error gives the line and the column.
func Parse(text string) (m *onnxpb.ModelProto, err error) {
	defer func() {
		cause := recover()
		if own, ok := cause.(syntaxError); ok {
			m, err = nil, own.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	p := &parser{text: text}
	m = &onnxpb.ModelProto{}
	p.header(map[string]func(){
		"ir_version":       func() { m.IrVersion = new(p.integer(64)) },
		"model_version":    func() { m.ModelVersion = new(p.integer(64)) },
		"producer_name":    p.stringField(&m.ProducerName),
		"producer_version": p.stringField(&m.ProducerVersion),
		"domain":           p.stringField(&m.Domain),
		"doc_string":       p.stringField(&m.DocString),
		"opset_import":     func() { m.OpsetImport = append(m.OpsetImport, p.imports()...) },
		"metadata_props":   func() { m.MetadataProps = append(m.MetadataProps, p.entries()...) },
	})
	for m.Graph = p.graph(); p.peek() != 0 || p.pos < len(text); {
		m.Functions = append(m.Functions, p.function())
	}
	return m, nil
}

func (p *parser) stringField(field **string) func() { return func() { *field = new(p.quoted()) } }

func (p *parser) header(fields map[string]func()) {
	if !p.accept("<") {
		return
	}
	p.list(">", func() {
		read := fields[p.peekWord()]
		if read == nil {
			p.expected("one of " + strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		p.name("")
		p.expect(":")
		read()
	})
}

func (p *parser) imports() (imports []*onnxpb.OperatorSetIdProto) {
	p.expect("[")
	p.list("]", func() {
		domain := p.quoted()
		p.expect(":")
		imports = append(imports, &onnxpb.OperatorSetIdProto{Domain: &domain, Version: new(p.integer(64))})
	})
	return imports
}

func (p *parser) entries() (entries []*onnxpb.StringStringEntryProto) {
	p.expect("[")
	p.list("]", func() {
		key := p.quoted()
		p.expect(":")
		entries = append(entries, &onnxpb.StringStringEntryProto{Key: &key, Value: new(p.quoted())})
	})
	return entries
}

func (p *parser) valueInfo() *onnxpb.ValueInfoProto {
	info := &onnxpb.ValueInfoProto{}
	if p.isAtType() {
		info.Type = p.typeOf()
	}
	info.Name = new(p.name("a type or a name"))
	return info
}

func (p *parser) graph() *onnxpb.GraphProto {
	defer p.nest()()
	g := &onnxpb.GraphProto{Name: new(p.name("a graph's name"))}
	initialized := func(info *onnxpb.ValueInfoProto) bool {
		hasData := p.accept("=")
		if hasData {
			g.Initializer = append(g.Initializer, p.tensor(info.Name, info.GetType()))
		}
		return hasData
	}
	if p.accept("(") {
		p.list(")", func() {
			g.Input = append(g.Input, p.valueInfo())
			initialized(g.Input[len(g.Input)-1])
		})
	}
	p.expect("=>")
	p.expect("(")
	p.list(")", func() { g.Output = append(g.Output, p.valueInfo()) })
	if p.accept("<") {
		p.list(">", func() {
			if info := p.valueInfo(); !initialized(info) {
				g.ValueInfo = append(g.ValueInfo, info)
			}
		})
	}
	g.Node = p.nodes()
	return g
}

func (p *parser) function() *onnxpb.FunctionProto {
	f := &onnxpb.FunctionProto{}
	p.header(map[string]func(){
		"domain": p.stringField(&f.Domain), "overload": p.stringField(&f.Overload), "doc_string": p.stringField(&f.DocString),
		"opset_import": func() { f.OpsetImport = append(f.OpsetImport, p.imports()...) },
	})
	if f.Name = new(p.name("a function's name")); p.accept("<") {
		p.list(">", func() {
			if name := p.name("an attribute's name"); p.peek() == ':' || p.peek() == '=' {
				f.AttributeProto = append(f.AttributeProto, p.attribute(name))
			} else {
				f.Attribute = append(f.Attribute, name)
			}
		})
	}
	formals := func() (names []string) {
		p.expect("(")
		p.list(")", func() {
			info := p.valueInfo()
			if names = append(names, info.GetName()); info.Type != nil {
				f.ValueInfo = append(f.ValueInfo, info)
			}
		})
		return names
	}
	f.Input = formals()
	p.expect("=>")
	if f.Output = formals(); p.accept("<") {
		p.list(">", func() { f.ValueInfo = append(f.ValueInfo, p.valueInfo()) })
	}
	f.Node = p.nodes()
	return f
}

func (p *parser) nodes() (nodes []*onnxpb.NodeProto) {
	for p.expect("{"); !p.accept("}"); {
		nodes = append(nodes, p.node())
	}
	return nodes
}

// names reads a node's inputs or outputs. An empty item before a comma is an omitted input or output.
func (p *parser) names() (names []string) {
	for more := true; more; more = p.accept(",") {
		switch {
		case p.isAtName():
			names = append(names, p.name(""))
		case p.peek() == ',':
			names = append(names, "")
		}
	}
	return names
}

func (p *parser) node() *onnxpb.NodeProto {
	n := &onnxpb.NodeProto{}
	if p.accept("[") {
		if n.Name = new(""); p.isAtName() {
			n.Name = new(p.name(""))
		}
		p.expect("]")
	}
	switch n.Output = p.names(); {
	case p.accept("="):
	case n.Output == nil:
		p.expected("a node or `}`")
	default:
		p.expected("`=`")
	}
	parts := []string{p.name("an operator")}
	for p.accept(".") {
		parts = append(parts, p.name("an operator"))
	}
	if n.OpType = &parts[len(parts)-1]; len(parts) > 1 {
		n.Domain = new(strings.Join(parts[:len(parts)-1], "."))
	}
	if p.accept(":") {
		n.Overload = new(p.name("an overload"))
	}
	attributes := func() {
		if p.accept("<") {
			p.list(">", func() { n.Attribute = append(n.Attribute, p.attribute(p.name("an attribute's name"))) })
		}
	}
	attributes()
	p.expect("(")
	n.Input = p.names()
	p.expect(")")
	attributes()
	return n
}
