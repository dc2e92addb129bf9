package feed

import (
	"image"
	"image/color"
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// Image returns the first image of a given (not generated) input that has the shape of a batch of images. If any element is outside 0 to 1,
// all are rescaled to that range, which undoes most of a normalization.
func (in Input) Image() (image.Image, bool) {
	const minSide = 8
	a, isArray := in.Value.(*array.Array)
	if !isArray || in.IsGenerated || a.Rank() != 4 || a.Len() == 0 || !array.IsReal(a.Elem) {
		return nil, false
	}
	l, isImage := layoutOf(a.Type().Shape)
	if !isImage || min(a.Shape[l.height], a.Shape[l.width]) < minSide {
		return nil, false
	}
	values, strides := array.Data[float32](a.Range(0, a.Shape[1:].Len()).As(model.Float32)), a.Shape.Layout().Strides
	low, high, _ := simd.MinMax(values)
	if low >= 0 && high <= 1 {
		low, high = 0, 1
	}
	picture := image.NewRGBA(image.Rect(0, 0, a.Shape[l.width], a.Shape[l.height]))
	for y := range picture.Rect.Dy() {
		for x := range picture.Rect.Dx() {
			level := func(channel int) uint8 {
				v := values[y*strides[l.height]+x*strides[l.width]+channel%a.Shape[l.channel]*strides[l.channel]]
				if fraction := (v - low) / (high - low); fraction > 0 {
					return uint8(min(fraction, 1) * math.MaxUint8)
				}
				return 0
			}
			picture.SetRGBA(x, y, color.RGBA{level(0), level(1), level(2), math.MaxUint8})
		}
	}
	return picture, true
}
