package command_test

import (
	"testing"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

func TestAReferenceAttributeHasNoTextForm(t *testing.T) {
	for _, a := range []model.Attribute{model.IntAttr("a", 0), model.TextAttr("a", ""), model.TextsAttr("a")} {
		raw.Of(a).RefAttrName = new("outer")
		if text, ok := command.FormatAttribute(a); ok {
			t.Errorf("a reference of type %s was formatted as %q", a.Kind(), text)
		}
	}
}
