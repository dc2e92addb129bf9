package array

import (
	"math/bits"
	"slices"
	"unsafe"

	"onnxtui/model"
)

// A Pool reuses the memory of arrays that are no longer needed, which avoids clearing it and page faults. Each buffer has a
// reference count, which reshaped arrays and ranges of the buffer share. The zero value works. A Pool is not safe for
// concurrent use.
type Pool struct {
	buffers   []*buffer // by address
	ends      []uintptr // the end address of each buffer, kept apart so that a search is cache-friendly
	free      map[int][]*buffer
	freeBytes int64
}

type buffer struct {
	data     []byte
	refCount int
}

func (b *buffer) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b.data))) }

func (b *buffer) end() uintptr { return b.address() + uintptr(len(b.data)) }

// minPooledBytes is the size below which the garbage collector is quicker.
const minPooledBytes = 4 << 10

// Poison makes pools accept arrays of any size, and fill uninitialized and freed memory with NaN. It is for tests.
var Poison bool

// IsPooled reports whether an array of n elements is large enough for a pool.
func IsPooled[T Element](n int) bool {
	var element T
	return n*int(unsafe.Sizeof(element)) >= minPooledBytes || Poison
}

// sizeClass rounds up to one of four sizes for each power of two.
func sizeClass(bytes int) int {
	step := 1 << max(bits.Len(uint(bytes))-3, 6)
	return (bytes + step - 1) &^ (step - 1)
}

// New is like the function [New], but the elements are uninitialized unless zeroed is true. The reference count starts at 1.
func (p *Pool) New(elem model.Elem, shape ...int) (a *Array, zeroed bool) {
	bytes := int(BytesFor(elem, shape))
	if elem == model.String || bytes == 0 || bytes < minPooledBytes && !Poison {
		return New(elem, shape...), true
	}
	b := p.takeFree(bytes)
	if zeroed = b == nil && !Poison; b == nil {
		b = &buffer{data: make([]byte, sizeClass(bytes))}
		at, _ := p.search(b.address())
		p.buffers, p.ends = slices.Insert(p.buffers, at, b), slices.Insert(p.ends, at, b.end())
		b.poison()
	}
	b.refCount = 1
	return &Array{elem, shape, emptyStorage(elem).fromBytes(b.data, Shape(shape).Len())}, zeroed
}

// takeFree prefers the buffer that was used last, since that may still be in a cache.
func (p *Pool) takeFree(bytes int) *buffer {
	for size := sizeClass(bytes); size/2 <= bytes; size = sizeClass(size + 1) {
		if list := p.free[size]; len(list) > 0 {
			b := list[len(list)-1]
			list[len(list)-1], p.free[size], p.freeBytes = nil, list[:len(list)-1], p.freeBytes-int64(size)
			return b
		}
	}
	return nil
}

func (b *buffer) poison() {
	for i := 0; Poison && i < len(b.data); i++ {
		b.data[i] = 0xff
	}
}

func (p *Pool) search(address uintptr) (int, bool) {
	at, _ := slices.BinarySearch(p.ends, address+1)
	return at, at < len(p.ends) && p.buffers[at].address() <= address
}

// find returns the index of the buffer that contains an array.
func (p *Pool) find(a *Array) (int, bool) {
	id := a.Identity()
	at, found := p.search(uintptr(unsafe.Pointer(id.first)))
	return at, found && id.bytes > 0
}

// AddRef adds change, which is 1 or -1, to an array's reference count. At 0, the buffer becomes free. Arrays from outside the
// pool are ignored.
func (p *Pool) AddRef(a *Array, change int) {
	at, found := p.find(a)
	if !found {
		return
	}
	b := p.buffers[at]
	if b.refCount == 0 {
		panic("array: " + a.String() + " is used after its memory was freed")
	}
	if b.refCount += change; b.refCount == 0 {
		if p.free == nil {
			p.free = map[int][]*buffer{}
		}
		p.free[len(b.data)], p.freeBytes = append(p.free[len(b.data)], b), p.freeBytes+int64(len(b.data))
		b.poison()
	}
}

// HasOneRef reports whether an array belongs to the pool and has a reference count of 1.
func (p *Pool) HasOneRef(a *Array) bool {
	at, found := p.find(a)
	return found && p.buffers[at].refCount == 1
}

// Detach removes an array from the pool. The array then stays valid until the garbage collector frees it.
func (p *Pool) Detach(a *Array) {
	if at, found := p.find(a); found {
		p.buffers, p.ends = slices.Delete(p.buffers, at, at+1), slices.Delete(p.ends, at, at+1)
	}
}

// Trim releases all free buffers if their total size exceeds bytes.
func (p *Pool) Trim(bytes int64) {
	if p.freeBytes > bytes {
		p.buffers = slices.DeleteFunc(p.buffers, func(b *buffer) bool { return b.refCount == 0 })
		p.ends, p.free, p.freeBytes = p.ends[:0], nil, 0
		for _, b := range p.buffers {
			p.ends = append(p.ends, b.end())
		}
	}
}
