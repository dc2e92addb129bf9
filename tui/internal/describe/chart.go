package describe

import (
	"onnxtui/internal/app/summary"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Chart draws shares, the largest first, as bars.
type Chart struct {
	Role   func(name string) themes.Role
	Amount func(int64) string
	Follow func(name string)          // may be nil
	Place  func(name string) ui.Place // for shares that are places, instead of Follow
}

// Write adds a row for each share.
func (c Chart) Write(p Page, shares []summary.Share) {
	nameWidth, amountWidth := 0, 0
	for _, s := range shares {
		nameWidth, amountWidth = max(nameWidth, len(s.Name)), max(amountWidth, len(c.Amount(s.Amount)))
	}
	nameWidth = min(nameWidth, max(p.Width*5/9, 18), p.Width-amountWidth-6)
	Each(p, shares, func(_ int, s summary.Share) {
		bar := text.Bar(c.Role(s.Name), float64(s.Amount)/float64(shares[0].Amount), p.Width-nameWidth-amountWidth-2)
		link := widget.Link{Name: s.Name}
		if c.Place != nil {
			link = p.To(c.Place(s.Name), s.Name)
		} else if c.Follow != nil {
			link.Follow = func() { c.Follow(s.Name) }
		}
		p.AddLink(text.Join(text.Name(themes.Plain, s.Name, nameWidth).Fit(nameWidth+1), text.Muted(c.Amount(s.Amount)).Right(amountWidth), text.Space(1), bar), link)
	})
}
