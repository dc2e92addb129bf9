package train

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// keepUnchanged puts back each old message that was written again as it was,
// and carries over the metadata that people gave to those that changed.
func (d *draft) keepUnchanged() {
	old := raw.Of(d.from.Graph())
	keepEqual(d.graph.GetNode(), old.GetNode(), func(now, old *onnxpb.NodeProto) { now.MetadataProps = old.GetMetadataProps() })
	keepEqual(d.graph.GetInitializer(), old.GetInitializer(), func(now, old *onnxpb.TensorProto) { now.MetadataProps = old.GetMetadataProps() })
	carry := func(now, old *onnxpb.ValueInfoProto) { now.MetadataProps = old.GetMetadataProps() }
	keepEqual(d.graph.GetInput(), old.GetInput(), carry)
	keepEqual(d.graph.GetOutput(), old.GetOutput(), carry)
	keepEqual(d.root.GetFunctions(), raw.Of(d.from).Root.GetFunctions(), func(now, old *onnxpb.FunctionProto) { now.MetadataProps = old.GetMetadataProps() })
}

// keepEqual changes now, and those of its messages that old does not have.
func keepEqual[M interface {
	named
	proto.Message
}](now, old []M, carry func(now, old M)) {
	isOld := make(map[M]bool, len(old))
	for _, m := range old {
		isOld[m] = true
	}
	at := positions(old)
	for i, m := range slices.All(now) {
		if j, ok := at[m.GetName()]; ok && !isOld[m] {
			if carry(m, old[j]); proto.Equal(m, old[j]) {
				now[i] = old[j]
			}
		}
	}
}
