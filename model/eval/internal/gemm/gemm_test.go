package gemm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// backwards cuts the work as for some threads, and does it in an unusual order.
func backwards(threads int) Scheduler {
	return Scheduler{threads, func(n, _ int, task func(int)) {
		for i := n - 1; i >= 0; i-- {
			task(i)
		}
	}, func() {}}
}

func randomMatrix[T Number](random *rand.Rand, rows, columns int, draw func() T) Matrix[T] {
	data := make([]T, rows*columns)
	for i := range data {
		data[i] = draw()
	}
	if random.IntN(3) == 0 {
		return RowMajor(data, columns, rows).Transposed()
	}
	return RowMajor(data, rows, columns)
}

func (m Matrix[T]) at(i, j int) T { return m.Data[i*m.RowStride+j*m.ColumnStride] }

func randomProduct[T Number](random *rand.Rand, draw func() T) (Product[T], Matrix[T]) {
	size := func() int {
		return []int{0, 1, 2, 5, 6, 7, 15, 16, 17, 49, 63, 64, 65, 130, 255, 256, 257, 530}[random.IntN(18)]
	}
	rows, depth, columns := size(), size(), size()
	for rows*depth*columns > 3e6 {
		rows, depth, columns = size(), size(), size()
	}
	b := randomMatrix(random, depth, columns, draw)
	p := Product[T]{Out: randomMatrix(random, rows, columns, draw).Data, A: randomMatrix(random, rows, depth, draw), B: b}
	if p.Overwrite = random.IntN(3) > 0; random.IntN(2) == 0 {
		p.Bias = randomMatrix(random, rows, 1, draw).Data
	}
	if random.IntN(3) == 0 {
		packed := Packed[T]{slices.Repeat([]T{draw()}, PackedLen(depth, columns)), depth, columns}
		packed.Fill(backwards(1), b)
		p.B = packed
	}
	return p, b
}

// checkExactProducts needs numbers whose sums do not depend on their order.
func checkExactProducts[T Number](t *testing.T, trials int, draw func(random *rand.Rand) T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range trials {
		p, b := randomProduct(random, func() T { return draw(random) })
		before := slices.Clone(p.Out)
		Multiply(backwards(1+random.IntN(4)), p)
		for i, got := range p.Out {
			want, row := before[i], i/b.Columns
			if p.Overwrite {
				want = p.rowStarts(new(workspace), row, 1)[0]
			}
			for k := range b.Rows {
				want += p.A.at(row, k) * b.at(k, i%b.Columns)
			}
			if got != want && !(math.IsNaN(float64(got)) && math.IsNaN(float64(want))) {
				t.Fatalf("element %d of %d×%d×%d is %v, want %v", i, p.A.Rows, b.Rows, b.Columns, got, want)
			}
		}
	}
}

func TestFloatProductsAreRightAtAwkwardSizes(t *testing.T) {
	draw := func(random *rand.Rand) float64 {
		if random.IntN(3000) == 0 {
			return []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[random.IntN(3)]
		}
		return float64(random.IntN(41) - 20)
	}
	checkExactProducts(t, 120, func(random *rand.Rand) float32 { return float32(draw(random)) })
	checkExactProducts(t, 30, draw)
}

func TestIntegerProductsAreExact(t *testing.T) {
	checkExactProducts(t, 40, func(random *rand.Rand) int32 { return 255 - random.Int32N(2) })
	checkExactProducts(t, 30, func(random *rand.Rand) int32 { return random.Int32N(20) - 300 })
	checkExactProducts(t, 30, func(random *rand.Rand) int32 { return int32(random.Uint32()) })
	checkExactProducts(t, 30, func(random *rand.Rand) int64 { return random.Int64() })
}

func TestThreadsDoNotChangeTheBits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 60 {
		p, _ := randomProduct(random, func() float32 { return random.Float32() - 0.5 })
		other := p
		other.Out = slices.Clone(p.Out)
		Multiply(backwards(1), p)
		if Multiply(backwards(2+random.IntN(30)), other); !slices.Equal(p.Out, other.Out) {
			t.Fatalf("the product of %d×%d differs", p.A.Rows, p.A.Columns)
		}
	}
}

func BenchmarkProduct(b *testing.B) {
	for _, size := range [][3]int{{128, 768, 3072}, {64, 576, 3136}, {256, 64, 3136}, {256, 2304, 196}, {512, 4608, 49}, {16, 1152, 1152}} {
		rows, depth, columns := size[0], size[1], size[2]
		ones := func(rows, columns int) Matrix[float32] {
			return RowMajor(slices.Repeat([]float32{1}, rows*columns), rows, columns)
		}
		packed := Packed[float32]{make([]float32, PackedLen(depth, columns)), depth, columns}
		for _, source := range []Source[float32]{ones(depth, columns), packed} {
			b.Run(fmt.Sprintf("%dx%dx%d/%T", rows, depth, columns, source), func(b *testing.B) {
				p := Product[float32]{Out: ones(rows, columns).Data, A: ones(rows, depth), B: source, Overwrite: true}
				for b.Loop() {
					Multiply(backwards(1), p)
				}
				b.ReportMetric(2*float64(rows*depth*columns*b.N)/float64(b.Elapsed()), "GFLOP/s")
			})
		}
	}
}
