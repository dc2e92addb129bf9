package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A Connection feeds a value of the first model, usually an output, to an input of the second.
type Connection struct{ Output, Input string }

// Appending says how a second model is merged into a first.
type Appending struct {
	Connections []Connection

	// Prefix is added to the second model's names that clash with names in the first model. If PrefixesAll is set, Prefix
	// is added to the names of all nodes and intermediate values of the second model.
	Prefix      string
	PrefixesAll bool
}

// Apply returns one model that computes the first model and then the second. Connected outputs are no longer outputs; the
// second model's other inputs and its outputs are added. The models must import the same version of each shared domain.
// The result reads weights from the second model's files, so those files must not change until the result is saved. The
// notes are sentences for the user about changes that may be unexpected.
func (a Appending) Apply(first, second *model.Model) (merged *model.Model, notes []string, err error) {
	merger := &modelMerger{Appending: a, first: first, second: second}
	steps := []func() error{merger.checkModels, merger.matchTypes, merger.renameFunctions, merger.renameValues, merger.renameNodes}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	merged, err = merger.merge()
	return merged, merger.notes, err
}

// A modelMerger holds the state of one call of Apply. Each step replaces first or second with a snapshot that has fewer conflicts.
type modelMerger struct {
	Appending
	first, second *model.Model
	notes         []string
}

func (merger *modelMerger) notef(format string, args ...any) {
	merger.notes = append(merger.notes, fmt.Sprintf(format, args...))
}

func (merger *modelMerger) checkModels() error {
	for _, m := range []*model.Model{merger.first, merger.second} {
		if _, trains := m.Opsets().Version(model.TrainingDomain); trains || len(m.TrainingInfo()) > 0 {
			return errors.New("a model that is set up for training cannot be merged; " +
				"run `training strip` on it, or export it for inference")
		}
	}
	theirs := importedVersions(merger.second)
	for domain, ours := range importedVersions(merger.first) {
		if version, isShared := theirs[domain]; isShared && version != ours {
			return fmt.Errorf("the models import versions %d and %d of %s; convert them to the same opset first", ours, version, domain)
		}
	}
	if len(merger.Connections) == 0 {
		return errors.New("no output is connected to an input")
	}
	for i, c := range merger.Connections {
		_, isDefined := merger.first.Graph().Value(c.Output)
		switch in, isTheirs := merger.second.Graph().Value(c.Input); {
		case !isDefined:
			return fmt.Errorf("the first model has no output %q", c.Output)
		case !isTheirs || !in.IsInput():
			return fmt.Errorf("the second model has no input %q", c.Input)
		case slices.ContainsFunc(merger.Connections[:i], func(earlier Connection) bool { return earlier.Input == c.Input }):
			return fmt.Errorf("the input %q is connected twice; keep one", c.Input)
		}
	}
	return nil
}

func importedVersions(m *model.Model) map[string]int64 {
	versions := map[string]int64{}
	for _, o := range m.Opsets() {
		versions[o.Domain] = o.Version
	}
	return versions
}

// merge puts together two models whose names no longer clash.
func (merger *modelMerger) merge() (*model.Model, error) {
	ir := max(merger.first.Header().IRVersion, merger.second.Header().IRVersion)
	for _, m := range []**model.Model{&merger.first, &merger.second} {
		if ir >= irversion.UnlistedInitializers && (*m).Header().IRVersion < irversion.UnlistedInitializers {
			*m = UnlistWeights(*m, func(string) bool { return false }) // otherwise a caller could override the weights
		}
	}
	second, data, err := detachTensors(merger.connect())
	if err != nil {
		return nil, fmt.Errorf("the second model's %w", err)
	}
	ours, theirs := importedVersions(merger.first), raw.Of(second).Root
	merged := changeRoot(merger.first, func(root *onnxpb.ModelProto) {
		setIfChanged(&root.IrVersion, root.GetIrVersion(), ir)
		root.Graph = merger.mergeGraphs(root.GetGraph(), theirs.GetGraph())
		root.Functions = append(root.Functions, theirs.GetFunctions()...)
		root.MetadataProps = merger.mergeMetadata(root.GetMetadataProps(), theirs.GetMetadataProps())
		root.OpsetImport = append(root.OpsetImport, raw.Without(theirs.GetOpsetImport(), func(o *onnxpb.OperatorSetIdProto) bool {
			_, isImported := ours[cmp.Or(o.GetDomain(), model.DefaultDomain)]
			return isImported
		})...)
		isDuplicate := func(c *onnxpb.DeviceConfigurationProto) bool {
			isSame := func(own *onnxpb.DeviceConfigurationProto) bool { return own.GetName() == c.GetName() }
			return slices.ContainsFunc(root.GetConfiguration(), isSame)
		}
		root.Configuration = append(root.Configuration, raw.Without(theirs.GetConfiguration(), isDuplicate)...)
	})
	data.attachTo(merged)
	return merged, nil
}

// connect returns the second model, with its connected inputs replaced by the first model's values.
func (merger *modelMerger) connect() *model.Model {
	g, names, isConnected := merger.second.Graph(), newValueNames(), map[string]bool{}
	var identities []*onnxpb.NodeProto
	for _, c := range merger.Connections {
		in, _ := g.Value(c.Input)
		if isConnected[c.Input] = true; in.IsOutput() {
			identities = append(identities, identityNode(c.Output, c.Input))
		} else {
			names.set(in, c.Output)
		}
	}
	return changeAll(merger.second, func(inner *model.Graph, p *onnxpb.GraphProto) bool {
		if inner == g {
			// A stale declaration could name a value of the first model.
			dropDeclarations(p, func(name string) bool { return isConnected[name] || !isDefinedInScope(g, name) })
			dropInitializers(p, func(name string) bool { return isConnected[name] })
			p.Node = slices.Concat(identities, p.GetNode())
		}
		return names.in(inner).graph(p) || inner == g
	})
}

func (merger *modelMerger) mergeGraphs(ours, theirs *onnxpb.GraphProto) *onnxpb.GraphProto {
	p, isConnected := raw.Shallow(ours), map[string]bool{}
	for _, c := range merger.Connections {
		isConnected[c.Output] = true
	}
	drop(&p.Output, func(_ int, out *onnxpb.ValueInfoProto) bool {
		// Keep the declaration as value_info, because the type may not be inferable.
		if v, _ := merger.first.Graph().Value(out.GetName()); isConnected[out.GetName()] && len(v.Declarations()) == 1 && !v.IsWeight() {
			p.ValueInfo = append(p.ValueInfo, out)
		}
		return isConnected[out.GetName()]
	})
	p.Input, p.Output = append(p.Input, theirs.GetInput()...), append(p.Output, theirs.GetOutput()...)
	p.Node, p.Initializer = append(p.Node, theirs.GetNode()...), append(p.Initializer, theirs.GetInitializer()...)
	p.SparseInitializer = append(p.SparseInitializer, theirs.GetSparseInitializer()...)
	p.ValueInfo = append(p.ValueInfo, theirs.GetValueInfo()...)
	p.QuantizationAnnotation = append(p.QuantizationAnnotation, theirs.GetQuantizationAnnotation()...)
	p.MetadataProps = merger.mergeMetadata(p.GetMetadataProps(), theirs.GetMetadataProps())
	return p
}

// mergeMetadata merges two lists. If a key has different values, both are kept, and the second gets a new key.
func (merger *modelMerger) mergeMetadata(ours, theirs entries) entries {
	merged, values := slices.Clip(ours), map[string]string{}
	for _, e := range ours {
		values[e.GetKey()] = e.GetValue()
	}
	isTaken := func(key string) bool {
		_, has := values[key]
		return has
	}
	for _, e := range theirs {
		if value, has := values[e.GetKey()]; has && value == e.GetValue() {
			continue
		} else if has {
			key := uniqueName(merger.Prefix+e.GetKey(), isTaken)
			merger.notef("Both models have the metadata key %q, so the second model's value is now under %q.", e.GetKey(), key)
			e = raw.Shallow(e)
			e.Key = &key
		}
		merged, values[e.GetKey()] = append(merged, e), e.GetValue()
	}
	return merged
}

// uniqueName returns want, or want with a suffix such as "_1".
func uniqueName(want string, isTaken func(string) bool) string {
	name := want
	for i := 1; isTaken(name); i++ {
		name = fmt.Sprint(want, "_", i)
	}
	return name
}
