package ui

import "slices"

// An Action is a key binding. The footer and the help are generated from the actions.
type Action struct {
	Keys  []string // as Bubble Tea names them
	Label string   // for the footer; an action without a label appears only in the help
	Help  string
	Run   func()
}

// Bind returns an action that is bound to one key.
func Bind(key, label, help string, run func()) Action { return Action{[]string{key}, label, help, run} }

// Or binds more keys to the action.
func (a Action) Or(keys ...string) Action {
	a.Keys = slices.Concat(a.Keys, keys)
	return a
}

// FindAction returns the first action that is bound to key.
func FindAction(actions []Action, key string) (Action, bool) {
	i := slices.IndexFunc(actions, func(a Action) bool { return slices.Contains(a.Keys, key) })
	if i < 0 {
		return Action{}, false
	}
	return actions[i], true
}

// Reachable drops each action whose first key is already bound by an earlier action.
func Reachable(actions []Action) []Action {
	var kept []Action
	for _, a := range actions {
		if _, taken := FindAction(kept, a.Keys[0]); !taken {
			kept = append(kept, a)
		}
	}
	return kept
}

// KeyName returns a key as it is shown.
func KeyName(key string) string {
	if arrow, ok := map[string]string{"left": "←", "right": "→", "up": "↑", "down": "↓"}[key]; ok {
		return arrow
	}
	return key
}

// IfElse returns yes if the condition is true, and otherwise no.
func IfElse(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// If returns s if the condition is true, and otherwise "".
func If(condition bool, s string) string { return IfElse(condition, s, "") }
