package codec_test

import (
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	. "onnxtui/internal/dev/fixture"
)

// A scrambler writes a message in one of the many ways that protobuf allows:
// fields interleaved, lists packed or not, varints padded, messages in pieces,
// and unknown fields among them.
type scrambler struct{ *rand.Rand }

func newScrambler(seed uint64) scrambler { return scrambler{rand.New(rand.NewPCG(seed, 0))} }

func (s scrambler) sometimes() bool { return s.IntN(5) == 0 }

func (s scrambler) message(m protoreflect.Message) []byte {
	queues := [][][]byte{splitRecords(m.GetUnknown()), s.unknownRecords()}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		if fd := fields.Get(i); m.Has(fd) {
			queues = append(queues, s.field(m, fd))
		}
	}
	var out []byte
	for {
		if queues = slices.DeleteFunc(queues, func(q [][]byte) bool { return len(q) == 0 }); len(queues) == 0 {
			return out
		}
		q := &queues[s.IntN(len(queues))]
		out, *q = append(out, (*q)[0]...), (*q)[1:]
	}
}

func (s scrambler) unknownRecords() [][]byte {
	if !s.sometimes() {
		return nil
	}
	number := protowire.AppendVarint(protowire.AppendTag(nil, 900, protowire.VarintType), 7)
	group := slices.Concat(protowire.AppendTag(nil, 901, protowire.StartGroupType), number,
		protowire.AppendTag(nil, 901, protowire.EndGroupType))
	return [][]byte{number, group, s.delimited(902, []byte("newer"))}[:1+s.IntN(3)]
}

func (s scrambler) field(m protoreflect.Message, fd protoreflect.FieldDescriptor) [][]byte {
	var records [][]byte
	switch {
	case fd.Message() == nil:
		return s.scalars(m, fd)
	case fd.IsList():
		for i, list := 0, m.Get(fd).List(); i < list.Len(); i++ {
			records = append(records, s.delimited(fd.Number(), s.message(list.Get(i).Message())))
		}
		return records
	}
	inner := splitRecords(s.message(m.Get(fd).Message()))
	if s.sometimes() {
		cut := s.IntN(len(inner) + 1)
		records, inner = append(records, s.delimited(fd.Number(), slices.Concat(inner[:cut]...))), inner[cut:]
	}
	return append(records, s.delimited(fd.Number(), slices.Concat(inner...)))
}

func (s scrambler) scalars(m protoreflect.Message, fd protoreflect.FieldDescriptor) [][]byte {
	only := m.New()
	only.Set(fd, m.Get(fd))
	records := splitRecords(Must(proto.Marshal(only.Interface())))
	itemType, numeric := map[protoreflect.Kind]protowire.Type{
		protoreflect.FloatKind: protowire.Fixed32Type, protoreflect.DoubleKind: protowire.Fixed64Type,
		protoreflect.Int32Kind: protowire.VarintType, protoreflect.Int64Kind: protowire.VarintType,
		protoreflect.Uint64Kind: protowire.VarintType,
	}[fd.Kind()]
	if !fd.IsList() || !numeric || !s.sometimes() {
		return records
	}
	var items []byte
	for _, record := range records {
		_, wireType, n := protowire.ConsumeTag(record)
		if record = record[n:]; wireType == protowire.BytesType {
			record, _ = protowire.ConsumeBytes(record)
		}
		items = append(items, record...)
	}
	if !fd.IsPacked() {
		return [][]byte{s.delimited(fd.Number(), items)}
	}
	for records = nil; len(items) > 0; {
		n := protowire.ConsumeFieldValue(fd.Number(), itemType, items)
		records, items = append(records, append(protowire.AppendTag(nil, fd.Number(), itemType), items[:n]...)), items[n:]
	}
	return records
}

func (s scrambler) delimited(number protowire.Number, body []byte) []byte {
	return slices.Concat(s.varint(protowire.EncodeTag(number, protowire.BytesType)), s.varint(uint64(len(body))), body)
}

func (s scrambler) varint(v uint64) []byte {
	b := protowire.AppendVarint(nil, v)
	if s.sometimes() {
		b[len(b)-1] |= 0x80
		b = append(b, 0)
	}
	return b
}

func splitRecords(b []byte) [][]byte {
	var records [][]byte
	for len(b) > 0 {
		_, _, n := protowire.ConsumeField(b)
		records, b = append(records, b[:n]), b[n:]
	}
	return records
}
