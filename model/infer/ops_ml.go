package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func mlRules() family {
	return family{
		"Binarizer Imputer Normalizer Scaler": sameShape,

		"CategoryMapper":                          categoryMapper,
		"LabelEncoder":                            labelEncoder,
		"ArrayFeatureExtractor":                   arrayFeatureExtractor,
		"LinearClassifier TreeEnsembleClassifier": func(c *call) { classifier(c, true) },
		"SVMClassifier":                           func(c *call) { classifier(c, c.listLength("prob_a") > 0) },

		"LinearRegressor":                    func(c *call) { c.setShape(0, sampleCount(c), dim.Const(c.int("targets"))) },
		"SVMRegressor":                       func(c *call) { c.setShape(0, sampleCount(c), one) },
		"TreeEnsemble TreeEnsembleRegressor": treeRegressor,

		"OneHotEncoder": func(c *call) {
			c.setShape(0, append(c.shape(0), dim.Const(c.listLength("cats_int64s", "cats_strings")))...)
		},
		"FeatureVectorizer": func(c *call) {
			width := zero
			for _, n := range c.ints("inputdimensions") {
				width = width.Plus(n)
			}
			c.setShape(0, sampleCount(c), width)
		},
		"DictVectorizer": func(c *call) {
			c.setElem(0, c.in(0).inner.orUnknown().elem)
			c.setShape(0, one, dim.Const(c.listLength("string_vocabulary", "int64_vocabulary")))
		},
		"CastMap": func(c *call) {
			targets := map[string]model.Elem{"TO_FLOAT": model.Float32, "TO_STRING": model.String, "TO_INT64": model.Int64}
			c.setElem(0, targets[c.text("cast_to")])
		},
		"ZipMap": func(c *call) {
			item := &value{kind: model.MapKind, elem: labelType(c), inner: unranked(model.Float32)}
			*c.out(0) = value{kind: model.SequenceKind, inner: item}
		},
	}
}

// sampleCount returns the number of rows. A vector is one sample.
func sampleCount(c *call) dim.Expr {
	switch in := c.in(0); {
	case !in.ranked:
		return dim.Expr{}
	case len(in.shape) < 2:
		return one
	}
	return c.in(0).shape[0]
}

func labelType(c *call) model.Elem {
	if c.listLength("classlabels_strings") > 0 {
		return model.String
	}
	return model.Int64
}

func classifier(c *call, scorePerClass bool) {
	c.setElem(0, labelType(c))
	c.setShape(0, sampleCount(c))
	scores := dim.Expr{}
	if classes := c.listLength("classlabels_strings", "classlabels_ints", "classlabels_int64s"); scorePerClass && classes > 0 {
		scores = dim.Const(classes)
	}
	c.setShape(1, sampleCount(c), scores)
}

func treeRegressor(c *call) {
	c.setShape(0, sampleCount(c), dim.Expr{})
	c.setShape(0, sampleCount(c), dim.Const(c.int("n_targets")))
}

func categoryMapper(c *call) {
	sameShape(c)
	c.setElem(0, map[model.Elem]model.Elem{model.String: model.Int64, model.Int64: model.String}[c.in(0).elem])
}

func labelEncoder(c *call) {
	if categoryMapper(c); !c.since(2) {
		return
	}
	c.setElem(0, model.Undefined)
	elems := map[string]model.Elem{"values_strings": model.String, "values_int64s": model.Int64, "values_floats": model.Float32}
	for name, elem := range elems {
		if c.listLength(name) > 0 {
			c.setElem(0, max(elem, c.out(0).elem))
		}
	}
	if a, ok := c.attribute("values_tensor"); ok && len(a.Tensors()) == 1 {
		c.setElem(0, a.Tensors()[0].Elem())
	}
}

func arrayFeatureExtractor(c *call) {
	// For a vector, the specification and the runtime disagree on the rank.
	c.stopUnless(len(c.shape(0)) > 1)
	c.setLastAxis(dim.Expr{})
	c.setLastAxis(dim.Product(c.shape(1)))
}
