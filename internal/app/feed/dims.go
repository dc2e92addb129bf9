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
type inputAxis struct {
	model.Dim
	role dimRole

	// key is equal for the dynamic dimensions that must have the same size.
	key string

	isExpression bool
}

// A dimSolver chooses the sizes of the inputs' dynamic dimensions.
type dimSolver struct {
	model     *model.Model
	axes      map[*inputState][]inputAxis
	requested map[string]int64

	known    map[string]int  // by key: a requested size, or the size in a given array
	byRole   map[dimRole]int // the first size that is fixed or known
	defaults map[dimRole]int
}

func newDimSolver(m *model.Model, inputs []*inputState, requested map[string]int64) *dimSolver {
	s := &dimSolver{
		model: m, axes: map[*inputState][]inputAxis{}, requested: requested,
		known: map[string]int{}, byRole: map[dimRole]int{}, defaults: maps.Clone(defaultSizes),
	}
	names, hasCache := infer.DimNames(m), false
	for _, in := range inputs {
		s.axes[in] = axesOf(m, in.Name, tensorType(in.Type), names)
		hasCache = hasCache || !in.isWeight && slices.ContainsFunc(s.axes[in], func(a inputAxis) bool { return a.role == pastRole })
		if branchName.MatchString(in.Name) {
			s.defaults[pastRole] = 0 // without a past, a merged decoder takes its no-cache branch, which accepts any length
		}
	}
	s.unifyRoles(inputs, hasCache)
	for name, size := range requested {
		s.known[name] = int(size)
	}
	for _, in := range inputs {
		for _, a := range s.axes[in] {
			fixed, _ := a.Size()
			if size, isRequested := s.known[a.key]; isRequested {
				s.recordRoleSize(a.role, size)
			} else if hasCache && !in.isWeight && !isDynamic(a.Dim) &&
				(a.role == pastRole || a.role == totalRole || a.role == sequenceRole) {
				s.recordRoleSize(a.role, int(fixed))
			}
			if a.role == totalRole && strings.HasSuffix(strings.ReplaceAll(a.Name(), " ", ""), "+1") {
				s.defaults[sequenceRole] = 1
			}
		}
	}
	return s
}

func axesOf(m *model.Model, input string, t model.Type, names []string) []inputAxis {
	v, _ := m.Graph().Value(input)
	axes := make([]inputAxis, len(t.Shape))
	for i, role := range rolesOf(v, t) {
		name := t.Shape[i].Name()
		_, isPlain := slices.BinarySearch(names, name)
		axes[i] = inputAxis{t.Shape[i], role, name, !isPlain && name != "-1" && strings.ContainsAny(name, "+-*/%(")}
		if !isPlain && !axes[i].isExpression {
			axes[i].key = unnamedKey(input, i)
		}
	}
	return axes
}

func unnamedKey(input string, axis int) string { return fmt.Sprintf("axis %d of %s", axis, input) }

// unifyRoles gives each symbolic dimension one role in all inputs. Exporters often also name the past and the total length "sequence", so
// those axes get keys of their own.
func (s *dimSolver) unifyRoles(inputs []*inputState, hasCache bool) {
	roles := map[string]dimRole{}
	for _, in := range inputs {
		axes := s.axes[in]
		if last := len(axes) - 1; hasCache && last > 0 && axes[last].role == sequenceRole && maskName.MatchString(in.Name) {
			axes[last].role = totalRole
		}
		for _, a := range axes {
			if roles[a.key] == noRole || a.role == sequenceRole && (roles[a.key] == pastRole || roles[a.key] == totalRole) {
				roles[a.key] = a.role
			}
		}
	}
	for _, in := range inputs {
		for i, a := range s.axes[in] {
			if roles[a.key] == sequenceRole && (a.role == pastRole || a.role == totalRole) {
				s.axes[in][i].key = unnamedKey(in.Name, i)
			} else {
				s.axes[in][i].role = roles[a.key]
			}
		}
	}
}

func (s *dimSolver) recordRoleSize(role dimRole, size int) {
	if _, noted := s.byRole[role]; !noted && role != noRole {
		s.byRole[role] = size
	}
}

// recordShape records the sizes of a given array. Runtimes allow one symbolic dimension to have two sizes, so a conflict with another array
// only gives a note. A conflict with a requested size is an error.
func (s *dimSolver) recordShape(in *inputState, shape array.Shape) (notes []string, err error) {
	for i, a := range s.axes[in] {
		size, isKnown := s.known[a.key]
		_, isRequested := s.requested[a.key]
		switch {
		case !isDynamic(a.Dim):
		case !isKnown:
			s.known[a.key] = shape[i]
			s.recordRoleSize(a.role, shape[i])
		case size != shape[i] && isRequested:
			return nil, fmt.Errorf("%s holds %s, so its %s is %d, and that dim is set to %d; leave the size out",
				in.source, shape, a.key, shape[i], size)
		case size != shape[i]:
			notes = append(notes, fmt.Sprintf("The dim %s is %d in the input %q, and %d in another.", a.key, shape[i], in.Name, size))
		}
	}
	return notes, nil
}

// shapeOfList returns a shape for count elements. The last unknown dimension is inferred from count, and other unknown dimensions are 1.
func (s *dimSolver) shapeOfList(in *inputState, count int) (shape array.Shape, fits bool) {
	if !tensorType(in.Type).Ranked {
		return array.Shape{count}, true
	}
	open := -1
	for i, a := range s.axes[in] {
		size, isResolved := s.knownSize(a)
		if !isResolved {
			size, open = 1, i
		}
		shape = append(shape, size)
	}
	if open >= 0 && shape.Len() > 0 {
		shape[open] = count / shape.Len()
	}
	return shape, shape.Len() == count
}

func (s *dimSolver) knownSize(a inputAxis) (size int, isResolved bool) {
	if fixed, _ := a.Size(); !isDynamic(a.Dim) {
		return int(fixed), true
	}
	size, isResolved = s.known[a.key]
	return size, isResolved
}

// ofRole returns the size for a role. It keeps total = past + sequence, whichever of the three are known.
func (s *dimSolver) ofRole(role dimRole, g guess) int {
	if size, isKnown := s.byRole[role]; isKnown {
		return size
	}
	if size, isGuessed := g[choice{role: role}]; isGuessed {
		return size
	}
	total, hasTotal := s.byRole[totalRole]
	past, hasPast := s.byRole[pastRole]
	switch {
	case role == totalRole:
		return s.ofRole(pastRole, g) + s.ofRole(sequenceRole, g)
	case role == pastRole && hasTotal:
		return max(total-s.ofRole(sequenceRole, g), 0)
	case role == sequenceRole && hasTotal && hasPast:
		return max(total-past, 1)
	case role == sequenceRole && hasTotal:
		return max(min(total-s.defaults[pastRole], s.defaults[role]), 1)
	}
	return s.defaults[role]
}

// axesFor returns an input's axes. If the input declares no rank, the guess decides the rank.
func (s *dimSolver) axesFor(in *inputState, g guess) []inputAxis {
	t := tensorType(in.Type)
	if t.Ranked {
		return s.axes[in]
	}
	rank, isGuessed := g[choice{rankOf: in}]
	if !isGuessed {
		rank = 1
	}
	if in.imageSizes != nil {
		rank = 4
	}
	t.Shape = make([]model.Dim, rank)
	return axesOf(s.model, in.Name, t, nil)
}

// shapes returns the shape of each input that has no value yet.
func (s *dimSolver) shapes(ctx context.Context, inputs []*inputState, g guess) (map[*inputState]array.Shape, error) {
	shapes, named := map[*inputState]array.Shape{}, map[string]int64{}
	for _, in := range inputs {
		for i, a := range s.axesFor(in, g) {
			size := s.choose(a, in.imageSizes[i], g)
			if shapes[in] = append(shapes[in], size); !a.isExpression {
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
	for _, in := range inputs {
		v, _ := types.Model().Graph().Value(in.Name)
		for i, d := range tensorType(types.Type(v)).Shape {
			a := s.axes[in][i]
			_, isGuessed := g[choice{key: a.key}]
			if _, isResolved := s.knownSize(a); a.isExpression && a.role != totalRole && !isResolved && !isGuessed && !isDynamic(d) {
				size, _ := d.Size()
				shapes[in][i] = int(size)
			}
		}
	}
	return shapes, nil
}

func (s *dimSolver) choose(a inputAxis, imageSize int, g guess) int {
	if size, isResolved := s.knownSize(a); isResolved {
		return size
	}
	if size, isGuessed := g[choice{key: a.key}]; isGuessed {
		return size
	}
	if _, isGuessed := g[choice{role: a.role}]; imageSize == 0 || isGuessed {
		return s.ofRole(a.role, g)
	}
	if stride := cmp.Or(g[strideChoice], 1); a.role != channelRole {
		return max((imageSize+stride/2)/stride, 1) * stride
	}
	return imageSize
}
