// Package version holds the release's number.
package version

// Number is what --version prints, and what training metadata records. A release build sets it with the linker's -X flag.
var Number = "0.1.0"
