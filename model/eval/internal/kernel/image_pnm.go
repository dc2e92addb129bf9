package kernel

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"strings"
)

// A pnmReader reads the Netpbm formats. P1, P2 and P3 are a bitmap, grey and colour in decimal; P4, P5 and P6 are those in binary.
type pnmReader struct {
	*bufio.Reader
	kind                    int
	width, height, maxValue int
	bits                    byte  // of a binary bitmap's current byte
	err                     error // the first; after it, all reads give zero
}

func readPNMHeader(from io.Reader) *pnmReader {
	r := &pnmReader{Reader: bufio.NewReader(from), maxValue: 1}
	r.next() // P
	r.kind, r.width, r.height = int(r.next()-'0'), r.number(false), r.number(false)
	if !r.isBitmap() {
		r.maxValue = r.number(false)
	}
	if r.err == nil && (r.maxValue < 1 || r.maxValue > math.MaxUint16 || r.width == 0 || r.height == 0) {
		r.err = fmt.Errorf("an image cannot have %d by %d pixels with values up to %d", r.width, r.height, r.maxValue)
	}
	return r
}

func (r *pnmReader) isBitmap() bool { return r.kind%3 == 1 }

func (r *pnmReader) next() (b byte) {
	if r.err == nil {
		b, r.err = r.ReadByte()
	}
	return b
}

// number reads a decimal number and the one whitespace after it, or else a single digit. A comment counts as whitespace.
func (r *pnmReader) number(oneDigit bool) (n int) {
	for digits := 0; r.err == nil; {
		switch b := r.next(); {
		case errors.Is(r.err, io.EOF) && digits > 0:
			r.err = nil
			return n
		case r.err != nil:
		case b >= '0' && b <= '9' && digits < 9:
			if n, digits = 10*n+int(b-'0'), digits+1; oneDigit {
				return n
			}
		case strings.IndexByte("# \t\n\v\f\r", b) < 0:
			r.err = fmt.Errorf("it has %q where a number of up to 9 digits should be", b)
		default:
			for inComment := b == '#'; inComment && r.err == nil; inComment = b != '\n' && b != '\r' {
				b = r.next()
			}
			if digits > 0 {
				return n
			}
		}
	}
	return 0
}

// sample reads the next value, which belongs to the given column, and scales it to a byte.
func (r *pnmReader) sample(column int) uint8 {
	var v int
	switch {
	case r.kind <= 3:
		v = r.number(r.isBitmap())
	case r.isBitmap():
		if column%8 == 0 {
			r.bits = r.next()
		}
		v = int(r.bits >> (7 - column%8) & 1)
	case r.maxValue > math.MaxUint8:
		v = int(r.next())<<8 | int(r.next())
	default:
		v = int(r.next())
	}
	if v > r.maxValue && r.err == nil {
		r.err = fmt.Errorf("it has the value %d, and its header allows up to %d", v, r.maxValue)
	}
	if r.isBitmap() { // 1 is black
		v = 1 - v
	}
	return uint8(math.RoundToEven(float64(v) / float64(r.maxValue) * math.MaxUint8))
}

func decodePNMConfig(from io.Reader) (image.Config, error) {
	r := readPNMHeader(from)
	return image.Config{ColorModel: color.NRGBAModel, Width: r.width, Height: r.height}, r.err
}

// decodePNM allocates an image of the size in the header, so the caller must first check that size.
func decodePNM(from io.Reader) (image.Image, error) {
	r := readPNMHeader(from)
	m := image.NewNRGBA(image.Rect(0, 0, r.width, r.height))
	for i := 0; i < r.width*r.height && r.err == nil; i++ {
		x, first := i%r.width, r.sample(i%r.width)
		pixel := color.NRGBA{R: first, G: first, B: first, A: math.MaxUint8}
		if r.kind%3 == 0 {
			pixel.G, pixel.B = r.sample(x), r.sample(x)
		}
		m.SetNRGBA(x, i/r.width, pixel)
	}
	if errors.Is(r.err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	return m, r.err
}
