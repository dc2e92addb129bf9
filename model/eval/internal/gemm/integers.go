package gemm

import "onnxtui/internal/base/simd"

// maxExactFloat32 is the magnitude up to which float32 has every integer.
const maxExactFloat32 = 1 << 24

// floatOperands holds a tile of integers as floats.
type floatOperands struct{ a, b, out buffer }

// tileMultiplier returns the function that multiplies a tile, whose B must stay the same between calls.
// An int32 tile uses the float32 micro-kernel if every sum is exact in float32. That always holds for 8-bit tensors.
func tileMultiplier[T Number](w *workspace, tile *simd.Tile[T]) func() {
	t, isInt32 := any(tile).(*simd.Tile[int32])
	if !isInt32 || !simd.Accelerates[float32]() {
		tile.Prepare(&w.Workspace)
		return func() { tile.Multiply(&w.Workspace) }
	}
	f := simd.Tile[float32]{
		Columns: t.Columns, Depth: t.Depth, OutStride: t.Columns, AStride: t.Depth, PanelStride: t.PanelStride,
		B: viewAs[float32](&w.floats.b, len(t.B)), Start: viewAs[float32](&w.zeros, simd.TileRows),
	}
	var maxAbsB float64
	for start, size := 0, t.Depth*simd.PanelWidth(); start < len(t.B); start += t.PanelStride {
		simd.FromIntegers(f.B[start:][:size], t.B[start:])
		maxAbsB = max(maxAbsB, maxAbs(f.B[start:][:size]))
	}
	f.Prepare(&w.Workspace)
	return func() {
		f.Rows, f.A, f.Out = t.Rows, viewAs[float32](&w.floats.a, t.Rows*t.Depth), viewAs[float32](&w.floats.out, t.Rows*t.Columns)
		for i := range t.Rows {
			simd.FromIntegers(f.A[i*t.Depth:][:t.Depth], t.A[i*t.AStride:])
		}
		if maxAbs(f.A)*maxAbsB*float64(t.Depth) >= maxExactFloat32 {
			t.Multiply(&w.Workspace)
			return
		}
		f.Multiply(&w.Workspace)
		for i := range t.Rows {
			out := t.Out[i*t.OutStride:][:t.Columns]
			if t.Start != nil {
				fill(out, t.Start[i])
			}
			simd.AddToIntegers(out, f.Out[i*t.Columns:])
		}
	}
}

func maxAbs(values []float32) float64 {
	low, high, _ := simd.MinMax(values)
	return float64(max(-low, high))
}
