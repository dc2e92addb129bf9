package cli

import "golang.org/x/sys/unix"

// useHugePages asks for huge pages for the next size bytes of heap. Otherwise page faults take half the time of loading a large graph,
// especially in a virtual machine. The block is never written, so only the used part becomes resident.
func useHugePages(size int64) {
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // it is only advice
}
