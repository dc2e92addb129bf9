package codec

import (
	"testing"

	"google.golang.org/protobuf/proto"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/onnxpb"
)

func FuzzGraphsParseAsTheLibraryParsesThem(f *testing.F) {
	for _, sketch := range []string{
		"input x f32[1]; output y; a = Relu x; y = Add a x",
		"a = LeakyRelu x alpha=0.5; weight w f32[2] 1 2; y = Concat a w w axis=0",
	} {
		f.Add(Must(proto.Marshal(SketchProto(sketch).GetGraph())))
	}
	f.Add([]byte("\n\x0c\x1a\x01a\x1a\x01b\n\x00\n\x02\xff\xfe")) // a name twice, then inputs that are empty and not UTF-8
	f.Fuzz(func(t *testing.T, content []byte) {
		want := &onnxpb.GraphProto{}
		refusal := proto.UnmarshalOptions{RecursionLimit: maxDepth - 1}.Unmarshal(content, want)
		got, err := parseGraph(content)
		if Equal(t, err == nil, refusal == nil); err == nil && !proto.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
