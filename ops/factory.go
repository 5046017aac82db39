package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// newTensor returns a tensor with any contents. Its dtype defaults to that of like, or if that is nil to float32.
func newTensor(s *Scope, like *Tensor, sizes, strides []int, dtype DType, device *tensor.Device) *Tensor {
	if err := tensor.CheckSizes(sizes); err != nil {
		dispatch.Abort(&dispatch.Error{Arg: "size", Err: err})
	}
	return onDevice(s, device).Empty(cmp.Or(dtype, like.DType(), tensor.Float32), sizes, strides)
}

// filled stores value, which must be in range, in every element of t.
func filled(s *Scope, t *Tensor, value Scalar) *Tensor {
	checkFits("fill_value", value, t.DType())
	return fillWith(s, t, lower.Scalar(value, t.DType()).As(t.DType()))
}

var zeroScalar, oneScalar = tensor.IntScalar(0), tensor.IntScalar(1)

//aten:view empty.memory_format(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func empty(s *Scope, size []int, dtype DType, device *tensor.Device, memoryFormat tensor.MemoryFormat) *Tensor {
	return newTensor(s, nil, size, formatStrides(size, memoryFormat), dtype, device)
}

//aten:view empty_strided(SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:view new_empty(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:view new_empty_strided(Tensor self, SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func emptyStrided(s *Scope, size, stride []int, self *Tensor, dtype DType, device *tensor.Device) *Tensor {
	return newTensor(s, self, size, stride, dtype, device)
}

//aten:view empty_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func emptyLike(s *Scope, self *Tensor, dtype DType, device *tensor.Device, memoryFormat tensor.MemoryFormat) *Tensor {
	return newTensor(s, self, sizesOf(self), likeStrides(self, memoryFormat), dtype, device)
}

//aten:pointwise zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func zeros(s *Scope, size []int, self *Tensor, dtype DType, device *tensor.Device) *Tensor {
	return filled(s, newTensor(s, self, size, nil, dtype, device), zeroScalar)
}

//aten:pointwise ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise new_ones(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func ones(s *Scope, size []int, self *Tensor, dtype DType, device *tensor.Device) *Tensor {
	return filled(s, newTensor(s, self, size, nil, dtype, device), oneScalar)
}

//aten:pointwise full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func full(s *Scope, size []int, fillValue Scalar, self *Tensor, dtype DType, device *tensor.Device) *Tensor {
	dtype = cmp.Or(dtype, self.DType(), resultType(dispatch.Scalar(fillValue)))
	return filled(s, newTensor(s, nil, size, nil, dtype, device), fillValue)
}

//aten:pointwise scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func scalarTensor(s *Scope, sArg Scalar, dtype DType, device *tensor.Device) *Tensor {
	t := newTensor(s, nil, nil, nil, dtype, device)
	if t.DType().IsHalf() {
		sArg = sArg.To(t.DType()) // PyTorch lets it overflow to infinity
	}
	return filled(s, t, sArg)
}

//aten:pointwise zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func zerosLike(s *Scope, self *Tensor, dtype DType, device *tensor.Device, memoryFormat tensor.MemoryFormat) *Tensor {
	return fullLike(s, self, zeroScalar, dtype, device, memoryFormat)
}

//aten:pointwise ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func onesLike(s *Scope, self *Tensor, dtype DType, device *tensor.Device, memoryFormat tensor.MemoryFormat) *Tensor {
	return fullLike(s, self, oneScalar, dtype, device, memoryFormat)
}

//aten:pointwise full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func fullLike(s *Scope, self *Tensor, fillValue Scalar, dtype DType, device *tensor.Device,
	memoryFormat tensor.MemoryFormat,
) *Tensor {
	return filled(s, emptyLike(s, self, dtype, device, memoryFormat), fillValue)
}

var unitStride = []int{1}

//aten:pointwise arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func arange(s *Scope, start, end, step Scalar, dtype DType, device *tensor.Device) *Tensor {
	start, step = cmp.Or(start, zeroScalar), cmp.Or(step, oneScalar)
	exact := !start.DType().IsFloat() && !end.DType().IsFloat() && !step.DType().IsFloat()
	if dtype == 0 && exact {
		dtype = tensor.Int64
	}
	dtype = onlyNumbers.common(cmp.Or(dtype, tensor.Float32))
	from, to, by := start.Float(), end.Float(), step.Float()
	count := math.Ceil((to - from) / by)
	if by == 0 || math.IsNaN(count) || math.IsInf(count, 0) || by > 0 && to < from || by < 0 && to > from {
		failf("step", errArgument, "no range runs from %v to %v by %v", start, end, step)
	}
	if count > math.MaxInt64/2 {
		failf("end", errShape, "a range of %g elements overflows", count)
	}
	n := int(count)
	if by := step.Int(); dtype == tensor.Int64 { // PyTorch counts these in integers, whatever the arguments are
		if by == 0 {
			failf("step", errArgument, "%v is zero as an int64", step)
		}
		n = int((end.Int() - start.Int() + by - int64(cmp.Compare(by, 0))) / by)
	}
	out := newTensor(s, nil, []int{n}, nil, dtype, device)
	switch e := on(s, out); {
	case exact || dtype.IsInt():
		e.Map(lower.Identity, out, lower.Index(int(start.Int()), []int{int(step.Int())}))
	case dtype == tensor.Float64:
		e.Map(plusScaled, out, lower.Float(from, dtype), lower.Index(0, unitStride).As(dtype), lower.Float(by, dtype))
	default:
		// PyTorch computes in float64. Counting from the element nearest zero keeps float32 as accurate.
		middle := min(max(math.Round(-from/by), 0), count)
		e.Map(plusScaled, out, lower.Float(from+middle*by, dtype),
			lower.Index(-int(middle), unitStride).As(tensor.Float32), lower.Float(by, dtype))
	}
	return out
}

// spaced counts up from the start for the first half, and down from the end for the second, so both ends are exact.
var spaced = lower.NewFormula(func(x []Expr) Expr {
	i, half, last, start, end, step := x[0], x[1], x[2], x[3], x[4], x[5]
	early := i.Lt(half)
	return early.Select(i, i.Sub(last)).Cast(step.Type()).MulAdd(step, early.Select(start, end))
})

//aten:pointwise linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func linspace(s *Scope, start, end Scalar, steps int, dtype DType, device *tensor.Device) *Tensor {
	out := newTensor(s, nil, []int{steps}, nil, dtype, device)
	dtype = onlyNumbers.common(out.DType())
	checkFits("start", start, dtype)
	checkFits("end", end, dtype)
	from, to := start.To(dtype).Float(), end.To(dtype).Float()
	if !dtype.IsFloat() {
		dtype = tensor.Float64
	}
	on(s, out).Map(spaced, out, lower.Index(0, unitStride), lower.Int(max(steps/2, 1)), lower.Int(steps-1),
		lower.Float(from, dtype), lower.Float(to, dtype), lower.Float((to-from)/float64(max(steps-1, 1)), dtype))
	return out
}

//aten:pointwise eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func eye(s *Scope, n int, m *int, dtype DType, device *tensor.Device) *Tensor {
	out := zeros(s, []int{n, orElse(m, n)}, nil, dtype, device)
	e := on(s, out)
	diagonal := lower.Restride(e.Operand(out), e.List(min(n, out.Size(1))), e.List(out.Stride(0)+1))
	e.Store(lower.Identity, diagonal, lower.Float(1, out.DType()))
	return out
}

// emptyPermuted takes the order of dimensions in memory, slowest first.
//
//aten:view empty_permuted(SymInt[] size, int[] physical_layout, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func emptyPermuted(s *Scope, size, physicalLayout []int, dtype DType, device *tensor.Device) *Tensor {
	negative := slices.ContainsFunc(physicalLayout, func(dim int) bool { return dim < 0 })
	if negative || len(physicalLayout) != len(size) || len(size) > tensor.MaxRank {
		failf("physical_layout", errArgument, "%v is not an order of %d dimensions",
			slices.Clone(physicalLayout), len(size))
	}
	wrapDims("physical_layout", physicalLayout, len(size))
	order := slices.Clone(physicalLayout)
	slices.Reverse(order)
	return newTensor(s, nil, size, stridesInOrder(size, order), dtype, device)
}
