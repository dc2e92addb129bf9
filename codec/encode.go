package codec

import (
	"bytes"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

type (
	message = protoreflect.Message
	field   = protoreflect.FieldDescriptor
)

// An encoder plans a snapshot's bytes. A message that the source holds is
// copied from there, a changed one is patched, and only a new one is encoded.
// The first error sticks, and makes the plan worthless.
type encoder struct {
	tree *raw.Tree
	src  *source
	wire *wireReader
	err  error

	// moved replaces tensors whose data goes to a new data file.
	moved map[*onnxpb.TensorProto]*onnxpb.TensorProto
	// sourceMessages is built only if some message is not found under its old parent, and origins only if it has moved.
	sourceMessages map[proto.Message]struct{}
	origins        map[proto.Message][]raw.Span
}

// Marshal returns the bytes that [Save] would write to the model file, except
// that data which an edit has computed is never moved to a data file.
func Marshal(m *model.Model) ([]byte, error) {
	plan, err := encode(m, nil)
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(make([]byte, 0, plan.size+bytes.MinRead))
	if err := plan.writeTo(out, &meter{ctx: context.Background()}); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func encode(m *model.Model, moved map[*onnxpb.TensorProto]*onnxpb.TensorProto) (rope, error) {
	src := sourceOf(m)
	e := encoder{tree: raw.Of(m), src: src, wire: newWireReader(src.content), moved: moved}
	var plan rope
	if root := e.tree.Root.ProtoReflect(); src.root == nil {
		plan = e.fresh(root)
	} else {
		plan = e.patch(root, src.root.ProtoReflect(), []raw.Span{{Size: src.size}})[0]
	}
	if e.err == nil && plan.size > maxMessage && src.size <= maxMessage {
		return plan, errResultTooLarge(plan.size)
	}
	return plan, e.err
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// body returns the content of a message that has no counterpart at its place.
func (e *encoder) body(m message) rope {
	spans, ok := e.origin(m)
	if !ok {
		return e.fresh(m)
	}
	var out rope
	out.addSpans(e.src.content, spans...)
	return out
}

func (e *encoder) fresh(m message) rope {
	m = e.substitute(m)
	var out rope
	for _, u := range unitsOf(m.Descriptor()) {
		e.writeUnit(&out, m, u)
	}
	return out
}

func (e *encoder) substitute(m message) message {
	if t, ok := m.Interface().(*onnxpb.TensorProto); ok && e.moved[t] != nil {
		return e.moved[t].ProtoReflect()
	}
	return m
}

// writeUnit encodes the fields of one unit of m anew.
func (e *encoder) writeUnit(out *rope, m message, u unit) {
	if len(u) == 0 {
		out.addBytes(slices.Clone(unknownFields(m)))
		return
	}
	if payload := e.payload(m, u); payload != nil {
		e.writePayload(out, payload)
		return
	}
	for _, fd := range u {
		switch {
		case !m.Has(fd):
		case fd.Message() == nil:
			out.addBytes(e.scalars(m, fd))
		default:
			for _, child := range children(m, fd) {
				out.addField(fd.Number(), e.body(child))
			}
		}
	}
}

func (e *encoder) payload(m message, u unit) *raw.Payload {
	if len(u) == 0 || !isDataField(u[0]) {
		return nil
	}
	return e.tree.Payload(m.Interface().(*onnxpb.TensorProto))
}

func (e *encoder) writePayload(out *rope, p *raw.Payload) {
	if p.Compute == nil {
		out.addSpans(e.src.content, p.Records...)
		return
	}
	var data rope
	data.addComputed(p)
	out.addField(rawDataField, data)
}

// scalars returns the usual wire form of one field that holds no messages.
func (e *encoder) scalars(m message, fd field) []byte {
	if !m.Has(fd) {
		return nil
	}
	only := m.New()
	only.Set(fd, m.Get(fd))
	b, err := proto.Marshal(only.Interface())
	e.fail(err)
	return b
}

func unknownFields(m message) []byte {
	fields, _ := raw.CutStub(m.GetUnknown())
	return fields
}

// children returns the messages in a field, whether it holds one or a list.
func children(m message, fd field) []message {
	switch {
	case !m.Has(fd):
		return nil
	case !fd.IsList():
		return []message{m.Get(fd).Message()}
	}
	list := m.Get(fd).List()
	messages := make([]message, list.Len())
	for i := range messages {
		messages[i] = list.Get(i).Message()
	}
	return messages
}
