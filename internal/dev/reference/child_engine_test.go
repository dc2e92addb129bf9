package reference_test

import (
	"strings"
	"testing"

	. "onnxtui/internal/dev/fixture"
)

func checkRealModels(t *testing.T, check string) {
	var jobs []map[string]string
	for _, path := range append(CorpusModels(t, "exports"), CorpusModels(t, "architectures")...) {
		jobs = append(jobs, map[string]string{"Binary": Command(t).Path, "Path": path, "Check": check})
	}
	Equal(t, strings.Join(Ask[string](t, "child_engine.py", jobs), ""), "")
	t.Log(len(jobs), "models")
}

func TestTheOnnxruntimeEngineGivesTheRuntimesOutputs(t *testing.T) { checkRealModels(t, "engine") }

func TestAReproducerIsValidAndOnnxruntimeGivesItsOutputs(t *testing.T) {
	checkRealModels(t, "reproducer")
}
