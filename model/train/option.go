package train

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
)

// An Option describes one setting of an optimizer or a scheduler.
type Option struct {
	Name    string
	Summary string

	defaults []float64
	allowed  valueRange

	// An option that needs format 2 is off by default. While it is off, it is not written anywhere, so release 0.1.0 can read the
	// model.
	needsFormat2 bool
}

// Default returns the option's default, as it would be typed.
func (o Option) Default() string { return o.format(o.defaults) }

// IsSwitch reports whether the option is true or false.
func (o Option) IsSwitch() bool { return o.allowed.isBool }

type valueRange struct {
	description       string
	accepts           func(float64) bool
	isBool            bool
	isList, isInteger bool
	choices           []string // the words for the values 0 and 1
}

func choiceOf(first, second string) valueRange {
	return valueRange{description: first + " or " + second, choices: []string{first, second}}
}

// maxStepCount keeps step counts exact in float64.
const maxStepCount = 1 << 53

func integerAtLeast(least float64) func(float64) bool {
	return func(v float64) bool { return v >= least && v <= maxStepCount && v == math.Trunc(v) }
}

var (
	nonNegative        = valueRange{description: "a number that is 0 or more", accepts: func(v float64) bool { return v >= 0 }}
	positive           = valueRange{description: "a number above 0", accepts: func(v float64) bool { return v > 0 }}
	fraction           = valueRange{description: "a number from 0 to 1", accepts: func(v float64) bool { return v >= 0 && v <= 1 }}
	belowOne           = valueRange{description: "a number from 0 to below 1", accepts: func(v float64) bool { return v >= 0 && v < 1 }}
	positiveInteger    = valueRange{description: "a whole number that is 1 or more", accepts: integerAtLeast(1), isInteger: true}
	nonNegativeInteger = valueRange{description: "a whole number that is 0 or more", accepts: integerAtLeast(0), isInteger: true}
	integerList        = valueRange{
		description: "whole numbers that are 0 or more, such as 5,12", accepts: integerAtLeast(0), isInteger: true, isList: true,
	}
	boolean = valueRange{description: "true or false", isBool: true}
)

var boolWords = map[string]float64{"true": 1, "yes": 1, "on": 1, "1": 1, "false": 0, "no": 0, "off": 0, "0": 0}

func option(name string, allowed valueRange, summary string, initial ...float64) Option {
	return Option{Name: name, Summary: summary, defaults: initial, allowed: allowed}
}

func format2Option(name string, allowed valueRange, summary string) Option {
	return Option{Name: name, Summary: summary, defaults: []float64{0}, allowed: allowed, needsFormat2: true}
}

func (o Option) parse(text string) ([]float64, error) {
	invalid := fmt.Errorf("%s must be %s, not %q", o.Name, o.allowed.description, text)
	if o.IsSwitch() {
		if value, ok := boolWords[strings.ToLower(strings.TrimSpace(text))]; ok {
			return []float64{value}, nil
		}
		return nil, invalid
	}
	if o.allowed.choices != nil {
		if i := slices.Index(o.allowed.choices, strings.ToLower(strings.TrimSpace(text))); i >= 0 {
			return []float64{float64(i)}, nil
		}
		return nil, invalid
	}
	items := []string{text}
	if o.allowed.isList {
		items = splitList(text)
	}
	values := make([]float64, len(items))
	for i, item := range items {
		value, err := strconv.ParseFloat(strings.TrimSpace(item), 64)
		if err != nil || math.IsInf(value, 0) || !o.allowed.accepts(value) {
			return nil, invalid
		}
		values[i] = math.Abs(value) // turns -0 into 0
	}
	return values, nil
}

// splitList splits at commas. It also accepts a list or tuple in Python syntax.
func splitList(text string) []string { return strings.Split(strings.Trim(text, "[]() "), ",") }

func (o Option) format(values []float64) string {
	items := make([]string, len(values))
	for i, value := range values {
		switch {
		case o.IsSwitch():
			items[i] = strconv.FormatBool(value != 0)
		case o.allowed.choices != nil && value == 0:
			items[i] = o.allowed.choices[0]
		case o.allowed.choices != nil:
			items[i] = o.allowed.choices[1]
		case o.allowed.isInteger:
			items[i] = strconv.FormatFloat(value, 'f', -1, 64)
		default:
			items[i] = display.Float(value)
		}
	}
	return strings.Join(items, ",")
}
