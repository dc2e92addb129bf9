package describe

import (
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/train"
	"onnxtui/themes"
)

// Family returns the colour of a node's operator family. Function calls and training nodes get the colour of control flow.
func Family(n model.Node) themes.Role {
	if n.Function() != nil || train.Added(n) {
		return themes.Control
	}
	return OpFamily(n.OpType())
}

// OpFamily is like [Family] for an op type.
func OpFamily(op string) themes.Role {
	if role, ok := familyOf[op]; ok {
		return role
	}
	for _, f := range families {
		if slices.ContainsFunc(f.parts, func(part string) bool { return strings.Contains(op, part) }) {
			return f.role
		}
	}
	return themes.Arithmetic
}

// families lists the operators of each family, by exact name and by substring.
var families = []struct {
	role  themes.Role
	names string
	parts []string
}{
	{themes.Layer, "Einsum LSTM GRU RNN", []string{"Conv", "MatMul", "Gemm", "Attention", "Classifier", "Regressor", "Ensemble"}},
	{themes.Normalization, "LRN Dropout", []string{"Norm"}},
	{
		themes.Activation, "Tanh Elu Selu Celu Mish Softplus Softsign Clip Erf Hardmax",
		[]string{"Relu", "Gelu", "Sigmoid", "Softmax", "Swish"},
	},
	{themes.Pooling, "Resize Upsample RoiAlign GridSample TopK ArgMax ArgMin", []string{"Pool", "Reduce"}},
	{themes.Control, "If Loop Scan", []string{"Sequence", "Optional", "uantize"}},
	{
		themes.Shaping, "Shape Size Reshape Flatten Squeeze Unsqueeze Transpose Concat Split Slice Expand Tile Pad Range Identity Trilu",
		[]string{"Constant", "Cast", "Gather", "Scatter", "Space"},
	},
}

var familyOf = func() map[string]themes.Role {
	table := map[string]themes.Role{}
	for _, f := range families {
		for name := range strings.FieldsSeq(f.names) {
			table[name] = f.role
		}
	}
	return table
}()
