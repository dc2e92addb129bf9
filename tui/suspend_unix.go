//go:build unix

package tui

import "golang.org/x/sys/unix"

// canSuspend reports whether a shell is there to resume the program. Under
// `ssh -t host onnxtui` there is none, and the program would stay suspended.
func canSuspend() bool {
	session, err := unix.Getsid(0)
	group, _ := unix.Getpgid(0) // it cannot fail for this process
	return err == nil && session != group
}
