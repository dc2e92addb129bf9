package infer

import (
	"slices"

	"onnxtui/model/internal/dim"
)

func textRules() family {
	return family{
		"RegexFullMatch": sameShape,
		"StringSplit": func(c *call) {
			c.copyShape(1, 0)
			c.setShape(0, append(c.shape(0), dim.Expr{})...)
		},
		"StringNormalizer": func(c *call) {
			if sameShape(c); c.listLength("stopwords") > 0 {
				c.setLastAxis(dim.Expr{})
			}
		},
		"TfIdfVectorizer": func(c *call) {
			c.stopUnless(c.listLength("ngram_indexes") > 0)
			c.setLastAxis(dim.Const(slices.Max(c.ints("ngram_indexes"))).Plus(1))
		},
	}
}

// setLastAxis gives the output the input's shape with another last axis.
func (c *call) setLastAxis(size dim.Expr) {
	out := c.shapeOfMinRank(0, 1)
	out[len(out)-1] = size
	c.setShape(0, out...)
}
