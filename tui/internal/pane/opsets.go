package pane

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A domain is an operator domain that the model imports, uses, or both.
type domain struct {
	model.Opset
	imported bool
	usage    map[string]*opUsage // by op type
}

// An opUsage counts the nodes of one operator.
type opUsage struct {
	first model.Node
	count int
}

func (u *opUsage) all() (nodes []model.Node) {
	for g := range u.first.Graph().Model().Graphs() {
		for n := range g.Nodes() {
			if n.OpType() == u.first.OpType() && n.Domain() == u.first.Domain() {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

type opsetsPane struct {
	app      ui.App
	list     *widget.ListDetail
	snapshot *model.Model
	domains  []domain
}

// NewOpsets returns the Opsets pane.
func NewOpsets(app ui.App) ui.Pane {
	p := &opsetsPane{app: app}
	p.list = widget.NewListDetail(app, p.describe, nil)
	p.list.Title = text.New(themes.Heading, "Opset imports")
	p.list.Header = func(width int) text.Line {
		return opsetColumns(width, text.Muted("domain"), text.Muted("version"), text.Muted("used for"))
	}
	return p
}

func domainsOf(m *model.Model) []domain {
	used := map[string]map[string]*opUsage{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			byOp, op := used[n.Domain()], n.OpType()
			if byOp == nil {
				byOp = map[string]*opUsage{}
				used[n.Domain()] = byOp
			}
			if own := byOp[op]; own != nil {
				own.count++
			} else {
				byOp[op] = &opUsage{n, 1}
			}
		}
	}
	var domains []domain
	for _, o := range m.Opsets() {
		domains = append(domains, domain{o, true, used[o.Domain]})
	}
	for _, d := range domains {
		delete(used, d.Domain)
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		domains = append(domains, domain{Opset: model.Opset{Domain: name}, usage: used[name]})
	}
	return domains
}

func (p *opsetsPane) Refresh() {
	row, had := p.list.Selected()
	if m := p.app.State().Model(); m != p.snapshot {
		domains := domainsOf(m)
		if same := slices.IndexFunc(domains, func(d domain) bool { return had && d.Domain == p.domains[row].Domain }); same >= 0 {
			row = same
		}
		p.snapshot, p.domains = m, domains
	}
	p.list.SetRows(widget.Rows{
		Len: len(p.domains), Draw: p.draw, Empty: "This model imports no opset. Press a to add one.",
		Match: func(i int, f widget.Filter) bool {
			return f.Matches(append(slices.Collect(maps.Keys(p.domains[i].usage)), p.domains[i].Domain)...)
		},
	}, row)
}

func opsetColumns(width int, name, version, use text.Line) text.Line {
	return text.Join(name.ClipMiddle(width*2/5).Fit(width*2/5), version.AlignRight(9), text.Space(3), use)
}

func (p *opsetsPane) draw(row, width int) text.Line {
	d := p.domains[row]
	version, use := text.Newf(themes.Number, "%d", d.Version), text.Plain(display.Plural(len(d.usage), "operator"))
	if len(d.usage) == 0 {
		use = text.Muted("nothing")
	}
	if !d.imported {
		version, use = text.Muted("none"), text.Join(use, text.New(themes.Warning, "  ▲ not imported"))
	}
	return opsetColumns(width, text.Plain(display.Truncate(d.Domain, 500)), version, use)
}

func (p *opsetsPane) describe(row int, page *widget.Page) {
	d, unsupported := p.domains[row], p.app.State().Unsupported
	page.Title = text.New(themes.Heading, display.Truncate(d.Domain, 500))
	if newest := opset.Newest(d.Domain); newest > 0 {
		page.TopRight = text.Newf(themes.Muted, "the newest is %d", newest)
	}
	if len(d.usage) == 0 {
		page.Text(themes.Muted, "No node uses this domain.")
		return
	}
	columns := func(op, count, version text.Line) text.Line {
		return text.Join(op.Fit(min(page.Width-32, 30)), count.AlignRight(7), text.Space(3), version)
	}
	page.Add(columns(text.Muted("operator"), text.Muted("nodes"), text.Muted("schema version")))
	describe.EachLimited(describe.Page{Page: page, App: p.app}, slices.Sorted(maps.Keys(d.usage)), func(_ int, op string) {
		used := d.usage[op]
		version := schemaVersion(used.first)
		if slices.ContainsFunc(unsupported[op], func(n model.Node) bool { return n.Domain() == d.Domain }) {
			version = text.Join(version, text.New(themes.Warning, "  ▲ unsupported"))
		}
		page.AddLink(columns(describe.Op(used.first), text.New(themes.Number, display.Count(used.count)), version),
			widget.Link{Name: op, Follow: func() { chooseNode(p.app, op, used.all()) }})
	})
}

func schemaVersion(n model.Node) text.Line {
	switch schema := opset.Of(n); {
	case n.Function() != nil:
		return text.Muted("a function")
	case schema == nil:
		return text.New(themes.Warning, "unknown")
	case schema.Deprecated():
		return text.Newf(themes.Warning, "%d, deprecated", schema.Since())
	default:
		return text.Newf(themes.Plain, "%d", schema.Since())
	}
}

func chooseNode(app ui.App, op string, nodes []model.Node) {
	places := make([]ui.Place, len(nodes))
	for i, n := range nodes {
		places[i] = ui.AtNode(n)
	}
	describe.ChoosePlace(app, op+" nodes", places)
}

func (p *opsetsPane) Actions() []ui.Action {
	own := []ui.Action{ui.Bind("a", "add", "Import another domain", func() { p.edit(domain{Opset: model.Opset{Version: 1}}) })}
	if row, ok := p.list.Selected(); ok {
		d := p.domains[row]
		own = append([]ui.Action{ui.Bind("e", "edit", "Change the version", func() { p.edit(d) })}, own...)
		own = append(own, ui.Bind("d", "delete", "Remove the import", func() {
			p.app.Apply(nil, command.New("opset delete", []string{d.Domain}))
		}).Or("delete"))
	}
	return p.list.Actions(own...)
}

func (p *opsetsPane) edit(d domain) {
	name, version := dialog.NewTextField(d.Domain), dialog.NewReplacingField(strconv.FormatInt(cmp.Or(d.Version, 1), 10))
	form := &dialog.Form{Title: "Opset import", SubmitLabel: "set"}
	form.Fields = func() []dialog.Field {
		return []dialog.Field{
			{Label: "domain", Hint: "Such as ai.onnx, ai.onnx.ml or com.microsoft.", Control: name},
			{Label: "version", Hint: "Only the import changes. To convert the nodes, use ctrl+t.", Control: version},
		}
	}
	form.Plan = func() (dialog.Plan, error) {
		typed := strings.TrimSpace(name.Value())
		if typed == "" {
			return dialog.Plan{}, errors.New("enter a domain; the default domain is ai.onnx")
		}
		if number, err := strconv.ParseInt(strings.TrimSpace(version.Value()), 10, 64); err != nil || number < 1 {
			return dialog.Plan{}, fmt.Errorf("the version must be a positive integer, not %q", version.Value())
		}
		return dialog.Plan{Lines: []command.Line{command.New("opset set", []string{typed, strings.TrimSpace(version.Value())})}}, nil
	}
	form.Open(p.app, min(len(d.Domain), 1))
}

func (p *opsetsPane) View(width, height int) []text.Line { return p.list.View(width, height) }
