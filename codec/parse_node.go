package codec

import (
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"onnxtui/model/onnxpb"
)

const (
	nodeField protowire.Number = 1

	inputField, outputField, nameField, opTypeField protowire.Number = 1, 2, 3, 4
)

// A nodeParser parses a large graph several times faster than proto.Unmarshal, which makes eight allocations for a simple
// node. It allocates nodes and name lists in blocks. The names point into the input bytes, which therefore must not
// change.
type nodeParser struct {
	nodes []onnxpb.NodeProto
	names []string
}

// allocate returns n items from a block, and starts a new block if too few are left.
func allocate[T any](block *[]T, n int) []T {
	const size = 1 << 10
	if len(*block) < n {
		*block = make([]T, max(n, size))
	}
	items := (*block)[:n:n]
	*block = (*block)[n:]
	return items
}

// graph does what proto.Unmarshal does.
func (p *nodeParser) graph(content []byte, g *onnxpb.GraphProto) error {
	for number, body, size := consumeBytesField(content); number == nodeField; number, body, size = consumeBytesField(content) {
		n := &allocate(&p.nodes, 1)[0]
		if err := p.node(body, n); err != nil {
			return err
		}
		g.Node, content = append(g.Node, n), content[size:]
	}
	return proto.UnmarshalOptions{Merge: true, RecursionLimit: maxDepth - 1}.Unmarshal(content, g)
}

// node parses the fields that exporters write first, and passes the remaining fields to proto.Unmarshal.
func (p *nodeParser) node(content []byte, n *onnxpb.NodeProto) error {
	texts := func(field protowire.Number) []string {
		count := 0
		for rest := content; ; count++ {
			number, _, size := consumeBytesField(rest)
			if rest = rest[size:]; number != field {
				break
			}
		}
		if count == 0 {
			return nil
		}
		list := allocate(&p.names, count)
		for i := range list {
			_, text, size := consumeBytesField(content)
			list[i], content = unsafe.String(unsafe.SliceData(text), len(text)), content[size:]
		}
		return list
	}
	last := func(list []string) *string {
		if list == nil {
			return nil
		}
		return &list[len(list)-1]
	}
	n.Input, n.Output, n.Name, n.OpType = texts(inputField), texts(outputField), last(texts(nameField)), last(texts(opTypeField))
	if len(content) == 0 {
		return nil
	}
	return proto.UnmarshalOptions{Merge: true, RecursionLimit: maxDepth - 2}.Unmarshal(content, n)
}

// consumeBytesField returns the first field if it is complete and length-delimited. Otherwise the field number is 0.
func consumeBytesField(content []byte) (number protowire.Number, body []byte, size int) {
	number, kind, tagSize := protowire.ConsumeTag(content)
	if tagSize < 0 || kind != protowire.BytesType {
		return 0, nil, 0
	}
	if body, size = protowire.ConsumeBytes(content[tagSize:]); size < 0 {
		return 0, nil, 0
	}
	return number, body, tagSize + size
}
