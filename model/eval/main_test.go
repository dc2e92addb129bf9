package eval_test

import (
	"os"
	"testing"

	"onnxtui/internal/base/array"
)

// All tests run with poisoned memory, so that reading what is unset or given back makes a result wrong.
func TestMain(m *testing.M) {
	array.Poison = true
	os.Exit(m.Run())
}
