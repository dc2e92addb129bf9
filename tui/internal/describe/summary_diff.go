package describe

import (
	"cmp"
	"maps"
	"slices"

	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// SummaryDiff writes a model's node and byte counts before and after an edit, and the types and operators whose counts changed.
func (p Page) SummaryDiff(before, after summary.Summary) {
	const labelWidth, width = 24, 11
	row := func(label text.Line, oldAmount, newAmount int64, format func(int64) string) {
		var change text.Line
		if newAmount < oldAmount {
			change = text.New(themes.Good, "-"+format(oldAmount-newAmount))
		} else if newAmount > oldAmount {
			change = text.New(themes.Warning, "+"+format(newAmount-oldAmount))
		}
		oldCell, newCell := text.Muted(format(oldAmount)), text.New(themes.Number, format(newAmount))
		p.Add(text.Join(label.Fit(labelWidth), oldCell.AlignRight(width), newCell.AlignRight(width), change.AlignRight(width)))
	}
	changed := func(oldAmounts, newAmounts []summary.NamedAmount, role func(string) themes.Role, format func(int64) string) {
		amounts := map[string][2]int64{}
		for side, list := range [][]summary.NamedAmount{oldAmounts, newAmounts} {
			for _, s := range list {
				both := amounts[s.Name]
				both[side] += s.Amount
				amounts[s.Name] = both
			}
		}
		distance := func(name string) int64 {
			return max(amounts[name][0]-amounts[name][1], amounts[name][1]-amounts[name][0])
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(amounts)), func(name string) bool { return distance(name) == 0 })
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distance(b), distance(a)) })
		EachLimited(p, names, func(_ int, name string) {
			row(text.Join(text.Space(2), text.Name(role(name), name, labelWidth-3)), amounts[name][0], amounts[name][1], format)
		})
	}
	p.Gap()
	p.Add(text.Join(text.Space(labelWidth), text.Muted("before").AlignRight(width), text.Muted("after").AlignRight(width)))
	row(text.New(themes.Heading, "Tensor data"), before.Bytes, after.Bytes, display.Bytes)
	changed(before.BytesByType, after.BytesByType, func(string) themes.Role { return themes.Declared }, display.Bytes)
	nodesBefore, nodesAfter := int64(before.Nodes+before.NestedNodes), int64(after.Nodes+after.NestedNodes)
	row(text.New(themes.Heading, "Nodes"), nodesBefore, nodesAfter, display.Count[int64])
	changed(slices.Concat(before.Ops, before.NestedOps), slices.Concat(after.Ops, after.NestedOps), OpFamily, display.Count[int64])
}
