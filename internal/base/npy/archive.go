package npy

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"onnxtui/internal/base/array"
)

const extension = ".npy"

// A Member is one array of a .npz file.
type Member struct {
	Key string

	file        *zip.File
	archiveSize int64
}

// ErrNotArchive is the error for a file that is not a zip file, or is truncated.
var ErrNotArchive = errors.New("is not a whole .npz file")

// Members lists the arrays of a .npz file.
func Members(file io.ReaderAt, size int64) ([]Member, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // a key is never used as a path
		return nil, ErrNotArchive
	}
	members := make([]Member, len(archive.File))
	for i, f := range archive.File {
		members[i] = Member{strings.TrimSuffix(f.Name, extension), f, size}
	}
	return members, nil
}

// Open reads the header of the member, like the function [Open].
func (m Member) Open() (*Reader, error) {
	const bestDeflateRatio = 1032
	maxSize := min(m.file.CompressedSize64, uint64(m.archiveSize))
	if m.file.Method != zip.Store {
		maxSize *= bestDeflateRatio
	}
	if m.file.UncompressedSize64 > maxSize {
		return nil, errTruncated
	}
	content, err := m.file.Open()
	if err != nil {
		return nil, readError(err)
	}
	return Open(content, int64(m.file.UncompressedSize64))
}

// unsafeKeyPart matches the parts of a name that could escape the folder when unzipped, or that numpy.load would change.
var unsafeKeyPart = regexp.MustCompile(`\.\.|[\\\p{Cc}\x{FFFD}]|\.npy$`)

// Key returns the archive key for a name: the name with its unsafe parts percent-encoded.
func Key(name string) string {
	const maxLength = 60_000 // a zip file has 16 bits for the length
	key := unsafeKeyPart.ReplaceAllStringFunc(name, func(part string) string {
		return strings.ReplaceAll(url.PathEscape(part), ".", "%2E")
	})
	for len(key) > maxLength || !utf8.ValidString(key) {
		key = key[:min(len(key)-1, maxLength)]
	}
	return key
}

// An ArchiveWriter writes a .npz file as numpy.savez does, one array at a time.
type ArchiveWriter struct {
	archive *zip.Writer
	taken   map[string]bool
}

// NewArchiveWriter starts an archive.
func NewArchiveWriter(w io.Writer) *ArchiveWriter {
	return &ArchiveWriter{zip.NewWriter(w), map[string]bool{}}
}

// Add writes an array, and returns its key: the name's [Key], with a number if another array has that.
func (w *ArchiveWriter) Add(ctx context.Context, name string, a *array.Array) (key string, err error) {
	key = Key(name)
	for i := 2; w.taken[key]; i++ {
		key = fmt.Sprint(Key(name), "~", i)
	}
	return key, w.AddVerbatim(ctx, key, a)
}

// AddVerbatim writes an array under an unescaped key, which [Members] returns unchanged. Use it only for archives that no
// other program unpacks.
func (w *ArchiveWriter) AddVerbatim(ctx context.Context, key string, a *array.Array) error {
	w.taken[key] = true
	member, err := w.archive.CreateHeader(&zip.FileHeader{Name: key + extension, Method: zip.Store})
	if err != nil {
		return err
	}
	return write(ctx, member, a.Tensor(), nil)
}

// Close ends the archive.
func (w *ArchiveWriter) Close() error { return w.archive.Close() }
