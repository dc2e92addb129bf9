package kernel

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"regexp"
	"slices"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"onnxtui/internal/base/array"
)

func imageKernels() family {
	return family{
		"ImageDecoder": imageDecoderKernel, "Crop": crop,
		"ImageScaler": floatKernel(imageScaler[float32], imageScaler[float64]),
	}
}

func imageScaler[T array.Float](c *call) {
	x, scale := as[T](c, c.inOfRank(0, 4)), T(c.Float("scale"))
	bias := tensor[float64]{data: []float64{0}}
	if given := numbersAttribute[float64](c, "bias", x.shape[1], 0); len(given) > 0 {
		bias = tensor[float64]{alongAxis(len(given), 1, 4), given}
	}
	c.setResult(0, zipEach(c, x, bias, func(v T, bias float64) T { return scale*v + T(bias) }))
}

// crop takes a border as left, top, right and bottom. If the attribute scale is given, it is the result's height and width, and replaces
// the right and bottom borders.
func crop(c *call) {
	x, border, size := c.inOfRank(0, 4), array.ShapeOf(numbersAttribute[int64](c, "border", 4)), numbersAttribute[int64](c, "scale", 2, 0)
	view := x.Shape.Layout()
	for i, whole := range x.Shape[2:] {
		before, after := border[1-i], border[3-i]
		c.require(min(before, after) >= 0 && after <= whole-before, "its border %s does not fit %s", border, c.operand(0))
		kept := whole - before - after
		if len(size) > 0 {
			kept = int(size[i])
		}
		c.require(kept >= 0 && kept <= whole-before, "its scale %v and border %s do not fit %s", size, border, c.operand(0))
		view = view.Sliced(2+i, before, kept, 1)
	}
	c.set(0, c.view(x, view))
}

// An imageFormat is a kind of image file. Its functions are nil if it has no decoder.
type imageFormat struct {
	name   string
	start  string // a pattern for the first bytes, in which each byte is one character
	config func(io.Reader) (image.Config, error)
	decode imageDecoder
}

var imageFormats = []imageFormat{
	{"PNG", `^\x89PNG`, png.DecodeConfig, cancellable(png.Decode)},
	{"JPEG", `^\xff\xd8`, jpeg.DecodeConfig, decodeJPEG},
	{"GIF", `^GIF8`, gif.DecodeConfig, cancellable(gif.Decode)},
	{"BMP", `^BM`, bmp.DecodeConfig, cancellable(bmp.Decode)},
	{"TIFF", `^(II\*\x00|MM\x00\*)`, tiff.DecodeConfig, cancellable(tiff.Decode)},
	{"WebP", `(?s)^RIFF....WEBP`, webp.DecodeConfig, cancellable(webp.Decode)},
	{"PNM", `^P[1-6]`, decodePNMConfig, cancellable(decodePNM)},
	{"JPEG 2000", `^(\x00\x00\x00\x0cjP|\xff\x4f\xff\x51)`, nil, nil},
}

func (c *call) imageFormat(file []byte) imageFormat {
	var start []rune
	for _, b := range file[:min(len(file), 12)] {
		start = append(start, rune(b))
	}
	i := slices.IndexFunc(imageFormats, func(f imageFormat) bool { return regexp.MustCompile(f.start).MatchString(string(start)) })
	c.require(i >= 0, "%s is not a PNG, JPEG, GIF, BMP, TIFF, WebP or PNM file", c.operand(0))
	if imageFormats[i].decode == nil {
		c.unsupported("on a " + imageFormats[i].name + " file")
	}
	return imageFormats[i]
}

type imageDecoder func(c *call, file []byte) (image.Image, error)

func cancellable(decode func(io.Reader) (image.Image, error)) imageDecoder {
	return func(c *call, file []byte) (image.Image, error) {
		return decode(pollingReader{c, bytes.NewReader(file)})
	}
}

// A pollingReader ends the kernel if the run is cancelled.
type pollingReader struct {
	c *call
	io.Reader
}

func (r pollingReader) Read(p []byte) (int, error) {
	r.c.checkCancelled()
	return r.Reader.Read(p)
}

// imageDecoderKernel fails with the cause where the specification asks for an empty tensor, because a decoder also fails on
// valid files that it does not support.
func imageDecoderKernel(c *call) {
	file, layout := as[uint8](c, c.inOfRank(0, 1)).data, c.enumAttribute("pixel_format", "RGB", "BGR", "Grayscale")
	format, channels := c.imageFormat(file), 3
	if layout == "Grayscale" {
		channels = 1
	}
	config, err := format.config(bytes.NewReader(file))
	c.require(err == nil, "%s cannot be decoded as %s: %w", c.operand(0), format.name, err)
	const decoderBytesPerPixel = 16 // an interlaced PNG of 16 bits is held twice
	c.reserve(int64(min(array.Shape{config.Height, config.Width, decoderBytesPerPixel + channels}.Len(), 1<<60)))
	decoded, err := format.decode(c, file)
	c.require(err == nil, "%s cannot be decoded as %s: %w", c.operand(0), format.name, err)
	if decoded.Bounds() != image.Rect(0, 0, config.Width, config.Height) {
		c.unsupported("on a " + format.name + " file whose first frame does not fill the image")
	}
	y, pixel := zeroTensor[uint8](c, config.Height, config.Width, channels), pixelReader(c, decoded, format.name == "WebP")
	c.parallelFor(len(y.data)/channels, 64, func(i int) {
		switch p, out := pixel(i%config.Width, i/config.Width), y.row(i, channels); layout {
		case "RGB":
			out[0], out[1], out[2] = p.R, p.G, p.B
		case "BGR":
			out[0], out[1], out[2] = p.B, p.G, p.R
		default:
			out[0] = uint8((19595*int(p.R) + 38470*int(p.G) + 7471*int(p.B) + 1<<15) >> 16) // the luma of ITU-R BT.601
		}
	})
	c.set(0, y.array())
}

// pixelReader returns the colours of an image as they are stored, whatever their alpha.
func pixelReader(c *call, decoded image.Image, isWebP bool) func(x, y int) color.NRGBA {
	switch planes := decoded.(type) {
	case *image.NYCbCrA:
		return pixelReader(c, &planes.YCbCr, isWebP)
	case *image.YCbCr:
		if isWebP {
			return func(x, y int) color.NRGBA { return webPPixel(planes, x, y) }
		}
		return func(x, y int) color.NRGBA { return jpegPixel(planes, x, y) }
	case *image.CMYK:
		c.unsupported("on a CMYK image")
	}
	return func(x, y int) color.NRGBA {
		stored := decoded.At(x, y)
		if deep, ok := stored.(color.NRGBA64); ok {
			return color.NRGBA{R: uint8(deep.R >> 8), G: uint8(deep.G >> 8), B: uint8(deep.B >> 8)}
		}
		return color.NRGBAModel.Convert(stored).(color.NRGBA)
	}
}
