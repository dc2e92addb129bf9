package checker

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

func externalRules() []Rule {
	return []Rule{
		{"external-data", Error, "A data file is missing, too short or outside the model's folder, or a reference to it is malformed.",
			checkDataFiles},
		{"external-reference", Warning, "A reference to a data file has a key or a number format that onnxruntime refuses.",
			checkDataReferences},
		{"external-link", Note, "A data file is a symbolic link or has several hard links, which the onnx package refuses.", checkLinks},
		{"external-unused", Warning, "Part of a data file is not referred to.", checkUnreferenced},
		{"external-shape", Warning, "A small integer weight, such as a shape, is external, where shape inference does not read it.",
			checkExternalShapes},
	}
}

// A dataFile is an external data location, with the ranges that tensors refer to, sorted by offset.
type dataFile struct {
	location string
	spans    []tensorSpan
	needed   int64
}

type tensorSpan struct {
	tensor
	raw.Span
}

func (p *pass) dataFiles() (files []*dataFile) {
	byLocation := map[string]*dataFile{}
	for _, t := range p.tensors {
		ref, err := t.External()
		if t.Storage() != model.ExternalStorage || err != nil {
			continue
		}
		f := byLocation[ref.Location]
		if f == nil {
			f = &dataFile{location: ref.Location}
			files, byLocation[ref.Location] = append(files, f), f
		}
		span := raw.Span{Offset: min(ref.Offset, 1<<61), Size: min(ref.Length, 1<<61)}
		if ref.Length < 0 {
			span.Size = min(t.Size(), 1<<61)
		}
		f.spans, f.needed = append(f.spans, tensorSpan{t, span}), max(f.needed, span.End())
	}
	for _, f := range files {
		slices.SortStableFunc(f.spans, func(a, b tensorSpan) int { return cmp.Compare(a.Offset, b.Offset) })
	}
	return files
}

func (p *pass) dataFileSize(location string) (int64, error) {
	source := raw.Of(p.model).Source
	if source == nil {
		return 0, raw.ErrNoFolder
	}
	section, err := source.DataFile(location)
	if err != nil {
		return 0, err
	}
	return section.Size(), nil
}

func (p *pass) isLFSPointer(location string) bool {
	const start = "version https://git-lfs"
	head := make([]byte, len(start))
	section, err := raw.Of(p.model).Source.DataFile(location)
	if err == nil {
		_, err = section.ReadAt(head, 0)
	}
	return err == nil && string(head) == start
}

func checkDataFiles(p *pass) {
	for _, t := range p.tensors {
		if _, err := t.External(); t.Storage() == model.ExternalStorage && err != nil {
			p.reportTensor(t, "", "is broken: %v", err)
		}
	}
	files := p.dataFiles()
	for _, f := range files {
		size, err := p.dataFileSize(f.location)
		key, predicate, relink := f.location, "", Fix{}
		switch {
		case errors.Is(err, raw.ErrNoFolder):
		case errors.Is(err, fs.ErrNotExist):
			predicate = "is stored in " + quote(f.location) + ", which is missing; put it beside the model"
			if likely := p.findRenamedFile(f, files); likely != "" {
				safe := differsInPunctuation(f.location, likely)
				relink = Fix{"Refer to " + likely, []string{"data", "relink", f.location, likely}, safe}
				predicate = "is stored in " + quote(f.location) + ", which is missing, but " +
					quote(likely) + " is there and is large enough"
			} else if len(files) > 8 {
				key, predicate = "\x00missing", "is stored in "+quote(f.location)+", which is missing; put all data files beside the model"
			}
		case err != nil:
			predicate, relink = "cannot be read: "+err.Error(), p.relativeLocationFix(f)
		case size < f.needed && p.isLFSPointer(f.location):
			predicate = "is stored in " + quote(f.location) + ", which is a Git LFS pointer; run `git lfs pull` to fetch it"
		case size < f.needed:
			predicate = "lies beyond the end of " + quote(f.location) +
				", which is truncated: it is too short by " + display.Bytes(f.needed-size) + "; download or copy it again"
		}
		for _, part := range f.spans {
			if predicate != "" && (err != nil || part.End() > size) {
				p.reportTensor(part.tensor, key, "%s", predicate).Fix = relink
			}
		}
	}
}

// findRenamedFile returns the probable new name of a missing data file: a file of exactly the needed size, or else a large
// enough file with a similar name.
func (p *pass) findRenamedFile(missing *dataFile, all []*dataFile) (likely string) {
	if p.searches++; p.searches > maxHints {
		return ""
	}
	base, best := filepath.Base(missing.location), 1000
	for location, size := range raw.Of(p.model).Source.SiblingFiles(missing.location) {
		isThisFile := func(f *dataFile) bool { return f.location == location }
		if size < missing.needed || strings.HasSuffix(location, ".onnx") || slices.ContainsFunc(all, isThisFile) {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(display.Truncate(base, 255)), strings.ToLower(filepath.Base(location)))
		if size != missing.needed {
			if distance > max(len(base)/4, 2) {
				continue
			}
			distance += 300
		}
		if distance < best || distance == best && location < likely {
			likely, best = location, distance
		}
	}
	return likely
}

// differsInPunctuation reports whether two names differ only in punctuation and case, which is the only rename that is
// safe to assume. A file that merely has the right size may hold other weights of the same architecture, which would load
// without error.
func differsInPunctuation(a, b string) bool {
	dots := strings.NewReplacer("_", ".", "-", ".")
	return strings.EqualFold(dots.Replace(a), dots.Replace(b))
}

func checkUnreferenced(p *pass) {
	for _, f := range p.dataFiles() {
		size, err := p.dataFileSize(f.location)
		if err != nil || size < f.needed {
			continue
		}
		var end, unused int64
		for _, part := range append(f.spans, tensorSpan{Span: raw.Span{Offset: size}}) {
			// Writers pad to a page or more, so that a tensor can be mapped.
			const largestAlignment = 64 << 10
			if gap := part.Offset - end; gap > 0 && (end == 0 || gap >= min(part.Offset&-part.Offset, largestAlignment)) {
				unused += gap
			}
			end = max(end, part.End())
		}
		if unused > size/20 || unused > 1<<20 {
			p.report(Place{}, "nothing refers to %s of the %s in %s; a save appended to the file, or other models share it",
				display.Bytes(unused), display.Bytes(size), quote(f.location))
		}
	}
}

func checkExternalShapes(p *pass) {
	for _, t := range p.tensors {
		mayBeShape := t.Elem() == model.Int64 && t.Len() <= 64 && len(t.Dims()) <= 1
		if t.Storage() != model.ExternalStorage || !mayBeShape || !t.isInitializer() || t.CheckData() != nil {
			continue
		}
		v, named := t.graph.Value(t.Name())
		if named && slices.ContainsFunc(v.Uses(), isShapeInput) {
			p.reportTensor(t, "",
				"gives a shape but is stored as external data, which the onnx package's shape inference and onnxruntime cannot read").
				safeFix("Move small integer weights into the model", "data", "inline-shapes")
		}
	}
}

var opsWithShapeInputs = strings.Fields(`Reshape Expand Tile Slice Squeeze Unsqueeze Split Pad Resize TopK ConstantOfShape Range OneHot
	ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp`)

func isShapeInput(use model.Use) bool {
	op := use.Node.OpType()
	return slices.Contains(opsWithShapeInputs, op) && (use.Slot > 0 || op == "ConstantOfShape" || op == "Range")
}
