package transform

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// maxInlinedNodes bounds the result, since calls multiply when they nest.
const maxInlinedNodes = 2_000_000

// inliner selects the functions to inline, and counts the inlined calls.
type inliner struct {
	name  string
	calls int
}

// selects reports whether f is to be inlined. Training functions never are, because package train reads and edits them as functions.
func (in *inliner) selects(f *model.Function) bool {
	return f != nil && f.Domain() != model.TrainingDomain && (in.name == "" || in.name == f.Name())
}

// Inline replaces each call of the named local function by the function's nodes, and removes the function. If name is "", it inlines
// all local functions.
func Inline(ctx context.Context, m *model.Model, name string) (Result, error) {
	in := &inliner{name: name}
	chosen := slices.DeleteFunc(m.Functions(), func(f *model.Function) bool { return !in.selects(f) })
	if len(chosen) == 0 && name == "" {
		return Result{Model: m}, nil
	} else if len(chosen) == 0 {
		var names []string
		for _, f := range m.Functions() {
			names = append(names, f.Name())
		}
		return Result{}, fmt.Errorf("the model has no function %q that can be inlined%s", name, spell.Hint(name, slices.Values(names)))
	}
	m, err := validateAndSort(m)
	if err == nil {
		err = in.checkSize(m)
	}
	for before := (*model.Model)(nil); err == nil && m != before; {
		if before, err = m, ctx.Err(); err == nil {
			m, err = in.inlineOutermostCalls(m)
		}
	}
	if err != nil {
		return Result{}, err
	}
	summary := fmt.Sprintf("Inlined %s of %s", display.Plural(in.calls, "call"), display.Plural(len(chosen), "function"))
	return Result{Model: in.removeFunctions(m), Summary: summary}, nil
}

// checkSize refuses a function that calls itself, and a result that would be too large.
func (in *inliner) checkSize(m *model.Model) (err error) {
	sizes := map[*model.Graph]int{}
	var sizeOf func(root *model.Graph) int
	sizeOf = func(root *model.Graph) int {
		size, isKnown := sizes[root]
		if size < 0 {
			err = fmt.Errorf("the function %s calls itself, so it cannot be inlined", root.Label())
		}
		if isKnown {
			return max(size, 0)
		}
		sizes[root] = -1
		for g := range root.Graphs() {
			for n := range g.Nodes() {
				if size++; in.selects(n.Function()) {
					size = min(size+sizeOf(n.Function().Body()), maxInlinedNodes+1)
				}
			}
		}
		sizes[root] = size
		return size
	}
	total := 0
	for g := range m.Graphs() {
		if _, nested := g.Owner(); !nested && !in.selects(g.Function()) {
			total += sizeOf(g)
		}
	}
	if err == nil && total > maxInlinedNodes {
		return fmt.Errorf("the result would have more than %s nodes; inline fewer functions, by name", display.Count(maxInlinedNodes))
	}
	return err
}

// inlineOutermostCalls inlines one level of calls, so that each attribute value is known before it is passed to an inner call.
func (in *inliner) inlineOutermostCalls(m *model.Model) (*model.Model, error) {
	p := patch.New(m)
	for g := range m.Graphs() {
		if in.selects(g.Function()) || isInReplacedNode(p, g) {
			continue
		}
		for n := range g.Nodes() {
			if f := n.Function(); in.selects(f) {
				if err := prepareCall(p, n); err != nil {
					return nil, fmt.Errorf("the call of %s at %s cannot be inlined: %w", f.Name(), n.Path(), err)
				}
				p.Inline(n, f.Body())
				in.calls++
			}
		}
	}
	return p.Apply(), nil
}

// isInReplacedNode reports whether g is a subgraph, at any depth, of a node that the patch replaces.
func isInReplacedNode(p *patch.Patch, g *model.Graph) bool {
	for owner, nested := g.Owner(); nested; owner, nested = owner.Graph().Owner() {
		if p.Replaces(owner) {
			return true
		}
	}
	return false
}

// prepareCall checks that a function's nodes keep their meaning when they are inlined, and adds missing opset imports to the caller.
func prepareCall(p *patch.Patch, call model.Node) error {
	f, caller := call.Function(), call.Graph().Function()
	for _, a := range call.Attributes() {
		hasDefault := slices.ContainsFunc(f.AttributeDefaults(), func(d model.Attribute) bool { return d.Name() == a.Name() })
		if a.Reference() != "" && hasDefault {
			return fmt.Errorf("its attribute %s depends on the callers of %s; inline all functions instead", a.Name(), caller.Name())
		}
	}
	for _, port := range f.Body().Outputs() {
		if _, defined := f.Body().Value(port.Name); !defined {
			return fmt.Errorf("nothing in the function defines its output %q", port.Name)
		}
	}
	var missing model.Opsets
	for g := range f.Body().Graphs() {
		for n := range g.Nodes() {
			declared, hasOwn := f.Opsets().Version(n.Domain())
			outer, isImported := call.Graph().Opsets().Version(n.Domain())
			switch _, isListed := missing.Version(n.Domain()); {
			case !hasOwn || isListed:
			case !isImported:
				missing = append(missing, model.Opset{Domain: n.Domain(), Version: declared})
			case opset.Lookup(n.Domain(), n.OpType(), declared) != opset.Lookup(n.Domain(), n.OpType(), outer):
				return fmt.Errorf("the function has %s of opset %d, which differs from that of %d; run `opset convert %d` first",
					n.OpType(), declared, outer, outer)
			}
		}
	}
	if missing != nil {
		p.EditModel(func(root *onnxpb.ModelProto) { addImports(root, caller, missing) })
	}
	return nil
}

// addImports adds opset imports to a function, or to the model if f is nil.
func addImports(root *onnxpb.ModelProto, f *model.Function, opsets model.Opsets) {
	imports := &root.OpsetImport
	if f != nil {
		root.Functions[f.Index()] = raw.Shallow(root.GetFunctions()[f.Index()])
		imports = &root.Functions[f.Index()].OpsetImport
	}
	for _, o := range opsets {
		if o.Domain == model.DefaultDomain {
			o.Domain = ""
		}
		if !slices.ContainsFunc(*imports, func(existing *onnxpb.OperatorSetIdProto) bool { return existing.GetDomain() == o.Domain }) {
			*imports = append(*imports, &onnxpb.OperatorSetIdProto{Domain: &o.Domain, Version: &o.Version})
		}
	}
}

// removeFunctions removes the selected functions, and the imports of domains that are then unused.
func (in *inliner) removeFunctions(m *model.Model) *model.Model {
	isUnused := map[string]bool{}
	var kept []*onnxpb.FunctionProto
	for _, f := range m.Functions() {
		if in.selects(f) {
			isUnused[f.Domain()] = f.Domain() != model.DefaultDomain
		} else {
			kept = append(kept, raw.Of(f))
		}
	}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if !in.selects(g.Function()) {
				delete(isUnused, n.Domain())
			}
		}
	}
	p := patch.New(m)
	p.EditModel(func(root *onnxpb.ModelProto) {
		root.Functions = kept
		root.OpsetImport = raw.Without(root.GetOpsetImport(), func(o *onnxpb.OperatorSetIdProto) bool { return isUnused[o.GetDomain()] })
	})
	return p.Apply()
}
