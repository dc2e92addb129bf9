package feed

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/npy"
	"onnxtui/internal/base/valuepb"
)

// open opens a file and adds it to [Set.Files]. It rejects a pipe or a device, which might never end.
func (b *builder) open(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	case err != nil:
		return nil, 0, err
	case !info.Mode().IsRegular():
		return nil, 0, errors.New(path + " is not a file")
	}
	b.set.Files = append(b.set.Files, path)
	file, err = os.Open(path)
	return file, info.Size(), err
}

func (b *builder) readFile(path string) ([]byte, error) {
	file, size, err := b.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := b.checkMemory(path, size); err != nil {
		return nil, err
	}
	content := make([]byte, size)
	_, err = io.ReadFull(file, content)
	return content, err
}

func (b *builder) readNpy(in *inputState, path string) error {
	file, size, err := b.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := npy.Open(file, size)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return b.readArray(in, reader)
}

func (b *builder) readArray(in *inputState, reader *npy.Reader) error {
	if err := cmp.Or(checkShape(in, reader.Elem, reader.Shape), b.checkMemory(in.source, reader.Bytes())); err != nil {
		return err
	}
	a, err := reader.Read(b.ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", in.source, err)
	}
	return b.accept(in, a)
}

func (b *builder) readProto(in *inputState, path string, file []byte) error {
	_, v, err := valuepb.Unmarshal(b.ctx, file, in.Type)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return b.accept(in, v)
}

func (b *builder) readCollection() error {
	path := expandHome(b.From)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return b.readFolder(path)
	}
	file, size, err := b.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	members, err := npy.Members(file, size)
	if err != nil {
		return fmt.Errorf("%s %w; write one with numpy.savez(path, **inputs), or give one array as --input NAME=FILE", b.From, err)
	}
	return b.readArchive(members)
}

func (b *builder) readArchive(members []npy.Member) error {
	byKey, seen := map[string]*inputState{}, map[*inputState]bool{}
	for _, in := range b.inputs {
		byKey[npy.Key(in.Name)] = in
	}
	var unknown []string
	for _, member := range members {
		in := cmp.Or(b.byName[member.Key], byKey[member.Key])
		switch {
		case in == nil:
			unknown = append(unknown, member.Key)
		case seen[in]:
			return fmt.Errorf("%s holds %q twice; keep one", b.From, in.Name)
		case in.source == "":
			in.source, seen[in] = b.From, true
			reader, err := member.Open()
			if err != nil {
				return fmt.Errorf("input %q: %s: %w", in.Name, b.From, err)
			}
			if err := b.readArray(in, reader); err != nil {
				return fmt.Errorf("input %q: %w", in.Name, err)
			}
		}
	}
	return b.checkUnknownKeys(unknown, len(members))
}

// checkUnknownKeys fails if an array matches no input while an input is still missing, since the key may be misspelled.
func (b *builder) checkUnknownKeys(keys []string, total int) error {
	isMissing := slices.ContainsFunc(b.inputs, func(in *inputState) bool { return !in.isWeight && in.source == "" })
	switch {
	case total == 0 && isMissing:
		return fmt.Errorf("%s holds no arrays; write them with numpy.savez(path, **inputs)", b.From)
	case len(keys) == 0:
	case !isMissing:
		b.note("%s also holds %s, which the model does not take.", b.From, display.List(keys, 4))
	case keys[0] == "arr_0":
		return fmt.Errorf("%s: %w; name the arrays, as in numpy.savez(path, **{name: array})", b.From, b.unknownInputError(keys[0]))
	default:
		return fmt.Errorf("%s: %w", b.From, b.unknownInputError(keys[0]))
	}
	return nil
}

var inputFileName = regexp.MustCompile(`^input_(0|[1-9]\d{0,8})\.pb$`)

// A protoFile is an input_N.pb.
type protoFile struct {
	path, name string // the name inside it
	content    []byte
}

// readFolder assigns each input_N.pb to the input whose name is inside the file. If that name is unknown or repeated, the file goes to
// input N.
func (b *builder) readFolder(folder string) error {
	files, err := b.listFolder(folder)
	if err != nil {
		return err
	}
	filesByName := map[string]int{}
	for _, f := range files {
		filesByName[f.name]++
	}
	taken := map[*inputState]string{}
	for _, position := range slices.Sorted(maps.Keys(files)) {
		f := files[position]
		in := b.byName[f.name]
		if in == nil || filesByName[f.name] > 1 {
			if position >= len(b.inputs) {
				return fmt.Errorf("%s matches no input: the model has %s", f.path, display.Plural(len(b.model.Graph().Inputs()), "input"))
			}
			in = b.inputs[position]
		}
		if other := taken[in]; other != "" {
			return fmt.Errorf("%s and %s are both for the input %q, one by its name and one by its number; rename one",
				other, f.path, in.Name)
		}
		if taken[in] = f.path; in.source != "" {
			continue
		}
		in.source = f.path
		if err := b.readProto(in, f.path, f.content); err != nil {
			return fmt.Errorf("input %q: %w", in.Name, err)
		}
	}
	return nil
}

// listFolder returns the input files by their number.
func (b *builder) listFolder(folder string) (map[int]protoFile, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	files, advice := map[int]protoFile{}, "give a folder of ONNX test data, or a .npz file"
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if match := inputFileName.FindStringSubmatch(entry.Name()); match != nil {
			content, err := b.readFile(path)
			if err != nil {
				return nil, err
			}
			position, _ := strconv.Atoi(match[1])
			files[position] = protoFile{path, valuepb.Name(content), content}
		} else if entry.Name() == "test_data_set_0" || strings.HasSuffix(path, ".npz") {
			advice = "give --inputs " + path
		}
	}
	if len(files) == 0 && len(b.model.Graph().Inputs()) > 0 {
		return nil, fmt.Errorf("%s holds no input_0.pb; %s", folder, advice)
	}
	return files, nil
}
