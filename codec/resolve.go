package codec

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// resolve returns the path of a data file of the model at modelPath. A symbolic link may point only into the model's
// folder, into the folder of the model's own link target, or to a blob in the model's Hugging Face cache.
func resolve(modelPath, location string) (string, error) {
	if !filepath.IsLocal(location) {
		return "", errors.New("its location must be a relative path inside the model's folder")
	}
	path := filepath.Join(filepath.Dir(modelPath), location)
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", withoutPath(err)
	}
	chain := linkChain(modelPath)
	if isInside(filepath.Dir(modelPath), target) || isInside(filepath.Dir(chain[len(chain)-1]), target) ||
		slices.ContainsFunc(chain[1:], func(blob string) bool { return inSameCache(blob, target) }) {
		return path, nil
	}
	return "", errors.New("it is a link that leads out of the model's folder; copy the file there")
}

// linkChain returns a canonical path, and then each path that its links lead through.
func linkChain(path string) []string {
	for chain := []string{path}; ; chain = append(chain, path) {
		next, err := os.Readlink(path)
		if err != nil {
			return chain
		}
		if !filepath.IsAbs(next) {
			next = filepath.Dir(path) + string(filepath.Separator) + next
		}
		if path, err = canonical(next); err != nil || slices.Contains(chain, path) {
			return chain
		}
	}
}

// In the Hugging Face cache, a snapshot's file is a link to a blob of its repository, CACHE/models--NAME/blobs/ETAG.
// That is either the file, or a link to a blob that all repositories share, CACHE/blobs/ab/abHASH.
var (
	repositoryBlob = regexp.MustCompile(`^(.*)/[a-z]+--[^/]+/blobs/[^/]+$`)
	sharedBlob     = regexp.MustCompile(`^(.*)/blobs/[0-9a-f]{2}/[^/]+$`)
)

// inSameCache reports whether target is a blob of the same repository as modelBlob, or a shared blob of the same cache.
func inSameCache(modelBlob, target string) bool {
	repository := repositoryBlob.FindStringSubmatch(filepath.ToSlash(modelBlob))
	if repository != nil && filepath.Dir(target) == filepath.Dir(modelBlob) {
		return true
	}
	cache := repository
	if cache == nil {
		cache = sharedBlob.FindStringSubmatch(filepath.ToSlash(modelBlob))
	}
	shared := sharedBlob.FindStringSubmatch(filepath.ToSlash(target))
	return cache != nil && shared != nil && cache[1] == shared[1]
}

func isInside(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
