package ops

import (
	"math"

	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// binOf gives the bin of a value, and the bin after the last for one that is out of range or NaN.
var binOf = lower.NewFormula(func(x []Expr) Expr {
	value, low, high, bins := x[0], x[1], x[2], x[3]
	bin := value.Sub(low).Mul(bins).Div(high.Sub(low)).Min(bins.Sub(bins.Const(1)))
	return value.Ge(low).And(value.Le(high)).Select(bin, bins).Cast(tensor.Int64)
})

// histc takes integers too, as PyTorch does on CUDA alone.
//
//aten:scatter histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor
func histc(s *Scope, self *Tensor, bins int, min, max Scalar) *Tensor {
	onlyNumbers.common(self.DType())
	if bins < 1 || bins > math.MaxInt32 {
		failf("bins", errArgument, "want a positive number below 2^31, got %d", bins)
	}
	low, high := min.Float(), max.Float()
	if low == high && self.Numel() > 0 {
		low, high = s.Item(s.Min(self)).Float(), s.Item(s.Max(self)).Float()
	}
	if low == high {
		low, high = low-1, high+1
	}
	if !(low < high) || math.IsInf(low, 0) || math.IsInf(high, 0) {
		failf("max", errArgument, "the range from %v to %v is empty or not finite", low, high)
	}
	wide := tensor.Promote(self.DType().Wide(), tensor.Float32)
	flat := s.Reshape(self, []int{self.Numel()})
	index := on(s, self).MapNew(binOf, tensor.Int64, sizesOf(flat), nil,
		lower.In(flat).As(wide), lower.Float(low, wide), lower.Float(high, wide), lower.Float(float64(bins), wide))
	ones := s.Expand(s.NewOnes(index, []int{1}), index.Sizes())
	counts := s.ScatterAddInPlace(s.NewZeros(index, []int{bins + 1}), 0, index, ones)
	return s.ToCopy(s.Narrow(counts, 0, 0, bins), with.DType(self.DType()))
}
