package tui

import "testing"

// halfNorm squares numbers of a few hundred in float16.
const halfNorm = `input x f32[2,8]; weight wide f32[] 600; gain = Cast wide to=10; h = Cast x to=10
	a = Mul h gain name=scale; p = Mul a a name=square
	m = ReduceMean p name=mean; r = Sqrt m name=root; n = Div a r name=divide; `

func TestOneKeyKeepsAnOverflowInFloat32(t *testing.T) {
	for _, end := range []string{"z = Div p m name=ratio; y = Cast z to=1; output y f32[2,8]", "y = Cast n to=1; output y f32[2,8]"} {
		p := openSketch(t, halfNorm+end).press("r").sees(`Mul "square" gives inf`, "Press x to keep", "x keep in float32")
		p.press("x").sees("no output holds NaN", "to float32").doesNotSee("Press x").doesNotSee("differ")
		if history := p.state.Document.History(); len(history) != 1 {
			t.Fatalf("it took %d steps", len(history))
		}
		p.press("u r").sees(`Mul "square" gives inf`)
	}
	openSketch(t, halfNorm+"y = Cast n to=1; output y f32[2,8]").
		press("r x").hasHistory("precision set float32 node=square node=mean node=root\n")
}

func TestAnOutputThatOverflowsFloat16IsNotFixed(t *testing.T) {
	openSketch(t, halfNorm+"output p f16[2,8]").press("r x").sees("nothing was changed", `the output "p" reaches`, "io=convert")
}

func TestOtherCausesOfNaNOfferNoFloat32(t *testing.T) {
	openSketch(t, logOfNegatives).press("r").sees("gives NaN").doesNotSee("keep in float32")
	openSketch(t, "weight zero f16[] 0; input x f16[2]; y = Div x zero; output y").
		press("r").sees("its divisor has").doesNotSee("keep in float32")
}
