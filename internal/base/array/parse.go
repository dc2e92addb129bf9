package array

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"onnxtui/model"
)

var boolWords = map[string]string{"true": "1", "false": "0"}

// Parse returns a vector of the numbers that a person typed. It keeps every digit of a 64-bit integer.
func Parse(elem model.Elem, words []string) (*Array, error) {
	switch elem {
	case model.Int64:
		return parseEach(elem, words, func(word string) (int64, error) { return strconv.ParseInt(word, 10, 64) })
	case model.Uint64:
		return parseEach(elem, words, func(word string) (uint64, error) { return strconv.ParseUint(word, 10, 64) })
	}
	return parseEach(elem, words, func(word string) (float64, error) { return strconv.ParseFloat(word, 64) })
}

func parseEach[T Number](elem model.Elem, words []string, parse func(string) (T, error)) (_ *Array, err error) {
	values := make([]T, len(words))
	for i, word := range words {
		if values[i], err = parse(cmp.Or(boolWords[strings.ToLower(word)], word)); err != nil {
			return nil, fmt.Errorf("%q is not a valid %s value", word, elem)
		}
	}
	return Of(values, len(values)).CastChecked(elem)
}
