package gemm

import (
	"sync"
	"unsafe"

	"onnxtui/internal/base/simd"
)

// A workspace is the memory of one task.
type workspace struct {
	simd.Workspace
	moves               simd.Moves
	rows, panels, zeros buffer
	floats              floatOperands
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// A buffer is memory that serves for any type of number.
type buffer []uint64

// viewAs returns the buffer as n uninitialized elements, and grows the buffer if needed.
func viewAs[T Number](b *buffer, n int) []T {
	if words := ceilDiv(n*int(unsafe.Sizeof(T(0))), 8); words > len(*b) {
		*b = make(buffer, max(words, 2*len(*b)))
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(*b))), n)
}
