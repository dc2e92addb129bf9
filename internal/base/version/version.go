// Package version holds the release's number.
package version

// Number is what --version prints, and what training metadata records. A release
// stamps its own in with the linker.
var Number = "0.1.0"
