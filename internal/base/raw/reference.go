package raw

import (
	"strconv"
	"strings"

	"onnxtui/model/onnxpb"
)

// NormalizeExternalEntry returns an entry of external_data in the form that onnxruntime accepts: e itself, a copy with the number
// in plain digits, or nil if onnxruntime does not know the key.
func NormalizeExternalEntry(e *onnxpb.StringStringEntryProto) *onnxpb.StringStringEntryProto {
	switch key := e.GetKey(); {
	case key == "offset" || key == "length":
		digits := strings.TrimPrefix(strings.TrimSpace(e.GetValue()), "+")
		if _, err := strconv.ParseUint(digits, 10, 63); err == nil && digits != e.GetValue() {
			e = Shallow(e)
			e.Value = &digits
		}
		return e
	case key == "location" || key == "checksum" && e.GetValue() != "" || strings.HasPrefix(key, "prepacked"):
		return e
	}
	return nil
}
