// Package onnxpb holds the protobuf messages of ONNX-ML at IR version 13.
//
// They are registered under the protobuf package "onnxtui.onnx", so a program
// can link them beside other ONNX bindings. The wire format is the same.
package onnxpb

//go:generate python ../../internal/dev/generate/onnxpb.py
