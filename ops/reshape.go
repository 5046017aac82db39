package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// inferSizes appends to dst the sizes in shape, with a -1 replaced so that they multiply to numel.
func inferSizes(dst []int, arg string, shape []int, numel int) []int {
	sizes := append(dst, shape...)
	open := slices.Index(sizes, -1)
	if open >= 0 {
		sizes[open] = 1
	}
	if err := tensor.CheckSizes(sizes); err != nil {
		dispatch.Abort(&dispatch.Error{Arg: arg, Err: err})
	}
	switch known := tensor.Numel(sizes); {
	case open < 0 && known == numel:
	case open >= 0 && known > 0 && numel%known == 0:
		sizes[open] = numel / known
	default:
		failf(arg, errShape, "%v does not fit %d elements", slices.Clone(shape), numel)
	}
	return sizes
}

// viewStrides appends to dst the strides under which t's elements have the given sizes, if there are any.
func viewStrides(dst []int, t *Tensor, sizes []int) (strides []int, ok bool) {
	if t.Numel() == 0 && slices.Equal(sizesOf(t), sizes) {
		return append(dst, stridesOf(t)...), true
	}
	strides = tensor.AppendStrides(dst, sizes)
	if t.Numel() == 0 || t.Dim() == 0 || t.IsContiguous() && t.Stride(-1) == 1 {
		return strides, true
	}
	// From the last dimension on, each run of t that is contiguous in itself must be covered by whole new dimensions.
	next, run, covered, unit := len(sizes)-1, 1, 1, t.Stride(-1)
	for d := t.Dim() - 1; d >= 0; d-- {
		if run *= t.Size(d); d > 0 && (t.Size(d-1) == 1 || t.Stride(d-1) == run*unit) {
			continue
		}
		for ; next >= 0 && (covered < run || sizes[next] == 1); next-- {
			strides[next] = covered * unit
			covered *= sizes[next]
		}
		if covered != run {
			return nil, false
		}
		if d > 0 {
			run, covered, unit = 1, 1, t.Stride(d-1)
		}
	}
	return strides, next < 0
}

// splitDims returns t as an operand of the given sizes, which only cut its dimensions into several.
func splitDims(e lower.Engine, t *Tensor, sizes []int) backend.Operand {
	strides, _ := viewStrides(e.Ints(len(sizes))[:0], t, sizes)
	return lower.Restride(e.Operand(t), sizes, strides)
}

// tryView returns t with another shape, or nil if that takes a copy.
func tryView(s *Scope, arg string, t *Tensor, shape []int) *Tensor {
	sizes := inferSizes(make([]int, 0, smallRank), arg, shape, t.Numel())
	if strides, ok := viewStrides(make([]int, 0, smallRank), t, sizes); ok {
		return viewOf(s, t, sizes, strides, t.Offset())
	}
	return nil
}

//aten:view view(Tensor(a) self, SymInt[] size) -> Tensor(a)
//aten:view _unsafe_view(Tensor self, SymInt[] size) -> Tensor as UnsafeView
func view(s *Scope, self *Tensor, size []int) *Tensor {
	v := tryView(s, "size", self, size)
	if v == nil {
		failf("size", errShape, "sizes %v with strides %v cannot be viewed as %v; use reshape",
			self.Sizes(), self.Strides(), slices.Clone(size))
	}
	return v
}

//aten:view view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
func viewDType(s *Scope, self *Tensor, dtype DType) *Tensor {
	from, to := self.DType().Size(), dtype.Size()
	if dtype == tensor.Bool && self.DType() != tensor.Bool {
		failf("dtype", errDType, "the bytes of %v are not all 0 or 1, so they cannot be viewed as bool", self.DType())
	}
	sizes, strides := editable(self, new([2][smallRank]int))
	rescale := func(n int) int {
		if n*from%to != 0 || self.Dim() == 0 || self.Stride(-1) != 1 {
			failf("self", errShape, "%v with sizes %v, strides %v and offset %d cannot be viewed as %v",
				self.DType(), self.Sizes(), self.Strides(), self.Offset(), dtype)
		}
		return n * from / to
	}
	offset, last := self.Offset(), len(sizes)-1
	if from != to {
		offset = rescale(offset)
		for d := range last {
			strides[d] = rescale(strides[d])
		}
		sizes[last] = rescale(sizes[last])
	}
	return s.Adopt(self.ViewAs(dtype, sizes, strides, offset))
}

//aten:copy view_as(Tensor(a) self, Tensor other) -> Tensor(a)
func viewAs(s *Scope, self, other *Tensor) *Tensor { return view(s, self, sizesOf(other)) }

//aten:copy reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
func reshape(s *Scope, self *Tensor, shape []int) *Tensor {
	if v := tryView(s, "shape", self, shape); v != nil {
		return v
	}
	e := on(s, self)
	out := e.Empty(self.DType(), inferSizes(make([]int, 0, smallRank), "shape", shape, self.Numel()), nil)
	e.Store(lower.Identity, e.Reshape(e.Operand(out), sizesOf(self)...), lower.In(self))
	return out
}

//aten:copy reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)
func reshapeAs(s *Scope, self, other *Tensor) *Tensor { return reshape(s, self, sizesOf(other)) }

//aten:copy flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
func flatten(s *Scope, self *Tensor, startDim, endDim int) *Tensor {
	first, last := wrapDim("start_dim", startDim, self.Dim()), wrapDim("end_dim", endDim, self.Dim())
	switch sizes := sizesOf(self); {
	case first > last:
		failf("start_dim", errArgument, "dimension %d comes after end_dim, %d", first, last)
	case len(sizes) == 0:
		return reshape(s, self, []int{1})
	case first < last:
		shape := append(append(make([]int, 0, smallRank), sizes[:first]...), tensor.Numel(sizes[first:last+1]))
		return reshape(s, self, append(shape, sizes[last+1:]...))
	}
	return self
}

//aten:view unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)
func unflatten(s *Scope, self *Tensor, dim int, sizes []int) *Tensor {
	checkRank("self", self, 1, tensor.MaxRank)
	if dim = wrapDim("dim", dim, self.Dim()); len(sizes) == 0 {
		failf("sizes", errArgument, "the list is empty")
	}
	parts := inferSizes(make([]int, 0, smallRank), "sizes", sizes, self.Size(dim))
	return view(s, self, on(s, self).Concat(sizesOf(self)[:dim], parts, sizesOf(self)[dim+1:]))
}
