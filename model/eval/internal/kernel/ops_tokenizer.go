package kernel

import (
	"encoding/binary"
	"math/bits"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// tokenKernels are the operators of com.microsoft that scikit-learn's text pipelines use.
func tokenKernels() family {
	return family{"Tokenizer": tokenize, "MurmurHash3": murmurHashKernel}
}

// A regexFinder returns the longest of the leftmost matches from a position on. Assertions such as \b see the text before that position.
type regexFinder func(text string, from int) (start, end int, found bool)

func (c *call) finder(pattern string) regexFinder {
	atStart := c.longestMatcher(pattern)
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	c.check(err)
	afterCharacter := c.longestMatcher("(?s:.)(?:" + parsed.String() + ")")
	find := func(matcher *regexp.Regexp, text string, from int) (start, end int, found bool) {
		c.checkCancelled()
		if match := matcher.FindStringIndex(text[from:]); match != nil {
			return from + match[0], from + match[1], true
		}
		return 0, 0, false
	}
	return func(text string, from int) (start, end int, found bool) {
		if from == 0 {
			return find(atStart, text, 0)
		}
		_, size := utf8.DecodeLastRuneInString(text[:from])
		start, end, found = find(afterCharacter, text, from-size)
		return nextCharacter(text, start), end, found
	}
}

func nextCharacter(text string, at int) int {
	_, size := utf8.DecodeRuneInString(text[at:])
	return at + size
}

// matchesOf gives the matches that have enough characters. After a shorter one, the search goes on at its second character.
func matchesOf(find regexFinder, shortest int) splitter {
	return func(text string, emit func(string)) {
		for from := 0; from < len(text); {
			start, end, found := find(text, from)
			if !found {
				return
			}
			if from = nextCharacter(text, start); utf8.RuneCountInString(text[start:end]) >= shortest {
				emit(text[start:end])
				from = end
			}
		}
	}
}

// splitFurther splits each part at a separator, and keeps the pieces that have enough characters. An empty match takes one character.
func splitFurther(split splitter, separator regexFinder, shortest int) splitter {
	return func(whole string, emit func(string)) {
		split(whole, func(text string) {
			for from := 0; from < len(text); {
				start, end, found := separator(text, from)
				if !found {
					start, end = len(text), len(text)
				}
				if utf8.RuneCountInString(text[from:start]) >= shortest {
					emit(text[from:start])
				}
				from = max(end, nextCharacter(text, start))
			}
		})
	}
}

func readTokenizer(c *call) splitter {
	separators, pattern, shortest := c.Texts("separators"), c.Text("tokenexp"), c.positiveInt("mincharnum")
	c.require((len(separators) > 0) != (pattern != ""), "it needs one of the attributes separators and tokenexp, and not both")
	switch {
	case pattern == "." || slices.Equal(separators, []string{""}):
		c.require(shortest == 1, "it splits into single characters, and its attribute mincharnum is %d", shortest)
		return func(text string, emit func(string)) {
			for at := range text {
				emit(text[at:nextCharacter(text, at)])
			}
		}
	case pattern != "":
		return matchesOf(c.finder(pattern), shortest)
	}
	split := func(text string, emit func(string)) { emit(text) }
	for _, separator := range separators {
		split = splitFurther(split, c.finder(separator), shortest)
	}
	return split
}

// tokenize gives an empty input no new axis, and no marks if there are no tokens at all.
func tokenize(c *call) {
	const startOfText, endOfText = "\x02", "\x03"
	c.samples()
	x, split := c.utf8Input(0), readTokenizer(c)
	if len(x.data) == 0 {
		c.set(0, array.New(model.String, x.shape.With(len(x.shape)-1, 0)...))
		return
	}
	_, size := countParts(c, x, split)
	if unmarked := split; c.Flag("mark") && size > 0 {
		size += 2
		split = func(text string, emit func(string)) {
			emit(startOfText)
			unmarked(text, emit)
			emit(endOfText)
		}
	}
	c.set(0, splitAll(c, x, split, size, c.Text("pad_value")))
}

// murmurHashKernel hashes the text of a string, or the little-endian bytes of a number.
func murmurHashKernel(c *call) {
	x, seed := c.in(0), uint32(c.Int("seed"))
	y := zeroTensor[uint32](c, x.Shape...)
	c.parallelFor(x.Len(), stringCost, func(i int) {
		if x.Elem == model.String {
			y.data[i] = murmurHash3([]byte(array.Data[string](x)[i]), seed)
		} else {
			y.data[i] = murmurHash3(x.Range(i, i+1).Raw(), seed)
		}
	})
	if c.elem = model.Int32; c.Int("positive") == 1 {
		c.elem = model.Uint32
	}
	c.setResult(0, y)
}

// murmurHash3 is the 32-bit variant.
func murmurHash3(key []byte, seed uint32) uint32 {
	scramble := func(block []byte) uint32 {
		return bits.RotateLeft32(binary.LittleEndian.Uint32(block)*0xcc9e2d51, 15) * 0x1b873593
	}
	hash, rest := seed, key
	for ; len(rest) >= 4; rest = rest[4:] {
		hash = bits.RotateLeft32(hash^scramble(rest), 13)*5 + 0xe6546b64
	}
	var tail [4]byte
	copy(tail[:], rest)
	hash ^= scramble(tail[:]) ^ uint32(len(key))
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}
