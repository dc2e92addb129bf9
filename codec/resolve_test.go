package codec_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

const cachedRepository = "models--org--net"

// sharedBlob puts content among the blobs that all repositories of a Hugging Face cache share.
func sharedBlob(t *testing.T, cache string, content []byte) string {
	t.Helper()
	hash := fmt.Sprintf("%x", sha256.Sum256(content))
	return put(t, filepath.Join(cache, "blobs", hash[:2], hash), content)
}

// cached puts a file in a snapshot, as a link to its repository's blob, which may link on to a shared one.
func cached(t *testing.T, cache, name string, content []byte, shared bool) string {
	t.Helper()
	blob := filepath.Join(cache, cachedRepository, "blobs", "etag-"+name)
	if shared {
		link(t, sharedBlob(t, cache, content), blob)
	} else {
		put(t, blob, content)
	}
	return link(t, blob, filepath.Join(cache, cachedRepository, "snapshots", "revision", "onnx", name))
}

func TestEveryLayoutOfTheHuggingFaceCacheOpensAndSaves(t *testing.T) {
	file, data := externalModel("model.onnx_data")
	for _, shared := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
		cache, project, out := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "copy.onnx")
		path, dataPath := cached(t, cache, "model.onnx", file, shared[0]), cached(t, cache, "model.onnx_data", data, shared[1])
		OK(t, readWeight(path))
		OK(t, readWeight(filepath.Join(link(t, filepath.Dir(path), filepath.Join(project, "folder")), "model.onnx")))
		link(t, dataPath, filepath.Join(project, "model.onnx_data"))
		OK(t, readWeight(link(t, path, filepath.Join(project, "model.onnx"))))

		m := Must(codec.Load(path))
		OK(t, codec.Save(m, out))
		for range 2 {
			OK(t, codec.Save(m, path))
			OK(t, readWeight(path))
		}
		OK(t, os.RemoveAll(cache))
		OK(t, readWeight(out))
	}
}

func TestNoLinkLeadsOutOfTheHuggingFaceCache(t *testing.T) {
	file, data := externalModel("model.onnx_data")
	for name, blobTarget := range map[string]func(cache string) string{
		"outside":            func(string) string { return Write(t, "secret", data) },
		"beside the cache":   func(cache string) string { return put(t, filepath.Join(cache, "..", "token"), data) },
		"no blob":            func(cache string) string { return put(t, filepath.Join(cache, "token"), data) },
		"another cache":      func(cache string) string { return sharedBlob(t, filepath.Dir(cache), data) },
		"another repository": func(cache string) string { return put(t, filepath.Join(cache, "models--b", "blobs", "etag"), data) },
		"a shared blob that is a link": func(cache string) string {
			return link(t, Write(t, "secret", data), filepath.Join(cache, "blobs", "00", "00ff"))
		},
		"a shared folder that is a link": func(cache string) string {
			return filepath.Join(link(t, filepath.Dir(Write(t, "00ff", data)), filepath.Join(cache, "blobs", "00")), "00ff")
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, shared := range []bool{false, true} {
				cache := filepath.Join(t.TempDir(), "hub")
				path := cached(t, cache, "model.onnx", file, shared)
				link(t, link(t, blobTarget(cache), filepath.Join(cache, cachedRepository, "blobs", "etag")), path+"_data")
				Refused(t, readWeight(path), "leads out")
			}
		})
	}
}

func TestAModelFromElsewhereCannotLinkIntoACache(t *testing.T) {
	file, data := externalModel("model.onnx_data")
	path := Write(t, "model.onnx", file)
	link(t, sharedBlob(t, t.TempDir(), data), path+"_data")
	Refused(t, readWeight(path), "leads out")
}
