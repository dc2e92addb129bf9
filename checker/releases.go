package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// A release is one of onnxruntime, with the newest versions that it takes.
type release struct {
	name          string
	ir, opset, ml int64
}

// releases lists limits that were measured by loading models. Those before 1.15
// are from onnxruntime's table of compatibility, 1.23 is from its error
// messages, and 1.25 is taken to be like 1.24.
var releases = []release{
	{"1.6", 7, 13, 2}, {"1.7", 7, 13, 2}, {"1.8", 7, 14, 2}, {"1.9", 8, 15, 2}, {"1.10", 8, 15, 2}, {"1.11", 8, 16, 2},
	{"1.12", 8, 17, 3}, {"1.13", 8, 17, 3}, {"1.14", 8, 18, 3}, {"1.15", 9, 19, 3}, {"1.16", 9, 19, 3}, {"1.17", 9, 20, 4},
	{"1.18", 10, 21, 5}, {"1.19", 10, 21, 5}, {"1.20", 10, 21, 5}, {"1.21", 10, 22, 5}, {"1.22", 10, 22, 5}, {"1.23", 11, 23, 5},
	{"1.24", 13, 25, 5}, {"1.25", 13, 25, 5}, {"1.26", 13, 26, 5},
}

// Runtimes returns the releases that [Options] can name, oldest first.
func Runtimes() (names []string) {
	for _, r := range releases {
		names = append(names, r.name)
	}
	return names
}

func findRelease(name string) (release, error) {
	parts := strings.Split(strings.TrimPrefix(strings.TrimSpace(cmp.Or(name, opset.Runtime)), "v"), ".")
	i := slices.IndexFunc(releases, func(r release) bool { return r.name == strings.Join(parts[:min(len(parts), 2)], ".") })
	if i < 0 {
		return release{}, fmt.Errorf("the limits of onnxruntime %q are not known; name a release from %s to %s", name, releases[0].name, opset.Runtime)
	}
	return releases[i], nil
}

func (r release) String() string { return "onnxruntime " + r.name }

// newest returns the last version of a domain that the release takes, or 0 if
// the domain is unknown.
func (r release) newest(domain string) int64 {
	switch domain {
	case model.DefaultDomain:
		return r.opset
	case "ai.onnx.ml":
		return r.ml
	}
	return opset.Newest(domain)
}
