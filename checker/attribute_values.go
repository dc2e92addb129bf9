package checker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// enumValues lists the allowed values of enumerated attributes. A key without an operator applies to every standard
// operator. "a>=13" allows the value a from version 13 of the operator on, and "a<13" before version 13. Numbers are for
// INT attributes.
var enumValues = map[string]string{
	"auto_pad":                                "NOTSET SAME_UPPER SAME_LOWER VALID",
	"direction":                               "forward reverse bidirectional",
	"round_mode":                              "up down nearest",
	"activation":                              "silu swish none",
	"update_rule":                             "linear gated delta gated_delta",
	"Attention.qk_matmul_output_mode":         "0 1 2 3",
	"BitShift.direction":                      "LEFT RIGHT",
	"DepthToSpace.mode":                       "DCR CRD",
	"Gelu.approximate":                        "none tanh",
	"GridSample.mode":                         "bilinear<20 linear>=20 nearest bicubic<20 cubic>=20",
	"GridSample.padding_mode":                 "zeros border reflection",
	"ImageDecoder.pixel_format":               "RGB BGR Grayscale",
	"LpNormalization.p":                       "1 2",
	"MaxPool.storage_order":                   "0 1",
	"Mod.fmod":                                "0 1",
	"Momentum.mode":                           "standard nesterov",
	"NegativeLogLikelihoodLoss.reduction":     "none sum mean",
	"NonMaxSuppression.center_point_box":      "0 1",
	"Pad.mode":                                "constant reflect edge wrap>=19",
	"Resize.mode":                             "nearest linear cubic>=11",
	"Resize.nearest_mode":                     "round_prefer_floor round_prefer_ceil floor ceil",
	"Resize.keep_aspect_ratio_policy":         "stretch not_larger not_smaller",
	"ReverseSequence.batch_axis":              "0 1",
	"ReverseSequence.time_axis":               "0 1",
	"RoiAlign.mode":                           "avg max",
	"RoiAlign.coordinate_transformation_mode": "half_pixel output_half_pixel",
	"ScatterElements.reduction":               "none add mul max>=18 min>=18",
	"ScatterND.reduction":                     "none add mul max>=18 min>=18",
	"SoftmaxCrossEntropyLoss.reduction":       "none sum mean",
	"StringNormalizer.case_change_action":     "LOWER UPPER NONE",
	"TensorScatter.mode":                      "linear circular",
	"TfIdfVectorizer.mode":                    "TF IDF TFIDF",
	"Upsample.mode":                           "nearest bilinear<7 linear>=7",
	"Resize.coordinate_transformation_mode": "half_pixel half_pixel_symmetric>=19 pytorch_half_pixel align_corners asymmetric " +
		"tf_half_pixel_for_nn<13 tf_crop_and_resize",

	"CastMap.cast_to":                 "TO_FLOAT TO_STRING TO_INT64",
	"CastMap.map_form":                "DENSE SPARSE",
	"Normalizer.norm":                 "MAX L1 L2",
	"TreeEnsemble.aggregate_function": "0 1 2 3",
	"TreeEnsemble.post_transform":     "0 1 2 3 4",
	"post_transform":                  "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT",
	"aggregate_function":              "AVERAGE SUM MIN MAX",
	"kernel_type":                     "LINEAR POLY RBF SIGMOID",
	"nodes_modes":                     "BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ LEAF",
}

// contribEnumValues is like enumValues for the domain com.microsoft.
var contribEnumValues = map[string]string{
	"auto_pad":                       enumValues["auto_pad"],
	"direction":                      enumValues["direction"],
	"update_rule":                    enumValues["update_rule"],
	"activation_type":                "relu gelu silu swiglu identity",
	"CausalConvWithState.activation": enumValues["activation"],
	"CropAndResize.mode":             "bilinear nearest",
	"GridSample.mode":                "bilinear nearest bicubic",
	"GridSample.padding_mode":        enumValues["GridSample.padding_mode"],
	"MatMulBnb4.quant_type":          "0 1",
	"MatMulNBits.bits":               "2 4 8",
	"Pad.mode":                       "constant reflect edge wrap",
}

// uncheckedAttributes may have any value when onnxruntime runs a model.
var uncheckedAttributes = strings.Fields(`reduction approximate post_transform aggregate_function kernel_type nodes_modes
	round_mode storage_order`)

// renamedValues maps a value that was renamed between versions to its other name.
var renamedValues = map[string]string{"bilinear": "linear", "linear": "bilinear", "bicubic": "cubic", "cubic": "bicubic"}

func checkAttributeValues(p *pass) {
	for n := range p.validNodes() {
		if n.schema == nil || !n.hasAttributes {
			continue
		}
		for _, a := range raw.Of(n.Node).GetAttribute() {
			if _, known := n.schema.Attribute(a.GetName()); !known || a.GetRefAttrName() != "" {
				continue
			}
			checkEnumValue(p, n, a)
			if fault := rangeError(a); fault != "" && isStandard(n.Domain()) {
				p.reportNode(n.Node, "has %s", fault)
			}
		}
	}
}

// allowedValues returns the values of an enumerated attribute that the node's version allows, and those that only other
// versions allow.
func allowedValues(n node, name string) (allowed, inOtherVersions []string) {
	table := enumValues
	if n.Domain() == contribDomain {
		table = contribEnumValues
	} else if n.schema.RuntimeOnly() {
		return nil, nil
	}
	words, listed := table[n.OpType()+"."+name]
	if !listed {
		words = table[name]
	}
	for word := range strings.FieldsSeq(words) {
		value, holds := word, true
		if at := strings.IndexAny(word, "<>"); at >= 0 {
			version, _ := strconv.ParseInt(strings.TrimLeft(word[at:], "<>="), 10, 64)
			value, holds = word[:at], (n.schema.Since() < version) == (word[at] == '<')
		}
		if holds {
			allowed = append(allowed, value)
		} else {
			inOtherVersions = append(inOtherVersions, value)
		}
	}
	return allowed, inOtherVersions
}

func checkEnumValue(p *pass, n node, a *onnxpb.AttributeProto) {
	allowed, inOtherVersions := allowedValues(n, a.GetName())
	if allowed == nil {
		return
	}
	for _, value := range valuesOf(a) {
		if slices.Contains(allowed, value) {
			continue
		}
		shown, version := quote(value), ""
		if a.I != nil {
			shown = value
		}
		ofOtherVersion := slices.Contains(inOtherVersions, value)
		if ofOtherVersion {
			version = fmt.Sprintf(" in version %d of the operator", n.schema.Since())
		}
		// Apart from the renamed modes, onnxruntime's kernels accept the values of every version.
		newName, report := renamedValues[value], p.reportNode
		renamed := ofOtherVersion && slices.Contains(allowed, newName)
		if slices.Contains(uncheckedAttributes, a.GetName()) || ofOtherVersion && !renamed {
			report = p.warnNode
		}
		f := report(n.Node, "has %s = %s, which%s must be one of %s", a.GetName(), shown, version, strings.Join(allowed, ", "))
		if renamed && len(f.Also) == 0 {
			f.safeFix("Use the name that this version has, "+newName, nodeCommand("set", n.Node, a.GetName()+"="+newName)...)
		}
		return
	}
}

// valuesOf returns an attribute's values as text. It omits empty strings, which mean the default.
func valuesOf(a *onnxpb.AttributeProto) (values []string) {
	if a.I != nil {
		return []string{strconv.FormatInt(a.GetI(), 10)}
	}
	for _, text := range append([][]byte{a.GetS()}, a.GetStrings()...) {
		if len(text) > 0 {
			values = append(values, string(text))
		}
	}
	return values
}

// rangeError describes a numeric attribute that is out of range, or returns "".
func rangeError(a *onnxpb.AttributeProto) string {
	switch name := a.GetName(); {
	case a.I != nil && (name == "to" || name == "dtype" || name == "output_datatype") && model.Elem(a.GetI()).SinceIR() == 0:
		return fmt.Sprintf("%s = %d, which is not an element type", name, a.GetI())
	case a.I != nil && (name == "group" || name == "blocksize" || name == "hidden_size") && a.GetI() < 1:
		return fmt.Sprintf("%s = %d, which must be positive", name, a.GetI())
	case (name == "strides" || name == "dilations" || name == "kernel_shape") &&
		slices.ContainsFunc(a.GetInts(), func(i int64) bool { return i < 1 }):
		return name + " that are not all positive"
	case strings.HasSuffix(name, "directions") && slices.ContainsFunc(a.GetInts(), func(i int64) bool { return i != 0 && i != 1 }):
		return name + " other than 0 and 1"
	}
	return ""
}
