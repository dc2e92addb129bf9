package cli

import "golang.org/x/sys/unix"

// useHugePages has the next so many bytes of heap come in huge pages. Faulting them in
// one by one is otherwise half the time that a large graph takes, above all in a
// virtual machine. The block is never written, so only what is used becomes resident.
func useHugePages(size int64) {
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // it is only advice
}
