package kernel

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// categoryKernels are the operators of ai.onnx.ml that look up keys, or that take or give maps.
func categoryKernels() family {
	return family{
		"CategoryMapper": func(c *call) { categoryMapper(c, c.requiredVector("cats_strings"), c.requiredVector("cats_int64s")) },
		"LabelEncoder":   labelEncoder, "OneHotEncoder": oneHotEncoder,
		"DictVectorizer": dictVectorizer, "CastMap": castMap, "ZipMap": zipMap,
	}
}

// findKeys returns the index of each element of x in keys, or -1. NaN matches NaN, and the last duplicate key wins.
func (c *call) findKeys(x, keys *array.Array) []int {
	c.require(x.Elem == keys.Elem || keys.Len() == 0, "it cannot look up %s among keys that are %s", x, keys.Elem)
	switch {
	case keys.Len() == 0:
		positions := scratch[int](c, x.Len())
		fill(positions, -1)
		return positions
	case x.Elem == model.String:
		return indexesOf(c, as[string](c, x), as[string](c, keys))
	case x.Elem.IsFloat():
		return indexesOf(c, mapEach(c, as[float64](c, x), floatKey), mapEach(c, as[float64](c, keys), floatKey))
	}
	return indexesOf(c, as[int64](c, x), as[int64](c, keys))
}

// floatKey is the same for both zeros, and for all NaNs.
func floatKey(v float64) int64 {
	switch {
	case v == 0:
		return 0
	case math.IsNaN(v):
		return -1
	}
	return int64(math.Float64bits(v))
}

func indexesOf[T int64 | string](c *call, x, keys tensor[T]) []int {
	numbers, positions := make(map[T]int, len(keys.data)), scratch[int](c, len(x.data))
	for i, key := range keys.data {
		numbers[key] = i + 1
	}
	c.parallelFor(len(positions), 16, func(i int) { positions[i] = numbers[x.data[i]] - 1 })
	return positions
}

// mapKeysToValues sets the output to the value of each element's key, or to the default.
func mapKeysToValues(c *call, keys, values *array.Array) {
	c.require(keys.Len() == values.Len(), "it has %d keys and %d values, and needs as many of each", keys.Len(), values.Len())
	positions := c.findKeys(c.in(0), keys)
	c.parallelFor(len(positions), 1, func(i int) { positions[i]++ })
	c.set(0, c.take(c.concat([]*array.Array{defaultLabel(c, values.Elem), values}, 0), positions, 1, c.in(0).Shape...))
}

func defaultLabel(c *call, elem model.Elem) *array.Array {
	switch given := c.tensorAttribute("default_tensor"); {
	case given != nil:
		c.require(given.Len() == 1 && given.Elem == elem, "its attribute default_tensor is %s, and must be one %s", given, elem)
		return given.Reshaped(1)
	case elem == model.String:
		return vector([]string{c.Text("default_string")})
	case elem.IsFloat():
		return c.cast(vector([]float64{c.Float("default_float")}), elem)
	}
	return c.cast(vector([]int64{c.Int("default_int64")}), elem)
}

// categoryMapper translates strings to integers, or integers to strings.
func categoryMapper(c *call, texts, integers *array.Array) {
	if c.elem == model.String {
		mapKeysToValues(c, texts, integers)
	} else {
		mapKeysToValues(c, integers, texts)
	}
}

func labelEncoder(c *call) {
	if !c.Since(2) {
		classes := c.Texts("classes_strings")
		categoryMapper(c, vector(classes), vector(array.Shape(op.AxisRange(0, len(classes))).Dims()))
		return
	}
	keys := c.requiredVector("keys_strings", "keys_int64s", "keys_floats", "keys_tensor")
	values := c.requiredVector("values_strings", "values_int64s", "values_floats", "values_tensor")
	if !c.Since(4) { // Version 4 says that the last of equal keys counts. Before it, onnxruntime decides, and takes the first.
		keys, values = c.reversed(keys), c.reversed(values)
	}
	mapKeysToValues(c, keys, values)
}

func (c *call) reversed(list *array.Array) *array.Array {
	return c.view(list, list.Shape.Layout().Sliced(0, list.Len()-1, list.Len(), -1))
}

func oneHotEncoder(c *call) {
	x, categories := c.in(0), c.requiredVector("cats_strings", "cats_int64s")
	if x.Elem != model.String {
		x = c.cast(x, model.Int64)
	}
	positions, allowsUnknown := c.findKeys(x, categories), c.Flag("zeros")
	y := zeroTensor[float32](c, append(slices.Clone(x.Shape), categories.Len())...)
	c.parallelFor(len(positions), 4, func(i int) {
		if positions[i] >= 0 {
			y.row(i, categories.Len())[positions[i]] = 1
		} else if !allowsUnknown {
			c.fail("element %d of %s is not one of its categories, and its attribute zeros is 0", i, c.operand(0))
		}
	})
	c.set(0, y.array())
}

func (c *call) mapInput(slot int) array.Map {
	m, ok := c.value(slot).(array.Map)
	c.require(ok, "%s must be a map", c.operand(slot))
	return m
}

func dictVectorizer(c *call) {
	m, vocabulary := c.mapInput(0), c.requiredVector("string_vocabulary", "int64_vocabulary")
	c.set(0, c.take(m.Values, c.findKeys(vocabulary, m.Keys), 1, 1, vocabulary.Len()))
}

// castMap follows onnxruntime: as strings, numbers have 6 decimals, and a missing key gives "0.f".
func castMap(c *call) {
	m := c.mapInput(0)
	keys, values, padding := as[int64](c, m.Keys).data, m.Values, vector([]string{"0.f"})
	switch to := c.enumAttribute("cast_to", "TO_FLOAT", "TO_INT64", "TO_STRING"); {
	case to != "TO_STRING":
		padding = array.New(map[string]model.Elem{"TO_FLOAT": model.Float32, "TO_INT64": model.Int64}[to], 1)
		if values.Elem == model.String {
			values = parseNumbers(c, as[string](c, values), padding.Elem)
		}
		values = c.cast(values, padding.Elem)
	case values.Elem != model.String:
		values = mapEach(c, as[float64](c, values), func(v float64) string { return strconv.FormatFloat(v, 'f', 6, 64) }).array()
	}
	if c.enumAttribute("map_form", "DENSE", "SPARSE") == "DENSE" {
		c.set(0, c.take(values, c.sortedIndexes(len(keys), func(i, j int) int { return cmp.Compare(keys[i], keys[j]) }), 1, 1, len(keys)))
		return
	}
	size := c.positiveInt("max_map")
	y := c.clone(c.expand(padding, array.Shape{1, size}))
	for i, key := range keys {
		if key < 0 || key >= int64(size) {
			c.fail("%s has the key %d, and its attribute max_map allows only 0 to %d", c.operand(0), key, size-1)
		}
		y.CopyRun(int(key), values, i, 1)
	}
	c.set(0, y)
}

// zipMap keeps the last of equal labels.
func zipMap(c *call) {
	x, labels := c.samples(), c.classLabels()
	c.require(x.Shape[1] == labels.Len(), "it has %d labels, and needs one for each column of %s", labels.Len(), c.operand(0))
	kept := slices.Compact(slices.Sorted(slices.Values(c.findKeys(labels, labels))))
	x, labels = c.takeAlong(x, 1, kept), c.takeAlong(labels, 0, kept)
	const bytesPerMap = 128
	c.reserve(int64(x.Shape[0]) * bytesPerMap)
	maps := make([]array.Value, x.Shape[0])
	c.parallelFor(len(maps), bytesPerMap, func(i int) { maps[i] = array.Map{Keys: labels, Values: x.Range(i*len(kept), (i+1)*len(kept))} })
	c.set(0, array.Sequence{Items: maps})
}
