package ops

import (
	"cmp"
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// rowsAlong returns t as an operand whose last dimension is dim, which for a 0-dim t is a new one.
func rowsAlong(e lower.Engine, t *Tensor, dim int) backend.Operand {
	o := e.Operand(t)
	switch last := t.Dim() - 1; {
	case last < 0:
		return lower.Insert(o, 0, 1)
	case dim == last:
		return o
	}
	order := make([]int, 0, smallRank)
	for d := range t.Dim() {
		if d != dim {
			order = append(order, d)
		}
	}
	return lower.Permute(o, append(order, dim)...)
}

var softmaxes recycler[backend.Softmax]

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
	job := softmaxes.get()
	job.Log, job.In, job.Out = log, rowsAlong(e, self, dim), rowsAlong(e, out, dim)
	e.Run(job)
	softmaxes.put(job)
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
	in, rows := rowsAlong(e, self, dim), rowsAlong(e, out, dim)
	e.MapTo(unlessAllMasked, []backend.Operand{rows}, lower.From(rows), lower.From(e.Peaks(in)))
	return out
}
