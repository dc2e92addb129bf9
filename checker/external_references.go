package checker

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

func checkDataReferences(p *pass) {
	for _, t := range p.tensors {
		if _, err := t.External(); t.Storage() != model.ExternalStorage || err != nil {
			continue
		}
		for _, e := range raw.Of(t.Tensor).GetExternalData() {
			var f *finding
			switch raw.NormalizeExternalEntry(e) {
			case e:
				continue
			case nil:
				f = p.reportTensor(t, "", "has the key %s in its external data, which onnxruntime refuses", quote(e.GetKey()))
			default:
				f = p.reportTensor(t, "number", "has the %s %s in its external data, and onnxruntime takes only digits",
					e.GetKey(), quote(e.GetValue()))
			}
			f.safeFix("Normalize the references to data files", "data", "normalize")
		}
	}
}

func checkLinks(p *pass) {
	for _, f := range p.dataFiles() {
		if _, err := p.dataFileSize(f.location); err != nil {
			continue // another rule says why
		}
		info, err := os.Lstat(filepath.Join(raw.Of(p.model).Source.Folder(), f.location))
		var fault string
		switch {
		case err != nil:
			continue
		case info.Mode()&fs.ModeSymlink != 0:
			fault = "is a symbolic link"
		case hasHardLinks(info):
			fault = "has several hard links"
		default:
			continue
		}
		p.reportMerged(fault, Place{Graph: f.spans[0].graph, Value: f.spans[0].Name()}, "the data file "+quote(f.location), "file", fault+
			", so the onnx package refuses to load it; `onnxtui convert` into another folder makes a plain copy of the model and its data")
	}
}

// relativeLocationFix returns the fix for a location outside the model's folder, if the file exists beside the model. The
// fix is safe if the old location resolves to that same file, and a guess if only the file name matches.
func (p *pass) relativeLocationFix(f *dataFile) Fix {
	folder, path := raw.Of(p.model).Source.Folder(), f.location
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	location, err := filepath.Rel(folder, path)
	sameFile := err == nil && filepath.IsLocal(location)
	if !sameFile {
		location = f.location[strings.LastIndexAny(f.location, `/\`)+1:]
	}
	if size, err := p.dataFileSize(location); err != nil || size < f.needed {
		return Fix{}
	}
	location = filepath.ToSlash(location)
	return Fix{"Refer to " + location + " beside the model", []string{"data", "relink", f.location, location}, sameFile}
}
