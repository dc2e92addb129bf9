package describe

import (
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/module"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A BarChart draws named amounts as horizontal bars, the largest first.
type BarChart struct {
	Role   func(name string) themes.Role
	Format func(int64) string
	Follow func(name string)          // may be nil
	Place  func(name string) ui.Place // replaces Follow if the names are places
}

// Write adds a bar for each named amount.
func (c BarChart) Write(p Page, ranked []summary.NamedAmount) {
	nameWidth, amountWidth, modules := 0, 0, make([]string, len(ranked))
	for i, s := range ranked {
		if c.Place != nil {
			modules[i] = module.OfWeight(c.Place(s.Name).Value)
		}
		nameWidth, amountWidth = max(nameWidth, len(module.Join(s.Name, modules[i]))), max(amountWidth, len(c.Format(s.Amount)))
	}
	nameWidth = min(nameWidth, max(p.Width*5/9, 18), p.Width-amountWidth-6)
	EachLimited(p, ranked, func(i int, s summary.NamedAmount) {
		bar := text.Bar(c.Role(s.Name), float64(s.Amount)/float64(ranked[0].Amount), p.Width-nameWidth-amountWidth-2)
		link := widget.Link{Name: s.Name}
		if c.Place != nil {
			link = p.LinkTo(c.Place(s.Name), s.Name)
		} else if c.Follow != nil {
			link.Follow = func() { c.Follow(s.Name) }
		}
		name := WeightName(themes.Plain, s.Name, modules[i], nameWidth).Fit(nameWidth + 1)
		p.AddLink(text.Join(name, text.Muted(c.Format(s.Amount)).AlignRight(amountWidth), text.Space(1), bar), link)
	})
}
