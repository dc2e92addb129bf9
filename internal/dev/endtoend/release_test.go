package endtoend_test

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	. "onnxtui/internal/dev/fixture"
)

// doesTheMainJob tries another build of the program, away from the source.
func doesTheMainJob(t *testing.T, program string) (saved string) {
	t.Helper()
	UseBinary(t, program)
	t.Chdir(t.TempDir())
	_, saved = trainByHand(t)
	Succeed(t, "check", saved)
	return saved
}

func TestAReleasedBinaryDoesTheMainJob(t *testing.T) {
	BuildsARelease(t)
	folder, name := t.TempDir(), fmt.Sprintf("onnxtui-9.8.7-%s-%s", runtime.GOOS, runtime.GOARCH)
	runIn(t, Root(), "go", "run", "./internal/dev/release", "9.8.7", folder, runtime.GOOS+"/"+runtime.GOARCH)
	sum := sha256.Sum256(Read(filepath.Join(folder, name+".tar.gz")))
	Equal(t, string(Read(filepath.Join(folder, "SHA256SUMS"))), fmt.Sprintf("%x  %s.tar.gz\n", sum, name))

	runIn(t, folder, "tar", "xzf", name+".tar.gz")
	Equal(t, Read(filepath.Join(folder, name, "README.md")), Read(filepath.Join(Root(), "README.md")))
	Contains(t, string(Read(doesTheMainJob(t, filepath.Join(folder, name, "onnxtui")))), "9.8.7")
	Equal(t, Succeed(t, "--version"), "onnxtui version 9.8.7\n")
}

func TestACloneInstallsAndDoesTheMainJob(t *testing.T) {
	BuildsARelease(t)
	_, noGit := exec.LookPath("git")
	if _, err := os.Stat(filepath.Join(Root(), ".git")); err != nil || noGit != nil {
		t.Skip("this needs git, and a checkout")
	}
	clone, installed := t.TempDir(), t.TempDir()
	runIn(t, clone, "git", "clone", "-q", "file://"+Root(), ".")
	t.Setenv("GOBIN", installed)
	t.Setenv("CGO_ENABLED", "0")
	runIn(t, clone, "go", "install", "-ldflags=-s", "-trimpath", ".") // -trimpath lets it share the release's build cache
	OK(t, os.RemoveAll(clone))
	binary := Read(filepath.Join(installed, "onnxtui"))
	if len(binary) > 30e6 {
		t.Errorf("the binary has %d bytes, which is over 30 MB", len(binary))
	}
	if program, err := elf.NewFile(bytes.NewReader(binary)); err == nil { // other systems have no static binaries
		Equal(t, len(Must(program.ImportedLibraries())), 0)
	}
	doesTheMainJob(t, filepath.Join(installed, "onnxtui"))
}
