package train

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// reuseUnchanged replaces each regenerated protobuf message by the original message if the two are equal. A message that did change
// keeps the user's metadata.
func (r *rewriter) reuseUnchanged() {
	old := raw.Of(r.original.Graph())
	reuseEqual(r.graph.GetNode(), old.GetNode(), func(updated, old *onnxpb.NodeProto) { updated.MetadataProps = old.GetMetadataProps() })
	reuseEqual(r.graph.GetInitializer(), old.GetInitializer(), func(updated, old *onnxpb.TensorProto) {
		updated.MetadataProps = old.GetMetadataProps()
	})
	copyMetadata := func(updated, old *onnxpb.ValueInfoProto) { updated.MetadataProps = old.GetMetadataProps() }
	reuseEqual(r.graph.GetInput(), old.GetInput(), copyMetadata)
	reuseEqual(r.graph.GetOutput(), old.GetOutput(), copyMetadata)
	reuseEqual(r.root.GetFunctions(), raw.Of(r.original).Root.GetFunctions(), func(updated, old *onnxpb.FunctionProto) {
		updated.MetadataProps = old.GetMetadataProps()
	})
}

// reuseEqual modifies updated in place. It calls copyMetadata for each new message that has the name of an old one, and then
// substitutes the old message if the two are equal.
func reuseEqual[M interface {
	named
	proto.Message
}](updated, old []M, copyMetadata func(updated, old M)) {
	isOld := make(map[M]bool, len(old))
	for _, m := range old {
		isOld[m] = true
	}
	at := indexByName(old)
	for i, m := range slices.All(updated) {
		if j, ok := at[m.GetName()]; ok && !isOld[m] {
			if copyMetadata(m, old[j]); proto.Equal(m, old[j]) {
				updated[i] = old[j]
			}
		}
	}
}
