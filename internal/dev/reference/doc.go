// Package reference holds the tests that compare onnxtui with the onnx and
// onnxruntime Python packages, and the scripts that ask those for answers.
// They run when ONNXTUI_PYTHON names an interpreter that has both.
package reference
