package gemm

import "onnxtui/internal/base/simd"

// A grid cuts a result into blocks of whole tiles and panels.
type grid struct {
	rows, depth, columns int
	tiles, panels        int
	down, across         int
}

func newGrid(rows, depth, columns, batch, threads int) grid {
	g := grid{rows: rows, depth: depth, columns: columns, tiles: ceilDiv(rows, simd.TileRows), panels: ceilDiv(columns, simd.PanelWidth())}
	widest := min(blockElements/max(min(depth, blockDepth), 1), simd.WidestTile) / simd.PanelWidth()
	g.down, g.across = ceilDiv(rows, blockRows), ceilDiv(g.panels, widest)
	for {
		tasks := batch * g.down * g.across
		switch {
		case tasks%threads == 0 || tasks >= 8*threads || g.cost() < 2*smallestTask:
			return g
		case g.across < g.panels && (g.down == g.tiles || 2*columns/g.across > rows/g.down && columns >= 2*(g.across+1)*simd.PanelWidth()):
			g.across++
		case g.down < g.tiles:
			g.down++
		default:
			return g
		}
	}
}

func (g grid) cost() int {
	return ceilDiv(g.rows, g.down) * ceilDiv(g.columns, g.across) * max(g.depth, 1)
}

func (g grid) block(i int) Block {
	cut := func(i, parts, units, unit, size int) (start, count int) {
		start = i * units / parts * unit
		return start, min((i+1)*units/parts*unit, size) - start
	}
	var b Block
	b.Row, b.Rows = cut(i/g.across, g.down, g.tiles, simd.TileRows, g.rows)
	b.Column, b.Columns = cut(i%g.across, g.across, g.panels, simd.PanelWidth(), g.columns)
	return b
}
