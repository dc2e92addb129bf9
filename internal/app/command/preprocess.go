package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
	"onnxtui/model/edit"
)

// The mean and the std of ImageNet's red, green and blue, on a scale from 0 to 1.
const (
	ImageNetMean = "0.485,0.456,0.406"
	ImageNetStd  = "0.229,0.224,0.225"
)

func preprocessCommand(input Arg) Command {
	return Command{
		Name: "input preprocess", Args: []Arg{input}, run: onPort(preprocess),
		Summary: "Make an input accept raw images; the model then sees (channels × scale − mean) / std",
		Example: "input preprocess input type=uint8 layout=nhwc scale=1/255 mean=" + ImageNetMean + " std=" + ImageNetStd,
		Options: []Arg{
			{Name: "type", Summary: "the element type that callers give, such as uint8", Values: elemNames},
			{Name: "layout", Summary: "the caller's layout: nhwc or nchw", Values: suggestFixed("nhwc", "nchw")},
			{Name: "channels", Summary: "bgr swaps red and blue", Values: suggestFixed("bgr", "rgb")},
			{Name: "scale", Summary: "a number or a fraction", Values: suggestFixed("1/255")},
			{Name: "mean", Summary: "one number, or one for each channel in the model's order", Values: suggestFixed(ImageNetMean)},
			{Name: "std", Summary: "like mean", Values: suggestFixed(ImageNetStd)},
		},
	}
}

func preprocess(in model.Value, l Line) (Result, error) {
	p, err := l.preprocessing()
	if err != nil {
		return Result{}, err
	}
	edited, err := p.Apply(in)
	result := portChanged(in, edited)
	isFraction := func(x float64) bool { return x > 0 && x < 1 }
	if p.Type == model.Uint8 && p.Scale == 0 && (slices.ContainsFunc(p.Mean, isFraction) || slices.ContainsFunc(p.Std, isFraction)) {
		result.Notes = []string{"Warning: The pixels stay from 0 to 255, but mean and std seem meant for 0 to 1. If so, add scale=1/255."}
	}
	return result, err
}

var layouts = map[string]edit.Layout{
	"nhwc": edit.ChannelsLast, "hwc": edit.ChannelsLast, "nchw": edit.ChannelsFirst, "chw": edit.ChannelsFirst,
}

func (l Line) preprocessing() (p edit.Preprocessing, err error) {
	if len(l.Options) == 0 {
		return p, errors.New("say what callers give, as in type=uint8 layout=nhwc scale=1/255")
	}
	for _, o := range l.Options {
		var isKnown bool
		switch word := strings.ToLower(strings.TrimSpace(o.Value)); o.Key {
		case "type":
			p.Type, err = ParseElem(word)
		case "layout":
			if p.Layout, isKnown = layouts[word]; !isKnown {
				err = fmt.Errorf("layout is nhwc or nchw, not %q", o.Value)
			}
		case "channels":
			if p.SwapsRedAndBlue, isKnown = map[string]bool{"bgr": true, "rgb": false}[word]; !isKnown {
				err = fmt.Errorf("channels is bgr or rgb, not %q", o.Value)
			}
		case "scale":
			if p.Scale, err = parseFraction(word); err != nil || p.Scale == 0 {
				err = fmt.Errorf("scale is one number other than 0, such as 0.5 or 1/255, and not %q", o.Value)
			}
		case "mean":
			p.Mean, err = parseEach(o.Key, splitList(word), parseFraction)
		case "std":
			p.Std, err = parseEach(o.Key, splitList(word), parseFraction)
		}
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

// parseFraction reads a number, or two with a slash between.
func parseFraction(text string) (float64, error) {
	numeratorText, denominatorText, isFraction := strings.Cut(text, "/")
	if !isFraction {
		denominatorText = "1"
	}
	numerator, err := strconv.ParseFloat(strings.TrimSpace(numeratorText), 64)
	denominator, denominatorErr := strconv.ParseFloat(strings.TrimSpace(denominatorText), 64)
	return numerator / denominator, cmp.Or(err, denominatorErr)
}
