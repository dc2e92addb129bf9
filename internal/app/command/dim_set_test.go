package command_test

import (
	"fmt"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
)

// targetOf returns the stored target of the Reshape that gives a value.
func targetOf(m *model.Model, output string) string {
	v, _ := m.Graph().Value(output)
	n, _, _ := v.Producer()
	v, _ = n.Input(1)
	stored, _ := edit.Stored(v)
	return fmt.Sprint(Must(stored.Ints(9)))
}

// setDims runs `dim set` with each list of arguments, and returns the warnings of the last.
func setDims(m *model.Model, script string) (edited *model.Model, warnings string) {
	for args := range strings.SplitSeq(script, ";") {
		result := Must(command.New("dim set", strings.Fields(args)).Run(m))
		m, warnings = result.Model, ""
		for _, note := range result.Notes {
			if strings.HasPrefix(note, "Warning") {
				warnings += note
			}
		}
	}
	return m, warnings
}

// reshape is the part of a sketch for one Reshape.
func reshape(to, from, target string) string {
	return fmt.Sprintf("weight to_%s i64[%d] %s; %[1]s = Reshape %[4]s to_%[1]s; ", to, len(strings.Fields(target)), target, from)
}

func TestDimSetRewritesOnlyWhatIsTheDim(t *testing.T) {
	for _, c := range [][4]string{
		{"f32[1,4,6]", "1 -1", "0 batch", "[0 -1]"},
		{"f32[1,4,6]", "1 4 2 3", "0 5", "[5 4 2 3]"},
		{"f32[1,4,6]", "-1 6", "0 batch", "[-1 6]"},
		{"f32[1,4,6]", "4 1 6", "0 batch", "[-1 1 6]"},
		{"f32[2,4,6]", "8 6", "0 batch", "[-1 6]"},
		{"f32[2,4,6]", "8 6", "0 3", "[12 6]"},
		{"f32[4,4,6]", "2 2 24", "0 batch", "[2 2 24]"},
		{"f32[4,1,6]", "2 2 1 -1", "1 batch", "[2 2 -1 6]"},
		{"f32[4,4,6]", "4 4 2 3", "1 length", "[4 0 2 3]"},
	} {
		// The constant is shared with the Reshape of a weight, which must keep it.
		const sketch = "input x %s; weight w %[1]s; weight s i64[%d] %s; k = Reshape w s; y = Reshape x s; output y f32"
		m, _ := setDims(Sketch(fmt.Sprintf(sketch, c[0], len(strings.Fields(c[1])), c[1])), "x "+c[2])
		Equal(t, targetOf(m, "y")+targetOf(m, "k"), c[3]+"["+c[1]+"]")
	}
}

func TestDimSetFindsTheDimInAMergedAxis(t *testing.T) {
	for _, merge := range []string{reshape("a", "x", "-1 6"), "a = Flatten x axis=2; "} {
		sketch := "input x f32[1,4,6]; " + merge + reshape("b", "a", "1 4 6") + "c = Softmax b axis=1; " + reshape("y", "c", "-1 24")
		m, warnings := setDims(Sketch(sketch+"output y f32[1,24]"), "x 0 N")
		Equal(t, targetOf(m, "b")+m.Graph().Output(0).Type.String()+warnings, "[-1 4 6]float32[N,24]")
	}
}

// attention has two heads, and keeps the batch between the length and the heads, as PyTorch does.
var attention = "input x f32[1,5,8]; t = Transpose x perm=1,0,2; " + reshape("h", "t", "5 2 4") +
	"q = Transpose h perm=1,0,2; k = Transpose h perm=1,2,0; s = MatMul q k; " + reshape("scores", "s", "1 2 5 5") +
	"p = Softmax scores; " + reshape("v", "q", "1 2 5 4") + "a = MatMul p v; b = Transpose a perm=2,0,1,3; " +
	reshape("rows", "b", "5 8") + "n = LpNormalization rows; " + reshape("c", "n", "5 1 8") +
	"y = Transpose c perm=1,0,2; output y f32[1,5,8]; declare s f32[2,5,5]"

const function = "function F {; input x; s = Constant value_ints=1,2,3; y = Reshape x s name=culprit; output y; }; "

func TestDimSetFollowsTheDim(t *testing.T) {
	const (
		gru  = "input x f32[1,3]; weight w f32[1,6,3]; weight r f32[1,6,2]; weight h f32[1,1,2]; "
		six  = "input x f32[1,6]; output y f32[1,2,3]; "
		pair = "input x f32[1,6]; input m f32[1,6]; "
		mask = pair + "f = Flatten m axis=2; weight i i64[1,2] 0 -1; g = Gather f i; output g f32[1,2,1]; "
	)
	branch := "{; " + reshape("r", "x", "1 2 3") + "output r f32[1,2,3]; }; "
	joined := pair + reshape("a", "x", "2 3") + reshape("b", "m", "2 3") + "c = Add a b; " + reshape("y", "c", "1 6") + "output y f32[1,6]"
	for _, c := range []struct{ sketch, script, shapes string }{
		{attention, "x 0 N", "h [5,2*N,4], s [2*N,5,5], rows [5*N,8], c [5,N,8], y [N,5,8]"},
		{attention, "x 0 3", "h [5,6,4], scores [3,2,5,5], y [3,5,8]"},
		{attention, "x 0 3; x 0 2", "h [5,4,4], scores [2,2,5,5], y [2,5,8]"},
		{attention, "x 1 S", "scores [1,2,S,S], y [1,S,8]"},
		{attention, "x 1 S; x 0 N", "h [S,2*N,4], scores [N,2,S,S], y [N,S,8]"},
		{joined, "x 0 N; m 0 N", "c [2*N,3], y [N,6]"},
		{joined, "m 0 3; x 0 3", "c [6,3], y [3,6]"},
		{mask, "m 0 N; x 0 N", "g [N,2,1]"},
		{gru + reshape("t", "x", "1 1 3") + "y = GRU t w r _ _ h hidden_size=2; output y f32[1,1,1,2]", "x 0 N", "y [1,1,N,2]"},
		{"input x f32[1,3]; weight c f32[1,1]; y = Concat c x axis=1; output y f32[1,4]", "x 0 N", "y [N,4]"},
		{"input x f32[1,2,3,3]; weight s i64[4] 1 2 6 6; y = Resize x _ _ s; output y f32[1,2,6,6]", "x 0 N", "y [N,2,6,6]"},
		{"input x f32[2,1]; weight s i64[2] 2 6; y = Expand x s; output y f32[2,6]", "x 0 N", "y [N,6]"},
		{"input x f32[1,6]; weight s i64[3] 1 -1 3; y = Reshape x s allowzero=1; output y f32[1,2,3]", "x 0 N", "y [N,2,3]"},
		{six + "weight a i64[1] 1; weight b i64[2] 2 3; s = Concat a b axis=0; y = Reshape x s", "x 0 N", "y [N,2,3]"},
		{six + function + "y = local.F x", "x 0 N", "y [N,2,3]"},
		{six + "input c bool[]; graph a " + branch + "graph b " + branch + "y = If c then_branch=@a else_branch=@b", "x 0 N", "y [N,2,3]"},
	} {
		m, warnings := setDims(Sketch(c.sketch), c.script)
		Equal(t, warnings, "")
		Equal(t, checker.Count(checker.Check(m), checker.Error), 0)
		types := infer.Run(m)
		for want := range strings.SplitSeq(c.shapes, ", ") {
			name, _, _ := strings.Cut(want, " ")
			v, _ := m.Graph().Value(name)
			Equal(t, name+" "+strings.TrimPrefix(types.Type(v).String(), "float32"), want)
			if v.IsOutput() {
				Equal(t, v.Type().String(), types.Type(v).String())
			}
		}
	}
}

func TestDimSetNamesTheNodeWhereItHasNoProof(t *testing.T) {
	const shared = function + "weight w f32[6]; k = local.F w; "
	for _, c := range [][3]string{
		{"input x f32[1,3]; weight a i64[1] 0; y = Squeeze x a name=culprit", "0", "cannot run"},
		{"input x f32[1,3]; y = Softmax x axis=0 name=culprit", "0", "across the dim"},
		{"input x f32[1,4,6]; " + reshape("a", "x", "24") + "y = Softmax a name=culprit", "0", "across the dim"},
		{"input x f32[1,3]; n = Size x; f = Cast n to=1; y = Div x f name=culprit", "0", "use its size"},
		{"input x f32[1,3]; t = Transpose x; y = MatMul x t name=culprit", "0", "across the dim"},
		{"input x f32[1,1,4,4]; y,i = MaxPool x kernel_shape=2,2 name=culprit; output i i64", "0", "across the dim"},
		{"input x f32[1,3]; y = some.where.Custom x name=culprit", "0", "keep samples apart"},
		{"input x f32[2,3]; weight c f32[2,3] 1 2 3 4 5 6; y = Add x c name=culprit", "0", "keep samples apart"},
		{"input x f32[1,3]; input z f32[3,1]; t = Transpose z; y = Concat x t axis=1 name=culprit", "0", "that input too"},
		{"input x f32[1,3]; weight s i64[3] 1 1 3; y = Reshape x s name=culprit", "0", "of several 1s, the first"},
		{"input x f32[1,1,6]; weight s i64[3] 1 2 3; y = Reshape x s name=culprit", "1", "several places"},
		{"input x f32[4,6]; weight s i64[2] -1 12; y = Reshape x s name=culprit", "0", "Could not prove where"},
		{"input x f32[1,6]; " + shared + "y = local.F x", "0", "Could not prove where"},
		{"input x f32[4,1,6]; y = Flatten x axis=2 name=culprit", "1", "interleaved"},
		{"input x f32[1,2,3,3]; weight s i64[4] 1 2 3 6; y = Resize x _ _ s name=culprit", "2", "may drop data"},
	} {
		_, warnings := setDims(Sketch(c[0]+"; output y f32"), "x "+c[1]+" n")
		Contains(t, warnings, c[2], "culprit")
	}
}

func TestDimSetLeavesTrainingNodesToBeWrittenAgain(t *testing.T) {
	const sketch = "input x f32[1,2,3]; weight c f32[1,1,3]; weight i i64[] 0; " +
		"a = Concat c x axis=1; y = Gather a i axis=1; output y f32[1,3]"
	m, warnings := setDims(Must(run(Sketch(sketch), "loss add mse; optimizer add sgd")), "x 0 N")
	Equal(t, warnings, "")
	Equal(t, checker.Count(checker.Check(m), checker.Error), 0)
}
