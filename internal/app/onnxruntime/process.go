package onnxruntime

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

//go:embed helper.py
var helperScript []byte

// readyMarker comes before the helper's first reply, and after anything that a wrapper around Python prints.
const readyMarker = "onnxtui helper\n"

const pythonAdvice = "name a Python that has onnxruntime, with --python or ONNXTUI_PYTHON"

// A process is the helper script running in Python, with its temporary folder.
type process struct {
	python, folder string
	cmd            *exec.Cmd
	stdin, stdout  *os.File
	replies        *bufio.Reader
	stderr         tailBuffer
	exited         chan struct{}
	killOnce       sync.Once
}

func findPython(chosen string) (string, error) {
	name := cmp.Or(chosen, os.Getenv("ONNXTUI_PYTHON"), "python3")
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("the onnxruntime engine needs Python, and %q is not a program here; %s", name, pythonAdvice)
	}
	return path, nil
}

func startProcess(python string) (p *process, err error) {
	p = &process{python: python, exited: make(chan struct{})}
	p.folder, err = makeTempFolder()
	// Python imports from the script's folder, and not from the current one.
	script := filepath.Join(p.folder, "onnxtui_helper.py")
	if err == nil {
		err = os.WriteFile(script, helperScript, 0o600)
	}
	if err != nil {
		os.RemoveAll(p.folder)
		return nil, fmt.Errorf("the onnxruntime engine needs a temporary folder: %w; name another in TMPDIR", err)
	}
	p.cmd = exec.Command(python, script)
	p.cmd.Env = append(os.Environ(), "PYTHONPATH="+absoluteOnly(os.Getenv("PYTHONPATH")))
	p.cmd.Stderr, p.cmd.WaitDelay, p.cmd.SysProcAttr = &p.stderr, time.Second, newProcessGroup()
	if err := p.start(); err != nil {
		os.RemoveAll(p.folder)
		return nil, fmt.Errorf("%s cannot be started: %w; %s", python, cmp.Or(errors.Unwrap(err), err), pythonAdvice)
	}
	return p, nil
}

// makeTempFolder returns an absolute path without symbolic links, so that relative paths with ".." resolve correctly.
func makeTempFolder() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "onnxtui-onnxruntime-")
}

// start creates the pipes itself, since os/exec closes its pipes when the process ends, even if replies are unread.
func (p *process) start() error {
	childIn, stdin, errIn := os.Pipe()
	stdout, childOut, errOut := os.Pipe()
	defer childIn.Close()
	defer childOut.Close()
	p.stdin, p.stdout, p.replies = stdin, stdout, bufio.NewReaderSize(stdout, 64<<10)
	p.cmd.Stdin, p.cmd.Stdout = childIn, childOut
	err := cmp.Or(errIn, errOut)
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		stdin.Close()
		stdout.Close()
		return err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState tells how it ended
		close(p.exited)
	}()
	return nil
}

// absoluteOnly drops the entries of a search path that lead into the current folder, as an empty one does.
func absoluteOnly(list string) string {
	kept := slices.DeleteFunc(filepath.SplitList(list), func(entry string) bool { return !filepath.IsAbs(entry) })
	return strings.Join(kept, string(filepath.ListSeparator))
}

// kill ends the process and any reading or writing at once, and removes the folder. Any goroutine may call it.
func (p *process) kill() {
	p.killOnce.Do(func() {
		killGroup(p.cmd.Process)
		p.stdin.Close()
		p.stdout.Close()
		os.RemoveAll(p.folder)
	})
}

// handshake returns the helper's first reply.
func (p *process) handshake(ctx context.Context) (hello reply, err error) {
	const maxLines = 1000
	var banner tailBuffer
	for range maxLines {
		line, err := p.replies.ReadSlice('\n')
		if string(line) == readyMarker {
			return hello, p.receive(ctx, &hello)
		}
		if _, _ = banner.Write(line); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	exit := p.waitForExit(ctx) // once the process has ended, its stderr is complete
	lastLine := cmp.Or(p.stderr.lastLineClause(), banner.lastLineClause())
	return hello, cmp.Or(ctx.Err(), fmt.Errorf("%s %s before it ran our script%s; %s", p.python, exit, lastLine, pythonAdvice))
}

// call sends a request with the bytes that follow it, and returns the reply.
func (p *process) call(ctx context.Context, r request, body ...[]byte) (answer reply, err error) {
	for _, blob := range body {
		r.Size += len(blob)
	}
	err = json.NewEncoder(p.stdin).Encode(r)
	for i := 0; i < len(body) && err == nil; i++ {
		_, err = p.stdin.Write(body[i])
	}
	if err != nil {
		return answer, p.crashError(ctx)
	}
	return answer, p.receive(ctx, &answer)
}

func (p *process) receive(ctx context.Context, into any) error {
	line, err := p.replies.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, into) != nil {
		return p.crashError(ctx)
	}
	return nil
}
