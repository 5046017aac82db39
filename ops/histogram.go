package ops

import (
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// binOf gives the bin of a value. For NaN or one out of range, it gives the bin after the last, which a scatter skips.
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
		low, high = item(s, amin(s, self, nil, false)).Float(), item(s, amax(s, self, nil, false)).Float()
	}
	if low == high {
		low, high = low-1, high+1
	}
	if !(low < high) || math.IsInf(low, 0) || math.IsInf(high, 0) {
		failf("max", errArgument, "the range from %v to %v is empty or not finite", low, high)
	}
	e, wide := on(s, self), tensor.Promote(self.DType().Wide(), tensor.Float32)
	offsets := e.MapNew(binOf, tensor.Int64, sizesOf(self), nil,
		lower.In(self).As(wide), lower.Float(low, wide), lower.Float(high, wide), lower.Float(float64(bins), wide))
	counts := zeros(s, []int{bins}, offsets, 0, nil)
	v := selectionAlong(s, "self", counts, 0, 1, sizesOf(self))
	v.write(backend.Sum, offsets, v.repeated(lower.Int(1)))
	return converted(s, counts, self.DType())
}
