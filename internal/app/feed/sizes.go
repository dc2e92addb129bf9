package feed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// An inputAxis is one dimension of one input.
type axis struct {
	model.Dim
	role role

	// key is equal for the dynamic dimensions that must have the same size.
	key string

	isExpression bool
}

// A dimSolver chooses the sizes of the inputs' dynamic dimensions.
type sizes struct {
	model *model.Model
	axes  map[*request][]axis
	asked map[string]int64

	known  map[string]int // by key: asked for, or the size in a given array
	byRole map[role]int   // the first size that is fixed or known
	usual  map[role]int
}

func newSizes(m *model.Model, requests []*request, asked map[string]int64) *sizes {
	s := &sizes{
		model: m, axes: map[*request][]axis{}, asked: asked,
		known: map[string]int{}, byRole: map[role]int{}, usual: maps.Clone(usualSizes),
	}
	names, hasCache := infer.DimNames(m), false
	for _, r := range requests {
		s.axes[r] = axesOf(m, r.Name, innermost(r.Type), names)
		hasCache = hasCache || !r.isWeight && slices.ContainsFunc(s.axes[r], func(a axis) bool { return a.role == pastRole })
		if branchName.MatchString(r.Name) {
			s.usual[pastRole] = 0 // the branch without a cache takes any sequence
		}
	}
	s.shareRoles(requests, hasCache)
	for name, size := range asked {
		s.known[name] = int(size)
	}
	for _, r := range requests {
		for _, a := range s.axes[r] {
			fixed, _ := a.Size()
			if size, isAsked := s.known[a.key]; isAsked {
				s.noteRole(a.role, size)
			} else if hasCache && !r.isWeight && !isFree(a.Dim) && (a.role == pastRole || a.role == totalRole || a.role == sequenceRole) {
				s.noteRole(a.role, int(fixed))
			}
			if a.role == totalRole && strings.HasSuffix(strings.ReplaceAll(a.Name(), " ", ""), "+1") {
				s.usual[sequenceRole] = 1
			}
		}
	}
	return s
}

func axesOf(m *model.Model, input string, t model.Type, names []string) []axis {
	v, _ := m.Graph().Value(input)
	axes := make([]axis, len(t.Shape))
	for i, role := range rolesOf(v, t) {
		name := t.Shape[i].Name()
		_, isPlain := slices.BinarySearch(names, name)
		axes[i] = axis{t.Shape[i], role, name, !isPlain && name != "-1" && strings.ContainsAny(name, "+-*/%(")}
		if !isPlain && !axes[i].isExpression {
			axes[i].key = unnamedKey(input, i)
		}
	}
	return axes
}

func unnamedKey(input string, axis int) string { return fmt.Sprintf("axis %d of %s", axis, input) }

// unifyRoles gives each symbolic dimension one role in all inputs. Exporters often also name the past and the total length "sequence", so
// those axes get keys of their own.
func (s *sizes) shareRoles(requests []*request, hasCache bool) {
	roles := map[string]role{}
	for _, r := range requests {
		axes := s.axes[r]
		if last := len(axes) - 1; hasCache && last > 0 && axes[last].role == sequenceRole && maskName.MatchString(r.Name) {
			axes[last].role = totalRole
		}
		for _, a := range axes {
			if roles[a.key] == noRole || a.role == sequenceRole && (roles[a.key] == pastRole || roles[a.key] == totalRole) {
				roles[a.key] = a.role
			}
		}
	}
	for _, r := range requests {
		for i, a := range s.axes[r] {
			if roles[a.key] == sequenceRole && (a.role == pastRole || a.role == totalRole) {
				s.axes[r][i].key = unnamedKey(r.Name, i)
			} else {
				s.axes[r][i].role = roles[a.key]
			}
		}
	}
}

func (s *sizes) noteRole(r role, size int) {
	if _, noted := s.byRole[r]; !noted && r != noRole {
		s.byRole[r] = size
	}
}

// recordShape records the sizes of a given array. Runtimes allow one symbolic dimension to have two sizes, so a conflict only gives a
// note.
func (s *sizes) learn(r *request, shape array.Shape) (notes []string, err error) {
	for i, a := range s.axes[r] {
		size, isKnown := s.known[a.key]
		_, isAsked := s.asked[a.key]
		switch {
		case !isFree(a.Dim):
		case !isKnown:
			s.known[a.key] = shape[i]
			s.noteRole(a.role, shape[i])
		case size != shape[i] && isAsked:
			return nil, fmt.Errorf("%s holds %s, so its %s is %d, and that dim is set to %d; leave the size out", r.source, shape, a.key, shape[i], size)
		case size != shape[i]:
			notes = append(notes, fmt.Sprintf("The dim %s is %d in the input %q, and %d in another.", a.key, shape[i], r.Name, size))
		}
	}
	return notes, nil
}

// shapeOfList returns a shape for count elements. The last unknown dimension is inferred from count, and other unknown dimensions are 1.
func (s *sizes) shapeOfList(r *request, count int) (shape array.Shape, fits bool) {
	if !innermost(r.Type).Ranked {
		return array.Shape{count}, true
	}
	open := -1
	for i, a := range s.axes[r] {
		size, isSettled := s.settled(a)
		if !isSettled {
			size, open = 1, i
		}
		shape = append(shape, size)
	}
	if open >= 0 && shape.Len() > 0 {
		shape[open] = count / shape.Len()
	}
	return shape, shape.Len() == count
}

func (s *sizes) settled(a axis) (size int, isSettled bool) {
	if fixed, _ := a.Size(); !isFree(a.Dim) {
		return int(fixed), true
	}
	size, isSettled = s.known[a.key]
	return size, isSettled
}

// ofRole returns the size for a role. It keeps total = past + sequence, whichever of the three are known.
func (s *sizes) ofRole(r role, g guess) int {
	if size, isKnown := s.byRole[r]; isKnown {
		return size
	}
	if size, isGuessed := g[knob{role: r}]; isGuessed {
		return size
	}
	total, hasTotal := s.byRole[totalRole]
	past, hasPast := s.byRole[pastRole]
	switch {
	case r == totalRole:
		return s.ofRole(pastRole, g) + s.ofRole(sequenceRole, g)
	case r == pastRole && hasTotal:
		return max(total-s.ofRole(sequenceRole, g), 0)
	case r == sequenceRole && hasTotal && hasPast:
		return max(total-past, 1)
	case r == sequenceRole && hasTotal:
		return max(min(total-s.usual[pastRole], s.usual[r]), 1)
	}
	return s.usual[r]
}

// axesFor returns an input's axes. If the input declares no rank, the guess decides the rank.
func (s *sizes) axesFor(r *request, g guess) []axis {
	t := innermost(r.Type)
	if t.Ranked {
		return s.axes[r]
	}
	rank, isGuessed := g[knob{rankOf: r}]
	if !isGuessed {
		rank = 1
	}
	if r.preferred != nil {
		rank = 4
	}
	t.Shape = make([]model.Dim, rank)
	return axesOf(s.model, r.Name, t, nil)
}

// shapes returns the shape of each input that has no value yet.
func (s *sizes) shapes(ctx context.Context, requests []*request, g guess) (map[*request]array.Shape, error) {
	shapes, named := map[*request]array.Shape{}, map[string]int64{}
	for _, r := range requests {
		for i, a := range s.axesFor(r, g) {
			size := s.choose(a, r.preferred[i], g)
			if shapes[r] = append(shapes[r], size); !a.isExpression {
				named[a.key] = int64(size)
			}
		}
	}
	// Shape inference evaluates a name such as "2*frames".
	declarations := &onnxpb.ModelProto{Graph: &onnxpb.GraphProto{Input: raw.Of(s.model.Graph()).GetInput()}}
	types, err := infer.Options{Dims: named}.Run(ctx, model.Index(raw.NewTree(declarations, nil, nil), nil))
	if err != nil {
		return nil, err
	}
	for _, r := range requests {
		v, _ := types.Model().Graph().Value(r.Name)
		for i, d := range innermost(types.Type(v)).Shape {
			a := s.axes[r][i]
			_, isGuessed := g[knob{key: a.key}]
			if _, isSettled := s.settled(a); a.isExpression && a.role != totalRole && !isSettled && !isGuessed && !isFree(d) {
				size, _ := d.Size()
				shapes[r][i] = int(size)
			}
		}
	}
	return shapes, nil
}

func (s *sizes) choose(a axis, preferred int, g guess) int {
	if size, isSettled := s.settled(a); isSettled {
		return size
	}
	if size, isGuessed := g[knob{key: a.key}]; isGuessed {
		return size
	}
	if _, isGuessed := g[knob{role: a.role}]; preferred == 0 || isGuessed {
		return s.ofRole(a.role, g)
	}
	if stride := cmp.Or(g[strideKnob], 1); a.role != channelRole {
		return max((preferred+stride/2)/stride, 1) * stride
	}
	return preferred
}
