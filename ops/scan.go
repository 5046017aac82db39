package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
)

// linesAlong returns t as an operand with dim moved to the end. A 0-dim tensor is one line of one element.
func linesAlong(e lower.Engine, t *Tensor, dim int) backend.Operand {
	o := e.Operand(t)
	if t.Dim() == 0 {
		return e.Insert(o, 0, 1)
	}
	if dim == t.Dim()-1 {
		return o
	}
	order := make([]int, 0, smallRank)
	for d := range t.Dim() {
		if d != dim {
			order = append(order, d)
		}
	}
	return e.Permute(o, append(order, dim)...)
}

// lengthAlong returns the size of a dimension that wrapDim has returned, which for a 0-dim tensor is 1.
func lengthAlong(t *Tensor, dim int) int {
	if t.Dim() == 0 {
		return 1
	}
	return t.Size(dim)
}

// running returns the running results of op along a dimension of self, as dtype.
func running(s *Scope, op backend.Combiner, self *Tensor, dim int, dtype DType) *Tensor {
	e := on(s, self)
	dim = wrapDim("dim", dim, self.Dim())
	out := e.Empty(dtype, sizesOf(self), nil)
	e.Run(&backend.Scan{Op: op, In: linesAlong(e, converted(s, self, dtype), dim), Out: linesAlong(e, out, dim)})
	return out
}

//aten:scan cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
//aten:scan cumsum.out(Tensor self, int dim, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
func cumsum(s *Scope, self *Tensor, dim int, dtype DType, out *Tensor) *Tensor {
	return deliver(s, out, running(s, backend.Sum, self, dim, accumulatorType(self, out, dtype)))
}

//aten:scan cumsum_(Tensor(a!) self, int dim, *, ScalarType? dtype=None) -> Tensor(a!)
func cumsumInPlace(s *Scope, self *Tensor, dim int, dtype DType) *Tensor {
	return cumsum(s, self, dim, dtype, self)
}

//aten:scan cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
//aten:scan cumprod.out(Tensor self, int dim, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
func cumprod(s *Scope, self *Tensor, dim int, dtype DType, out *Tensor) *Tensor {
	return deliver(s, out, running(s, backend.Prod, self, dim, accumulatorType(self, out, dtype)))
}

//aten:scan cumprod_(Tensor(a!) self, int dim, *, ScalarType? dtype=None) -> Tensor(a!)
func cumprodInPlace(s *Scope, self *Tensor, dim int, dtype DType) *Tensor {
	return cumprod(s, self, dim, dtype, self)
}
