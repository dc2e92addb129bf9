package ui

import "slices"

// An Action is something that keys do. It also makes the footer and the help.
type Action struct {
	Keys  []string // as Bubble Tea names them
	Label string   // for the footer; without one, only the help lists it
	Help  string
	Run   func()
}

// Do returns an action with one key.
func Do(key, label, help string, run func()) Action { return Action{[]string{key}, label, help, run} }

// Or adds other keys.
func (a Action) Or(keys ...string) Action {
	a.Keys = slices.Concat(a.Keys, keys)
	return a
}

// Find returns the first action that has a key.
func Find(actions []Action, key string) (Action, bool) {
	i := slices.IndexFunc(actions, func(a Action) bool { return slices.Contains(a.Keys, key) })
	if i < 0 {
		return Action{}, false
	}
	return actions[i], true
}

// Reachable drops the actions whose first key an earlier one takes.
func Reachable(actions []Action) []Action {
	var kept []Action
	for _, a := range actions {
		if _, taken := Find(kept, a.Keys[0]); !taken {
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

// Either chooses between two labels.
func Either(holds bool, yes, no string) string {
	if holds {
		return yes
	}
	return no
}

// When returns a label only while it is of use.
func When(useful bool, label string) string { return Either(useful, label, "") }
