package simplify

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// scopedMap is a map whose entries are removed when the walk leaves the graph that added them.
type scopedMap[V any] struct {
	entries map[string]V
	keys    []string
}

func newScopedMap[V any]() *scopedMap[V] { return &scopedMap[V]{entries: map[string]V{}} }

// add does not overwrite an existing entry.
func (s *scopedMap[V]) add(key string, v V) {
	if _, exists := s.entries[key]; !exists {
		s.entries[key], s.keys = v, append(s.keys, key)
	}
}

func (s *scopedMap[V]) enter(*model.Graph) (leave func()) {
	outer := len(s.keys)
	return func() {
		for _, key := range s.keys[outer:] {
			delete(s.entries, key)
		}
		s.keys = s.keys[:outer]
	}
}

// eliminateCommonSubexpressions merges nodes that compute the same. It skips QuantizeLinear and DequantizeLinear, because runtimes need
// a separate one beside each node that they fuse.
func eliminateCommonSubexpressions(s *state) {
	earlier := newScopedMap[op.Node]()
	s.walk(func(n op.Node) bool {
		quantizes := n.OpType() == "QuantizeLinear" || n.OpType() == "DequantizeLinear"
		if op.IsRandom(n.Node) || len(n.Subgraphs()) > 0 || quantizes {
			return false
		}
		key := s.expressionKey(n)
		kept, isRepeated := earlier.entries[key]
		if !isRepeated {
			earlier.add(key, n)
			return false
		}
		results := make([]model.Value, n.NumOutputs())
		for slot := range results {
			out, named := n.Output(slot)
			if results[slot], _ = kept.Output(slot); named && out.IsUsed() && results[slot] == noValue {
				return false
			}
			// A graph output would need an Identity. Early opsets have Identity only for tensors, and an Identity of a Constant would
			// be folded back.
			if named && out.IsOutput() && (n.IsConstant() || s.types().Type(out).Kind != model.TensorKind) {
				return false
			}
		}
		return s.patch.Bypass(n.Node, results...)
	}, earlier.enter)
}

var commutative = []string{"Add", "Mul", "And", "Or", "Xor", "Equal"}

// expressionKey returns a key that is equal for nodes that compute the same.
func (s *state) expressionKey(n op.Node) string {
	operands := make([]string, n.NumInputs())
	for slot := range operands {
		if v := input(n, slot); v != noValue {
			v = s.patch.Resolve(v)
			operands[slot] = string(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(depthOf(v.Graph()))), uint64(v.Index())+1))
		} else {
			operands[slot] = "\x00\x00"
		}
	}
	if slices.Contains(commutative, n.OpType()) && opsetOf(n) >= oldestOpset {
		slices.Sort(operands)
	}
	key := binary.AppendUvarint(binary.AppendUvarint([]byte(n.OpType()+" "), uint64(n.NumOutputs())), uint64(len(operands)))
	key = append(key, strings.Join(operands, "")...)
	if len(raw.Of(n.Node).GetAttribute()) == 0 {
		return string(key)
	}
	attributes := slices.SortedFunc(slices.Values(raw.Of(n.Node).GetAttribute()), func(a, b *onnxpb.AttributeProto) int {
		return strings.Compare(a.GetName(), b.GetName())
	})
	return string(must(proto.MarshalOptions{}.MarshalAppend(key, &onnxpb.NodeProto{Attribute: attributes})))
}

func depthOf(g *model.Graph) (depth int) {
	for owner, nested := g.Owner(); nested; owner, nested = owner.Graph().Owner() {
		depth++
	}
	return depth
}

// digestCache caches tensor hashes, so that each round does not read the tensors again.
type digestCache map[digestKey]string

type digestKey struct {
	tensor *onnxpb.TensorProto
	limit  int64
}

// of returns a hash of a tensor's type and first bytes, or "" if they cannot be read.
func (d digestCache) of(ctx context.Context, t model.Tensor, limit int64) string {
	key := digestKey{raw.Of(t), min(limit, t.Size())}
	digest, isKnown := d[key]
	if !isKnown && ctx.Err() == nil {
		hash := sha256.New()
		hash.Write(fmt.Append(nil, t.Elem(), t.Dims()))
		reader, err := t.Reader()
		if err == nil {
			_, err = io.CopyBuffer(hash, io.LimitReader(reader, key.limit), make([]byte, min(key.limit+1, 64<<10)))
		}
		if err == nil {
			digest = string(hash.Sum(nil))
		}
		d[key] = digest
	}
	return digest
}

// deduplicateInitializers merges equal initializers. It reads a whole initializer only if another one has the same first bytes.
func deduplicateInitializers(s *state) {
	const prefixBytes = 256
	for g := range s.model.Graphs() {
		annotated, byPrefix := g.QuantizationAnnotations(), map[string][]model.Value{}
		var repeated []string
		for _, t := range g.Initializers() {
			v, _ := g.Value(t.Name())
			stored, isConstant := constantTensor(v)
			if !isConstant || stored != t || t.Elem().Bits() == 0 || !v.IsUsed() || annotated[t.Name()] != nil {
				continue
			}
			if digest := s.digests.of(s.ctx, t, prefixBytes); digest != "" {
				if byPrefix[digest] = append(byPrefix[digest], v); len(byPrefix[digest]) == 2 {
					repeated = append(repeated, digest)
				}
			}
		}
		for _, digest := range repeated {
			s.mergeEqualInitializers(byPrefix[digest])
		}
	}
}

func (s *state) mergeEqualInitializers(weights []model.Value) {
	first := map[string]model.Value{}
	for _, v := range weights {
		t, _ := v.Initializer()
		digest := s.digests.of(s.ctx, t, t.Size())
		if kept, isRepeated := first[digest]; !isRepeated || digest == "" {
			first[digest] = v
		} else if !isQuantizationParameter(v) && s.patch.Merge(v, kept) {
			s.changes++
		}
	}
}

// isQuantizationParameter reports whether v is a scale or a zero point. Those are not merged, so that each can still be edited
// separately.
func isQuantizationParameter(v model.Value) bool {
	return slices.ContainsFunc(v.Uses(), func(use model.Use) bool {
		return use.Slot > 0 && slices.Contains(quantizationOps, use.Node.OpType())
	})
}
