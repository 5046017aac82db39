package ops

import (
	"slices"

	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// smallRank is how many dimensions a layout being edited has room for without allocating.
const smallRank = 8

// editable returns copies of t's sizes and strides, in buf if they fit.
func editable(t *Tensor, buf *[2][smallRank]int) (sizes, strides []int) {
	return append(buf[0][:0], sizesOf(t)...), append(buf[1][:0], stridesOf(t)...)
}

//aten:view alias(Tensor(a) self) -> Tensor(a)
//aten:view detach(Tensor(a) self) -> Tensor(a)
//aten:view lift_fresh(Tensor(a) self) -> Tensor(a)
func alias(_ *Scope, self *Tensor) *Tensor { return self }

//aten:view detach_(Tensor(a!) self) -> Tensor(a!)
func detachInPlace(_ *Scope, self *Tensor) *Tensor { return self }

//aten:view as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)
//aten:view _reshape_alias(Tensor(a) self, SymInt[] size, SymInt[] stride) -> Tensor(a)
func asStrided(s *Scope, self *Tensor, size, stride []int, storageOffset *int) *Tensor {
	return viewOf(s, self, size, stride, orElse(storageOffset, self.Offset()))
}

//aten:view transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
func transpose(s *Scope, self *Tensor, dim0, dim1 int) *Tensor {
	a, b := wrapDim("dim0", dim0, self.Dim()), wrapDim("dim1", dim1, self.Dim())
	sizes, strides := editable(self, new([2][smallRank]int))
	if a != b {
		sizes[a], sizes[b], strides[a], strides[b] = sizes[b], sizes[a], strides[b], strides[a]
	}
	return viewOf(s, self, sizes, strides, self.Offset())
}

//aten:view swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)
func swapaxes(s *Scope, self *Tensor, axis0, axis1 int) *Tensor {
	return transpose(s, self, axis0, axis1)
}

//aten:view t(Tensor(a) self) -> Tensor(a)
func transposeMatrix(s *Scope, self *Tensor) *Tensor {
	checkRank("self", self, 0, 2)
	return transpose(s, self, 0, -1)
}

//aten:view mT(Tensor(a) self) -> Tensor(a) as MT
func transposeLast(s *Scope, self *Tensor) *Tensor {
	if self.Dim() == 0 {
		return self
	}
	checkRank("self", self, 2, tensor.MaxRank)
	return transpose(s, self, -2, -1)
}

//aten:view permute(Tensor(a) self, int[] dims) -> Tensor(a)
func permute(s *Scope, self *Tensor, dims []int) *Tensor {
	if len(dims) != self.Dim() {
		failf("dims", errShape, "%v does not list the %d dimensions of self", slices.Clone(dims), self.Dim())
	}
	wrapDims("dims", dims, self.Dim())
	sizes, strides := editable(self, new([2][smallRank]int))
	for i, d := range dims {
		sizes[i], strides[i] = self.Size(d), self.Stride(d)
	}
	return viewOf(s, self, sizes, strides, self.Offset())
}

//aten:view numpy_T(Tensor(a) self) -> Tensor(a) as ReverseDims
func reverseDims(s *Scope, self *Tensor) *Tensor {
	sizes, strides := editable(self, new([2][smallRank]int))
	slices.Reverse(sizes)
	slices.Reverse(strides)
	return viewOf(s, self, sizes, strides, self.Offset())
}

//aten:view movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)
//aten:view movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a) as MovedimList
func movedim(s *Scope, self *Tensor, source, destination []int) *Tensor {
	if len(source) != len(destination) {
		failf("destination", errArgument, "it lists %d dimensions, and source %d", len(destination), len(source))
	}
	moved, taken := wrapDims("source", source, self.Dim()), wrapDims("destination", destination, self.Dim())
	if self.Dim() == 0 {
		return self
	}
	dims, next := on(s, self).Ints(self.Dim()), 0
	for i, d := range destination {
		dims[wrapDim("destination", d, len(dims))] = source[i]
	}
	for d := range dims {
		if taken.has(d) {
			continue
		}
		for moved.has(next) {
			next++
		}
		dims[d] = next
		next++
	}
	return permute(s, self, dims)
}

//aten:view unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
func unsqueeze(s *Scope, self *Tensor, dim int) *Tensor {
	dim = wrapDim("dim", dim, self.Dim()+1)
	sizes, strides := editable(self, new([2][smallRank]int))
	stride := 1
	if dim < len(sizes) {
		stride = sizes[dim] * strides[dim]
	}
	return viewOf(s, self, slices.Insert(sizes, dim, 1), slices.Insert(strides, dim, stride), self.Offset())
}

//aten:view squeeze(Tensor(a) self) -> Tensor(a)
//aten:view squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
//aten:view squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
func squeeze(s *Scope, self *Tensor, dim []int) *Tensor {
	drop := ^dimSet(0)
	if dim != nil {
		drop = wrapDims("dim", dim, self.Dim())
	}
	sizes, strides := make([]int, 0, smallRank), make([]int, 0, smallRank)
	for d, size := range sizesOf(self) {
		if size != 1 || !drop.has(d) {
			sizes, strides = append(sizes, size), append(strides, self.Stride(d))
		}
	}
	return viewOf(s, self, sizes, strides, self.Offset())
}

// relayOut gives self the layout of a view of it.
func relayOut(self, view *Tensor) *Tensor {
	lower.Check(self.Resize(view.Layout()))
	return self
}

//aten:view unsqueeze_(Tensor(a!) self, int dim) -> Tensor(a!)
func unsqueezeInPlace(s *Scope, self *Tensor, dim int) *Tensor {
	return relayOut(self, unsqueeze(s, self, dim))
}

//aten:view squeeze_(Tensor(a!) self) -> Tensor(a!)
//aten:view squeeze_.dim(Tensor(a!) self, int dim) -> Tensor(a!)
func squeezeInPlace(s *Scope, self *Tensor, dim []int) *Tensor {
	return relayOut(self, squeeze(s, self, dim))
}

//aten:view transpose_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)
func transposeInPlace(s *Scope, self *Tensor, dim0, dim1 int) *Tensor {
	return relayOut(self, transpose(s, self, dim0, dim1))
}

//aten:view resize_(Tensor(a!) self, SymInt[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)
func resize(_ *Scope, self *Tensor, size []int, memoryFormat tensor.MemoryFormat) *Tensor {
	lower.Check(tensor.CheckSizes(size))
	strides := formatStrides(size, memoryFormat)
	if strides == nil && memoryFormat == 0 && slices.Equal(sizesOf(self), size) {
		return self
	}
	if strides == nil {
		strides = tensor.AppendStrides(nil, size)
	}
	lower.Check(self.Resize(size, strides, self.Offset()))
	return self
}

//aten:view expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
//aten:view broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)
func expand(s *Scope, self *Tensor, size []int) *Tensor {
	lead := len(size) - self.Dim()
	if lead < 0 {
		failf("size", errShape, "%v has fewer dimensions than %v", slices.Clone(size), self.Sizes())
	}
	sizes, strides := append(make([]int, 0, smallRank), size...), append(make([]int, 0, smallRank), size...)
	for d, want := range slices.Backward(size) {
		have, stride := 1, 0
		if d >= lead {
			have, stride = self.Size(d-lead), self.Stride(d-lead)
		} else if d+1 < len(size) && self.Dim() > 0 {
			stride = sizes[d+1] * strides[d+1]
		}
		switch {
		case want == have, want == -1 && d >= lead:
			sizes[d], strides[d] = have, stride
		case have == 1 && want >= 0:
			strides[d] = 0
		default:
			failf("size", errShape, "%v cannot be expanded to %v", self.Sizes(), slices.Clone(size))
		}
	}
	return viewOf(s, self, sizes, strides, self.Offset())
}

// broadcastTo is like expand, and returns t itself if it has those sizes.
func broadcastTo(s *Scope, t *Tensor, sizes []int) *Tensor {
	if slices.Equal(sizesOf(t), sizes) {
		return t
	}
	return expand(s, t, sizes)
}

//aten:copy expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
func expandAs(s *Scope, self, other *Tensor) *Tensor { return expand(s, self, sizesOf(other)) }

//aten:view broadcast_tensors(Tensor[] tensors) -> Tensor[]
func broadcastTensors(s *Scope, tensors []*Tensor) []*Tensor {
	var sizes []int
	for _, t := range tensors {
		sizes = broadcastSizes("tensors", sizes, sizesOf(t))
	}
	views := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		views[i] = expand(s, t, sizes)
	}
	return views
}

//aten:view meshgrid(Tensor[] tensors) -> Tensor[]
//aten:view meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]
func meshgrid(s *Scope, tensors []*Tensor, indexing *string) []*Tensor {
	order := orElse(indexing, "ij")
	if order != "ij" && order != "xy" {
		failf("indexing", errArgument, `want "ij" or "xy", got %q`, order)
	}
	if len(tensors) == 0 {
		failf("tensors", errArgument, "the list is empty")
	}
	lines := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		checkRank("tensors", t, 0, 1)
		checkDType("tensors", t, tensors[0].DType())
		sizes, axis := on(s, t).Repeat(1, len(tensors)), i
		if order == "xy" && i < 2 && len(tensors) > 1 {
			axis = 1 - i
		}
		sizes[axis] = t.Numel()
		lines[i] = view(s, t, sizes)
	}
	return broadcastTensors(s, lines)
}

//aten:view diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
func diagonal(s *Scope, self *Tensor, offset, dim1, dim2 int) *Tensor {
	dim1, dim2 = wrapDim("dim1", dim1, self.Dim()), wrapDim("dim2", dim2, self.Dim())
	if dim1 == dim2 {
		failf("dim2", errArgument, "it is the same dimension as dim1")
	}
	offset = min(max(offset, -self.Size(dim1)), self.Size(dim2))
	row, column, start := max(-offset, 0), max(offset, 0), self.Offset()
	n := min(self.Size(dim1)-row, self.Size(dim2)-column)
	if n > 0 {
		start += row*self.Stride(dim1) + column*self.Stride(dim2)
	}
	sizes, strides := make([]int, 0, smallRank), make([]int, 0, smallRank)
	for d, size := range sizesOf(self) {
		if d != dim1 && d != dim2 {
			sizes, strides = append(sizes, size), append(strides, self.Stride(d))
		}
	}
	return viewOf(s, self, append(sizes, n), append(strides, self.Stride(dim1)+self.Stride(dim2)), start)
}

//aten:view unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
func unfold(s *Scope, self *Tensor, dimension, size, step int) *Tensor {
	d := wrapDim("dimension", dimension, self.Dim())
	length, stride := 1, 1
	if self.Dim() > 0 {
		length, stride = self.Size(d), self.Stride(d)
	}
	if size < 0 || size > length || step <= 0 {
		failf("size", errArgument, "windows of %d, every %d, do not fit a dimension of %d", size, step, length)
	}
	sizes, strides := editable(self, new([2][smallRank]int))
	if self.Dim() > 0 {
		sizes[d], strides[d] = (length-size)/step+1, min(step, length+1)*stride
	}
	return viewOf(s, self, append(sizes, size), append(strides, stride), self.Offset())
}
