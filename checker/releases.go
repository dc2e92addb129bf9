package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// A release is an onnxruntime release, with the newest IR version and opsets that it supports.
type release struct {
	name          string
	ir, opset, ml int64
}

// releases lists limits that were measured by loading models, with these exceptions. Before 1.15, the limits are from
// onnxruntime's compatibility table. For 1.23, they are from its error messages. For 1.25, 1.27 and 1.28, they are from
// the ONNX release that each was built with. ONNX 1.22 marks opset 27 as under development, so 1.28 rejects it by default.
var releases = []release{
	{"1.6", 7, 13, 2}, {"1.7", 7, 13, 2}, {"1.8", 7, 14, 2}, {"1.9", 8, 15, 2}, {"1.10", 8, 15, 2}, {"1.11", 8, 16, 2},
	{"1.12", 8, 17, 3}, {"1.13", 8, 17, 3}, {"1.14", 8, 18, 3}, {"1.15", 9, 19, 3}, {"1.16", 9, 19, 3}, {"1.17", 9, 20, 4},
	{"1.18", 10, 21, 5}, {"1.19", 10, 21, 5}, {"1.20", 10, 21, 5}, {"1.21", 10, 22, 5}, {"1.22", 10, 22, 5}, {"1.23", 11, 23, 5},
	{"1.24", 13, 25, 5}, {"1.25", 13, 26, 5}, {"1.26", 13, 26, 5}, {"1.27", 13, 26, 5}, {"1.28", 13, 26, 5},
}

// Runtimes returns the releases that [Options] can name, oldest first.
func Runtimes() (names []string) {
	for _, r := range releases {
		names = append(names, r.name)
	}
	return names
}

// findRelease looks up a release by name. A release newer than all known ones gets the newest known limits.
func findRelease(name string) (release, error) {
	version, newest := versionOf(cmp.Or(name, opset.Runtime)), releases[len(releases)-1]
	for _, r := range releases {
		if slices.Equal(versionOf(r.name), version) {
			return r, nil
		}
	}
	if slices.Compare(version, versionOf(newest.name)) > 0 {
		newest.name = fmt.Sprintf("%d.%d", version[0], version[1])
		return newest, nil
	}
	return release{}, fmt.Errorf("the limits of onnxruntime %q are not known; name a release from %s on, such as %s",
		name, releases[0].name, opset.Runtime)
}

// versionOf returns the major and minor number of a name such as "v1.17.3", or nil.
func versionOf(name string) []int {
	var major, minor int
	if _, err := fmt.Sscanf(strings.TrimPrefix(strings.TrimSpace(name), "v"), "%d.%d", &major, &minor); err != nil {
		return nil
	}
	return []int{major, minor}
}

func checkRelease(p *pass) {
	if !slices.Contains(releases, p.release) {
		p.report(Place{}, "%s is newer than the releases that onnxtui knows, so the limits of %s are used; "+
			"it may take newer IR versions and opsets",
			p.release, releases[len(releases)-1].name)
	}
}

func (r release) String() string { return "onnxruntime " + r.name }

// newest returns the last version of a domain that the release takes, or 0 if
// the domain is unknown.
func (r release) newest(domain string) int64 {
	switch domain {
	case model.DefaultDomain:
		return r.opset
	case mlDomain:
		return r.ml
	}
	return opset.Newest(domain)
}
