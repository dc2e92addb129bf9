package onnxruntime

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// This file holds the messages that helper.py reads and writes. A []byte is text that need not be UTF-8.

type request struct {
	Do   string
	Size int // of the bytes that follow

	// For "load". SaveAs asks for the optimized model.
	processSettings
	Provider, DataFolder, SaveAs string
	Optimize, Profile            bool

	// For "run" and "profile". Profiling lasts about Seconds. Outputs lists each output of the model once.
	Inputs  []valueHeader
	Outputs [][]byte
	Seconds float64
}

// processSettings cannot change during the life of a process.
type processSettings struct {
	Threads int
	Memory  int64
	Seed    int64
}

type reply struct {
	Error string

	// The first reply has these fields. The reply to "load" has the Providers that started.
	Version, Missing          string
	Providers, KnownProviders []string

	// Seconds is the time of a run. A valueHeader for each output follows.
	Seconds float64

	// IsTruncated is set if the profile reached onnxruntime's limit of events before a run was over.
	Kernels     []kernel
	IsTruncated bool
}

// A kernel is a node of the optimized main graph.
type kernel struct {
	Name, Op, Provider string
	Seconds            float64
}

// A valueHeader describes a value. The bytes of its tensors follow it in order.
type valueHeader struct {
	Name  []byte `json:",omitempty"`
	Kind  string
	Elem  model.Elem
	Shape []int
	Size  int
	Texts [][]byte      `json:",omitempty"`
	Items []valueHeader `json:",omitempty"`

	// Type is the type of a skipped value. Error says why no value was sent.
	Type, Error string `json:",omitempty"`
}

// encodeValue returns the header of a value, and adds its bytes to body.
func encodeValue(v array.Value, body *[][]byte) (h valueHeader) {
	switch v := v.(type) {
	case *array.Array:
		h = valueHeader{Kind: "tensor", Elem: v.Elem, Shape: append([]int{}, v.Shape...)}
		if v.Elem != model.String {
			data := v.Raw()
			h.Size, *body = len(data), append(*body, data)
			return h
		}
		for _, text := range array.Data[string](v) {
			h.Texts = append(h.Texts, append([]byte{}, text...))
		}
	case array.Sequence:
		h.Kind = "sequence"
		for _, item := range v.Items {
			h.Items = append(h.Items, encodeValue(item, body))
		}
	case array.Map:
		h = valueHeader{Kind: "map", Items: []valueHeader{encodeValue(v.Keys, body), encodeValue(v.Values, body)}}
	case array.Optional:
		h = encodeValue(v.Value, body)
	default:
		h.Kind = "none"
	}
	return h
}

// read returns the value of a header, which is nil if there is none.
func (h valueHeader) read(ctx context.Context, body io.Reader) (array.Value, error) {
	items := make([]array.Value, len(h.Items))
	for i, item := range h.Items {
		var err error
		if items[i], err = item.read(ctx, body); err != nil {
			return nil, err
		}
	}
	switch h.Kind {
	case "tensor":
		return h.readTensor(ctx, body)
	case "sequence":
		return array.Sequence{Elem: h.Elem, Items: items}, nil
	case "map":
		return array.Map{Keys: items[0].(*array.Array), Values: items[1].(*array.Array)}, nil
	case "optional":
		return array.Optional{Value: cmp.Or(items...)}, nil
	}
	return nil, nil
}

func (h valueHeader) readTensor(ctx context.Context, body io.Reader) (array.Value, error) {
	if h.Elem == model.String {
		texts := make([]string, len(h.Texts))
		for i, text := range h.Texts {
			texts[i] = string(text)
		}
		return array.Of(texts, h.Shape...), nil
	}
	if h.Elem.Bits() == 0 || h.Size != (array.Shape(h.Shape).Len()*h.Elem.Bits()+7)/8 {
		return nil, fmt.Errorf("%d bytes do not fit %s%s", h.Size, h.Elem, array.Shape(h.Shape))
	}
	a := array.New(h.Elem, h.Shape...)
	return a, a.ReadRaw(ctx, body)
}
