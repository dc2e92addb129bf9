//go:build unix

package onnxruntime

import (
	"os"
	"syscall"
)

// newProcessGroup keeps the terminal's signals from the child, and lets killGroup reach the child's own children.
func newProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // fails only if all have ended
}
