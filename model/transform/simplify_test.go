package transform_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/transform"
)

var randomWeight = regexp.MustCompile(`random (\w+) \[([\d,]+)\]`)

// withWeights is like Sketch, and makes a statement "random NAME [DIMS]" a weight of positive float32 numbers.
func withWeights(sketch string) *model.Model {
	random := rand.New(rand.NewPCG(1, 2))
	return Sketch(randomWeight.ReplaceAllStringFunc(sketch, func(statement string) string {
		parts, count := randomWeight.FindStringSubmatch(statement), 1
		for size := range strings.SplitSeq(parts[2], ",") {
			count *= Must(strconv.Atoi(size))
		}
		var text strings.Builder
		fmt.Fprintf(&text, "weight %s f32[%s]", parts[1], parts[2])
		for range count {
			fmt.Fprintf(&text, " %.3f", 0.1+random.Float64())
		}
		return text.String()
	}))
}

// expectSimplified also takes the model through one pass at a time, and checks it after each.
func expectSimplified(t T, m *model.Model) *model.Model {
	t.Helper()
	ctx, stepped := context.Background(), m
	for _, pass := range transform.Passes() {
		if next := Must(transform.SimplifyOptions{Only: []string{pass.Name}}.Simplify(ctx, stepped)).Model; next != stepped {
			expectSameOutputs(t, m, next)
			stepped = next
		}
	}
	simple := Must(transform.Simplify(ctx, m)).Model
	expectSameOutputs(t, m, simple)
	if again := Must(transform.Simplify(ctx, simple)); again.Model != simple {
		t.Fatal("simplifying again:", again.Notes)
	}
	return simple
}

const (
	tokens     = "input x f32[b,s,4]; weight i0 i64[] 0; weight i1 i64[] 1; weight v0 i64[1] 0; weight v1 i64[1] 1; weight last i64[1] -1;"
	image      = "input x f32[b,4,5,5]; random w [4,4,3,3]; random g [4]; random h [4]; random mean [4]; random var [4];"
	sizesOfX   = "sh = Shape x; b0 = Gather sh i0; b1 = Unsqueeze b0 v0; s0 = Gather sh i1; s1 = Unsqueeze s0 v0;"
	numbers    = "weight half f32[] 0.5; weight one f32[] 1; weight two f32[] 2; weight three f32[] 3; weight eps f32[] 1e-5;"
	meanSquare = "sq = Pow d two; m = ReduceMean sq last; e = Add m eps; r = Sqrt e;"
	branches   = "graph yes {; t = Relu x; output t; }; graph no {; t = Neg x; output t; };"
)

// Each case gives y, and is followed by the operators that must be left.
var simplifications = [][2]string{
	{tokens + "k = Constant value_float=2.0; j = Mul k k; y = Mul x j", "Mul"},
	{tokens + "a = Identity x; c = Dropout a; d = Cast c to=1; e = Relu d; f = Relu e; y = Identity f", "Relu"},
	{tokens + numbers + "a = Mul one x; c = Div a one; d = Pow c one; y = Div one d", "Div"},
	{"input x f32[4]; weight k f32[2,1] 1 1; y = Mul x k", "Mul"},
	{"input x f32[1]; weight k f32[3]; y = Add x k", "Add"},
	{tokens + "a = Neg x; y = Neg a", "Identity"},
	{tokens + "weight k i64[1] -9223372036854775807; y = Slice x last k v1 last", "Slice"},
	{tokens + "weight k i64[1] 9223372036854775807; a = Slice x v0 k v1; y = Abs a", "Abs"},
	{tokens + "a = Cast x to=11; y = Cast a to=10", "Cast"},
	{tokens + "a = Cast x to=10; y = Cast a to=1", "Cast Cast"},
	{"input x i64[3]; a = Cast x to=1; y = Cast a to=7", "Cast Cast"},
	{tokens + "a = Cast x to=6; y = CastLike x a", "Cast"},

	{tokens + sizesOfX + "weight k i64[2] 2 2; to = Concat b1 s1 k axis=0; y = Reshape x to", "Reshape"},
	{tokens + sizesOfX + "n = Mul b1 s1; weight k i64[1] 4; to = Concat n k axis=0; y = Reshape x to", "Reshape"},
	{tokens + sizesOfX + "weight k i64[1] 4; to = Concat s1 b1 k axis=0; y = Reshape x to", "Shape Gather Reshape"},
	{tokens + sizesOfX + "weight k i64[1] 3; to = Concat k b1 s1 v1 axis=0; y = Expand x to", "Expand"},
	{tokens + "a = Relu x; sh = Shape a; weight k i64[] 2; y = Gather sh k", "Constant"},
	{
		"input x f32[past,n]; input z f32[n]; p = Shape x end=1; n = Shape z; weight k i64[1] 1; " +
			"to = Concat p k n axis=0; y = Reshape x to",
		"Shape Shape Concat Reshape",
	},
	{"input x f32[n,4]; declare a f32[2,4]; a = Relu x; y = Shape a", "Relu Shape"},

	{tokens + "a = Unsqueeze x v0; c = Unsqueeze a v1; d = Squeeze c v0; y = Unsqueeze d last", "Unsqueeze"},
	{tokens + "a = Flatten x axis=2; weight k i64[3] 0 2 2; y = Reshape a k", "Reshape"},
	{tokens + "a = Transpose x perm=1,2,0; c = Transpose a perm=0,2,1; y = Transpose c perm=2,1,0", "Transpose"},
	{tokens + "a = Transpose x; c = Transpose a; y = Relu c", "Relu"},
	{tokens + "a = Unsqueeze x v0; c = Transpose a perm=1,0,2,3; y = Squeeze c v1", "Identity"},
	{tokens + "weight k i64[1] 3; a = Slice x v1 k last; c = Slice a v1 k last; y = Slice c v0 v1 v1", "Slice"},
	{tokens + "weight k i64[1] 4; a = Slice x v0 last last; y = Slice a last k last", "Slice Slice"},
	{tokens + "a = Concat x x axis=1; c = Concat a x axis=1; d = Concat x c axis=1; y = Concat d d axis=2", "Concat Concat"},
	{tokens + "a = Relu x; c = Relu x; d = Add a x; e = Add x c; y = Sub d e", "Relu Add Sub"},
	{tokens + "a = Softmax x axis=1; c = Softmax x axis=2; y = Sub a c", "Softmax Softmax Sub"},
	{tokens + "random j [4]; weight k f32[2] 1 2; weight l f32[2] 1 2; a = Concat k l axis=0; y = Mul x a", "Mul"},

	{tokens + branches + "weight c bool[] 0; a = If c then_branch=@yes else_branch=@no; y = Abs a", "Neg Abs"},
	{tokens + branches + sizesOfX + "c = Greater b0 i0; y = If c then_branch=@yes else_branch=@no", "Relu"},
	{tokens + branches + sizesOfX + "c = Greater b0 i1; y = If c then_branch=@yes else_branch=@no", "Shape Gather Greater If Relu Neg"},
	{
		tokens + "a = Relu x; q = SequenceConstruct x; r = SequenceInsert q a i0; y = ConcatFromSequence r axis=1 new_axis=1",
		"Relu Unsqueeze Unsqueeze Concat",
	},
	{
		tokens + "q = SplitToSequence x axis=2 keepdims=0; a = SequenceAt q i0; c = SequenceAt q i1; y = Sub a c",
		"Split Squeeze Squeeze Sub",
	},

	{image + "a = Conv x w; c = BatchNormalization a g h mean var; random k [4,1,1]; d = Mul k c; y = Sub d k", "Conv"},
	{image + "random v [4,2,2,2]; a = ConvTranspose x v h group=2; y = BatchNormalization a g h mean var", "ConvTranspose"},
	{image + "a = Conv x w; random k [3]; y = Mul a k", "Conv Mul"},
	{image + "a = Conv x w; c = BatchNormalization a g h mean var; y = Add a c", "Conv BatchNormalization Add"},
	{image + "a = Conv x w; random k [4,1,1]; y = Div k a", "Conv Div"},
	{image + "weight p i64[8] 0 0 1 2 0 0 0 1; a = Pad x p; y = Conv a w pads=1,0,0,1", "Conv"},
	{image + "weight p i64[8] 0 0 1 1 0 0 1 1; a = Pad x p mode=edge; y = Conv a w", "Pad Conv"},
	{image + "weight p i64[8] 0 0 1 1 0 0 1 1; a = Pad x p; y = AveragePool a kernel_shape=3,3", "Pad AveragePool"},
	{"input x f32[b,3]; random w [3,2]; random c [2]; a = MatMul x w; d = Add c a; y = BatchNormalization d c c c c", "Gemm"},
	{"input x f32[3,b]; random w [2,3]; random c [1,2]; t = Transpose x; a = Gemm t w c transB=1 beta=2.0 alpha=0.5; y = Mul a c", "Gemm"},
	{
		tokens + sizesOfX + "random w [4,3]; random c [3]; weight k i64[1] 3; a = Flatten x axis=2; d = Gemm a w c; " +
			"to = Concat b1 s1 k axis=0; y = Reshape d to",
		"MatMul Add",
	},

	{
		tokens + numbers + "random g [4]; mu = ReduceMean x last; d = Sub x mu;" + meanSquare + "n = Div d r; a = Mul n g; y = Add a g",
		"LayerNormalization",
	},
	{
		"opset ai.onnx 23;" + tokens + numbers + "random g [4]; d = Neg x;" + meanSquare + "q = Reciprocal r; n = Mul d q; y = Mul g n",
		"Neg RMSNormalization",
	},
	{tokens + numbers + "d = Neg x;" + meanSquare + "q = Div one r; y = Mul d q", "Neg Pow ReduceMean Add Sqrt Div"},
	{tokens + numbers + "mu = ReduceMean x v1; d = Sub x mu;" + meanSquare + "y = Div d r", "ReduceMean Sub Pow ReduceMean Add Sqrt Div"},
	{tokens + numbers + "weight k f32[] 1.4142135; a = Div x k; e = Erf a; p = Add e one; m = Mul x p; y = Mul m half", "Gelu"},
	{tokens + numbers + "weight k f32[] 1.41; a = Div x k; e = Erf a; p = Add e one; m = Mul x p; y = Mul m half", "Div Erf Add Mul Mul"},
	{
		"opset ai.onnx 19;" + tokens + numbers +
			"weight k f32[] 1.4142135; a = Div x k; e = Erf a; p = Add e one; m = Mul x p; y = Mul m half",
		"Div Erf Add Mul Mul",
	},
	{tokens + numbers + `weight j f32[] 0.044715; weight k f32[] 0.79788456; h = Mul x half; c = Pow x three; d = Mul c j; e = Add x d
		f = Mul e k; t = Tanh f; p = Add t one; y = Mul h p`, "Gelu"},
	{tokens + numbers + "weight z f32[] 0; weight six f32[] 6; a = Add x three; c = Clip a z six; m = Mul x c; y = Div m six", "HardSwish"},
	{tokens + "a = HardSigmoid x; y = Mul x a", "HardSigmoid Mul"},
	{tokens + "a = Softplus x; t = Tanh a; y = Mul t x", "Mish"},

	{tokens + `weight n i64[] 2; graph body {; input i i64[]; input go bool[]; input h
		k = Constant value_float=3.0; a = Identity h; c = Mul a k
		on = Identity go; next = Identity c; output on; output next; }; y = Loop n _ x body=@body`, "Loop Mul Constant"},
	{tokens + `weight n i64[] 1; a = Neg x; z = Abs x; graph body {; input i i64[]; input go bool[]; input x; c = Neg a; d = Sub c x
		on = Identity go; output on; output d; }; y = Loop n _ z body=@body`, "Abs Loop Sub Constant"},
	{"input x f32[2,3]; z = Shape x; output z; y = Shape x", "Constant Constant"},
	{
		"input x f32[n]; n = Shape x; f = Cast n to=1; weight k f32[] 224; a = Div f k; c = Mul a k; y = Cast c to=7",
		"Shape Cast Div Mul Cast",
	},
	{
		"input x f32[past]; input z f32[n]; weight i i64[1] 0; weight j i64[1] 1; e = Slice x i j; a = Add e z; " +
			"p = Shape a; q = Shape z; y = Sub p q",
		"Slice Add Shape Shape Sub",
	},
	{
		"input x f32[past,4]; p = Shape x end=1; weight k i64[1] -1; to = Concat k p axis=0; r = Reshape x to; y = Shape r start=1",
		"Shape Concat Reshape Shape",
	},
	{`input x f32[b,s]; input z f32[n,1]; weight last i64[1] -1; weight far i64[1] 99; weight v0 i64[1] 0
		e = Slice z last far v0 last; a = Concat e x axis=0; y = Shape a start=1`, "Slice Concat Shape"},
	{
		`input x f32[cache,past,3]; weight i i64[3] 2 1 0; p = Shape x; to = Gather p i; r = Reshape x to; y = Shape r`,
		"Shape Gather Reshape Shape",
	},
	{"opset ai.onnx 20; opset local 1; function F {; input v; a = Identity v; c = Softmax a axis=$k; w = Identity c; output w; };" +
		tokens + "y = local.F x k=1", "F Softmax"},
}

func TestSimplifications(t *testing.T) {
	for i, c := range simplifications {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			Equal(t, operatorsOf(expectSimplified(t, withWeights(c[0]+"; output y"))), c[1])
		})
	}
}

func TestRandomNodesAndDefaultsAreNoConstants(t *testing.T) {
	m := Sketch(`input gain f32[]; weight gain f32[] 1; weight k f32[2] 1 2; a = RandomUniformLike k; b = RandomUniformLike k
		c = Sub a b; d = Mul k gain; y = Add c d; output y`)
	Equal(t, Must(transform.Simplify(t.Context(), m)).Model == m, true)
}

func TestABranchThatCannotRunStaysHiddenFromTheRuntime(t *testing.T) {
	const rest = `input x f32[2,3]; weight k i64[1] 7; to = Abs k; graph yes {; t = Reshape x to; u = ReduceSum t keepdims=0; output u; }
		graph no {; a = Identity x; v = ReduceSum a keepdims=0; output v; }; y = If c then_branch=@yes else_branch=@no; output y`
	for _, c := range []struct{ condition, skip, want string }{
		{"input c bool[];", "fuse", "Abs If Reshape ReduceSum ReduceSum"},
		{"weight c bool[] 0;", "branches", "Abs If Reshape ReduceSum ReduceSum"},
		{"weight c bool[] 0;", "fuse", "ReduceSum"},
	} {
		options := transform.SimplifyOptions{Skip: []string{c.skip}}
		result := Must(options.Simplify(t.Context(), Sketch(c.condition+rest)))
		Equal(t, operatorsOf(result.Model), c.want)
		Equal(t, strings.Contains(strings.Join(result.Notes, " "), `lead to "t"`), strings.Contains(c.want, "If"))
		Equal(t, Must(options.Simplify(t.Context(), result.Model)).Model == result.Model, true)
	}
}

func TestATensorThatMustBeEmptyStaysKnownAsSuch(t *testing.T) {
	expectSimplified(t, Sketch(`input x f32[b,s,4]; weight v1 i64[1] 1; weight far i64[1] 50; weight end i64[1] 99; a = Slice x far end v1
		weight empty i64[2] 0 1; c = Reshape a empty allowzero=1; d = Unsqueeze c v1; weight wide i64[2] 0 4; y = Reshape d wide
		output d; output y`))
}

func TestGrowthIsLimitedInAll(t *testing.T) {
	var sketch strings.Builder
	sketch.WriteString("input x f32[1000]; weight shape i64[1] 1000;")
	for i := range 10 {
		fmt.Fprintf(&sketch, "weight k%d f32[] %d.5; c%d = Expand k%d shape; y%d = Add x c%d; output y%d;", i, i, i, i, i, i, i)
	}
	for growth, expands := range map[int64]int{-1: 10, 20_000: 10, 40_000: 0} {
		result := Must(transform.SimplifyOptions{Growth: growth}.Simplify(t.Context(), Sketch(sketch.String())))
		Equal(t, strings.Count(operatorsOf(result.Model), "Expand"), expands)
		Equal(t, strings.Contains(strings.Join(result.Notes, " "), "grow="), expands > 0)
	}
}

func TestLargeResultsAreComputedWhenTheyAreRead(t *testing.T) {
	m := withWeights("input x f32[b,300]; random w [300,300]; random k [300]; t = Transpose w; a = Gemm x t; y = Mul a k; output y")
	simple := expectSimplified(t, m)
	Equal(t, operatorsOf(simple), "Gemm")
	Equal(t, simple.Graph().Initializers()[0].InMemory(), false)
	expectSameOutputs(t, m, Must(codec.Unmarshal(Must(codec.Marshal(simple)))))
}

func TestALongChainOfLargeConstantsFoldsInOneRound(t *testing.T) {
	var sketch strings.Builder
	sketch.WriteString("input x f32[400,400]; random v0 [400,400];")
	for i := range 40 {
		fmt.Fprintf(&sketch, "a%d,b%d = Split v%d num_outputs=2; v%d = Concat b%d a%d axis=0;", i, i, i, i+1, i, i)
	}
	m, rounds := withWeights(sketch.String()+"y = Add x v40; output y"), map[string]bool{}
	options := transform.SimplifyOptions{Progress: func(stage string, _, _ int64) { rounds[stage] = true }}
	simple := Must(options.Simplify(t.Context(), m)).Model
	Equal(t, [2]any{operatorsOf(simple), len(rounds)}, [2]any{"Add", 2})
	expectSameOutputs(t, m, simple)
}

func TestWhatIsNotTouchedIsShared(t *testing.T) {
	m := withWeights(image + "a = Relu x name=kept; c = Conv a w name=conv; y = BatchNormalization c g h mean var; output y")
	simple := Must(transform.Simplify(t.Context(), m)).Model.Graph()
	Equal(t, raw.Of(simple.Node(0)) == raw.Of(m.Graph().Node(0)), true)
	Equal(t, simple.Node(1).Name(), "conv")
}

func TestWhatCannotBeSimplifiedSafelyIsRefused(t *testing.T) {
	for sketch, mention := range map[string]string{
		"y = Relu absent; output y":                              "nothing defines",
		"input x f32[1]; y = Relu x; y = Neg x; output y":        "defined twice",
		"a = Relu y; y = Neg a; output y":                        "cycle",
		"opset ai.onnx 20; opset " + model.TrainingDomain + " 1": "training strip",
	} {
		_, err := transform.Simplify(t.Context(), Sketch(sketch))
		Refused(t, err, mention)
	}
	_, err := transform.SimplifyOptions{Skip: []string{"fuze"}}.Simplify(t.Context(), Sketch(""))
	Refused(t, err, "fuse")
}

func TestThePageOfPassesIsCurrent(t *testing.T) {
	var table strings.Builder
	table.WriteString("\n| pass | does |\n| --- | --- |\n")
	for _, p := range transform.Passes() {
		fmt.Fprintf(&table, "| `%s` | %s |\n", p.Name, p.Summary)
	}
	Documented(t, "transforms.md", table.String())
}
