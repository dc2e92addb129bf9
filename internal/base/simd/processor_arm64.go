package simd

import "unsafe"

var neon routines

func supported() []instructionSet { return []instructionSet{{"NEON", 4, 4, &neon}} }

//go:noescape
func call(r routine, arguments unsafe.Pointer)
