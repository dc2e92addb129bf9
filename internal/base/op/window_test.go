package op_test

import (
	"testing"

	"pgregory.net/rapid"

	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
)

func TestWindowFillsInDefaultsAndRefusesBadSettings(t *testing.T) {
	Equal(t, Must(node("y = Conv x w").Window(1)), op.Window{
		Strides: []int64{1}, Dilations: []int64{1}, Pads: []int64{0, 0}, AutoPad: op.ExplicitPads,
	})
	Equal(t, Must(node("y = MaxPool x pads=1,1 auto_pad=VALID").Window(1)).Pads, []int64{0, 0})
	for attribute, mention := range map[string]string{
		"strides=1,1": "strides needs 1", "dilations=0,": "dilations", "pads=-1,0": "pads",
		"strides=2147483648,": "2^30", "auto_pad=SAME": "VALID",
	} {
		_, err := node("y = Conv x w " + attribute).Window(1)
		Refused(t, err, mention)
	}
}

func TestSlideSizesAndPadding(t *testing.T) {
	for attributes, want := range map[string][3]int{ // output, before and after, for a kernel of 2 over 5
		"strides=2,":                      {2, 0, 0},
		"strides=2, ceil_mode=1":          {3, 0, 0},
		"strides=2, ceil_mode=1 pads=1,1": {3, 1, 1},
		"dilations=3,":                    {2, 0, 0},
		"auto_pad=SAME_UPPER":             {5, 0, 1},
		"auto_pad=SAME_LOWER":             {5, 1, 0},
		"auto_pad=SAME_UPPER strides=5,":  {1, 0, 0},
	} {
		s := Must(node("y = MaxPool x "+attributes).Window(1)).Slide(0, 5, 2)
		Equal(t, [3]int{s.Out, s.Before, s.After}, want)
	}
}

func TestSpreadOnlyEverShortensTheFullOutput(t *testing.T) {
	spread := func(attributes string, kernel, extra, wanted int) [3]int {
		s := Must(node("y = ConvTranspose x w strides=2, "+attributes).Window(1)).TransposedSlide(0, 4, kernel, extra, wanted)
		return [3]int{s.In, s.Before, s.After}
	}
	Equal(t, spread("pads=1,2", 3, 1, -1), [3]int{7, 1, 2})
	Equal(t, spread("auto_pad=SAME_UPPER", 3, 0, -1), [3]int{8, 0, 1})
	Equal(t, spread("auto_pad=SAME_LOWER", 3, 0, -1), [3]int{8, 1, 0})
	Equal(t, spread("auto_pad=SAME_UPPER", 1, 0, -1), [3]int{7, 0, 0})
	Equal(t, spread("auto_pad=SAME_UPPER", 1, 1, -1), [3]int{8, 0, 0})
	Equal(t, spread("", 3, 0, 6), [3]int{6, 2, 1})
}

func TestTapsAndPositionsAreThoseInsideTheInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(least int) int { return rapid.IntRange(least, 6).Draw(t, "") }
		s := op.Slide{In: draw(0), Out: draw(1), Kernel: draw(1), Stride: draw(1), Dilation: draw(1), Before: draw(0)}
		for position := range s.Out {
			for tap := range s.Kernel {
				at := position*s.Stride + tap*s.Dilation - s.Before
				from, to := s.Taps(position)
				Equal(t, tap >= from && tap < to, at >= 0 && at < s.In)
				from, to = s.Positions(tap)
				Equal(t, position >= from && position < to, at >= 0 && at < s.In)
			}
		}
	})
}
