package ops

import (
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

var squaredDeviation = binaryFormula(func(x, mean Expr) Expr { return x.Sub(mean).Mul(x.Sub(mean)) })

// dispersion returns the variances of t, or with root their square roots, and the means in t's wide type.
// It takes two passes, which keeps it accurate when the mean is far from zero.
func (r reduction) dispersion(t *Tensor, unbiased *bool, correction Scalar, root bool) (spread, means *Tensor) {
	dtype := t.DType()
	checkFloat("self", dtype)
	if !correction.Valid() {
		correction = tensor.BoolScalar(orElse(unbiased, true))
	}
	means = r.mean(t, dtype.Wide())
	if r.count() == 0 { // the means are NaN, and so are these, whatever the correction
		return r.mean(t, dtype), means
	}
	f := folding{op: backend.Sum, terms: squaredDeviation, dtype: dtype.Wide()}
	f.divisor = max(float64(r.count())-correction.Float(), 0)
	if !root && f.divisor != 0 {
		return r.fold(dtype, f, lower.In(t), r.spread(means)), means
	}
	spread = r.fold(f.dtype, f, lower.In(t), r.spread(means))
	if f.divisor == 0 { // the result is infinite or NaN, and so its own root
		return r.finish(dtype, times, spread, lower.Float(math.Inf(1), dtype)), means
	}
	return r.finish(dtype, sqrt.formula, spread, lower.Arg{}), means
}

//aten:reduce var(Tensor self, bool unbiased=True) -> Tensor
//aten:reduce var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
//aten:reduce var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
//aten:reduce var.correction_out(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False, Tensor(a!) out) -> Tensor(a!)
func variance(s *Scope, self *Tensor, dim []int, unbiased *bool, correction Scalar, keepdim bool) *Tensor {
	spread, _ := reductionOf(s, self, dim, keepdim).dispersion(self, unbiased, correction, false)
	return spread
}

//aten:reduce std(Tensor self, bool unbiased=True) -> Tensor
//aten:reduce std.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
//aten:reduce std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
//aten:reduce std.correction_out(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False, Tensor(a!) out) -> Tensor(a!)
func standardDeviation(s *Scope, self *Tensor, dim []int, unbiased *bool, correction Scalar, keepdim bool) *Tensor {
	spread, _ := reductionOf(s, self, dim, keepdim).dispersion(self, unbiased, correction, true)
	return spread
}

//aten:reduce var_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)
//aten:reduce var_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)
//aten:reduce var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
func varMean(s *Scope, self *Tensor, dim []int, unbiased *bool, correction Scalar, keepdim bool) (_, _ *Tensor) {
	spread, means := reductionOf(s, self, dim, keepdim).dispersion(self, unbiased, correction, false)
	return spread, converted(s, means, self.DType())
}

//aten:reduce std_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)
//aten:reduce std_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)
//aten:reduce std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
func stdMean(s *Scope, self *Tensor, dim []int, unbiased *bool, correction Scalar, keepdim bool) (_, _ *Tensor) {
	spread, means := reductionOf(s, self, dim, keepdim).dispersion(self, unbiased, correction, true)
	return spread, converted(s, means, self.DType())
}
