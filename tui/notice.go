package tui

import (
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// A notice is a message that stays until the next key or click.
type notice struct {
	role    themes.Role
	message string
}

func (r *root) ShowInfo(message string) { r.notice = notice{themes.Accent, message} }

func (r *root) ShowSuccess(message string) { r.notice = notice{themes.Good, message} }

func (r *root) ShowError(err error) { r.notice = notice{themes.Error, err.Error()} }

func (n notice) view(width, height int) []text.Line {
	if n.message == "" {
		return nil
	}
	mark := map[themes.Role]string{themes.Good: " ✓ ", themes.Warning: " ▲ ", themes.Error: " ✗ ", themes.Accent: " • "}[n.role]
	lines := text.Wrap(themes.Plain, display.Truncate(n.message, 2000), width-4)
	lines = lines[:max(min(len(lines), height/2), 1)]
	for i, l := range lines {
		lines[i], mark = text.Join(text.New(n.role, mark).Bold(), l).Fit(width).Selected(), "   "
	}
	return lines
}
