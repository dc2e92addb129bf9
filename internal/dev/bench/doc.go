// Package bench times the real program beside the Python reference, in the same
// run. docs/performance.md says how to run it.
package bench
