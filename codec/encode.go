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

// An encoder plans the bytes of a snapshot. An unchanged message is copied from the source file, a changed message is
// patched, and only a new message is encoded. After an error, err keeps the first error and the plan is invalid.
type encoder struct {
	tree   *raw.Tree
	src    *source
	reader *wireReader
	err    error

	// moved replaces tensors whose data goes to a new data file.
	moved map[*onnxpb.TensorProto]*onnxpb.TensorProto
	// sourceMessages is built only if a message is not found under its old parent. origins is built only if such a message
	// is in the source.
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
	if err := plan.writeTo(out, &progressMeter{ctx: context.Background()}); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func encode(m *model.Model, moved map[*onnxpb.TensorProto]*onnxpb.TensorProto) (rope, error) {
	src := sourceOf(m)
	e := encoder{tree: raw.Of(m), src: src, reader: newWireReader(src.content), moved: moved}
	var plan rope
	if root := e.tree.Root.ProtoReflect(); src.root == nil {
		plan = e.encodeNew(root)
	} else {
		plan = e.patch(root, src.root.ProtoReflect(), []raw.Span{{Size: src.size}})[0]
	}
	if e.err == nil && plan.size > maxMessageSize && src.size <= maxMessageSize {
		return plan, errResultTooLarge(plan.size)
	}
	return plan, e.err
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// body returns the encoded content of a message that has no old version at the same position.
func (e *encoder) body(m message) rope {
	spans, ok := e.origin(m)
	if !ok {
		return e.encodeNew(m)
	}
	var out rope
	out.addSpans(e.src.content, spans...)
	return out
}

func (e *encoder) encodeNew(m message) rope {
	m = e.applyMove(m)
	var out rope
	for _, group := range fieldGroupsOf(m.Descriptor()) {
		e.writeGroup(&out, m, group)
	}
	return out
}

func (e *encoder) applyMove(m message) message {
	if t, ok := m.Interface().(*onnxpb.TensorProto); ok && e.moved[t] != nil {
		return e.moved[t].ProtoReflect()
	}
	return m
}

// writeGroup encodes one field group of m from scratch.
func (e *encoder) writeGroup(out *rope, m message, group fieldGroup) {
	if len(group) == 0 {
		out.addBytes(slices.Clone(unknownFields(m)))
		return
	}
	if payload := e.payload(m, group); payload != nil {
		e.writePayload(out, payload)
		return
	}
	for _, fd := range group {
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

func (e *encoder) payload(m message, group fieldGroup) *raw.Payload {
	if len(group) == 0 || !isDataField(group[0]) {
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

// scalars returns the standard wire format of one field that is not a message.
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
