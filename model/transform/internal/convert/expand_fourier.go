package convert

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func fourierExpansions() map[string]rule {
	return map[string]rule{"STFT": unaryInFloat32(stftByMatMul), "DFT": unaryInFloat32(dftByMatMul)}
}

// dftByMatMul moves the signal axis next to the real/imaginary axis, and multiplies by the DFT matrix.
func dftByMatMul(n *node, signal string) string {
	axis, rank := n.int("axis"), n.rank(signal)
	if _, isAttribute := n.schema.Attribute("axis"); !isAttribute {
		axis = append(n.requireInts(2), -2)[0]
	}
	if axis = n.normalizeAxis(axis, rank); axis > rank-2 || n.flag("inverse") && n.flag("onesided") {
		n.refuse("is a one-sided inverse or transforms the last axis, which older operators cannot express")
	}
	swap := op.Range(0, rank)
	swap[axis], swap[rank-2] = rank-2, axis
	swapped := func(x string) string {
		if slices.IsSorted(swap) {
			return x
		}
		return n.transpose(x, swap...)
	}
	dft := dftParams{isInverse: n.flag("inverse"), isOneSided: n.flag("onesided")}
	dft.parts = n.staticDim(signal, -1, "to know whether its signal is complex")
	if n.hasInput(1) {
		dft.length = n.requireInts(1)[0]
		growth := n.apply("Sub", n.vector(dft.length), n.dimSize(signal, axis))
		signal = n.apply("Pad", signal, n.concat(0, n.vector(0), growth), "", n.vector(axis))
	} else {
		dft.length = n.staticDim(signal, axis, "the length of its signal")
	}
	return swapped(n.applyDFT(swapped(signal), rank-2, dft))
}

// stftByMatMul gathers the frames, and multiplies them by the matrix of the Fourier transform.
func stftByMatMul(n *node, signal string) string {
	var length int64
	switch {
	case n.hasInput(3):
		length = n.requireInts(3)[0]
	case n.hasInput(2):
		length = n.staticDim(n.in(2), 0, "the length of its window")
	default:
		length = n.staticDim(signal, 1, "the length of its signal")
	}
	parts := int64(1)
	if n.rank(signal) == 3 {
		parts = n.staticDim(signal, 2, "to know whether its signal is complex")
	}
	end := n.addInt(n.toScalar(n.dimSize(signal, 1)), 1-length)
	starts := n.apply("Range", n.scalar(0), end, n.toScalar(n.cast(n.in(1), model.Int64)))
	frames := n.gather(n.reshape(signal, 0, 0, parts), n.apply("Add", n.unsqueeze(starts, 1), n.progression(0, 1, length)), 1)
	if n.hasInput(2) {
		frames = n.apply("Mul", frames, n.unsqueeze(n.cast(n.in(2), n.elem(signal)), 1))
	}
	return n.applyDFT(frames, 2, dftParams{length: length, parts: parts, isOneSided: n.flag("onesided")})
}

// dftParams describes a discrete Fourier transform. parts is 1 for real samples and 2 for complex samples.
type dftParams struct {
	length, parts         int64
	isInverse, isOneSided bool
}

// applyDFT transforms a tensor of shape [leading axes…, samples, parts]. The DFT matrix has a row for each part of each sample, and two
// columns, real and imaginary, for each frequency bin.
func (b *builder) applyDFT(x string, leading int64, dft dftParams) string {
	const maxLength = 2048 // the float32 matrix for this length takes 16 to 64 MiB
	if dft.length > maxLength || dft.parts > 2 {
		patch.Refuse("transforms %d samples, for which the matrix that would replace it is too large", dft.length)
	}
	bins, turn, scale := dft.length, 2*math.Pi, 1.0
	if dft.isOneSided {
		bins = dft.length/2 + 1
	}
	if dft.isInverse {
		turn, scale = -turn, 1/float64(dft.length)
	}
	var entries []float64
	for sample := range dft.length {
		for part := range dft.parts {
			for bin := range bins {
				sin, cos := math.Sincos(turn*float64(sample*bin%dft.length)/float64(dft.length) - float64(part)*math.Pi/2)
				entries = append(entries, scale*cos, -scale*sin)
			}
		}
	}
	copied := make([]int64, leading)
	rows := b.reshape(x, append(copied, dft.length*dft.parts)...)
	matrix := b.typedConstant(b.elem(x), entries, dft.length*dft.parts, bins*2)
	products := b.apply("MatMul", rows, matrix)
	return b.reshape(products, append(copied, bins, 2)...)
}
