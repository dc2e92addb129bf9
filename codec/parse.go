package codec

import (
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"onnxtui/model/onnxpb"
)

// largeGraph is the size from which a graph is worth parsing in parallel.
const largeGraph = 256 << 10

// parse does what proto.Unmarshal does, on several cores if the graph is large.
func parse(skeleton []byte, m *onnxpb.ModelProto) error {
	options := proto.UnmarshalOptions{Merge: true, RecursionLimit: maxDepth}
	for len(skeleton) > 0 {
		number, kind, size := protowire.ConsumeField(skeleton)
		if size < 0 {
			return protowire.ParseError(size)
		}
		var err error
		if number == graphField && kind == protowire.BytesType && size >= largeGraph && m.Graph == nil {
			_, content, _ := leadingBytes(skeleton)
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

// parseGraph relies on a rule of the wire format: a message's bytes, cut between
// fields, parse to messages that merge into it.
func parseGraph(content []byte) (*onnxpb.GraphProto, error) {
	var parts []*onnxpb.GraphProto
	var group errgroup.Group
	for share := len(content)/4 + 1; len(content) > 0 || parts == nil; {
		end := 0
		for end < min(share, len(content)) {
			_, _, size := protowire.ConsumeField(content[end:])
			if end += size; size < 0 {
				end = len(content) // for Unmarshal to refuse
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
		absorb(parts[0].ProtoReflect(), part.ProtoReflect())
	}
	return parts[0], nil
}

// absorb is proto.Merge without the copying, for a message that has only lists and scalars.
func absorb(whole, part protoreflect.Message) {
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
