package micro

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/cputest"
	"github.com/aten/aten/tensor"
)

// A trial is one random call of a routine in assembly, and of its twin in Go.
type trial struct {
	*testing.T
	*rand.Rand
	k *Kernels
}

// trials runs f many times on each instruction set, with the kernels for one of some dtypes.
func trials(t *testing.T, f func(trial), dtypes ...tensor.DType) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(400) {
			f(trial{t, r, For(cputest.Pick(r, dtypes...))})
		}
	})
}

func (t trial) upTo(n int) int { return 1 + t.IntN(n) }

// A guarded is a matrix between guard bytes, which as any float are a NaN, beside a page that cannot be touched.
type guarded struct {
	Matrix
	memory []byte
}

// matrix returns small whole numbers, whose sums of products are exact. Its rows have guards between them.
func (t trial) matrix(dtype tensor.DType, rows, cols int) guarded {
	size, margin, stride := dtype.Size(), cputest.Pick(t.Rand, 0, 5), cols+t.IntN(3)
	memory := cputest.Fenced(t.T, (2*margin+(rows-1)*stride+cols)*size, t.IntN(2) == 0)
	for i := range memory {
		memory[i] = 0xff
	}
	for i := range rows * cols {
		dtype.Store(memory, margin+i/cols*stride+i%cols, tensor.IntScalar(cputest.Pick[int64](t.Rand, -2, -1, 1, 2, 4)))
	}
	return guarded{Matrix{unsafe.Pointer(&memory[margin*size]), dtype, stride * size, size}, memory}
}

// agree checks that two routines leave the same in some outputs, guards included, to within a relative tolerance.
func (t trial) agree(fast, slow func(), tolerance float64, outputs ...guarded) {
	t.Helper()
	var others [][]byte
	for _, o := range outputs {
		others = append(others, slices.Clone(o.memory))
	}
	fast()
	for i, o := range outputs {
		results := slices.Clone(o.memory)
		copy(o.memory, others[i])
		others[i] = results
	}
	slow()
	for i, o := range outputs {
		for j := range len(o.memory) / o.Col {
			got, want := o.DType.Load(others[i], j).Float(), o.DType.Load(o.memory, j).Float()
			if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > tolerance*math.Abs(want) {
				t.Fatalf("%v: element %d of output %d is %v, want %v", t.k.DType, j, i, got, want)
			}
		}
	}
}

// weightType returns a dtype that the kernels can read as a right operand.
func (t trial) weightType() tensor.DType {
	if t.k.DType != tensor.Float32 {
		return t.k.DType
	}
	return cputest.Pick(t.Rand, tensor.Float32, tensor.Float32, tensor.Float16, tensor.BFloat16)
}

func (t trial) steps(rows, cols int) (steps []Step) {
	for range t.IntN(4) {
		op := cputest.Pick(t.Rand, Add, Add, Mul, Div, Max, Shift, Scale, Divide, AtLeast, AtMost, Affine)
		operand := t.matrix(t.k.DType, rows, cols)
		if op >= AtLeast {
			operand.Row = 0
		}
		steps = append(steps, Step{op, operand.Data, operand.Row, t.matrix(t.k.DType, 1, cols).Data})
	}
	return steps
}

func TestRun(t *testing.T) {
	twins := map[tensor.DType]func(*Tile){
		tensor.Float32: runTile[float32], tensor.Float64: runTile[float64],
		tensor.Int32: runTile[int32], tensor.Int64: runTile[int64],
	}
	trials(t, func(t trial) {
		k, taps := t.k, t.IntN(4)
		tile := Tile{
			Mode: cputest.Pick(t.Rand, Product, Product, Lanewise, Weighted, Greatest),
			Row:  t.IntN(2), Col: t.IntN(2), Rows: t.upTo(3 * TileRows), Cols: t.upTo(k.Width), Depth: t.upTo(9),
		}
		rows, cols, steps := tile.Row+tile.Rows, tile.Col+tile.Cols, max(taps, 1)*tile.Depth
		dtype, width := k.DType, tile.Cols
		if tile.Mode == Product || tile.Mode == Weighted {
			if dtype = t.weightType(); dtype.IsHalf() {
				width += -width & (k.Lanes - 1)
			}
		}
		var a, b guarded
		if tile.Mode == Product {
			a, b, tile.AStep = t.matrix(k.DType, rows, steps), t.matrix(dtype, steps, width), k.Size
		} else {
			a, b, tile.AStep = t.matrix(dtype, rows, steps*width), t.matrix(k.DType, steps, width), width*dtype.Size()
		}
		c := t.matrix(k.DType, rows, cols)
		tile.A, tile.ARow, tile.B, tile.BStep, tile.Format = a.Data, a.Row, b.Data, b.Row, FormatOf(dtype)
		tile.C, tile.CRow, tile.Steps = c.Data, c.Row, t.steps(rows, cols)
		for _, tap := range t.Perm(taps) {
			tile.Taps = append(tile.Taps, tap*tile.Depth*tile.AStep)
		}
		for _, row := range t.Perm(rows * t.IntN(2)) {
			tile.Offsets = append(tile.Offsets, row*a.Row)
		}
		t.agree(func() { k.Run(&tile) }, func() { twins[k.DType](&tile) }, 0, c)
	}, tensor.Float32, tensor.Float32, tensor.Float64, tensor.Int32, tensor.Int64)
}

func TestSlide(t *testing.T) {
	trials(t, func(t trial) {
		k := t.k
		l := Line{
			Rows: t.upTo(5), Cols: t.upTo(k.Width), Height: t.upTo(LineTaps), Stride: t.upTo(2),
			SkipFirst: t.IntN(2), SkipLast: t.IntN(2),
		}
		if !k.CanSlide() {
			return
		}
		places := (l.Rows-1)*l.Stride + LineTaps - l.SkipFirst - l.SkipLast
		a, b := t.matrix(k.DType, l.Height*places, l.Cols), t.matrix(k.DType, l.Height*LineTaps, l.Cols)
		c, affine, bounds := t.matrix(k.DType, l.Rows, l.Cols), t.matrix(k.DType, 2, l.Cols), []float64{-9, 20}
		l.A, l.AShift, l.AStep, l.ALine = a.Data, -l.SkipFirst*a.Row, a.Row, places*a.Row
		l.B, l.BStep, l.C, l.CRow = b.Data, b.Row, c.Data, c.Row
		l.Scales, l.Shifts = affine.Data, affine.From(1, 0).Data
		for i, bound := range bounds {
			l.Bounds[i] = tensor.FloatScalar(bound).Bits(k.DType)
		}
		bytesAt := func(m guarded, row, col int) []byte { return span[byte](m.From(row, col).Data, 0, k.Size) }
		value := func(m guarded, row, col int) float64 { return k.DType.Load(bytesAt(m, row, col), 0).Float() }
		t.agree(func() { k.Slide(&l) }, func() {
			for i := range l.Rows * l.Cols {
				row, col, sum := i/l.Cols, i%l.Cols, 0.0
				for tap := range l.Height * LineTaps {
					if x := row*l.Stride + tap%LineTaps - l.SkipFirst; x >= 0 && x < places {
						sum += value(a, tap/LineTaps*places+x, col) * value(b, tap, col)
					}
				}
				result := min(max(sum*value(affine, 0, col)+value(affine, 1, col), bounds[0]), bounds[1])
				k.DType.Store(bytesAt(c, row, col), 0, tensor.FloatScalar(result))
			}
		}, 0, c)
	}, tensor.Float32, tensor.Float64)
}

func TestTransform(t *testing.T) {
	twins := map[tensor.DType]func(*Kernels, *Transform){
		tensor.Float32: transformByTiles[float32], tensor.Float64: transformByTiles[float64],
	}
	trials(t, func(t trial) {
		k, x := t.k, Transform{Stage: Stage(t.IntN(len(stages))), Rows: t.upTo(4), Cols: t.upTo(70)}
		results, side := len(stages[x.Stage]), len(stages[x.Stage][0])
		from, to := t.matrix(k.DType, side*side*x.Rows, x.Cols), t.matrix(k.DType, results*x.Rows, x.Cols)
		x.Line = cputest.Pick(t.Rand, Flat, t.IntN(results), t.IntN(results))
		x.From, x.FromRow, x.Across, x.Down = from.Data, from.Row, x.Rows*from.Row, side*x.Rows*from.Row
		x.To, x.ToRow, x.ToNext = to.Data, to.Row, x.Rows*to.Row
		for _, row := range t.Perm(x.Rows * t.IntN(2)) {
			x.Offsets = append(x.Offsets, row*from.Row)
		}
		t.agree(func() { k.Transform(&x) }, func() { twins[k.DType](k, &x) }, 0, to)
	}, tensor.Float32, tensor.Float64)
}

func TestDot(t *testing.T) {
	twins := map[tensor.DType]func(*Dots){tensor.Float32: dot[float32], tensor.Float64: dot[float64]}
	trials(t, func(t trial) {
		k, cols, depth, dtype := t.k, t.upTo(11), t.upTo(150), t.weightType()
		a, b, c := t.matrix(k.DType, 1, depth), t.matrix(dtype, cols, depth), t.matrix(k.DType, 1, cols)
		d := Dots{Cols: cols, Depth: depth, A: a.Data, B: b.Data, BCol: b.Row, Format: FormatOf(dtype), C: c.Data}
		t.agree(func() { k.Dot(&d) }, func() { twins[k.DType](&d) }, 0, c)
	}, tensor.Float32, tensor.Float64)
}

func TestExponentiate(t *testing.T) {
	trials(t, func(t trial) {
		k, rows, cols := t.k, t.upTo(5), t.upTo(9)*t.k.Lanes
		data, peaks, sums := t.matrix(k.DType, rows, cols), t.matrix(k.DType, 1, rows), t.matrix(k.DType, 1, rows)
		*at[float32](data.From(t.IntN(rows), t.IntN(cols)).Data, 0) = float32(math.Inf(-1))
		s := Scores{Rows: rows, Cols: cols, Data: data.Data, Row: data.Row, Peaks: peaks.Data, Sums: sums.Data}
		t.agree(func() { k.Exponentiate(&s) }, func() { exponentiate[float32](&s) }, 1e-6, data, peaks, sums)
	}, tensor.Float32)
}

func TestArgmax(t *testing.T) {
	twins := map[tensor.DType]func(*Window){tensor.Float32: argmax[float32], tensor.Float64: argmax[float64]}
	trials(t, func(t trial) {
		k, rows, cols, taps := t.k, t.upTo(4), t.upTo(3)*t.k.Lanes, t.upTo(5)
		if t.IntN(50) == 0 {
			rows, taps = t.upTo(2), t.upTo(2*mostCompared)
		}
		a, maxima := t.matrix(k.DType, rows, taps*cols), t.matrix(k.DType, rows, cols)
		indices := t.matrix(tensor.Int64, rows, cols)
		k.DType.Store(a.memory, t.IntN(len(a.memory)/k.Size), tensor.FloatScalar(math.NaN()))
		w := Window{
			Rows: rows, Cols: cols, A: a.Data, AStep: a.Row, Maxima: maxima.Data, MaximaStep: maxima.Row,
			Indices: indices.Data, IndicesStep: indices.Row, Index: t.IntN(9), IndexStep: 2,
		}
		for tap := range taps {
			w.Taps = append(w.Taps, Tap{Offset: tap * cols * k.Size, Index: 3 * tap})
		}
		t.agree(func() { k.Argmax(&w) }, func() { twins[k.DType](&w) }, 0, maxima, indices)
	}, tensor.Float32, tensor.Float64)
}

func TestCopyOfManyElements(t *testing.T) {
	cputest.EachSet(t, func(test *testing.T, r *rand.Rand) {
		t := trial{test, r, For(tensor.Float32)}
		for _, rows := range []int{1, 130, 300, 2 * mostMoved} {
			cols := 2*mostMoved/rows + t.IntN(2)
			dst, src := t.matrix(tensor.Float32, rows, cols), t.matrix(t.weightType(), cols, rows).Transposed()
			t.agree(func() { Copy(dst.Matrix, src, rows, cols) }, func() {
				for i := range rows * cols {
					x := element[float32](FormatOf(src.DType), src.From(i/cols, i%cols).Data, 0)
					*at[float32](dst.From(i/cols, i%cols).Data, 0) = x
				}
			}, 0, dst)
		}
	})
}

func TestPairsMultiplyAsTheirHalvesDo(t *testing.T) {
	trials(t, func(t trial) {
		k, rows, depth, cols := t.k, t.upTo(2*TileRows), t.upTo(9), t.upTo(t.k.Width)
		if !k.HasPairs {
			return
		}
		a, b := t.matrix(tensor.BFloat16, rows, 2*depth), t.matrix(tensor.BFloat16, 2*depth, cols)
		wideA, wideB := t.matrix(k.DType, rows, 2*depth), t.matrix(k.DType, 2*depth, cols)
		paired, c := t.matrix(k.DType, depth, cols), t.matrix(k.DType, rows, cols)
		Copy(wideA.Matrix, a.Matrix, rows, 2*depth)
		Copy(wideB.Matrix, b.Matrix, 2*depth, cols)
		Pair(paired.Matrix, Matrix{b.Data, k.DType, 2 * b.Row, b.Col}, depth, cols)
		product := func(a, b guarded, depth int, format Format) *Tile {
			return &Tile{
				Rows: rows, Cols: cols, A: a.Data, ARow: a.Row, AStep: k.Size, Taps: []int{0}, Depth: depth,
				B: b.Data, BStep: b.Row, Format: format, C: c.Data, CRow: c.Row,
			}
		}
		fast, slow := product(a, paired, depth, Pairs), product(wideA, wideB, 2*depth, native)
		t.agree(func() { k.Run(fast) }, func() { runTile[float32](slow) }, 0, c)

		narrow := t.matrix(tensor.BFloat16, rows, cols)
		fast.C, fast.CRow, fast.CFormat = narrow.Data, narrow.Row, bfloat16
		t.agree(func() { k.Run(fast) }, func() { Copy(narrow.Matrix, c.Matrix, rows, cols) }, 0, narrow)
	}, tensor.BFloat16)
}
