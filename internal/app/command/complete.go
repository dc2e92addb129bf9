package command

import (
	"slices"
	"strings"

	"onnxtui/model"
)

// A Suggestion is a word that could come next.
type Suggestion struct{ Text, Summary string }

// A Completion offers replacements for the text from Start on.
type Completion struct {
	Start       int
	Suggestions []Suggestion // their Text is ready to insert

	// Command is the command being typed, or nil if its name is not complete yet.
	Command *Command
}

const maxSuggestions = 200

// Complete returns what could finish the last word of text.
func (t Table) Complete(m *model.Model, text string) Completion {
	words, _ := splitWords(text + "\x00") // a marker, so that the last word may be empty
	if len(words) == 0 || !strings.HasSuffix(words[len(words)-1].text, "\x00") {
		return Completion{Start: len(text)}
	}
	last, before := words[len(words)-1], words[:len(words)-1]
	typed := strings.TrimSuffix(last.text, "\x00")
	l, _, found := t.parseLine(before)
	if !found {
		return Completion{Start: words[0].start, Suggestions: t.completeName(append(before, word{text: typed}))}
	}
	c := Completion{Start: last.start, Command: &l.Command}
	key, value, hasValue := strings.Cut(typed, "=")
	switch {
	case len(l.Args) < len(l.Command.Args):
		arg := l.Command.Args[len(l.Args)]
		l.Args = append(l.Args, typed)
		c.Suggestions = completeValue(arg, m, l, "", typed)
	case hasValue:
		if i := slices.IndexFunc(l.Command.Options, func(o Arg) bool { return strings.EqualFold(o.Name, key) }); i >= 0 {
			c.Suggestions = completeValue(l.Command.Options[i], m, l, key+"=", value)
		}
	default:
		c.Suggestions = completeOption(m, l, typed)
	}
	return c
}

func (t Table) completeName(words []word) []Suggestion {
	var typed []string
	for _, w := range words {
		typed = append(typed, strings.ToLower(w.text))
	}
	var list []Suggestion
	for _, c := range t {
		if strings.HasPrefix(c.Name, strings.Join(typed, " ")) {
			list = append(list, Suggestion{c.Name + " ", c.Summary})
		}
	}
	return list
}

func completeOption(m *model.Model, l Line, typed string) []Suggestion {
	var options []Suggestion
	if l.Command.MoreOptions != nil {
		options = l.Command.MoreOptions(m, l)
	}
	for _, o := range l.Command.Options {
		options = append(options, Suggestion{o.Name, o.Summary})
	}
	var list []Suggestion
	for _, o := range filterSuggestions(options, typed) {
		if _, given := l.option(o.Text); !given {
			list = append(list, Suggestion{o.Text + "=", o.Summary})
		}
	}
	return list
}

func completeValue(arg Arg, m *model.Model, l Line, prefix, typed string) []Suggestion {
	if arg.Values == nil {
		return nil
	}
	list := filterSuggestions(arg.Values(m, l), typed)
	for i, s := range list {
		// A folder's name gets no space, since a file name follows.
		if list[i].Text = prefix + Quote(s.Text); !strings.HasSuffix(s.Text, "/") {
			list[i].Text += " "
		}
	}
	return list
}

// filterSuggestions returns the candidates that start with typed, then those that contain it.
func filterSuggestions(candidates []Suggestion, typed string) []Suggestion {
	var starting, containing []Suggestion
	typed = strings.ToLower(typed)
	for _, s := range candidates {
		switch at := strings.Index(strings.ToLower(s.Text), typed); {
		case len(starting) == maxSuggestions:
			return starting
		case at == 0:
			starting = append(starting, s)
		case at > 0 && len(containing) < maxSuggestions:
			containing = append(containing, s)
		}
	}
	return append(starting, containing...)
}

// suggestFixed returns an [Arg.Values] function that always suggests the same words.
func suggestFixed(words ...string) func(*model.Model, Line) []Suggestion {
	return func(*model.Model, Line) []Suggestion { return Suggest(words) }
}

// Suggest turns words into suggestions.
func Suggest(words []string) []Suggestion {
	list := make([]Suggestion, len(words))
	for i, w := range words {
		list[i].Text = w
	}
	return list
}
