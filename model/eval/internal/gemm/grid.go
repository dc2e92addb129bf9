package gemm

import "onnxtui/internal/base/simd"

// A grid cuts a result into blocks of whole tiles and panels.
type grid struct {
	rows, depth, columns    int
	tiles, panels           int
	rowBlocks, columnBlocks int
}

func newGrid(rows, depth, columns, batch, threads int) grid {
	g := grid{rows: rows, depth: depth, columns: columns, tiles: ceilDiv(rows, simd.TileRows), panels: ceilDiv(columns, simd.PanelWidth())}
	widest := min(blockElements/max(min(depth, blockDepth), 1), simd.MaxTileColumns) / simd.PanelWidth()
	g.rowBlocks, g.columnBlocks = ceilDiv(rows, blockRows), ceilDiv(g.panels, widest)
	for {
		tasks := batch * g.rowBlocks * g.columnBlocks
		switch {
		case tasks%threads == 0 || tasks >= 8*threads || g.cost() < 2*minTaskCost:
			return g
		case g.columnBlocks < g.panels && (g.rowBlocks == g.tiles || g.hasWideBlocks()):
			g.columnBlocks++
		case g.rowBlocks < g.tiles:
			g.rowBlocks++
		default:
			return g
		}
	}
}

// hasWideBlocks reports whether the columns are a better axis to split than the rows.
func (g grid) hasWideBlocks() bool {
	return 2*g.columns/g.columnBlocks > g.rows/g.rowBlocks && g.columns >= 2*(g.columnBlocks+1)*simd.PanelWidth()
}

func (g grid) cost() int {
	return ceilDiv(g.rows, g.rowBlocks) * ceilDiv(g.columns, g.columnBlocks) * max(g.depth, 1)
}

func (g grid) block(i int) Block {
	cut := func(i, parts, units, unit, size int) (start, count int) {
		start = i * units / parts * unit
		return start, min((i+1)*units/parts*unit, size) - start
	}
	var b Block
	b.Row, b.Rows = cut(i/g.columnBlocks, g.rowBlocks, g.tiles, simd.TileRows, g.rows)
	b.Column, b.Columns = cut(i%g.columnBlocks, g.columnBlocks, g.panels, simd.PanelWidth(), g.columns)
	return b
}
