package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var avx512, avx2 routines

// supported lists this processor's instruction sets, best first.
func supported() (sets []instructionSet) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		sets = append(sets, instructionSet{"AVX-512", 16, 4, &avx512})
	}
	return append(sets, instructionSet{"AVX2", 8, 2, &avx2})
}

//go:noescape
func call(r routine, arguments unsafe.Pointer)
