package kernel

import "slices"

// A huffmanTable lists the symbols that have codes of each length from 1 to 16.
type huffmanTable [][]byte

// A jpegScan codes some bits of a band of coefficients. A sequential file has all bits of all 64 in one scan.
type jpegScan struct {
	*jpegDecoder
	first, last int
	refines     bool  // an earlier scan had the higher bits
	lowBit      int16 // as a power of two

	current  byte
	bitsLeft int
	eobRun   int // how many more blocks have no new coefficient in the band
}

func (d *jpegDecoder) readScan(header []byte) {
	var components []*jpegComponent
	for field := range slices.Chunk(d.take(&header, 2*bigEndian(d.take(&header, 1))), 2) {
		i := slices.IndexFunc(d.components, func(component *jpegComponent) bool { return component.id == field[0] })
		d.require(i >= 0 && !slices.Contains(components, d.components[i]), "a scan has a component twice, or one that the frame lacks")
		component := d.components[i]
		component.dc, component.ac = d.huffmanTables[field[1]>>4], d.huffmanTables[16|field[1]&15]
		component.quantTable = d.quantTables[component.table]
		d.require(component.quantTable != nil, "it lacks a quantization table")
		components = append(components, component)
	}
	band, s := d.take(&header, 3), jpegScan{jpegDecoder: d, last: 63, lowBit: 1}
	if d.progressive {
		s.first, s.last, s.refines, s.lowBit = int(band[0]), int(band[1]), band[2]>>4 != 0, 1<<(band[2]&15)
	}
	d.require(len(components) > 0 && s.first <= s.last && s.last < 64, "a scan has no coefficients")
	if len(components) == 1 {
		s.readNonInterleaved(components[0])
	} else {
		s.readInterleaved(components)
	}
}

// readNonInterleaved reads only the blocks that hold pixels, and not those that fill up an MCU.
func (s *jpegScan) readNonInterleaved(component *jpegComponent) {
	luma := s.components[0]
	across, down := unitsFor(s.config.Width*component.across, luma.across), unitsFor(s.config.Height*component.down, luma.down)
	s.eachUnit(across*down, func(i int) { s.readBlock(component, i%across, i/across) })
}

func (s *jpegScan) readInterleaved(components []*jpegComponent) {
	s.eachUnit(s.mcusAcross*s.mcusDown, func(mcu int) {
		for _, component := range components {
			left, top := mcu%s.mcusAcross*component.across, mcu/s.mcusAcross*component.down
			for i := range component.across * component.down {
				s.readBlock(component, left+i%component.across, top+i/component.across)
			}
		}
	})
}

func (s *jpegScan) eachUnit(n int, read func(i int)) {
	s.c.serialFor(n, 1024, func(i int) {
		restarts := i > 0 && s.restartAfter > 0 && i%s.restartAfter == 0
		if restarts {
			s.require(int(s.nextMarker()) == firstRestart+(i/s.restartAfter-1)%8, "it lacks a restart marker")
		}
		if restarts || i == 0 {
			s.bitsLeft, s.eobRun = 0, 0
			for _, component := range s.components {
				component.lastDC = 0
			}
		}
		read(i)
	})
}

func (s *jpegScan) bits(n int) (v int) {
	for range n {
		if s.bitsLeft == 0 {
			s.current, s.bitsLeft = s.take(&s.rest, 1)[0], 8
			s.require(s.current != 0xff || s.take(&s.rest, 1)[0] == 0, "a scan is truncated")
		}
		s.bitsLeft--
		v = v<<1 | int(s.current>>s.bitsLeft&1)
	}
	return v
}

// signed reads a number of n bits. The lower half of the range encodes negative numbers.
func (s *jpegScan) signed(n int) int {
	v := s.bits(n)
	if 2*v < 1<<n {
		return v + 1 - 1<<n
	}
	return v
}

// symbol returns the two halves of the next symbol: a run of zeros, and the number of bits of the coefficient after them.
func (s *jpegScan) symbol(table huffmanTable) (run, size int) {
	index := 0 // among the codes of the current length
	for _, symbols := range table {
		if index = 2*index + s.bits(1); index < len(symbols) {
			return int(symbols[index] >> 4), int(symbols[index] & 15)
		}
		index -= len(symbols)
	}
	s.require(false, "a scan has a code that is in no Huffman table")
	return 0, 0
}

func (s *jpegScan) readBlock(component *jpegComponent, x, y int) {
	block, k := &component.blocks[y*component.stride+x], max(s.first, 1)
	switch {
	case s.first == 0 && s.refines:
		block[0] |= int16(s.bits(1)) * s.lowBit
	case s.first == 0:
		_, size := s.symbol(component.dc)
		component.lastDC += s.signed(size)
		block[0] = int16(component.lastDC) * s.lowBit
	}
	for ; k <= s.last && s.eobRun == 0; k++ {
		run, size := s.symbol(component.ac)
		if size == 0 && run < 15 {
			s.eobRun = 1<<run + s.bits(run)
			break
		}
		value := int16(s.signed(size)) * s.lowBit
		if k = s.skipZeros(block, k, run); size > 0 {
			s.require(k <= s.last, "a block has too many coefficients")
			block[k] = value
		}
	}
	if s.eobRun > 0 {
		s.skipZeros(block, k, len(block))
		s.eobRun--
	}
}

// skipZeros returns the position of the zero that follows a run of zeros. On the way, it refines the coefficients that are not zero.
func (s *jpegScan) skipZeros(block *jpegBlock, k, run int) int {
	if !s.refines {
		return k + run
	}
	for ; k <= s.last && (run > 0 || block[k] != 0); k++ {
		if block[k] == 0 {
			run--
		} else if s.bits(1) == 1 {
			block[k] += min(max(block[k], -1), 1) * s.lowBit
		}
	}
	return k
}
