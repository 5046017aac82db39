package ops

import (
	"slices"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

//aten:view sym_size.int(Tensor self, int dim) -> SymInt
func symSize(_ *Scope, self *Tensor, dim int) int { return self.Size(realDim(self, dim)) }

//aten:view sym_stride.int(Tensor self, int dim) -> SymInt
func symStride(_ *Scope, self *Tensor, dim int) int { return self.Stride(realDim(self, dim)) }

//aten:view sym_numel(Tensor self) -> SymInt
func symNumel(_ *Scope, self *Tensor) int { return self.Numel() }

//aten:view sym_storage_offset(Tensor self) -> SymInt
func symStorageOffset(_ *Scope, self *Tensor) int { return self.Offset() }

//aten:view sym_is_contiguous(Tensor self, MemoryFormat memory_format=0) -> SymBool
func symIsContiguous(_ *Scope, self *Tensor, memoryFormat tensor.MemoryFormat) bool {
	return hasFormat(self, memoryFormat)
}

//aten:copy item(Tensor self) -> Scalar
func item(s *Scope, self *Tensor) Scalar {
	if self.Numel() != 1 {
		failf("self", errShape, "sizes %v hold %d elements, not one", self.Sizes(), self.Numel())
	}
	return firstElement(s, self)
}

//aten:copy _local_scalar_dense(Tensor self) -> Scalar
func firstElement(_ *Scope, self *Tensor) Scalar {
	if self.Numel() == 0 {
		failf("self", errShape, "sizes %v hold no element", self.Sizes())
	}
	return must(self.At(0))
}

// integersOf returns the elements of a list of integers. It waits for the device once.
func integersOf(s *Scope, arg string, t *Tensor) []int {
	if t.Numel() > maxPieces {
		failf(arg, errShape, "it has %d elements, and the limit is %d", t.Numel(), maxPieces)
	}
	t = contiguous(s, t, tensor.Contiguous)
	size := t.DType().Size()
	data, list := make([]byte, t.Numel()*size), make([]int, t.Numel())
	lower.Check(t.ReadStorage(data, t.Offset()*size))
	for i := range list {
		list[i] = int(t.DType().Load(data, i).Int())
	}
	return list
}

//aten:copy is_nonzero(Tensor self) -> bool
func isNonzero(s *Scope, self *Tensor) bool { return item(s, self).Bool() }

//aten:view _assert_scalar(Scalar self, str assert_msg) -> () as AssertScalar
func assertScalar(_ *Scope, self Scalar, assertMsg string) {
	if !self.Bool() {
		failf("self", expr.ErrValue, "assertion failed: %q", assertMsg)
	}
}

var asserted = lower.NewFormula(func(x []Expr) Expr { return x[0].Check(x[0], expr.ErrValue) })

//aten:pointwise _assert_async.msg(Tensor self, str assert_msg) -> () as AssertAsync
func assertAsync(s *Scope, self *Tensor, assertMsg string) {
	if self.Numel() != 1 {
		failf("self", errShape, "sizes %v hold %d elements, not one", self.Sizes(), self.Numel())
	}
	e := on(s, self)
	if err := lower.Try(func() { e.MapNew(asserted, tensor.Bool, sizesOf(self), nil, lower.In(self)) }); err != nil {
		failf("self", err, "assertion failed: %q", assertMsg)
	}
}

//aten:view _assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None, ScalarType? dtype=None, *, Device? device=None, Layout? layout=None) -> () as AssertTensorMetadata
func assertTensorMetadata(_ *Scope, a *Tensor, size, stride []int, dtype DType, device *tensor.Device) {
	if size != nil {
		checkSizes("a", a, size...)
	}
	if stride != nil && !slices.Equal(stridesOf(a), stride) {
		failf("a", errShape, "want strides %v, got %v", stride, a.Strides())
	}
	if dtype != 0 {
		checkDType("a", a, dtype)
	}
	if device != nil && device.Key != a.Device().Key {
		failf("a", tensor.ErrDevice, "want %v, got %v", *device, a.Device())
	}
}

//aten:view sym_constrain_range(Scalar size, *, int? min=None, int? max=None) -> ()
func symConstrainRange(_ *Scope, size Scalar, min, max *int) {
	checkFits("size", size, tensor.Int64)
	if n := int(size.Int()); n < orElse(min, n) || n > orElse(max, n) {
		failf("size", expr.ErrValue, "%d is outside its range", n)
	}
}

//aten:view sym_constrain_range_for_size(Scalar size, *, int? min=None, int? max=None) -> ()
func symConstrainSize(s *Scope, size Scalar, min, max *int) {
	if max != nil && *max <= 2 {
		failf("max", errArgument, "%d is not above 2", *max)
	}
	symConstrainRange(s, size, new(orElse(min, 0)), max)
}
