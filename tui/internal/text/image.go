package text

import (
	"image"
	"image/color"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"onnxtui/themes"
)

// Image draws an opaque image of an even height, with two pixels in a cell.
func Image(img *image.RGBA) (lines []Line) {
	for y := img.Rect.Min.Y; y < img.Rect.Max.Y; y += 2 {
		var l Line
		for x := img.Rect.Min.X; x < img.Rect.Max.X; x++ {
			style := spanStyle{role: themes.Plain, pixels: [2]color.RGBA{img.RGBAAt(x, y), img.RGBAAt(x, y+1)}}
			l = append(l, span{text: "▀", width: 1, spanStyle: style})
		}
		lines = append(lines, l)
	}
	return lines
}

func (s spanStyle) hasPixels() bool { return s.pixels[0].A != 0 }

// pixelCodes is not cached like the codes of other styles, because there are too many colours.
func (s spanStyle) pixelCodes() string {
	return ansi.Style{}.ForegroundColor(s.pixels[0]).BackgroundColor(s.pixels[1]).String()
}

// pixelShades replaces the colours by a shade of the same brightness.
func (s span) pixelShades() string {
	brightness := (int(color.GrayModel.Convert(s.pixels[0]).(color.Gray).Y) + int(color.GrayModel.Convert(s.pixels[1]).(color.Gray).Y)) / 2
	return strings.Repeat(shades[brightness*len(shades)/256], s.width)
}
