package micro

import (
	"math"
	"unsafe"

	"github.com/aten/aten/tensor"
)

// Scores is a matrix of floats on its way through a softmax.
type Scores struct {
	Rows, Cols int // Cols is a multiple of the lanes
	Data       unsafe.Pointer
	Row        int
	Peaks      unsafe.Pointer // one for each row, and never -Inf
	Sums       unsafe.Pointer // one for each row
}

// Exponentiate raises each row's peak to its greatest score, replaces each score
// with exp(score - peak), and stores the row's sum. Results below the normal range may be zero.
func (k *Kernels) Exponentiate(s *Scores) {
	switch {
	case k.DType == tensor.Float64:
		exponentiate[float64](s)
	case !k.exponentiateInAssembly(s):
		exponentiate[float32](s)
	}
}

func exponentiate[T float32 | float64](s *Scores) {
	peaks, sums := span[T](s.Peaks, 0, s.Rows), span[T](s.Sums, 0, s.Rows)
	for i, peak := range peaks {
		row := span[T](s.Data, i*s.Row, s.Cols)
		for _, x := range row {
			peak = max(peak, x)
		}
		sum := 0.0
		for j, x := range row {
			row[j] = T(math.Exp(float64(x - peak)))
			sum += float64(row[j])
		}
		peaks[i], sums[i] = peak, T(sum)
	}
}
