package feed

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"onnxtui/model"
)

// generators returns the ways to generate an input, the most likely first.
func (d tensorSpec) generators() []generator {
	if d.elem == model.String {
		return []generator{d.random(), constant(1)}
	}
	found := d.settingGenerators()
	if r, ok := d.generatorByName(); ok {
		found = append(found, r)
	}
	if d.isMask() {
		found = append(found, constant(1))
	}
	found = append(found, d.random(), constant(1), constant(0))
	if d.elem.IsInteger() {
		found = append(found, arange(0, d.lastSize()), constant(2), constant(float64(d.size(sequenceRole))))
	}
	return found
}

var (
	positionName  = ignoreCase(`position|^pos(_|$)`)
	tokenTypeName = ignoreCase(`token_type|segment`)
	rateName      = ignoreCase(`^sr$|sampl\w*_?rate`)
	lengthName    = ignoreCase(`len(s|gths?)?$`)
	imageSizeName = ignoreCase(`(image|img|im|orig|target)\w*_(size|shape)s?$`)
	ignoredName   = ignoreCase(`padding_mask|training`) // true means to leave out
)

// generatorByName recognizes the names that exporters give to inputs.
func (d tensorSpec) generatorByName() (generator, bool) {
	rows, isIndex := d.tableSize()
	past := d.size(pastRole)
	switch {
	case branchName.MatchString(d.name):
		return constant(float64(min(past, 1))), true
	case ignoredName.MatchString(d.name):
		return constant(0), true
	case maskName.MatchString(d.name) && !isIndex:
		return constant(1), true
	case rateName.MatchString(d.name):
		return constant(16000), true
	case imageSizeName.MatchString(d.name) && d.shape.Len() > 0:
		return constant(float64(d.size(pixelRole))), true
	case !d.elem.IsInteger():
	case tokenTypeName.MatchString(d.name):
		return constant(0), true
	case positionName.MatchString(d.name):
		return arange(past, d.lastSize()), !isIndex || int64(past+d.lastSize()) <= rows
	case lengthName.MatchString(d.name) && cacheName.MatchString(d.name):
		return constant(float64(past)), true
	case lengthName.MatchString(d.name) && !isIndex:
		return constant(float64(d.size(samplesRole))), true
	}
	return generator{}, false
}

// isMask recognizes a mask by its use: as an operator's mask input, in a Cast to bool, or in 1 - mask.
func (d tensorSpec) isMask() bool {
	if _, isIndex := d.tableSize(); isIndex || len(d.shape) < 2 {
		return false
	}
	return slices.ContainsFunc(d.uses, func(u use) bool {
		to, _ := u.Attribute("to")
		other, _ := u.Input(0)
		isSubtracted := u.OpType() == "Sub" && u.slot == 1 && slices.Equal(d.types().Elements(other), []string{"1"})
		return strings.Contains(u.formalName(), "mask") || isSubtracted || d.elem.IsInteger() && model.Elem(to.Int()) == model.Bool
	})
}

// needsPositive holds the operators that give NaN for some numbers, but not for those between 0 and 1.
var needsPositive = []string{"Log", "Sqrt", "Pow", "Reciprocal", "Asin", "Acos", "Atanh", "ReduceLogSum", "Bernoulli"}

// random returns a generator of random values that the input's consumers accept.
func (d tensorSpec) random() generator {
	if r, ok := d.categories(); ok {
		return r
	}
	isRead := func(by ...string) bool {
		return slices.ContainsFunc(d.uses, func(u use) bool { return slices.Contains(by, u.OpType()) })
	}
	bits := d.elem.Bits()
	switch rows, isIndex := d.tableSize(); {
	case d.elem == model.String:
		return randomChoice("random words", strings.Fields("the quick brown fox jumps over a lazy dog"))
	case isIndex && d.elem.IsInteger():
		return randomInts(0, min(rows-1, math.MaxInt64>>(64-bits)))
	case isIndex:
		return randomInts(0, rows-1)
	case d.elem == model.Bool:
		return randomInts(0, 1)
	case d.elem == model.Uint8 && !isRead("Div", "Mod", "BitShift"):
		return randomInts(0, math.MaxUint8)
	case d.elem.IsInteger():
		return randomInts(1, min(9, int64(math.MaxInt64)>>(64-bits)))
	case isRead("Acosh"):
		return uniform(1, 2)
	case isRead(needsPositive...), d.elem == model.Float8E8M0, len(d.shape) == 0:
		return uniform(0.1, 1)
	case slices.Contains(d.roles, pixelRole):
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
func (d tensorSpec) vocabulary() (texts []string, numbers []int64) {
	for _, u := range d.uses {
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

func (d tensorSpec) categories() (generator, bool) {
	const what = "random categories"
	texts, numbers := d.vocabulary()
	if d.elem == model.String {
		return randomChoice(what, texts), len(texts) > 0
	}
	at := func(_ int, r *rand.Rand) float64 { return float64(numbers[r.IntN(len(numbers))]) }
	return generator{description: what, at: at}, len(numbers) > 0
}
