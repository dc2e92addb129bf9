package onnxruntime

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A runtimeError is an error that onnxruntime returned for a variant.
type runtimeError struct {
	message string
	atLoad  bool

	// stopsAt is the first node of the main graph that does not run, once that is known.
	stopsAt model.Node
}

func (e *runtimeError) Error() string { return e.message }

// tryPrefix runs the first length nodes without optimizations, and shows them to the observer if they all run.
func (r *run) tryPrefix(length int, observer func(eval.Step) error) (got runResult, runErr *runtimeError, err error) {
	if err = r.load(variant{length: length, outputsAll: observer != nil}, request{}); err == nil {
		got, err = r.execute(observer)
	}
	if runErr, isRuntimeError := errors.AsType[*runtimeError](err); isRuntimeError {
		return got, runErr, nil
	}
	return got, nil, err
}

// runLongestPrefix runs as many leading nodes as onnxruntime accepts, and returns the error for the next node. If the message names no
// node of the main graph, a binary search finds the node.
func (r *run) runLongestPrefix(length int) (got runResult, stop *runtimeError, err error) {
	for {
		got, runErr, err := r.tryPrefix(length, r.options.Observer)
		if runErr == nil {
			return got, stop, err
		}
		shorter := r.position(runErr)
		if stop = runErr; shorter < 0 || shorter >= length {
			if shorter, stop, err = r.bisect(length, runErr); shorter < 0 || err != nil {
				return runResult{}, stop, err
			}
		}
		if length = shorter; length < len(r.copy.order) {
			stop.stopsAt = r.copy.order[length]
		}
	}
}

// bisect returns the length of a prefix that runs, but fails with one more node. It returns -1 if even the empty prefix fails.
func (r *run) bisect(bad int, runErr *runtimeError) (good int, first *runtimeError, err error) {
	for good, next := -1, 0; ; next = (good + bad) / 2 {
		if good+1 == bad {
			return good, runErr, nil
		}
		switch _, again, err := r.tryPrefix(next, nil); {
		case err != nil:
			return 0, nil, err
		case again != nil:
			bad, runErr = next, again
		default:
			good = next
		}
	}
}

// position returns the index in modelCopy.order of the node that a message names, or of its enclosing node, or -1.
func (r *run) position(e *runtimeError) int {
	for _, n := range r.copy.nodesIn(e.message) {
		if outer, isInMain := n.Within(r.model.Graph()); isInMain {
			return slices.Index(r.copy.order, outer)
		}
	}
	return -1
}

// explain turns an error of the optimized model into a failure, with the values computed before the failing node.
func (r *run) explain(e *runtimeError) (runResult, error) {
	got, stop, err := r.runLongestPrefix(r.copy.fullLength())
	switch {
	case err != nil:
		return runResult{}, err
	case stop == nil:
		r.note("The model runs without onnxruntime's graph optimizations. Any values inside the model are from that run.")
		return runResult{}, r.failure(e)
	case e.atLoad && len(r.copy.nodesIn(e.message)) > 0:
		if r.position(stop) != r.position(e) {
			r.note("An earlier node may be the reason: in a run of the nodes before the refused one, %s.",
				runner.FailureMessage(r.failure(stop)))
		}
		return got, r.failure(e)
	}
	// The optimized model's message may be about a fused node.
	stop.atLoad = stop.atLoad || e.atLoad
	return got, r.failure(stop)
}

var memoryMessage = regexp.MustCompile(`smaller than requested bytes of (\d+)`)

func (r *run) failure(e *runtimeError) *eval.Failure {
	f := &eval.Failure{Node: e.stopsAt}
	if named := r.copy.nodesIn(e.message); len(named) > 0 {
		f.Node = named[len(named)-1] // a message about a subgraph names the innermost node last
		if at := r.position(e); at >= 0 && r.copy.order[at] != f.Node {
			f.Within = []eval.Scope{{Node: r.copy.order[at], Iteration: -1}}
		}
	}
	message := tagPattern.ReplaceAllStringFunc(cleanMessage(e.message), func(tag string) string {
		n, _ := r.copy.nodeOf(tag)
		return cmp.Or(runner.Reference(n), tag)
	})
	switch match := memoryMessage.FindStringSubmatch(message); {
	case match != nil:
		size, _ := strconv.ParseInt(match[1], 10, 64) // on overflow, ParseInt returns the largest int64
		f.Cause = fmt.Errorf("onnxruntime needs %s more, which %w of %s",
			display.Bytes(size), eval.ErrMemory, display.Bytes(r.settings.Memory))
	case e.atLoad:
		f.Cause = fmt.Errorf("%s %w: %s; check the model for a fix, or run it on the built-in engine",
			r.runtime, runner.ErrRefused, message)
	default:
		f.Cause = fmt.Errorf("%s says: %s", r.runtime, message)
	}
	return f
}

// internalDetails matches the parts of onnxruntime's messages that users do not need: a status code, the temporary file, a log line's
// prefix, a source file and a C++ signature.
var internalDetails = regexp.MustCompile(strings.Join([]string{
	`\[ONNXRuntimeError\] : \d+ : \w+ : `,
	`Load model from .*?model\.onnx failed:`,
	`Non-zero status code returned while running \S+ node\. Name:'[^']*' Status Message: `,
	`^\S+ \S+ \[\w:onnxruntime[^\]]*\] `,
	`\S+\.(?:cc|cpp|h):\d+ (?:[^().]*?::[^().]*\((?:[^()]|\([^()]*\))*\)(?: const)?(?:::<lambda[^>]*>)*(?: \[with [^\]]*\])? )?`,
}, "|"))

// cleanMessage returns a message on one line, without internal details and without a final period.
func cleanMessage(message string) string {
	message = strings.Join(strings.Fields(ansi.Strip(message)), " ")
	return display.Truncate(strings.TrimRight(internalDetails.ReplaceAllString(message, ""), ". "), 600)
}
