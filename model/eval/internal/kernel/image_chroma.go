package kernel

import (
	"image"
	"image/color"
)

// The decoders leave lossy images as planes of luma and chroma, and Go's own conversion repeats chroma samples.
// ONNX asks for them to be interpolated. The rounding here is that of libjpeg-turbo and libwebp.

// chromaNeighbours returns the sample that covers a pixel and the next nearest, along an axis that may have one sample for every two
// pixels.
func chromaNeighbours(pixel, size int, halved bool) (near, far int) {
	if !halved {
		return pixel, pixel
	}
	return pixel / 2, min(max(pixel/2+2*(pixel%2)-1, 0), (size-1)/2)
}

// smoothChroma weights the nearest samples 3 to 1 along each halved axis. It adds a rounding bias, in sixteenths, and rounds down.
func smoothChroma(m *image.YCbCr, x, y, sixteenths int) (cb, cr int) {
	both := m.SubsampleRatio == image.YCbCrSubsampleRatio420
	nearX, farX := chromaNeighbours(x, m.Rect.Dx(), both || m.SubsampleRatio == image.YCbCrSubsampleRatio422)
	nearY, farY := chromaNeighbours(y, m.Rect.Dy(), both || m.SubsampleRatio == image.YCbCrSubsampleRatio440)
	smooth := func(plane []uint8) int {
		row := func(y int) int { return 3*int(plane[y*m.CStride+nearX]) + int(plane[y*m.CStride+farX]) }
		return (3*row(nearY) + row(farY) + sixteenths) / 16
	}
	return smooth(m.Cb), smooth(m.Cr)
}

func clampedColor(r, g, b int) color.NRGBA {
	clamp := func(v int) uint8 { return uint8(min(max(v, 0), 255)) }
	return color.NRGBA{R: clamp(r), G: clamp(g), B: clamp(b)}
}

// jpegPixel converts from the full range, with 16 bits of fraction. Halves round up and down at alternate pixels.
func jpegPixel(m *image.YCbCr, x, y int) color.NRGBA {
	stored, wide := m.YCbCrAt(x, y), m.Rect.Dx() > 4
	luma, cb, cr := int(stored.Y)<<16+1<<15, int(stored.Cb), int(stored.Cr)
	switch {
	case m.SubsampleRatio == image.YCbCrSubsampleRatio420 && wide:
		cb, cr = smoothChroma(m, x, y, 8-x%2)
	case m.SubsampleRatio == image.YCbCrSubsampleRatio422 && wide:
		cb, cr = smoothChroma(m, x, y, 4+4*(x%2))
	case m.SubsampleRatio == image.YCbCrSubsampleRatio440:
		cb, cr = smoothChroma(m, x, y, 4+4*(y%2))
	}
	cb, cr = cb-128, cr-128
	return clampedColor((luma+91881*cr)>>16, (luma-22554*cb-46802*cr)>>16, (luma+116130*cb)>>16)
}

// webPPixel converts from the limited range of ITU-R BT.601, with 6 bits of fraction.
func webPPixel(m *image.YCbCr, x, y int) color.NRGBA {
	luma := int(m.Y[m.YOffset(x, y)]) * 19077 >> 8
	cb, cr := smoothChroma(m, x, y, 8)
	return clampedColor((luma+cr*26149>>8-14234)>>6, (luma-cb*6419>>8-cr*13320>>8+8708)>>6, (luma+cb*33050>>8-17685)>>6)
}
