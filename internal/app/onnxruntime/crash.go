package onnxruntime

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"onnxtui/internal/base/display"
)

// crashError returns the error for a process that no longer answers.
func (p *process) crashError(ctx context.Context) error {
	exit, advice := p.waitForExit(ctx), "try the built-in engine, or another version of onnxruntime"
	if strings.Contains(exit, "signal: killed") {
		advice = "if memory ran out, make the inputs smaller or use the built-in engine, which needs less"
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("onnxruntime's process (%s) %s%s; %s", p.python, exit, p.stderr.lastLineClause(), advice))
}

// waitForExit waits a few seconds for the process to end, and describes how it ended.
func (p *process) waitForExit(ctx context.Context) string {
	const timeout = 5 * time.Second // a large process takes time to exit
	select {
	case <-p.exited:
		return fmt.Sprintf("ended with %q", p.cmd.ProcessState)
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	return "stopped answering"
}

// A tailBuffer keeps the last bytes that were written to it.
type tailBuffer struct {
	mutex sync.Mutex
	kept  []byte
}

func (t *tailBuffer) Write(data []byte) (int, error) {
	const size = 8 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(len(t.kept)-size, 0):]
	return len(data), nil
}

// lastLineClause quotes the last line as a clause for an error message, or returns "".
func (t *tailBuffer) lastLineClause() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	lines := strings.Split(strings.TrimSpace(string(t.kept)), "\n")
	if last := cleanMessage(lines[len(lines)-1]); last != "" {
		return fmt.Sprintf(", and last printed %q", display.Truncate(last, 300))
	}
	return ""
}
