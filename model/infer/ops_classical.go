package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func classicalRules() family {
	return family{
		"Binarizer Imputer Normalizer Scaler": sameShape,

		"CategoryMapper":                          swapLabels,
		"LabelEncoder":                            labelEncoder,
		"ArrayFeatureExtractor":                   extractFeatures,
		"LinearClassifier TreeEnsembleClassifier": func(c *call) { classify(c, true) },
		"SVMClassifier":                           func(c *call) { classify(c, c.count("prob_a") > 0) },

		"LinearRegressor":                    func(c *call) { c.set(0, samples(c), dim.Const(c.int("targets"))) },
		"SVMRegressor":                       func(c *call) { c.set(0, samples(c), one) },
		"TreeEnsemble TreeEnsembleRegressor": regressTrees,

		"OneHotEncoder": func(c *call) { c.set(0, append(c.shape(0), dim.Const(c.count("cats_int64s", "cats_strings")))...) },
		"FeatureVectorizer": func(c *call) {
			width := zero
			for _, n := range c.ints("inputdimensions") {
				width = width.Plus(n)
			}
			c.set(0, samples(c), width)
		},
		"DictVectorizer": func(c *call) {
			c.setElem(0, c.in(0).inner.orUnknown().elem)
			c.set(0, one, dim.Const(c.count("string_vocabulary", "int64_vocabulary")))
		},
		"CastMap": func(c *call) {
			c.setElem(0, map[string]model.Elem{"TO_FLOAT": model.Float32, "TO_STRING": model.String, "TO_INT64": model.Int64}[c.text("cast_to")])
		},
		"ZipMap": func(c *call) {
			*c.out(0) = value{kind: model.SequenceKind, inner: &value{kind: model.MapKind, elem: labelType(c), inner: unranked(model.Float32)}}
		},
	}
}

// samples returns the number of rows. A vector is one sample.
func samples(c *call) dim.Expr {
	switch in := c.in(0); {
	case !in.ranked:
		return dim.Expr{}
	case len(in.shape) < 2:
		return one
	}
	return c.in(0).shape[0]
}

func labelType(c *call) model.Elem {
	if c.count("classlabels_strings") > 0 {
		return model.String
	}
	return model.Int64
}

func classify(c *call, scorePerClass bool) {
	c.setElem(0, labelType(c))
	c.set(0, samples(c))
	scores := dim.Expr{}
	if classes := c.count("classlabels_strings", "classlabels_ints", "classlabels_int64s"); scorePerClass && classes > 0 {
		scores = dim.Const(classes)
	}
	c.set(1, samples(c), scores)
}

func regressTrees(c *call) {
	c.set(0, samples(c), dim.Expr{})
	c.set(0, samples(c), dim.Const(c.int("n_targets")))
}

func swapLabels(c *call) {
	sameShape(c)
	c.setElem(0, map[model.Elem]model.Elem{model.String: model.Int64, model.Int64: model.String}[c.in(0).elem])
}

func labelEncoder(c *call) {
	if swapLabels(c); !c.since(2) {
		return
	}
	c.setElem(0, model.Undefined)
	for name, elem := range map[string]model.Elem{"values_strings": model.String, "values_int64s": model.Int64, "values_floats": model.Float32} {
		if c.count(name) > 0 {
			c.setElem(0, max(elem, c.out(0).elem))
		}
	}
	if a, ok := c.attribute("values_tensor"); ok && len(a.Tensors()) == 1 {
		c.setElem(0, a.Tensors()[0].Elem())
	}
}

func extractFeatures(c *call) {
	// For a vector, the specification and the runtime disagree on the rank.
	c.need(len(c.shape(0)) > 1)
	c.setLastAxis(dim.Expr{})
	c.setLastAxis(dim.Product(c.shape(1)))
}
