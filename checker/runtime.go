package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/opset"
)

func runtimeRules() []Rule {
	return []Rule{
		{"runtime-release", Note, "The release of onnxruntime to check against is newer than any that onnxtui knows.", checkRelease},
		{"runtime-ir", Warning, "The IR version is outside what onnxruntime takes.", checkRuntimeIR},
		{"runtime-opset", Warning, "An opset is outside what onnxruntime takes.", checkRuntimeOpsets},
		{"runtime-type", Warning, "onnxruntime cannot hold an element type that the model uses.", checkRuntimeTypes},
		{"runtime-operator", Warning, "onnxruntime has no CPU kernel for an operator at its version and types.", checkKernels},
		{"runtime-attribute", Warning, "onnxruntime's kernel refuses the value of an attribute.", checkKernelAttributes},
		{"runtime-locale", Note, "A StringNormalizer needs a locale that may not be installed where the model runs.", checkLocales},
		{"runtime-only", Warning, "An operator is in a standard domain, but only onnxruntime defines it.", checkPortability},
	}
}

func checkRuntimeIR(p *pass) {
	switch version := p.model.Header().IRVersion; {
	case version > p.release.ir:
		f := p.report(Place{}, "the IR version is %d, but %s takes at most %d", version, p.release, p.release.ir)
		if needed := p.newestFeature(); needed.Since > p.release.ir {
			f.predicate += fmt.Sprintf(", and the model has %s, which needs IR version %d", needed.What, needed.Since)
		} else if version > newestIR && hasUnknownFields(p) {
			f.predicate += ", and the model has fields that onnxtui does not know"
		} else {
			f.safeFix(fmt.Sprint("Lower the IR version to ", p.release.ir), setIR(p.release.ir)...)
		}
	case version > 0 && version < 3:
		p.report(Place{}, "the IR version is %d, but %s needs at least 3", version, p.release)
	}
}

func hasUnknownFields(p *pass) bool {
	root := raw.Of(p.model).Root
	return len(root.ProtoReflect().GetUnknown())+len(root.GetGraph().ProtoReflect().GetUnknown()) > 0 ||
		slices.ContainsFunc(p.nodes, func(n node) bool { return len(raw.Of(n.Node).ProtoReflect().GetUnknown()) > 0 })
}

const minRuntimeOpset = 7

func checkRuntimeOpsets(p *pass) {
	for _, o := range p.model.Opsets() {
		newest := p.release.newest(o.Domain)
		if o.Domain == model.DefaultDomain && o.Version < minRuntimeOpset {
			p.report(Place{}, "the model imports opset %d, but onnxruntime has all its kernels only from %d on",
				o.Version, minRuntimeOpset).
				suggestFix(fmt.Sprint("Convert the model to opset ", minRuntimeOpset), "opset", "convert", fmt.Sprint(minRuntimeOpset))
		}
		if newest == 0 || o.Version <= newest {
			continue
		}
		f := p.report(Place{}, "the model imports opset %d of %s, but %s takes at most %d", o.Version, o.Domain, p.release, newest)
		var changed []string
		for _, n := range p.nodes {
			if n.Domain() == o.Domain && n.schema != nil && n.schema.Since() > newest && !slices.Contains(changed, n.OpType()) {
				changed = append(changed, n.OpType())
			}
		}
		switch lower := []string{"opset", "set", o.Domain, fmt.Sprint(newest)}; {
		case len(changed) > 0 && o.Domain == model.DefaultDomain && o.Version <= opset.Newest(o.Domain):
			f.predicate += fmt.Sprintf("; %s changed since", display.List(changed, 4))
			f.suggestFix(fmt.Sprint("Convert the model to opset ", newest), "opset", "convert", fmt.Sprint(newest))
		case len(changed) > 0:
			f.predicate += fmt.Sprintf("; %s changed since, so export again for the older opset", display.List(changed, 4))
		default:
			label := fmt.Sprint("Lower the opset to ", newest, ", at which every operator is the same")
			f.Fix = Fix{label, lower, o.Version <= opset.Newest(o.Domain)}
		}
	}
}

func checkRuntimeTypes(p *pass) {
	g := p.model.Graph()
	for v := range g.Values() {
		if elem := p.types().Elem(v); elem == model.Float8E8M0 || elem.IsComplex() {
			p.reportValue(g, "value", v.Name(), "is %s, which onnxruntime cannot hold", elem)
			for _, use := range v.Uses() {
				p.hasError[use.Node] = true
			}
			if n, _, computed := v.Producer(); computed {
				p.hasError[n] = true
			}
		}
	}
}

func checkKernels(p *pass) {
	unsupported := map[model.Node]bool{}
	for _, nodes := range p.unsupported() {
		for _, n := range nodes {
			unsupported[n] = true
		}
	}
	if len(unsupported) == 0 {
		return
	}
	for n := range p.validNodes() {
		version, _ := n.Graph().OpsetVersion(n.Domain())
		switch {
		case !unsupported[n.Node]:
		case n.Domain() == model.DefaultDomain && version < minRuntimeOpset,
			n.schema != nil && n.schema.Since() > p.release.newest(n.Domain()):
			// The runtime-opset rule reports the cause.
		case n.schema == nil:
			p.reportNode(n.Node, "is unknown to onnxruntime in the domain %s; "+
				"it needs a custom operator library, or is a local function that was lost", quote(n.Domain()))
		default:
			p.reportNode(n.Node, "has no CPU kernel in onnxruntime %s at version %d%s",
				opset.Runtime, n.schema.Since(), p.unsupportedTypeHint(n))
		}
	}
}

// unsupportedTypeHint names an input or output type of n that no kernel supports. It returns "" if the operator has no kernels.
func (p *pass) unsupportedTypeHint(n node) string {
	for slot := range n.NumInputs() + n.NumOutputs() {
		v, defined := n.Input(slot)
		parameter, _ := n.schema.Input(slot)
		if slot >= n.NumInputs() {
			v, defined = n.Output(slot - n.NumInputs())
			parameter, _ = n.schema.Output(slot - n.NumInputs())
		}
		if supported := n.schema.KernelTypes(parameter); defined && len(supported.Names()) > 0 && !supported.Admits(p.types().Type(v)) {
			return fmt.Sprintf(" for %s; there are kernels for %s", p.types().Elem(v), display.List(supported.Names(), 8))
		}
	}
	return ""
}

// recurrentActivations are those that the RNN kernels take, in lower case.
var recurrentActivations = strings.Fields("relu tanh sigmoid affine leakyrelu thresholdedrelu scaledtanh hardsigmoid elu softsign softplus")

func checkKernelAttributes(p *pass) {
	for n := range p.validNodes() {
		switch name := n.OpType(); {
		case n.Domain() != model.DefaultDomain:
		case name == "RNN" || name == "GRU" || name == "LSTM":
			checkRecurrent(p, n.Node)
		case name == "Scan" && !n.attrs().HasReferences():
			checkScanDirections(p, n.Node)
		case name == "Conv" && n.hasAttributes:
			if _, padded := n.Attribute("pads"); padded && n.attrs().AutoPad() != op.ExplicitPads {
				p.reportNode(n.Node, "has both auto_pad and pads, which onnxruntime refuses")
			}
		case name == "MaxPool" || name == "AveragePool":
			kernel := n.attrs().Ints("kernel_shape")
			for i, pad := range n.attrs().Ints("pads") {
				if len(kernel) > 0 && pad >= kernel[i%len(kernel)] {
					p.reportNode(n.Node, "has pads as large as its kernel, which onnxruntime refuses")
				}
			}
		}
	}
}

func checkScanDirections(p *pass, n model.Node) {
	requireLength := func(name string, want int64) {
		if a, given := n.Attribute(name); given && int64(len(a.Ints())) != want {
			p.reportNode(n, "has %d %s, and onnxruntime needs %d", len(a.Ints()), name, want)
		}
	}
	count, _ := n.Attribute("num_scan_inputs")
	states := int64(n.NumInputs()) - count.Int()
	requireLength("scan_input_directions", count.Int())
	requireLength("scan_output_directions", int64(n.NumOutputs())-states)
}

func checkRecurrent(p *pass, n model.Node) {
	if _, sized := n.Attribute("hidden_size"); !sized {
		p.reportNode(n, "has no hidden_size, which onnxruntime needs")
	}
	if layout, _ := n.Attribute("layout"); layout.Int() != 0 {
		p.reportNode(n, "has layout = 1, and onnxruntime takes only 0; transpose its input and outputs instead")
	}
	if clip, given := n.Attribute("clip"); given && clip.Reference() == "" && clip.Float() <= 0 {
		p.reportNode(n, "has clip = %g, and onnxruntime needs it positive or left out", clip.Float())
	}
	activations, _ := n.Attribute("activations")
	for _, name := range activations.Texts() {
		lower := strings.ToLower(name)
		if !slices.Contains(recurrentActivations, lower) || n.OpType() == "RNN" && name == lower {
			p.reportNode(n, "has the activation %s, which onnxruntime does not know by that spelling", quote(name))
		}
	}
}

func checkLocales(p *pass) {
	for n := range p.validNodes() {
		if n.OpType() != "StringNormalizer" || n.Domain() != model.DefaultDomain {
			continue
		}
		attrs := n.attrs()
		locale := cmp.Or(attrs.Text("locale"), "en_US.UTF-8")
		usesCase := !attrs.Flag("is_case_sensitive") || attrs.Text("case_change_action") != "NONE"
		if usesCase && locale != "C" && locale != "POSIX" && !strings.HasPrefix(locale, "C.") {
			p.reportNode(n.Node, "needs the locale %s, and onnxruntime fails where that is not installed, as in many containers; "+
				"install it, or set locale to C.UTF-8", quote(locale))
		}
	}
}

func checkPortability(p *pass) {
	for n := range p.validNodes() {
		if isStandard(n.Domain()) && n.schema != nil && n.schema.RuntimeOnly() {
			p.reportNode(n.Node, "is in the domain %s, but at this opset only onnxruntime defines it; "+
				"the onnx checker and other runtimes may refuse it", n.Domain())
		}
	}
}
