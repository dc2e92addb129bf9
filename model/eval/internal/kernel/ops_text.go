package kernel

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
)

// stringCost is about how many simple operations the work on one string takes.
const stringCost = 256

func textKernels() family {
	return family{
		"StringConcat": stringConcat, "StringSplit": stringSplit, "StringNormalizer": stringNormalizer,
		"RegexFullMatch": regexFullMatch, "TfIdfVectorizer": tfIdfVectorizer,
	}
}

func stringConcat(c *call) {
	a, b := input[string](c, 0), input[string](c, 1)
	c.reserve(sumOf[int64](zipEach(c, a, b, func(a, b string) int64 { return int64(len(a) + len(b)) }).data))
	c.set(0, zipEach(c, a, b, func(a, b string) string { return a + b }).array())
}

// A splitter gives the parts of a string in order.
type splitter func(text string, emit func(part string))

// countParts returns the number of parts of each string, and the largest.
func countParts(c *call, x tensor[string], split splitter) (counts tensor[int64], most int) {
	counts = zeroTensor[int64](c, x.shape...)
	c.parallelFor(len(x.data), stringCost, func(i int) { split(x.data[i], func(string) { counts.data[i]++ }) })
	if len(x.data) == 0 {
		return counts, 0
	}
	return counts, int(slices.Max(counts.data))
}

// splitAll puts the parts of each string along a new last axis, and pads them to its size.
func splitAll(c *call, x tensor[string], split splitter, size int, padding string) *array.Array {
	y := zeroTensor[string](c, append(slices.Clone(x.shape), size)...)
	c.parallelFor(len(y.data)/max(size, 1), stringCost+size, func(i int) {
		rest := y.row(i, size)
		split(x.data[i], func(part string) { rest[0], rest = part, rest[1:] })
		fill(rest, padding)
	})
	return y.array()
}

// stringSplit gives no parts for an empty string, as onnxruntime does. Unlike onnxruntime, which splits only at spaces, it
// splits at all whitespace.
func stringSplit(c *call) {
	x, delimiter, limit := input[string](c, 0), c.Text("delimiter"), c.IntOr("maxsplit", -1)
	cut := func(text string) (before, after string, found bool) { return strings.Cut(text, delimiter) }
	if delimiter == "" {
		x, cut = mapEach(c, x, strings.TrimSpace), cutAtWhitespace
	}
	split := func(text string, emit func(string)) {
		if text == "" {
			return
		}
		for splits := int64(0); splits != limit; splits++ {
			before, after, found := cut(text)
			if !found {
				break
			}
			emit(before)
			text = after
		}
		emit(text)
	}
	counts, most := countParts(c, x, split)
	c.set(0, splitAll(c, x, split, most, ""))
	c.set(1, counts.array())
}

func cutAtWhitespace(text string) (before, after string, found bool) {
	at := strings.IndexFunc(text, unicode.IsSpace)
	if at < 0 {
		return text, "", false
	}
	return text[:at], strings.TrimLeftFunc(text[at:], unicode.IsSpace), true
}

// utf8Input returns an input whose strings must be valid UTF-8.
func (c *call) utf8Input(slot int) tensor[string] {
	x := input[string](c, slot)
	c.parallelFor(len(x.data), stringCost, func(i int) {
		if !utf8.ValidString(x.data[i]) {
			c.fail("element %d of %s is not valid UTF-8", i, c.operand(slot))
		}
	})
	return x
}

// caseChanger returns a function that changes each letter to unicode.UpperCase or unicode.LowerCase, as the C library does in a locale.
func caseChanger(locale string, to int) func(string) string {
	asciiOnly := locale == "C" || locale == "POSIX"
	change := func(r rune) rune { return unicode.To(to, r) }
	if strings.HasPrefix(locale, "tr") || strings.HasPrefix(locale, "az") {
		if change = unicode.TurkishCase.ToLower; to == unicode.UpperCase {
			change = unicode.TurkishCase.ToUpper
		}
	}
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			if asciiOnly && r > unicode.MaxASCII {
				return r
			}
			return change(r)
		}, text)
	}
}

func stringNormalizer(c *call) {
	x := c.utf8Input(0)
	c.require(len(x.shape) == 1 || len(x.shape) == 2 && x.shape[0] == 1, "%s must have the shape [C] or [1,C]", c.operand(0))
	unchanged, lower := func(text string) string { return text }, caseChanger(c.Text("locale"), unicode.LowerCase)
	changes := map[string]func(string) string{"NONE": unchanged, "LOWER": lower, "UPPER": caseChanger(c.Text("locale"), unicode.UpperCase)}
	change, fold := changes[c.enumAttribute("case_change_action", "NONE", "LOWER", "UPPER")], lower
	if c.Flag("is_case_sensitive") {
		fold = unchanged
	}
	stopwords := map[string]bool{}
	for _, word := range c.Texts("stopwords") {
		stopwords[fold(word)] = true
	}
	c.reserve(c.in(0).Bytes())
	kept := make([]string, 0, len(x.data))
	c.serialFor(len(x.data), stringCost, func(i int) {
		if !stopwords[fold(x.data[i])] {
			kept = append(kept, change(x.data[i]))
		}
	})
	if len(kept) == 0 && len(x.data) > 0 {
		kept = []string{""}
	}
	c.set(0, array.Of(kept, x.shape.With(len(x.shape)-1, len(kept))...))
}

// longestMatcher compiles a pattern that prefers the longest of the leftmost matches. Go's syntax is RE2's, which ONNX asks for.
func (c *call) longestMatcher(pattern string) *regexp.Regexp {
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		c.fail("its pattern %q cannot be used: %s", display.Truncate(pattern, 80), display.Truncate(err.Error(), 160))
	}
	matcher.Longest()
	return matcher
}

func regexFullMatch(c *call) {
	_, given := c.Attr("pattern")
	c.require(given, "its required attribute pattern is missing")
	x, matcher := input[string](c, 0), c.longestMatcher(c.Text("pattern"))
	y := zeroTensor[uint8](c, x.shape...)
	c.parallelFor(len(x.data), 16*stringCost, func(i int) {
		y.data[i] = array.FromBool(slices.Equal(matcher.FindStringIndex(x.data[i]), []int{0, len(x.data[i])}))
	})
	c.setBools(y)
}
