package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

//aten:pointwise flip(Tensor self, int[] dims) -> Tensor
func flip(s *Scope, self *Tensor, dims []int) *Tensor {
	flipped := wrapDims("dims", dims, self.Dim())
	out := emptyLike(s, self, 0, nil, tensor.Preserve)
	e := on(s, self)
	forward, backward, last := e.List(stridesOf(self)...), e.Ints(self.Dim()), 0
	for d, stride := range forward {
		if flipped.has(d) {
			forward[d], backward[d] = 0, -stride
			last += (self.Size(d) - 1) * stride
		}
	}
	e.Map(atOffsets, out, lower.In(self).Table(forward), lower.Index(last, backward))
	return out
}

//aten:pointwise roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor
func roll(s *Scope, self *Tensor, shifts, dims []int) *Tensor {
	if len(dims) == 0 && len(shifts) == 1 {
		return view(s, roll(s, flatten(s, self, 0, -1), shifts, []int{0}), sizesOf(self))
	}
	if len(shifts) == 0 || len(shifts) != len(dims) {
		failf("shifts", errArgument, "%d shifts do not go with %d dimensions", len(shifts), len(dims))
	}
	if self.Numel() == 0 {
		return clone(s, self, tensor.Preserve)
	}
	e := on(s, self)
	by := e.Ints(self.Dim())
	for i, dim := range dims {
		d := realDim(self, dim)
		n := self.Size(d)
		by[d] = (by[d] + shifts[i]%n + n) % n
	}
	out := emptyLike(s, self, 0, nil, suggestedFormat(self))
	copyRolled(e, e.Operand(out), e.Operand(self), by)
	return out
}

// copyRolled copies src into dst, rotated by the given amounts along its last dimensions.
func copyRolled(e lower.Engine, dst, src backend.Operand, by []int) {
	if len(by) == 0 {
		e.Copy(dst, src)
		return
	}
	d := len(src.Sizes) - len(by)
	if shift, rest := by[0], src.Sizes[d]-by[0]; shift > 0 {
		copyRolled(e, e.Narrow(dst, d, 0, shift), e.Narrow(src, d, rest, shift), by[1:])
		dst, src = e.Narrow(dst, d, shift, rest), e.Narrow(src, d, 0, rest)
	}
	copyRolled(e, dst, src, by[1:])
}

// interleavedDim returns the tensor and the dimension that repeat_interleave works on: with no dim, self flattened.
func interleavedDim(s *Scope, self *Tensor, dim *int) (*Tensor, int) {
	if dim == nil {
		return flatten(s, self, 0, -1), 0
	}
	return self, realDim(self, *dim)
}

//aten:pointwise repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor as RepeatInterleave
func repeatInterleave(s *Scope, self *Tensor, repeats int, dim, outputSize *int) *Tensor {
	if repeats < 0 {
		failf("repeats", errArgument, "%d is negative", repeats)
	}
	self, d := interleavedDim(s, self, dim)
	e := on(s, self)
	copies, sizes := e.Insert(e.Operand(self), d+1, repeats), e.List(sizesOf(self)...)
	lower.Check(tensor.CheckSizes(copies.Sizes))
	if sizes[d] *= repeats; orElse(outputSize, sizes[d]) != sizes[d] {
		failf("output_size", errShape, "the repeats add up to %d, not %d", sizes[d], *outputSize)
	}
	out := e.Empty(self.DType(), sizes, nil)
	e.Copy(e.Reshape(e.Operand(out), copies.Sizes...), copies)
	return out
}

//aten:scatter repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor as RepeatInterleaveTensor
func repeatInterleaveTensor(s *Scope, self, repeats *Tensor, dim, outputSize *int) *Tensor {
	checkRank("repeats", repeats, 0, 1)
	self, d := interleavedDim(s, self, dim)
	checkBroadcast("repeats", repeats, []int{self.Size(d)})
	return indexSelect(s, self, d, repeatPositions(s, expand(s, repeats, []int{self.Size(d)}), outputSize))
}

// checkedEnds takes a count, the running total of the counts, how many more follow, and what they must add up to.
var checkedEnds = lower.NewFormula(func(x []Expr) Expr {
	count, end, following, total := x[0].Cast(tensor.Int64), x[1], x[2], x[3]
	zero := end.Const(0)
	return end.Check(count.Min(end).Ge(zero).And(following.Gt(zero).Or(end.Eq(total))), expr.ErrValue)
})

//aten:scatter repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor as RepeatPositions
func repeatPositions(s *Scope, repeats *Tensor, outputSize *int) *Tensor {
	checkRank("repeats", repeats, 1, 1)
	checkDType("repeats", repeats, tensor.Int64, tensor.Int32)
	e, n := on(s, repeats), repeats.Numel()
	if n == 0 {
		return e.Empty(repeats.DType(), []int{0}, nil)
	}
	ends := running(s, backend.Sum, repeats, 0, tensor.Int64)
	if outputSize == nil {
		outputSize = new(int(must(ends.At(n - 1)).Int()))
	}
	if fault := lower.Try(func() {
		e.Map(checkedEnds, ends, lower.In(repeats), lower.In(ends), lower.Index(n-1, []int{-1}), lower.Int(*outputSize))
	}); fault != nil {
		failf("repeats", fault, "want counts that are not negative and add up to %d", *outputSize)
	}
	return boundariesPassed(s, ends, *outputSize, repeats.DType())
}

// boundariesPassed returns, for each position up to n, how many of a list of Int64 boundaries are at or before it.
func boundariesPassed(s *Scope, boundaries *Tensor, n int, dtype DType) *Tensor {
	marks := filled(s, on(s, boundaries).Empty(dtype, []int{n}, nil), zeroScalar)
	if n > 0 {
		v, _ := slicesAlong(s, marks, 0, boundaries)
		v.write(backend.Sum, boundaries, v.repeated(lower.Int(1)))
	}
	return running(s, backend.Sum, marks, 0, dtype)
}
