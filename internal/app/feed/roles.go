package feed

import (
	"regexp"
	"slices"

	"onnxtui/model"
)

// A dimRole is the meaning of a dimension. Dynamic dimensions with one role get one size, whatever their names, unless the model needs
// otherwise.
type dimRole int

const (
	noRole dimRole = iota
	batchRole
	sequenceRole
	pastRole    // the tokens in a KV cache
	totalRole   // past + sequence
	encoderRole // the tokens that a decoder attends to
	samplesRole // of audio
	channelRole
	pixelRole   // the height or width of an image
	featureRole // the height or width of a feature map or a volume
)

var defaultSizes = map[dimRole]int{
	noRole: 16, batchRole: 1, sequenceRole: 16, pastRole: 4, encoderRole: 16,
	samplesRole: 16000, channelRole: 3, pixelRole: 224, featureRole: 32,
}

func ignoreCase(text string) *regexp.Regexp { return regexp.MustCompile("(?i)" + text) }

// dimRoles infers a role from a dimension's name. The first match counts.
var dimRoles = []struct {
	name *regexp.Regexp
	role dimRole
}{
	{ignoreCase(`batch|^(n|b|bs)$`), batchRole},
	{ignoreCase(`encoder|cross`), encoderRole},
	{ignoreCase(`total|(past|cache).*\+|\+.*(past|cache)`), totalRole},
	{ignoreCase(`past|cache`), pastRole},
	{ignoreCase(`height|width|^[hw]$`), pixelRole},
	{ignoreCase(`channel`), channelRole},
}

// Patterns for the names of inputs.
var (
	maskName    = ignoreCase(`mask`)
	cacheName   = ignoreCase(`past|cache`)
	encoderName = ignoreCase(`encoder|cross`)
	audioName   = ignoreCase(`audio|wav|speech|pcm|input_values`)
	branchName  = ignoreCase(`use_(cache|past)`)
)

func isDynamic(d model.Dim) bool {
	size, fixed := d.Size()
	return !fixed || size < 0
}

// rolesOf returns the role of each axis of an input.
func rolesOf(v model.Value, t model.Type) []dimRole {
	roles := rolesByPosition(v.Name(), t)
	if axis, isCache := cacheAxis(v, t); isCache {
		clear(roles[1:])
		roles[axis] = pastRole
	}
	for axis, d := range t.Shape {
		for _, named := range dimRoles {
			if named.name.MatchString(d.Name()) {
				if named.role != pixelRole || roles[axis] != featureRole {
					roles[axis] = named.role
				}
				break
			}
		}
		if encoderName.MatchString(v.Name()) && (roles[axis] == sequenceRole || roles[axis] == pastRole) {
			roles[axis] = encoderRole
		}
	}
	return roles
}

func rolesByPosition(name string, t model.Type) []dimRole {
	rank := len(t.Shape)
	roles := make([]dimRole, rank)
	if rank == 0 {
		return roles
	}
	roles[0] = batchRole
	layout, isImage := layoutOf(t.Shape)
	isSignal := t.Elem.IsFloat() || t.Elem == model.Uint8
	isAttentionBias := rank == 4 && t.Shape[1] == model.Fixed(1) && attentionName.MatchString(name)
	switch {
	case maskName.MatchString(name) && rank > 1 && (!isSignal || rank == 2 || isAttentionBias):
		roles[max(rank-2, 1)], roles[rank-1] = sequenceRole, sequenceRole
	case isSignal && audioName.MatchString(name) && rank <= 3:
		roles[rank-1] = samplesRole
	case isSignal && isImage && (rank == 4 || rank > 2 && layout.channel >= 0 && t.Shape[layout.channel] == model.Fixed(3)):
		spatial := pixelRole
		if rank > 4 || t.Shape[layout.channel] == model.Fixed(4) { // four channels are mostly the latents of a diffusion model
			spatial = featureRole
		}
		roles[layout.channel], roles[layout.height], roles[layout.width] = channelRole, spatial, spatial
	case rank >= 4:
		for axis := 2; axis < rank; axis++ {
			roles[axis] = featureRole
		}
	case rank == 3 && isSignal, rank == 2 && !isSignal:
		roles[1] = sequenceRole
	case rank == 3:
		roles[2] = sequenceRole
	case rank == 1 && !isSignal && tokensName.MatchString(name):
		roles[0] = sequenceRole
	}
	return roles
}

var (
	attentionName = ignoreCase(`att|causal`)
	tokensName    = ignoreCase(`position|token|ids`)
)

// cacheAxis finds the axis along which a KV cache grows. An input is a cache if a Concat extends it into a model output, or if its name or
// a consumer's formal input name says so.
func cacheAxis(v model.Value, t model.Type) (axis int, isCache bool) {
	rank := len(t.Shape)
	if rank < 3 || !t.Elem.IsFloat() {
		return 0, false
	}
	for _, u := range v.Uses() {
		along, _ := u.Node.Attribute("axis")
		joined, named := u.Node.Output(0)
		if axis := (int(along.Int()) + rank) % rank; u.Node.OpType() == "Concat" && named && joined.IsOutput() && axis > 0 && u.Slot == 0 {
			return axis, true
		}
		isCache = isCache || cacheName.MatchString(use{u.Node, u.Slot, true, 0}.formalName())
	}
	if !isCache && !cacheName.MatchString(v.Name()) {
		return 0, false
	}
	for axis, d := range slices.Backward(t.Shape[1:]) {
		if isDynamic(d) {
			return axis + 1, true
		}
	}
	return rank - 2, isCache && rank > 3
}
