package ui

import (
	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/document"
	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/app/verify"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// State is what all panes show. They change only Selected, Marks, Sizes, Checking, Run, Training and Verdicts.
type State struct {
	Document document.Document
	Summary  summary.Summary
	Selected Place
	Marks    Marks
	Checking checker.Options
	Sizes    map[string]int64 // being tried for named dims
	Run      Run
	Training Training

	// Verdicts says, by the model that a step of the history made, whether that step kept the outputs.
	Verdicts map[*model.Model]verify.Verdict

	// Analysis is zero at first, and after an edit it is of the model before,
	// until the new one is ready.
	Analysis
}

// An Analysis is what takes too long to wait for.
type Analysis struct {
	Types       *infer.Result
	Unsupported map[string][]model.Node
	Total       infer.Cost
	Peak        profile.Peak
	MACsByOp    []summary.Share
	DataFiles   []codec.DataFile

	// ProblemList has the checker's problems, and those of a run of the same snapshot.
	ProblemList
}

// A ProblemList holds problems, the worst first.
type ProblemList struct {
	Problems   []checker.Problem
	ProblemsAt map[Place][]*checker.Problem
}

// ListProblems finds the places of problems that are in order.
func ListProblems(problems []checker.Problem) ProblemList {
	list := ProblemList{problems, map[Place][]*checker.Problem{}}
	for i, p := range problems {
		for _, at := range PlacesOf(p) {
			list.ProblemsAt[at] = append(list.ProblemsAt[at], &problems[i])
		}
	}
	return list
}

// Model returns the model as it stands.
func (s *State) Model() *model.Model { return s.Document.Model() }

// Analysed reports whether the Analysis is of the model as it stands.
func (s *State) Analysed() bool { return s.Types != nil && s.Types.Model() == s.Model() }

// Type returns what is known of a value, and whether that is more than the file says.
func (s *State) Type(v model.Value) (t model.Type, inferred bool) {
	declared := v.Type()
	if s.Types == nil {
		return declared, false
	}
	if !s.Analysed() {
		earlier, existed := v.Graph().In(s.Types.Model()).Value(v.Name())
		if !existed {
			return declared, false
		}
		v = earlier
	}
	t = s.Types.Type(v)
	return t, t.String() != declared.String()
}

// Elem returns the element type in [State.Type], and is faster.
func (s *State) Elem(v model.Value) model.Elem {
	if s.Analysed() {
		return s.Types.Elem(v)
	}
	return v.Type().Elem
}
