package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func signalRules() family {
	return family{
		"DFT":  dft,
		"STFT": stft,
		"BlackmanWindow HammingWindow HannWindow": func(c *call) {
			c.setElem(0, model.Elem(c.int("output_datatype")))
			c.setShape(0, c.scalarInt(0))
		},
		"MelWeightMatrix": func(c *call) {
			c.setElem(0, model.Elem(c.int("output_datatype")))
			c.setShape(0, oneSidedLength(c.scalarInt(1)), c.scalarInt(0))
		},
	}
}

var two = dim.Const(2)

func oneSidedLength(length dim.Expr) dim.Expr { return dim.Div(length, two).Plus(1) }

func dftAxis(c *call) int {
	given := dim.Const(c.intOr("axis", -2))
	if c.hasInput(2) {
		given = c.scalarInt(2)
	}
	return c.axes(shape{given}, c.rank(0))[0]
}

func dft(c *call) {
	out := c.shapeOfMinRank(0, 2)
	toReal := c.flag("inverse") && c.flag("onesided")
	parts := two
	if toReal {
		parts = one
	}
	out[len(out)-1] = parts
	if !c.hasInput(1) && !c.flag("onesided") {
		c.setShape(0, out...)
		return
	}
	c.setShape(0, append(make(shape, len(out)-1), parts)...)
	length := &out[dftAxis(c)]
	switch {
	case c.hasInput(1):
		*length = c.scalarInt(1)
	case toReal:
		*length = length.Plus(-1).Times(2)
	}
	if c.flag("onesided") && !toReal {
		*length = oneSidedLength(*length)
	}
	c.setShape(0, out...)
}

func stft(c *call) {
	in, frame := c.shapeOfMinRank(0, 2), c.scalarInt(3)
	if c.hasInput(2) && !frame.Known() {
		frame = c.shapeOfRank(2, 1)[0]
	}
	bins := frame
	if c.flag("onesided") {
		bins = oneSidedLength(frame)
	}
	c.setShape(0, in[0], dim.Div(dim.Sub(in[1], frame), c.scalarInt(1)).Plus(1), bins, two)
}
