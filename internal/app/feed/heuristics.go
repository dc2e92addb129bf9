package feed

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"onnxtui/model"
)

// generators returns the ways to generate an input, the most likely first.
func (spec tensorSpec) generators() []generator {
	if spec.elem == model.String {
		return []generator{spec.random(), constant(1)}
	}
	found := spec.settingGenerators()
	if gen, ok := spec.generatorByName(); ok {
		found = append(found, gen)
	}
	if spec.isMask() {
		found = append(found, constant(1))
	}
	found = append(found, spec.random(), constant(1), constant(0))
	if spec.elem.IsInteger() {
		found = append(found, arange(0, spec.lastSize()), constant(2), constant(float64(spec.size(sequenceRole))))
	}
	return found
}

var (
	positionName     = ignoreCase(`position|^pos(_|$)`)
	tokenTypeName    = ignoreCase(`token_type|segment`)
	sampleRateName   = ignoreCase(`^sr$|sampl\w*_?rate`)
	lengthName       = ignoreCase(`len(s|gths?)?$`)
	imageSizeName    = ignoreCase(`(image|img|im|orig|target)\w*_(size|shape)s?$`)
	offByDefaultName = ignoreCase(`padding_mask|training`) // these inputs are generated as false or 0
)

// generatorByName recognizes the names that exporters give to inputs.
func (spec tensorSpec) generatorByName() (generator, bool) {
	rows, isIndex := spec.tableSize()
	past := spec.size(pastRole)
	switch {
	case branchName.MatchString(spec.name):
		return constant(float64(min(past, 1))), true
	case offByDefaultName.MatchString(spec.name):
		return constant(0), true
	case maskName.MatchString(spec.name) && !isIndex:
		return constant(1), true
	case sampleRateName.MatchString(spec.name):
		return constant(16000), true
	case imageSizeName.MatchString(spec.name) && spec.shape.Len() > 0:
		return constant(float64(spec.size(pixelRole))), true
	case !spec.elem.IsInteger():
	case tokenTypeName.MatchString(spec.name):
		return constant(0), true
	case positionName.MatchString(spec.name):
		return arange(past, spec.lastSize()), !isIndex || int64(past+spec.lastSize()) <= rows
	case lengthName.MatchString(spec.name) && cacheName.MatchString(spec.name):
		return constant(float64(past)), true
	case lengthName.MatchString(spec.name) && !isIndex:
		return constant(float64(spec.size(samplesRole))), true
	}
	return generator{}, false
}

// isMask recognizes a mask by its use: as an operator's mask input, in a Cast to bool, or in 1 - mask.
func (spec tensorSpec) isMask() bool {
	if _, isIndex := spec.tableSize(); isIndex || len(spec.shape) < 2 {
		return false
	}
	return slices.ContainsFunc(spec.uses, func(u use) bool {
		to, _ := u.Attribute("to")
		other, _ := u.Input(0)
		isSubtracted := u.OpType() == "Sub" && u.slot == 1 && slices.Equal(spec.types().Elements(other), []string{"1"})
		return strings.Contains(u.formalName(), "mask") || isSubtracted || spec.elem.IsInteger() && model.Elem(to.Int()) == model.Bool
	})
}

// needsPositive holds the operators that give NaN for some numbers, but not for those between 0 and 1.
var needsPositive = []string{"Log", "Sqrt", "Pow", "Reciprocal", "Asin", "Acos", "Atanh", "ReduceLogSum", "Bernoulli"}

// random returns a generator of random elements that the input's consumers accept.
func (spec tensorSpec) random() generator {
	if gen, ok := spec.categories(); ok {
		return gen
	}
	isRead := func(by ...string) bool {
		return slices.ContainsFunc(spec.uses, func(u use) bool { return slices.Contains(by, u.OpType()) })
	}
	bits := spec.elem.Bits()
	switch rows, isIndex := spec.tableSize(); {
	case spec.elem == model.String:
		return randomChoice("random words", strings.Fields("the quick brown fox jumps over a lazy dog"))
	case isIndex && spec.elem.IsInteger():
		return randomInts(0, min(rows-1, math.MaxInt64>>(64-bits)))
	case isIndex:
		return randomInts(0, rows-1)
	case spec.elem == model.Bool:
		return randomInts(0, 1)
	case spec.elem == model.Uint8 && !isRead("Div", "Mod", "BitShift"):
		return randomInts(0, math.MaxUint8)
	case spec.elem.IsInteger():
		return randomInts(1, min(9, int64(math.MaxInt64)>>(64-bits)))
	case isRead("Acosh"):
		return uniform(1, 2)
	case isRead(needsPositive...), spec.elem == model.Float8E8M0, len(spec.shape) == 0:
		return uniform(0.1, 1)
	case slices.Contains(spec.roles, pixelRole):
		return uniform(0, 1)
	}
	return normal
}

func randomChoice(what string, texts []string) generator {
	return generator{what, randomInts(0, int64(len(texts)-1)).at, texts}
}

// The attributes in which ai.onnx.ml operators list their vocabulary.
var (
	textLists   = []string{"cats_strings", "keys_strings", "classes_strings", "pool_strings", "string_vocabulary"}
	numberLists = []string{"cats_int64s", "keys_int64s", "pool_int64s", "int64_vocabulary"}
)

// vocabulary returns the vocabulary of an encoder that reads the input.
func (spec tensorSpec) vocabulary() (texts []string, numbers []int64) {
	for _, u := range spec.uses {
		for _, a := range u.Attributes() {
			if slices.Contains(textLists, a.Name()) && texts == nil {
				texts = a.Texts()
			} else if slices.Contains(numberLists, a.Name()) && numbers == nil {
				numbers = a.Ints()
			}
		}
	}
	return texts, numbers
}

func (spec tensorSpec) categories() (generator, bool) {
	const what = "random categories"
	texts, numbers := spec.vocabulary()
	if spec.elem == model.String {
		return randomChoice(what, texts), len(texts) > 0
	}
	at := func(_ int, r *rand.Rand) float64 { return float64(numbers[r.IntN(len(numbers))]) }
	return generator{description: what, at: at}, len(numbers) > 0
}
