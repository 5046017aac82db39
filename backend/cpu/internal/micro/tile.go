package micro

import (
	"slices"
	"unsafe"

	"github.com/aten/aten/tensor"
)

// TileRows is how many rows of results are held in registers at once.
const TileRows = 6

// A Mode says how a [Tile] combines its operands into the result for column j.
type Mode int

// The modes.
const (
	// Product sums a * b[j], where a is the element at the current place in A.
	Product Mode = iota
	// Lanewise sums a[j] * b[j], where a is the row of elements that starts at that place.
	Lanewise
	// Weighted sums a[j] * b[0].
	Weighted
	// Greatest takes the maximum of a[j] and of B's very first element, or NaN if there is one.
	Greatest
)

// A Tile is the work on a box of results that is at most [Kernels.Width] columns wide.
//
// For each row, and each tap in turn, the kernel takes Depth steps through A from the row's start plus the tap. Each
// step meets the next row of B. The results then pass through Steps, and are stored. With no taps they start as zero.
type Tile struct {
	Mode       Mode
	Row, Col   int // where the box starts in A's rows, in C, and in the operands of Steps
	Rows, Cols int

	A       unsafe.Pointer
	ARow    int   // between the starts of rows, unless
	Offsets []int // lists them
	AStep   int
	Taps    []int
	Depth   int

	B      unsafe.Pointer // at the box's first column
	BStep  int
	BSkip  int    // is added after each tap
	Format Format // of B in a Product, and of A if Weighted; 16-bit rows are read in whole vectors

	Steps    []Step
	C        unsafe.Pointer
	CRow     int
	CSkipped int    // the bytes of the first rows, if C lacks them
	CFormat  Format // may be that of BFloat16 if Format is Pairs, and then subnormal results are stored as zero

	// A Product prefetches from Ahead, which it advances by AheadStep at each step. Any address will do.
	Ahead     uintptr
	AheadStep int
}

// A Step combines each result with an element of a matrix.
type Step struct {
	Op   Op
	Data unsafe.Pointer
	Row  int // the stride between rows

	Shifts unsafe.Pointer // for Affine
}

// An Op is the operation of a [Step].
type Op int

// These take a matrix whose columns are adjacent.
const (
	Add Op = iota
	Mul
	Div
	Max // gives NaN if either is
)

// These take one element for each row.
const (
	Shift Op = iota + Max + 1
	Scale
	Divide
)

// These are the same for every row, and so their Row is 0.
const (
	AtLeast Op = iota + Divide + 1 // one element, which is not NaN
	AtMost                         // likewise
	Affine                         // multiplies by a row, and adds the row Shifts, with one rounding or two
)

// Run computes a tile.
func (k *Kernels) Run(t *Tile) {
	switch {
	case k.DType.IsFloat() && k.tileInAssembly(t):
	case !k.DType.IsFloat() && t.onlyAdds() && k.integerTileInAssembly(t):
	case k.DType == tensor.Float32:
		runTile[float32](t)
	case k.DType == tensor.Float64:
		runTile[float64](t)
	case k.DType == tensor.Int32:
		runTile[int32](t)
	default:
		runTile[int64](t)
	}
}

// onlyAdds reports whether t is a product whose steps are all additions.
func (t *Tile) onlyAdds() bool {
	return t.Mode == Product && !slices.ContainsFunc(t.Steps, func(s Step) bool { return s.Op != Add })
}

// maxWidth is the greatest Width of any kernels.
const maxWidth = 64

func runTile[T number](t *Tile) {
	var results [maxWidth]T
	acc := results[:t.Cols]
	for row := t.Row; row < t.Row+t.Rows; row++ {
		if clear(acc); len(t.Taps) > 0 {
			accumulate(t, t.rowOfA(row), acc, 0)
		}
		finishRow(t, row, acc)
	}
}

func (t *Tile) rowOfA(row int) unsafe.Pointer {
	if len(t.Offsets) > 0 {
		return unsafe.Add(t.A, t.Offsets[row])
	}
	return unsafe.Add(t.A, row*t.ARow)
}

// accumulate computes one row of results, from a column on.
func accumulate[T number](t *Tile, a unsafe.Pointer, acc []T, from int) {
	if t.Mode == Product && t.Format == native {
		for ; from+8 <= len(acc); from += 8 {
			eightProducts(t, a, from*sizeOf[T](), (*[8]T)(acc[from:]))
		}
	}
	if acc = acc[from:]; len(acc) == 0 {
		return
	}
	if clear(acc); t.Mode == Greatest {
		for j := range acc {
			acc[j] = *at[T](t.B, 0)
		}
	}
	b, skipped := 0, from*sizeOf[T]()
	for _, tap := range t.Taps {
		for step := range t.Depth {
			place := unsafe.Add(a, tap+step*t.AStep)
			switch t.Mode {
			case Product:
				x := *at[T](place, 0)
				for j := range acc {
					acc[j] += x * element[T](t.Format, unsafe.Add(t.B, b), from+j)
				}
			case Lanewise:
				weights := span[T](t.B, b+skipped, len(acc))
				for j, x := range span[T](place, skipped, len(acc)) {
					acc[j] += x * weights[j]
				}
			case Weighted:
				weight := *at[T](t.B, b)
				if t.Format != native {
					for j := range acc {
						acc[j] += element[T](t.Format, place, from+j) * weight
					}
					break
				}
				for j, x := range span[T](place, skipped, len(acc)) {
					acc[j] += x * weight
				}
			case Greatest:
				for j, x := range span[T](place, skipped, len(acc)) {
					acc[j] = max(acc[j], x)
				}
			}
			b += t.BStep
		}
		b += t.BSkip
	}
}

// eightProducts computes the eight results whose columns start b bytes into B, with the sums in registers.
func eightProducts[T number](t *Tile, a unsafe.Pointer, b int, acc *[8]T) {
	var s0, s1, s2, s3, s4, s5, s6, s7 T
	matrix, aStep, bStep := t.B, t.AStep, t.BStep
	for _, offset := range t.Taps {
		for range t.Depth {
			x, y := *(*T)(unsafe.Add(a, offset)), (*[8]T)(unsafe.Add(matrix, b))
			s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
			s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
			offset, b = offset+aStep, b+bStep
		}
		b += t.BSkip
	}
	*acc = [8]T{s0, s1, s2, s3, s4, s5, s6, s7}
}

// finishRow passes one row of results through the steps, and stores it.
func finishRow[T number](t *Tile, row int, acc []T) {
	col := t.Col * sizeOf[T]()
	for _, step := range t.Steps {
		offset, stride := row*step.Row, 0
		if step.Op <= Max || step.Op == Affine {
			offset, stride = offset+col, sizeOf[T]()
		}
		operand := func(j int) T { return *(*T)(unsafe.Add(step.Data, offset+j*stride)) }
		switch step.Op {
		case Add, Shift:
			for j := range acc {
				acc[j] += operand(j)
			}
		case Mul, Scale:
			for j := range acc {
				acc[j] *= operand(j)
			}
		case Div, Divide:
			for j := range acc {
				acc[j] /= operand(j)
			}
		case Max, AtLeast:
			for j := range acc {
				acc[j] = max(acc[j], operand(j))
			}
		case Affine:
			for j, shift := range span[T](step.Shifts, col, len(acc)) {
				acc[j] = acc[j]*operand(j) + shift
			}
		case AtMost:
			for j := range acc {
				acc[j] = min(acc[j], operand(j))
			}
		}
	}
	copy(span[T](t.C, row*t.CRow-t.CSkipped+col, len(acc)), acc)
}
