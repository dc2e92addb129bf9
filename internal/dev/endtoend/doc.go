// Package endtoend holds the tests that run the real program, with and without a terminal.
package endtoend
