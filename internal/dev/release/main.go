// Command release builds the archives of a release, and their checksums. Run it
// from the module's folder:
//
//	go run ./internal/dev/release VERSION FOLDER [OS/ARCH...]
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	number    = regexp.MustCompile(`^\d+\.\d+\.\d+(-[\w.]+)?$`)
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 || !number.MatchString(os.Args[1]) {
		log.Fatal("usage: go run ./internal/dev/release VERSION FOLDER [OS/ARCH...], with a version such as 1.2.0")
	}
	if len(os.Args) > 3 {
		platforms = os.Args[3:]
	}
	if err := release(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func release(version, folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "/")
		name, content, err := archive(version, system, arch)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), content, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
		fmt.Println(filepath.Join(folder, name))
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666)
}

// archive packs a folder that holds the binary and the manual.
func archive(version, system, arch string) (name string, content []byte, err error) {
	staging, err := os.MkdirTemp("", "onnxtui-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(staging)
	name = strings.Join([]string{"onnxtui", version, system, arch}, "-")
	if err := stage(filepath.Join(staging, name), version, system, arch); err != nil {
		return "", nil, err
	}
	pack, extension := packTar, ".tar.gz"
	if system == "windows" {
		pack, extension = packZip, ".zip"
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(staging))
	return name + extension, packed.Bytes(), err
}

func stage(folder, version, system, arch string) error {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return err
	}
	linkerFlags := "-s -w -X onnxtui/internal/base/version.Number=" + version
	build := exec.Command("go", "build", "-trimpath", "-ldflags", linkerFlags, "-o", folder+"/", ".")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	return errors.Join(build.Run(), os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs")),
		os.WriteFile(filepath.Join(folder, "README.md"), readme, 0o666))
}

func packTar(w io.Writer, files fs.FS) error {
	compressor := gzip.NewWriter(w)
	packer := tar.NewWriter(compressor)
	return errors.Join(packer.AddFS(files), packer.Close(), compressor.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	packer := zip.NewWriter(w)
	return errors.Join(packer.AddFS(files), packer.Close())
}
