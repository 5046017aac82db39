package micro

import (
	"unsafe"

	"github.com/aten/aten/tensor"
)

// A Stage is one of the transforms in Winograd's F(2, 3), which gets
// two adjacent outputs of a 3-tap filter from 4 multiplications where the definition has 6.
type Stage int

// The stages.
const (
	Inputs  Stage = iota // 4 inputs to 4 points
	Weights              // 3 taps to 4 points
	Outputs              // the products at 4 points to 2 outputs
)

// stages has the matrix of each.
var stages = [...][][]float64{
	Inputs:  {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}},
	Weights: {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
	Outputs: {{1, 1, 1, 0}, {0, 1, -1, -1}},
}

// Flat is the Line of a [Transform] whose array has only one.
const Flat = -1

// A Transform applies a stage down and across a square array of matrices of floats, and stores one line of the results.
type Transform struct {
	Stage      Stage
	Line       int
	Rows, Cols int // of each matrix

	From         unsafe.Pointer
	FromRow      int   // between the starts of rows, unless
	Offsets      []int // lists them
	Down, Across int   // between matrices

	To            unsafe.Pointer
	ToRow, ToNext int // between rows, and between matrices
}

// Transform computes x.
func (k *Kernels) Transform(x *Transform) {
	switch {
	case k.transformInAssembly(x):
	case k.DType == tensor.Float32:
		transformByTiles[float32](k, x)
	default:
		transformByTiles[float64](k, x)
	}
}

// transformByTiles computes each result by itself, as a weighted sum.
func transformByTiles[T float32 | float64](k *Kernels, x *Transform) {
	down := []float64{1}
	if x.Line != Flat {
		down = stages[x.Stage][x.Line]
	}
	for result, across := range stages[x.Stage] {
		const mostTerms = 9
		taps, weights := make([]int, 0, mostTerms), make([]T, 0, mostTerms)
		for i, a := range down {
			for j, b := range across {
				if a*b != 0 {
					taps, weights = append(taps, i*x.Down+j*x.Across), append(weights, T(a*b))
				}
			}
		}
		t := Tile{
			Mode: Weighted, Rows: x.Rows, ARow: x.FromRow, Offsets: x.Offsets, Taps: taps, Depth: 1,
			B: unsafe.Pointer(&weights[0]), BStep: k.Size, C: unsafe.Add(x.To, result*x.ToNext), CRow: x.ToRow,
		}
		for ; t.Col < x.Cols; t.Col += k.Width {
			t.A, t.Cols = unsafe.Add(x.From, t.Col*k.Size), min(k.Width, x.Cols-t.Col)
			k.Run(&t)
		}
	}
}
