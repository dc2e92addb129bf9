package opset_test

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/opset"
)

func TestLookupFindsTheVersionInForce(t *testing.T) {
	Equal(t, opset.Lookup(model.DefaultDomain, "Gemm", 12).Since(), 11)
	Equal(t, opset.Lookup(model.DefaultDomain, "Gelu", 19), nil)
	Equal(t, opset.Lookup(model.DefaultDomain, "Upsample", 17).Deprecated(), true)
	Equal(t, opset.Lookup(model.DefaultDomain, "LayerNormalization", 16).RuntimeOnly(), true)

	gemm := opset.Lookup(model.DefaultDomain, "Gemm", 17)
	bias, _ := gemm.Input(2)
	Equal(t, []any{bias.Name, bias.Optional}, []any{"C", true})
	alpha, _ := gemm.Attribute("alpha")
	value, _ := alpha.Default()
	Equal(t, value.Float(), 1)
}

func TestTheWholeTableDecodes(t *testing.T) {
	for _, domain := range opset.Domains() {
		newest := int64(0)
		for name := range opset.Names(domain) {
			for _, s := range opset.Versions(domain, name) {
				newest = max(newest, s.Since())
				for a := range s.Attributes() {
					if value, ok := a.Default(); ok {
						Equal(t, value.Kind(), a.Kind)
					}
				}
			}
		}
		Equal(t, opset.Newest(domain), newest)
	}
}

func TestRunsGoesByKernelsAndBodies(t *testing.T) {
	runs := func(op string, version int64, elem model.Elem) bool {
		return opset.Lookup(model.DefaultDomain, op, version).Runs(version, []model.Type{model.TensorOf(elem)}, nil)
	}
	Equal(t, []bool{runs("Conv", 17, model.Float32), runs("Conv", 17, model.Float16), runs("HardSwish", 17, model.Float32)},
		[]bool{true, true, true})
	Equal(t, []bool{runs("Conv", 17, model.Float64), runs("Add", 6, model.Float32), runs("ImageDecoder", 20, model.Uint8)},
		[]bool{false, false, false})
}

func TestATypeSetAdmitsWhatIsUnknown(t *testing.T) {
	p, _ := opset.Lookup(model.DefaultDomain, "SequenceAt", 17).Input(0)
	sequence := func(inner *model.Type) model.Type { return model.Type{Kind: model.SequenceKind, Inner: inner} }
	Equal(t, []bool{p.Types.Admits(model.Type{}), p.Types.Admits(sequence(nil)),
		p.Types.Admits(sequence(new(model.TensorOf(model.Float32))))}, []bool{true, true, true})
	Equal(t, []bool{p.Types.Admits(model.TensorOf(model.Float32)), p.Types.Admits(sequence(new(model.TensorOf(model.Int4))))},
		[]bool{false, false})
}
