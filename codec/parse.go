package codec

import (
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/model/onnxpb"
)

// largeGraphSize is the size from which a graph is worth parsing in parallel.
const largeGraphSize = 256 << 10

// parse does what proto.Unmarshal does, on several cores if the graph is large.
func parse(skeleton []byte, m *onnxpb.ModelProto) error {
	options := proto.UnmarshalOptions{Merge: true, RecursionLimit: maxDepth}
	for len(skeleton) > 0 {
		number, kind, size := protowire.ConsumeField(skeleton)
		if size < 0 {
			return protowire.ParseError(size)
		}
		var err error
		if number == graphField && kind == protowire.BytesType && size >= largeGraphSize && m.Graph == nil {
			_, content, _ := consumeBytesField(skeleton)
			m.Graph, err = parseGraph(content)
		} else {
			err = options.Unmarshal(skeleton[:size], m)
		}
		if err != nil {
			return err
		}
		skeleton = skeleton[size:]
	}
	return nil
}

// parseGraph parses chunks of a graph in parallel. The protobuf wire format allows this: a message can be split between
// fields, and the parsed chunks merge into the whole message.
func parseGraph(content []byte) (*onnxpb.GraphProto, error) {
	var parts []*onnxpb.GraphProto
	var group errgroup.Group
	for chunkSize := len(content)/4 + 1; len(content) > 0 || parts == nil; {
		end := 0
		for end < min(chunkSize, len(content)) {
			_, _, size := protowire.ConsumeField(content[end:])
			if end += size; size < 0 {
				end = len(content) // Unmarshal reports the error
			}
		}
		part, piece := &onnxpb.GraphProto{}, content[:end]
		parts, content = append(parts, part), content[end:]
		group.Go(func() error { return new(nodeParser).graph(piece, part) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		// The long lists are faster without reflection.
		parts[0].Node, part.Node = append(parts[0].Node, part.GetNode()...), nil
		parts[0].Initializer, part.Initializer = append(parts[0].Initializer, part.GetInitializer()...), nil
		mergeShallow(parts[0].ProtoReflect(), part.ProtoReflect())
	}
	return parts[0], nil
}

// mergeShallow is like proto.Merge, but shares the items instead of copying them. The messages must have only lists and scalars.
func mergeShallow(whole, part protoreflect.Message) {
	for field, value := range part.Range {
		if !field.IsList() {
			whole.Set(field, value)
			continue
		}
		for list, i := whole.Mutable(field).List(), 0; i < value.List().Len(); i++ {
			list.Append(value.List().Get(i))
		}
	}
	whole.SetUnknown(append(whole.GetUnknown(), part.GetUnknown()...))
}
