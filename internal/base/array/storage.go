//go:build !(mips || mips64 || ppc64 || s390x)

// Elements are read and written in place as raw_data, which is little-endian.

package array

import (
	"unsafe"

	"onnxtui/model"
)

// A storage holds the elements of an array. Its methods move elements without interpreting them, so that their callers work for
// all types.
type storage interface {
	len() int
	make(n int) storage
	fromBytes(memory []byte, n int) storage
	subslice(from, to int) storage
	bytes() []byte

	// copyRun copies n elements from another storage of the same type.
	copyRun(at, step int, from storage, fromAt, fromStep, n int)
	copyFourRuns(at, spacing int, from storage, fromAt, fromStep, n int)
	take(from storage, indexes []int, block int)
	where(conditions []uint8, x, otherwise storage, at, steps Offsets, n int)
}

type slice[T Element] []T

var emptyStorages = [...]storage{
	model.Float32: slice[float32]{}, model.Float64: slice[float64]{},
	model.Int8: slice[int8]{}, model.Int16: slice[int16]{}, model.Int32: slice[int32]{}, model.Int64: slice[int64]{},
	model.Uint8: slice[uint8]{}, model.Uint16: slice[uint16]{}, model.Uint32: slice[uint32]{}, model.Uint64: slice[uint64]{},
	model.Complex64: slice[complex64]{}, model.Complex128: slice[complex128]{}, model.String: slice[string]{},
}

func emptyStorage(elem model.Elem) storage { return emptyStorages[StoredAs(elem)] }

func (s slice[T]) len() int                      { return len(s) }
func (slice[T]) make(n int) storage              { return make(slice[T], n) }
func (s slice[T]) subslice(from, to int) storage { return s[from:to:to] }

func (slice[T]) fromBytes(memory []byte, n int) storage {
	return slice[T](unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n))
}

func (s slice[T]) bytes() []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(element)))
}

func (s slice[T]) copyRun(at, step int, from storage, fromAt, fromStep, n int) {
	source := from.(slice[T])
	if step == 1 && fromStep == 1 {
		copy(s[at:at+n], source[fromAt:fromAt+n])
		return
	}
	if step == 1 && fromStep == 0 && n > 32 {
		s[at] = source[fromAt]
		for done := 1; done < n; done *= 2 {
			copy(s[at+done:at+n], s[at:at+done])
		}
		return
	}
	for ; n > 0; n, at, fromAt = n-1, at+step, fromAt+fromStep {
		s[at] = source[fromAt]
	}
}

// copyFourRuns is the step of a transposition: it fills four evenly spaced rows from four neighbouring columns.
func (s slice[T]) copyFourRuns(at, spacing int, from storage, fromAt, fromStep, n int) {
	source := from.(slice[T])
	a, b, c, d := s[at:][:n], s[at+spacing:][:n], s[at+2*spacing:][:n], s[at+3*spacing:][:n]
	for i := range a {
		four := source[fromAt+i*fromStep:][:4]
		a[i], b[i], c[i], d[i] = four[0], four[1], four[2], four[3]
	}
}

func (s slice[T]) where(conditions []uint8, x, otherwise storage, at, steps Offsets, n int) {
	out, yes, no := s[at[0]:][:n], x.(slice[T]), otherwise.(slice[T])
	condition, yesAt, noAt := at[1], at[2], at[3]
	for i := range out {
		// An index, unlike a branch, cannot be mispredicted.
		both := [2]T{no[noAt], yes[yesAt]}
		out[i] = both[conditions[condition]&1]
		condition, yesAt, noAt = condition+steps[1], yesAt+steps[2], noAt+steps[3]
	}
}

func (s slice[T]) take(from storage, indexes []int, block int) {
	source := from.(slice[T])
	for i, index := range indexes {
		switch {
		case index < 0:
		case block == 1:
			s[i] = source[index]
		default:
			copy(s[i*block:][:block], source[index*block:])
		}
	}
}

// An Identity is the address and length of an array's data. Reshaping an array keeps its Identity.
type Identity struct {
	first *byte
	bytes int
}

// Identity tells which memory the array uses.
func (a *Array) Identity() Identity {
	data := a.data.bytes()
	return Identity{unsafe.SliceData(data), len(data)}
}

// Aliases reports whether v is an array with the same [Identity] as a.
func (a *Array) Aliases(v Value) bool {
	other, isArray := v.(*Array)
	return isArray && other.Identity() == a.Identity()
}

// Clear sets the elements of anything but strings to zero.
func (a *Array) Clear() { clear(a.data.bytes()) }

// CopyRun copies n consecutive elements of an array of the same type to a flat index.
func (a *Array) CopyRun(at int, from *Array, fromAt, n int) {
	a.data.copyRun(at, 1, from.data, fromAt, 1, n)
}

// Take gathers blocks from an array of the same type: block i of a becomes block indexes[i] of from. A negative index leaves
// the block unchanged.
func (a *Array) Take(from *Array, indexes []int, block int) { a.data.take(from.data, indexes, block) }

// Select computes Where for one run of a [Walk] over a, conditions, x and otherwise. It copies from x where the condition is 1.
func (a *Array) Select(conditions []uint8, x, otherwise *Array, at, steps Offsets, n int) {
	a.data.where(conditions, x.data, otherwise.data, at, steps, n)
}
