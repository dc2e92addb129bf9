// Package version holds the release's number.
package version

// Number is what --version prints, and what training metadata records.
const Number = "0.1.0"
