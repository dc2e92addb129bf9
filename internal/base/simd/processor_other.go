//go:build !amd64 && !arm64

package simd

import "unsafe"

func supported() []instructionSet { return nil }

func call(routine, unsafe.Pointer) { panic("simd: this processor has no routines") }
