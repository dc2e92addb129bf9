package eval_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/codec"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/eval"
	"onnxtui/model/eval/internal/kernel"
)

// runNode runs one node, written in ONNX's text syntax, on some of a fixed set of weights. It returns the output y.
func runNode(t *testing.T, mlOpset int, node string) (array.Value, error) {
	t.Helper()
	text := fmt.Sprintf(`<ir_version: 10, opset_import: ["": 22, "ai.onnx.ml": %d]> main () => (y) <
		float[1,2] row = {1, 2}, float[1,1,2,2] image = {1, 2, 3, 4}, float[1,4] region = {0, 0, 1, 1},
		float[1,3,1] signal = {1, 2, 3}, int64 zero = {0}, int64 two = {2}, int64 nine = {9}, int64[1] index = {2}, string[1] word = {"a"},
		uint8[2] bytes = {1, 2}, uint8[4] jpeg2000 = {255, 79, 255, 81}
	> { %s }`, mlOpset, node)
	m, err := codec.Load(Write(t, "node.onnxtxt", []byte(text)))
	OK(t, err)
	defer func() { OK(t, codec.Close(m)) }()
	outputs, err := eval.Run(t.Context(), m, nil)
	return raw.Of(outputs["y"]), err
}

// stump is one tree that tests the first feature, with each old text replaced by a new one.
func stump(oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(`y = ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1,
		nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values = [1.5, 0.0, 0.0],
		nodes_featureids = [0, 0, 0], nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0],
		target_treeids = [0, 0], target_nodeids = [1, 2], target_ids = [0, 0], target_weights = [0.25, 0.75]> (row)`)
}

func TestMalformedNodesOfClassicalAndImageOperatorsNameTheCause(t *testing.T) {
	for _, c := range [][2]string{
		{stump("truenodeids = [1", "truenodeids = [0"), "form a cycle"},
		{stump("truenodeids = [1", "truenodeids = [7"), "node 7 of tree 0, which does not exist"},
		{stump("featureids = [0", "featureids = [2"), "tests feature 2"},
		{stump("target_ids = [0", "target_ids = [1"), "target 1, and there are only 1"},
		{stump("[0, 1, 2]", "[0, 1, 1]"), "two nodes with the id 1"},
		{stump("BRANCH_LEQ", "BRANCH"), `"BRANCH", which is not a mode`},
		{stump("[1.5, 0.0, 0.0]", "[1.5]"), "nodes_values has 1 values, and needs 3"},
		{`y = ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0, 3.0]> (row)`, "coefficients has 3 values, and needs 2"},
		{`y = ai.onnx.ml.Scaler <offset = [1.0, 2.0, 3.0], scale = [1.0]> (row)`, "offset has 3 values"},
		{`y = ai.onnx.ml.ArrayFeatureExtractor (row, index)`, "the index 2"},
		{`y = ai.onnx.ml.OneHotEncoder <cats_strings = ["b"], zeros = 0> (word)`, "not one of its categories"},
		{`y = ai.onnx.ml.LabelEncoder <keys_strings = ["a", "b"], values_int64s = [1]> (word)`, "2 keys and 1 values"},
		{`y = ai.onnx.ml.ZipMap <classlabels_int64s = [1]> (row)`, "one for each column"},
		{`y = NonMaxSuppression (signal, signal)`, "must have the shape [1,1,4]"},
		{`y = RoiAlign (image, region, index)`, "batch index 2"},
		{`y = GridSample <mode = "bilinear"> (image, image)`, "must be one of nearest, linear, cubic"},
		{`y = DeformConv (image, image, image)`, "must have the shape [1,8,1,1]"},
		{`y = DFT (signal, zero)`, "the length 0"},
		{`y = DFT (signal, , two)`, "the real and imaginary parts"},
		{`y = STFT (signal, two, , nine)`, "a frame of 9 samples is longer"},
		{`y = RegexFullMatch <pattern = "("> (word)`, "missing closing )"},
		{`y = ImageDecoder (bytes)`, "is not a PNG, JPEG"},
		{`y = ImageDecoder (jpeg2000)`, "cannot run ImageDecoder on a JPEG 2000 file"},
	} {
		_, err := runNode(t, 3, c[0])
		Refused(t, err, c[1])
	}
}

// onnxruntime 1.26.0 gives other results in these cases.
func TestTreesFollowTheSpecificationAndTheConverters(t *testing.T) {
	indexed := `y = ai.onnx.ml.TreeEnsemble <n_targets = 2, post_transform = %d, tree_roots = [0], nodes_modes = uint8[1] {0},
		nodes_featureids = [0], nodes_splits = float[1] {1.5}, nodes_truenodeids = [0], nodes_trueleafs = [1],
		nodes_falsenodeids = [1], nodes_falseleafs = [1], leaf_targetids = [0, 1], leaf_weights = float[2] {1.0986123, 1}> (row)` // ln 3
	for _, c := range []struct {
		what, node string
		opset      int
		want       []float32
	}{
		{"SOFTMAX is 1", fmt.Sprintf(indexed, 1), 5, []float32{0.75, 0.25}},
		{"LOGISTIC is 2", fmt.Sprintf(indexed, 2), 5, []float32{0.75, 0.5}},
		{"an unweighted target has its base", stump("n_targets = 1", "n_targets = 2, base_values = [1.0, 2.0]"), 3, []float32{1.25, 2}},
		{
			"a forest's one score is the second class's probability",
			stump("y =", "label, y =", "Regressor", "Classifier", "n_targets = 1", "classlabels_int64s = [0, 1]", "target_", "class_"),
			3, []float32{0.75, 0.25},
		},
	} {
		y, err := runNode(t, c.opset, c.node)
		OK(t, err)
		if problem := difference(y, array.Of(c.want, 1, 2), 1e-6); problem != "" {
			t.Errorf("%s: %s", c.what, problem)
		}
	}
}

func TestARuntimeOperatorNeedsNoImport(t *testing.T) {
	y, err := runNode(t, 3, `y = com.microsoft.QuickGelu <alpha = 0.0> (row)`)
	OK(t, err)
	Equal(t, difference(y, array.Of([]float32{0.5, 1}, 1, 2), 1e-6), "")
}

func TestADamagedImageIsDecodedOrRefused(t *testing.T) {
	cases := recordedCases(t, "images")
	rapid.Check(t, func(rt *rapid.T) {
		for _, c := range cases {
			file := slices.Clone(array.Data[uint8](raw.Of(c.inputs["in0"]).(*array.Array)))
			for range 2 {
				file[rapid.IntRange(0, len(file)-1).Draw(rt, "position")] = rapid.Byte().Draw(rt, "byte")
			}
			inputs := map[string]eval.Value{"in0": eval.ValueOf(array.Of(file, len(file)))}
			if _, err := eval.NewPlan(c.model).Run(t.Context(), inputs, eval.Options{Memory: 1 << 22}); errors.Is(err, kernel.ErrFault) {
				rt.Fatalf("%s: %v", c.name, err)
			}
		}
	})
}
