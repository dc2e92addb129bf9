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

// A nodeParser parses a large graph several times as fast as the library alone,
// which allocates eight times for a plain node. It cuts nodes and lists of names
// from blocks, and leaves the names in the skeleton, which must not change.
type nodeParser struct {
	nodes []onnxpb.NodeProto
	names []string
}

// take cuts n items from a block, and starts another if it has too few.
func take[T any](block *[]T, n int) []T {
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
	for number, body, size := leadingBytes(content); number == nodeField; number, body, size = leadingBytes(content) {
		n := &take(&p.nodes, 1)[0]
		if err := p.node(body, n); err != nil {
			return err
		}
		g.Node, content = append(g.Node, n), content[size:]
	}
	return proto.UnmarshalOptions{Merge: true, RecursionLimit: maxDepth - 1}.Unmarshal(content, g)
}

// node reads the fields that exporters write first, and gives the library what follows.
func (p *nodeParser) node(content []byte, n *onnxpb.NodeProto) error {
	texts := func(field protowire.Number) []string {
		count := 0
		for rest := content; ; count++ {
			number, _, size := leadingBytes(rest)
			if rest = rest[size:]; number != field {
				break
			}
		}
		if count == 0 {
			return nil
		}
		list := take(&p.names, count)
		for i := range list {
			_, text, size := leadingBytes(content)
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

// leadingBytes returns the first field if it is whole and has a length, or else the number 0.
func leadingBytes(content []byte) (number protowire.Number, body []byte, size int) {
	number, kind, tagSize := protowire.ConsumeTag(content)
	if tagSize < 0 || kind != protowire.BytesType {
		return 0, nil, 0
	}
	if body, size = protowire.ConsumeBytes(content[tagSize:]); size < 0 {
		return 0, nil, 0
	}
	return number, body, tagSize + size
}
