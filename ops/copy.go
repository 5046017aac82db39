package ops

import (
	"cmp"
	"slices"

	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// transfer converts src, broadcast, into dst. They may be on different devices.
func transfer(s *Scope, dst, src *Tensor) *Tensor {
	sameLayout := slices.Equal(sizesOf(dst), sizesOf(src)) &&
		(dst.IsContiguous() && src.IsContiguous() || slices.Equal(stridesOf(dst), stridesOf(src)) && isDense(dst))
	switch size := dst.DType().Size(); {
	case dst.Pool() == src.Pool():
	case sameLayout && dst.DType() == src.DType():
		lower.Check(tensor.CopyStorage(dst, dst.Offset()*size, src, src.Offset()*size, dst.Numel()*size))
		return dst
	case src.Device() == tensor.CPU && isDense(dst) && dst.Numel() == src.Numel():
		// The CPU can convert anything, and the other device might have to fall back to it.
		return transfer(s, dst, transfer(s, on(s, src).Empty(dst.DType(), sizesOf(dst), stridesOf(dst)), src))
	default:
		if gaps := tensor.Span(sizesOf(src), stridesOf(src)) - src.Numel(); gaps > max(src.Numel(), 1<<16) {
			src = clone(s, src, 0)
		}
		src = s.Adopt(dst.Pool().Mirror(src))
	}
	on(s, dst).Map(lower.Identity, dst, lower.In(src))
	return dst
}

// converted returns t as dtype: t itself, if it has that dtype already.
func converted(s *Scope, t *Tensor, dtype DType) *Tensor {
	if t == nil || t.DType() == dtype {
		return t
	}
	return toCopy(s, t, dtype, nil, 0)
}

//aten:copy copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
func copyInPlace(s *Scope, self, src *Tensor) *Tensor {
	checkBroadcast("src", src, sizesOf(self))
	if self.SharesStorage(src) && self.Offset() == src.Offset() && self.DType() == src.DType() &&
		slices.Equal(sizesOf(self), sizesOf(src)) && slices.Equal(stridesOf(self), stridesOf(src)) {
		return self
	}
	checkWritable("self", self)
	checkApart("self", self, src)
	return transfer(s, self, src)
}

//aten:copy copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor
func copyOf(s *Scope, self, src *Tensor) *Tensor {
	checkBroadcast("src", src, sizesOf(self))
	return transfer(s, emptyLike(s, self, 0, nil, 0), src)
}

//aten:copy clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
func clone(s *Scope, self *Tensor, memoryFormat tensor.MemoryFormat) *Tensor {
	return toCopy(s, self, 0, nil, memoryFormat)
}

//aten:composite lift_fresh_copy(Tensor self) -> Tensor
func liftFreshCopy(s *Scope, self *Tensor) *Tensor {
	return s.Clone(self, with.MemoryFormat(tensor.Contiguous))
}

//aten:copy contiguous(Tensor(a) self, *, MemoryFormat memory_format=0) -> Tensor(a)
func contiguous(s *Scope, self *Tensor, memoryFormat tensor.MemoryFormat) *Tensor {
	if hasFormat(self, memoryFormat) {
		return self
	}
	if memoryFormat == tensor.Preserve {
		failf("memory_format", errArgument, "%v names no layout", memoryFormat)
	}
	return clone(s, self, cmp.Or(memoryFormat, tensor.Contiguous))
}

//aten:copy _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor as ToCopy
func toCopy(s *Scope, self *Tensor, dtype DType, device *tensor.Device, memoryFormat tensor.MemoryFormat) *Tensor {
	if device == nil {
		return on(s, self).MapNew(lower.Identity, cmp.Or(dtype, self.DType()), sizesOf(self),
			likeStrides(self, memoryFormat), lower.In(self))
	}
	return transfer(s, emptyLike(s, self, dtype, device, memoryFormat), self)
}

//aten:copy to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
//aten:copy to.device(Tensor(a) self, Device device, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
//aten:copy to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a) as To
//aten:copy to.other(Tensor(a) self, Tensor other, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
//aten:copy type_as(Tensor self, Tensor other) -> Tensor
func to(s *Scope, self, other *Tensor, dtype DType, device *tensor.Device, copy bool,
	memoryFormat tensor.MemoryFormat,
) *Tensor {
	if other != nil {
		dtype, device = other.DType(), new(other.Device())
	}
	sameFormat := memoryFormat == 0 || memoryFormat == tensor.Preserve || memoryFormat == suggestedFormat(self)
	sameDevice := device == nil || *device == self.Device()
	if !copy && sameFormat && sameDevice && (dtype == 0 || dtype == self.DType()) {
		return self
	}
	return toCopy(s, self, dtype, device, memoryFormat)
}
