package ops

import (
	"cmp"
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// softmaxAlong returns the softmax of self, or its logarithm. If there is a dtype, self is converted to it first.
func softmaxAlong(s *Scope, self *Tensor, dim int, dtype DType, log bool) *Tensor {
	dim, dtype = wrapDim("dim", dim, self.Dim()), cmp.Or(dtype, self.DType())
	e := on(s, self)
	out := e.Empty(dtype, sizesOf(self), nil)
	if out.Numel() == 0 {
		return out
	}
	if checkFloat("self", dtype); dtype != self.DType().Wide() {
		self = converted(s, self, dtype)
	}
	e.Run(&backend.Softmax{Log: log, In: linesAlong(e, self, dim), Out: linesAlong(e, out, dim)})
	return out
}

//aten:softmax softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
func softmax(s *Scope, self *Tensor, dim int, dtype DType) *Tensor {
	return softmaxAlong(s, self, dim, dtype, false)
}

//aten:softmax log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
func logSoftmax(s *Scope, self *Tensor, dim int, dtype DType) *Tensor {
	return softmaxAlong(s, self, dim, dtype, true)
}

// softmaxDType returns the dtype that the argument half_to_float asks for.
func softmaxDType(self *Tensor, halfToFloat bool) DType {
	if !halfToFloat {
		return self.DType()
	}
	checkDType("self", self, tensor.Float16)
	return tensor.Float32
}

//aten:softmax _softmax(Tensor self, int dim, bool half_to_float) -> Tensor
//aten:softmax _softmax.out(Tensor self, int dim, bool half_to_float, *, Tensor(a!) out) -> Tensor(a!)
func rawSoftmax(s *Scope, self *Tensor, dim int, halfToFloat bool) *Tensor {
	return softmaxAlong(s, self, dim, softmaxDType(self, halfToFloat), false)
}

//aten:softmax _log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor
//aten:softmax _log_softmax.out(Tensor self, int dim, bool half_to_float, *, Tensor(a!) out) -> Tensor(a!)
func rawLogSoftmax(s *Scope, self *Tensor, dim int, halfToFloat bool) *Tensor {
	return softmaxAlong(s, self, dim, softmaxDType(self, halfToFloat), true)
}

var unlessAllMasked = binaryFormula(func(y, peak Expr) Expr {
	return peak.Eq(peak.Const(math.Inf(-1))).Select(y.Const(0), y)
})

// safeSoftmax gives zeros, and not NaN, for a row that is all -Inf.
//
//aten:softmax _safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
func safeSoftmax(s *Scope, self *Tensor, dim int, dtype DType) *Tensor {
	out := softmaxAlong(s, self, dim, dtype, false)
	if out.Numel() == 0 || !self.DType().IsFloat() {
		return out
	}
	e := on(s, self)
	dim = wrapDim("dim", dim, self.Dim())
	in, rows := linesAlong(e, self, dim), linesAlong(e, out, dim)
	e.Store(unlessAllMasked, rows, e.From(rows), e.From(e.Peaks(in)))
	return out
}
