package feed

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"math"
	"strings"

	"github.com/disintegration/imaging"
	"golang.org/x/image/draw"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// An imageLayout says which axes of an input hold an image. The image is repeated along any other axis.
type imageLayout struct {
	name                   string
	channel, height, width int // the channel is -1 if there is no such axis
}

// layoutOf finds an image's axes. The channel axis has 1, 3 or 4 channels, or is dynamic. Up to rank 3, there may be no channel axis.
func layoutOf(shape []model.Dim) (imageLayout, bool) {
	rank := len(shape)
	if rank < 2 {
		return imageLayout{}, false
	}
	batch := strings.Repeat("N", max(rank-3, 0))
	first, last := imageLayout{batch + "CHW", rank - 3, rank - 2, rank - 1}, imageLayout{batch + "HWC", rank - 1, rank - 3, rank - 2}
	has := func(l imageLayout, counts ...int64) bool {
		for _, count := range counts {
			if rank > 2 && shape[l.channel] == model.Fixed(count) {
				return true
			}
		}
		return false
	}
	switch {
	case has(first, 3):
		return first, true
	case has(last, 3):
		return last, true
	case has(first, 1, 4):
		return first, true
	case has(last, 1, 4):
		return last, true
	case rank <= 3:
		return imageLayout{strings.Repeat("N", rank-2) + "HW", -1, rank - 2, rank - 1}, true
	case isDynamic(shape[first.channel]):
		return first, true
	}
	return last, isDynamic(shape[last.channel])
}

func (b *builder) readImage(in *inputState, path string) error {
	declared := tensorType(in.Type)
	if !declared.Ranked {
		declared.Shape = make([]model.Dim, 4)
	}
	layout, isImage := layoutOf(declared.Shape)
	if elem := declared.Elem; !isImage || !elem.IsFloat() && elem != model.Uint8 && elem != model.Int32 && elem != model.Int64 {
		return fmt.Errorf("the model takes %s, which is not an image of 1, 3 or 4 channels; give a .npy file", in.Type)
	}
	picture, err := b.decodeImage(path)
	if err != nil {
		return err
	}
	size, source := picture.Bounds().Size(), in.source
	in.imageSizes = map[int]int{layout.height: size.Y, layout.width: size.X, layout.channel: 3}
	in.fill = func(spec tensorSpec) (*array.Array, string, error) {
		a, how, err := layout.render(picture, spec.elem, spec.shape)
		return a, source + ", " + how, err
	}
	return nil
}

func (b *builder) decodeImage(path string) (image.Image, error) {
	file, err := b.readFile(path)
	if err != nil {
		return nil, err
	}
	var picture image.Image
	config, format, err := image.DecodeConfig(bytes.NewReader(file))
	if err == nil && format != "png" && format != "jpeg" {
		err = fmt.Errorf("it is in the format %s", format)
	}
	if err == nil {
		if err := b.checkMemory(path, array.BytesFor(model.Float32, array.Shape{config.Height, config.Width, 4})); err != nil {
			return nil, err
		}
		picture, err = imaging.Decode(bytes.NewReader(file), imaging.AutoOrientation(true)) // phones store photos rotated
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as a PNG or JPEG image (%w); save it again as one", path, err)
	}
	return picture, nil
}

var channelNames = map[int]string{1: "grey", 3: "RGB", 4: "RGBA"}

// render returns the picture as an array, and describes how the picture was converted.
func (l imageLayout) render(picture image.Image, elem model.Elem, shape array.Shape) (*array.Array, string, error) {
	channels, size := 1, image.Pt(shape[l.width], shape[l.height])
	view := array.Layout{Shape: shape, Strides: make([]int, len(shape))}
	view.Strides[l.height], view.Strides[l.width] = size.X, 1
	if l.channel >= 0 {
		channels, view.Strides[l.channel] = shape[l.channel], size.X*size.Y
	}
	if channelNames[channels] == "" {
		return nil, "", fmt.Errorf("an image cannot have %d channels", channels)
	}
	var values []float32
	for _, plane := range planesOf(picture, channels) {
		resized := image.NewGray16(image.Rectangle{Max: size})
		draw.BiLinear.Scale(resized, resized.Rect, plane, plane.Rect, draw.Src, nil)
		for i := range size.X * size.Y {
			level := float64(resized.Gray16At(i%size.X, i/size.X).Y) / math.MaxUint16
			if !elem.IsFloat() {
				level = math.Round(level * math.MaxUint8)
			}
			values = append(values, float32(level))
		}
	}
	how := channelNames[channels] + ", " + l.name + ", 0 to 255"
	if elem.IsFloat() {
		how = channelNames[channels] + ", " + l.name + ", 0 to 1"
	}
	if own := picture.Bounds().Size(); own != size {
		how = fmt.Sprintf("resized from %d×%d to %d×%d, %s", own.X, own.Y, size.X, size.Y, how)
	}
	return array.Of(values, len(values)).View(view).As(elem), how, nil
}

// planesOf splits a picture into channels. Transparency is a channel of its own, and never darkens the others.
func planesOf(picture image.Image, channels int) []*image.Gray16 {
	bounds, planes := picture.Bounds(), make([]*image.Gray16, channels)
	for i := range planes {
		planes[i] = image.NewGray16(bounds)
	}
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			c := unpremultiplied(picture.At(x, y))
			levels := [...]uint16{c.R, c.G, c.B, c.A}
			if c.A = math.MaxUint16; channels == 1 {
				levels[0] = color.Gray16Model.Convert(c).(color.Gray16).Y
			}
			for i, plane := range planes {
				plane.SetGray16(x, y, color.Gray16{Y: levels[i]})
			}
		}
	}
	return planes
}

// unpremultiplied keeps the colour of a transparent pixel, which the standard library's conversion loses.
func unpremultiplied(c color.Color) color.NRGBA64 {
	if c, ok := c.(color.NRGBA); ok {
		const widen = 0x101
		return color.NRGBA64{R: uint16(c.R) * widen, G: uint16(c.G) * widen, B: uint16(c.B) * widen, A: uint16(c.A) * widen}
	}
	return color.NRGBA64Model.Convert(c).(color.NRGBA64)
}
