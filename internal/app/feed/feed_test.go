package feed_test

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

func described(set feed.Set) string {
	var lines []string
	for _, in := range set.Inputs {
		lines = append(lines, in.Name+" "+in.Value.Type().String()+" "+in.Source)
	}
	return strings.Join(lines, "; ")
}

func TestGeneratedInputsMakeAModelRun(t *testing.T) {
	const cached = `input ids i64[batch,sequence]; input attention_mask i64[batch,total]; input past f32[batch,past_length,2]
		weight table f32[5,2]
		weight last i64[1] 2; e = Gather table ids; present = Concat past e axis=1; f = Cast attention_mask to=1; m = Unsqueeze f last
		y = Mul present m; output present`
	for _, c := range []struct {
		sketch  string
		options feed.Options
		mention string
	}{
		{"input i i64[n,9]; weight table f32[3,2]; y = Gather table i", feed.Options{}, "random 0 to 2"},
		{"input i i32[1,64]; weight table f32[5,2]; weight k i32[] 2; j = Add i k; y = Gather table j", feed.Options{}, "random 0 to 2"},
		{cached, feed.Options{}, "attention_mask int64[1,20] generated: ones; past float32[1,4,2]"},
		{cached, feed.Options{Dims: map[string]int64{"sequence": 1, "past_length": 7}}, "attention_mask int64[1,8]"},
		{cached, feed.Options{Sources: []string{"ids=1,2,3"}}, "attention_mask int64[1,7]"},
		{"input x f32[1,3,h,w]; y = MaxPool x kernel_shape=2,2 dilations=299,299", feed.Options{}, "x float32[1,3,"},
		{"input x f32[?,?]; weight w f32[37,2]; y = MatMul x w", feed.Options{}, "x float32[1,37]"},
		{"input a f32[2,n]; input b f32[5,3]; y = MatMul a b", feed.Options{}, "a float32[2,5]"},
		{"input x f32[2,3]; input s i64[2]; y = Reshape x s", feed.Options{}, "generated: 2,3"},
		{"input x f32[2,3]; input k i64[1]; y,i = TopK x k", feed.Options{}, "generated: 3"},
		{"input x f32; weight w f32[1,3,3,3]; y = Conv x w", feed.Options{}, "x float32[1,3,"},
		{"input x f32[8]; y = Log x", feed.Options{}, "random 0.1 to 1"},
	} {
		m := Sketch(c.sketch + "; output y")
		set := Must(c.options.Build(t.Context(), m))
		if _, err := eval.Run(t.Context(), m, set.Values()); err != nil {
			t.Errorf("%s: with %s, %v", c.sketch, described(set), err)
		}
		Contains(t, described(set), c.mention)
	}
}

func TestAGuessThatIsTooLargeToTryIsNoImprovement(t *testing.T) {
	// The Gather fails at any length, and only when it runs.
	m := Sketch(`input x f32[1,length,8]; weight k i64[1] 1; p = Transpose x perm=0,2,1; s = MatMul x p
		z = NonZero k; i = Add z k; y = Gather s i; output y`)
	set := Must(feed.Options{}.Build(t.Context(), m))
	Equal(t, described(set), "x float32[1,16,8] generated: random normal")
	Equal(t, len(set.Notes), 0)
}

func TestARequestedSizeThatFailsIsNamed(t *testing.T) {
	m := Sketch("input x f32[batch,length]; weight a i64[1] 0; y = Squeeze x a name=squeeze; output y")
	set := Must(feed.Options{Dims: map[string]int64{"batch": 3}}.Build(t.Context(), m))
	Equal(t, set.SuspectDims, []string{"batch=3"})
	Equal(t, Must(runner.Options{}.Run(t.Context(), m, set.Values())).MayBlameInputs(set), false)
	m = Sketch("input x f32[batch,4,length]; weight a i64[1] 1; y = Squeeze x a; output y")
	Equal(t, len(Must(feed.Options{Dims: map[string]int64{"batch": 3}}.Build(t.Context(), m)).SuspectDims), 0)
}

func TestGivingOneInputLeavesTheOthersAsTheyWere(t *testing.T) {
	m := Sketch("input a f32[4]; input b f32[4]; y = Add a b; output y")
	alone, beside := Must(feed.Options{}.Build(t.Context(), m)), Must(feed.Options{Sources: []string{"a=ones"}}.Build(t.Context(), m))
	Equal(t, beside.Inputs[1], alone.Inputs[1])
	Equal(t, array.Data[float32](beside.Inputs[0].Value.(*array.Array)), []float32{1, 1, 1, 1})
}

// halves is red on the left and blue on the right.
func halves(width, height int) image.Image {
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		right := uint8(i % width * 2 / width * 255)
		picture.Set(i%width, i/width, color.NRGBA{R: 255 - right, B: right, A: 255})
	}
	return picture
}

func imageInput(t *testing.T, declared, name string, file []byte) (values []float64, source string) {
	t.Helper()
	options := feed.Options{Sources: []string{"x=" + Write(t, name, file)}}
	in := Must(options.Build(t.Context(), Sketch("input x "+declared+"; output x"))).Inputs[0]
	return array.Data[float64](in.Value.(*array.Array).As(model.Float64)), in.Source
}

func TestAnImageIsLaidOutToFit(t *testing.T) {
	var file bytes.Buffer
	OK(t, png.Encode(&file, halves(2, 1)))
	for declared, want := range map[string][]float64{
		"f32[1,3,h,w]": {1, 0, 0, 0, 0, 1},
		"u8[1,1,2,3]":  {255, 0, 0, 0, 0, 255},
		"f32[3,2,2]":   {1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1},
		"u8[1,1,1,2]":  {76, 29},
	} {
		got, _ := imageInput(t, declared, "a.PNG", file.Bytes())
		Equal(t, got, want)
	}
	_, source := imageInput(t, "f32[1,3,8,8]", "a.png", file.Bytes())
	Contains(t, source, "resized from 2×1 to 8×8, RGB, NCHW, 0 to 1")
}

func TestAPhotoIsTurnedUpright(t *testing.T) {
	var file bytes.Buffer
	OK(t, jpeg.Encode(&file, halves(64, 32), nil))
	const turnClockwise = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08" +
		"\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	got, _ := imageInput(t, "f32[1,3,h,w]", "a.jpg", slices.Insert(file.Bytes(), 2, []byte(turnClockwise)...))
	const width, height = 32, 64
	redAtTopRight, redAtBottomLeft := math.Round(got[width-1]), math.Round(got[(height-1)*width])
	Equal(t, []float64{redAtTopRight, redAtBottomLeft}, []float64{1, 0})
}
