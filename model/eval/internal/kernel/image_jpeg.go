package kernel

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/jpeg"
	"slices"

	"onnxtui/internal/base/op"
)

// ONNX expects the pixels that libjpeg gives. Go's decoder rounds its inverse DCT another way and does not expose the coefficients, so only
// its check of the frame header is used here. The terms are those of ITU-T T.81.

// The second bytes of markers.
const (
	baselineFrame, extendedFrame, progressiveFrame = 0xc0, 0xc1, 0xc2
	huffmanTables, firstRestart, lastRestart       = 0xc4, 0xd0, 0xd7
	endOfImage, startOfScan                        = 0xd9, 0xda
	quantizationTables, restartInterval            = 0xdb, 0xdd
)

// A jpegBlock is 8 by 8 quantized coefficients in zigzag order.
type jpegBlock [64]int16

type jpegComponent struct {
	id, table    byte
	across, down int // blocks in one minimum coded unit (MCU)
	stride       int // blocks in a row of the image
	blocks       []jpegBlock
	quantTable   *[64]int // nil until a scan has the component
	dc, ac       huffmanTable
	lastDC       int
}

type jpegDecoder struct {
	c                    *call
	rest                 []byte
	config               image.Config
	progressive          bool
	components           []*jpegComponent
	mcusAcross, mcusDown int
	restartAfter         int // MCUs
	quantTables          map[byte]*[64]int
	huffmanTables        map[byte]huffmanTable // by class and number
}

func decodeJPEG(c *call, file []byte) (image.Image, error) {
	const maxScans = 1000 // each may visit all blocks with a few bytes
	config, err := jpeg.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if config.ColorModel != color.YCbCrModel && config.ColorModel != color.GrayModel {
		c.unsupported("on a JPEG file that is stored as RGB or CMYK")
	}
	d := &jpegDecoder{c: c, rest: file[2:], config: config, quantTables: map[byte]*[64]int{}, huffmanTables: map[byte]huffmanTable{}}
	for scans := 0; ; {
		marker := d.nextMarker()
		if marker == endOfImage {
			return d.image(), nil
		}
		if marker >= firstRestart && marker <= lastRestart {
			continue
		}
		switch segment := d.take(&d.rest, bigEndian(d.take(&d.rest, 2))-2); marker {
		case baselineFrame, extendedFrame, progressiveFrame:
			d.progressive = marker == progressiveFrame
			d.readFrame(segment)
		case huffmanTables:
			d.readHuffmanTables(segment)
		case quantizationTables:
			d.readQuantTables(segment)
		case restartInterval:
			d.restartAfter = bigEndian(d.take(&segment, 2))
		case startOfScan:
			scans++
			d.require(scans <= maxScans, "it has more than 1000 scans")
			d.readScan(segment)
		}
	}
}

func (d *jpegDecoder) require(holds bool, cause string) {
	if !holds {
		d.c.fail("%s cannot be decoded as JPEG: %s", d.c.operand(0), cause)
	}
}

func (d *jpegDecoder) take(from *[]byte, n int) (taken []byte) {
	d.require(n >= 0 && n <= len(*from), "the file is truncated")
	taken, *from = (*from)[:n], (*from)[n:]
	return taken
}

func bigEndian(digits []byte) (n int) {
	for _, b := range digits {
		n = n<<8 | int(b)
	}
	return n
}

func (d *jpegDecoder) nextMarker() byte {
	for previous := byte(0); ; {
		b := d.take(&d.rest, 1)[0]
		if previous == 0xff && b != 0 && b != 0xff {
			return b
		}
		previous = b
	}
}

func (d *jpegDecoder) readFrame(segment []byte) {
	d.require(d.components == nil, "it has two frames")
	for field := range slices.Chunk(segment[6:], 3) {
		across, down := int(field[1]>>4), int(field[1]&15)
		d.components = append(d.components, &jpegComponent{id: field[0], across: across, down: down, table: field[2]})
	}
	luma := d.components[0]
	if len(d.components) == 1 {
		luma.across, luma.down = 1, 1
	}
	d.mcusAcross, d.mcusDown = unitsFor(d.config.Width, luma.across), unitsFor(d.config.Height, luma.down)
	for _, component := range d.components {
		component.stride = d.mcusAcross * component.across
		component.blocks = scratch[jpegBlock](d.c, component.stride, d.mcusDown*component.down)
	}
}

// unitsFor returns how many MCUs cover pixels, if each MCU has the given number of blocks.
func unitsFor(pixels, blocks int) int { return (pixels + 8*blocks - 1) / (8 * blocks) }

func (d *jpegDecoder) readQuantTables(segment []byte) {
	for len(segment) > 0 {
		header, steps := d.take(&segment, 1)[0], new([64]int)
		for i := range steps {
			steps[i] = bigEndian(d.take(&segment, 1+int(header>>4&1)))
		}
		d.quantTables[header&15] = steps
	}
}

func (d *jpegDecoder) readHuffmanTables(segment []byte) {
	for len(segment) > 0 {
		header := d.take(&segment, 17)
		var table huffmanTable
		for _, count := range header[1:] {
			table = append(table, d.take(&segment, int(count)))
		}
		d.huffmanTables[header[0]] = table
	}
}

var jpegSubsampling = map[[2]int]image.YCbCrSubsampleRatio{
	{1, 1}: image.YCbCrSubsampleRatio444, {2, 1}: image.YCbCrSubsampleRatio422, {2, 2}: image.YCbCrSubsampleRatio420,
	{1, 2}: image.YCbCrSubsampleRatio440, {4, 1}: image.YCbCrSubsampleRatio411, {4, 2}: image.YCbCrSubsampleRatio410,
}

func (d *jpegDecoder) image() image.Image {
	d.require(d.components != nil, "it has no frame")
	bounds, luma := image.Rect(0, 0, d.config.Width, d.config.Height), d.components[0]
	if len(d.components) == 1 {
		return &image.Gray{Pix: d.plane(luma), Stride: 8 * luma.stride, Rect: bounds}
	}
	cb, cr := d.components[1], d.components[2]
	ratio, known := jpegSubsampling[[2]int{luma.across / cb.across, luma.down / cb.down}]
	if !known {
		d.c.unsupported("on a JPEG file with this chroma subsampling")
	}
	return &image.YCbCr{
		Y: d.plane(luma), Cb: d.plane(cb), Cr: d.plane(cr),
		YStride: 8 * luma.stride, CStride: 8 * cb.stride, SubsampleRatio: ratio, Rect: bounds,
	}
}

// zigzag has the position of each coefficient in its block: diagonal by diagonal, up and down in turn.
var zigzag = slices.SortedFunc(slices.Values(op.AxisRange(0, 64)), func(a, b int) int {
	diagonal := a/8 + a%8
	return cmp.Or(diagonal-b/8-b%8, (a-b)*(diagonal%2*2-1))
})

func (d *jpegDecoder) plane(component *jpegComponent) []uint8 {
	d.require(component.quantTable != nil, "one of its components has no scan")
	pixels := scratch[uint8](d.c, len(component.blocks), 64)
	d.c.parallelFor(len(component.blocks), 1024, func(i int) {
		var block [64]int
		for k, v := range &component.blocks[i] {
			block[zigzag[k]] = int(v) * component.quantTable[k]
		}
		corner := pixels[i/component.stride*component.stride*64+i%component.stride*8:]
		for k, v := range inverseDCT(inverseDCT(block, 11), 18) {
			corner[k/8*8*component.stride+k%8] = uint8(min(max(v+128, 0), 255))
		}
	})
	return pixels
}

// dctBasis is 2^13 √2 cos((2x+1)uπ/16) for the first four x, with the rounding errors of libjpeg's factorization.
var dctBasis = [4][8]int{
	{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
	{8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
	{8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
	{8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
}

// inverseDCT transforms each column, shifts the results right by bits with rounding, and returns the columns as rows.
func inverseDCT(block [64]int, bits uint) (transposed [64]int) {
	for column := range 8 {
		for x, basis := range &dctBasis {
			even, odd := 1<<(bits-1), 0
			for u := 0; u < 8; u += 2 {
				even, odd = even+basis[u]*block[8*u+column], odd+basis[u+1]*block[8*u+8+column]
			}
			transposed[8*column+x], transposed[8*column+7-x] = (even+odd)>>bits, (even-odd)>>bits
		}
	}
	return transposed
}
