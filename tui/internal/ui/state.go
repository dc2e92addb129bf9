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

// State is shared by all panes. A pane may change only Selected, Marks, DimSizes, CheckOptions, Run, Training and Verdicts.
type State struct {
	Document     document.Document
	Summary      summary.Summary
	Selected     Place
	Marks        Marks
	CheckOptions checker.Options
	DimSizes     map[string]int64 // trial sizes for symbolic dimensions
	Run          Run
	Training     Training

	// Verdicts records whether each edit preserved the outputs. The key is the snapshot that the edit produced.
	Verdicts map[*model.Model]verify.Verdict

	// Analysis is zero at first. After an edit, it describes the previous snapshot
	// until the new one is ready.
	Analysis
}

// An Analysis holds the results that are computed in the background: inferred types, costs and problems.
type Analysis struct {
	Types       *infer.Result
	Unsupported map[string][]model.Node
	Total       infer.Cost
	Peak        profile.Peak
	MACsByOp    []summary.NamedAmount
	DataFiles   []codec.DataFile

	// ProblemList has the checker's problems, and those of a run of the same snapshot.
	ProblemList
}

// A ProblemList holds problems, the worst first.
type ProblemList struct {
	Problems   []checker.Problem
	ProblemsAt map[Place][]*checker.Problem
}

// NewProblemList indexes sorted problems by place.
func NewProblemList(problems []checker.Problem) ProblemList {
	list := ProblemList{problems, map[Place][]*checker.Problem{}}
	for i, p := range problems {
		for _, at := range PlacesOf(p) {
			list.ProblemsAt[at] = append(list.ProblemsAt[at], &problems[i])
		}
	}
	return list
}

// Model returns the current snapshot.
func (s *State) Model() *model.Model { return s.Document.Model() }

// AnalysisIsCurrent reports whether the Analysis is of the current snapshot.
func (s *State) AnalysisIsCurrent() bool { return s.Types != nil && s.Types.Model() == s.Model() }

// Type returns a value's type, and whether inference added to the declared type.
func (s *State) Type(v model.Value) (t model.Type, inferred bool) {
	declared := v.Type()
	if s.Types == nil {
		return declared, false
	}
	if !s.AnalysisIsCurrent() {
		earlier, existed := v.Graph().In(s.Types.Model()).Value(v.Name())
		if !existed {
			return declared, false
		}
		v = earlier
	}
	t = s.Types.Type(v)
	return t, t.String() != declared.String()
}

// Elem returns a value's element type, faster than [State.Type]. While the analysis is outdated, it returns the declared element type.
func (s *State) Elem(v model.Value) model.Elem {
	if s.AnalysisIsCurrent() {
		return s.Types.Elem(v)
	}
	return v.Type().Elem
}
