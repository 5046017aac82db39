package ops

import (
	"math"
	"slices"

	"github.com/aten/aten/tensor"
)

// narrowed returns n elements of t from start on, along a dimension. The caller has checked all three.
func narrowed(s *Scope, t *Tensor, dim, start, n int) *Tensor {
	sizes := append(make([]int, 0, smallRank), sizesOf(t)...)
	sizes[dim] = n
	return viewOf(s, t, sizes, stridesOf(t), t.Offset()+start*t.Stride(dim))
}

// realDim is like wrapDim, for an operator that cannot take a 0-dim tensor.
func realDim(t *Tensor, dim int) int {
	checkRank("self", t, 1, tensor.MaxRank)
	return wrapDim("dim", dim, t.Dim())
}

//aten:view select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
func selectIndex(s *Scope, self *Tensor, dim, index int) *Tensor {
	dim = realDim(self, dim)
	if n := self.Size(dim); index < -n || index >= n {
		failf("index", errIndex, "%d in dimension %d, of size %d", index, dim, n)
	} else if index < 0 {
		index += n
	}
	sizes, strides := editable(self, new([2][smallRank]int))
	return viewOf(s, self, slices.Delete(sizes, dim, dim+1), slices.Delete(strides, dim, dim+1),
		self.Offset()+index*self.Stride(dim))
}

//aten:view slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
func slice(s *Scope, self *Tensor, dim int, start, end *int, step int) *Tensor {
	if dim = realDim(self, dim); step <= 0 {
		failf("step", errArgument, "%d is not positive", step)
	}
	n := self.Size(dim)
	bound := func(i int) int {
		if i < 0 {
			i += n
		}
		return min(max(i, 0), n)
	}
	from := bound(orElse(start, 0))
	length := max(bound(orElse(end, math.MaxInt))-from, 0)
	step = min(step, n+1)
	sizes, strides := editable(self, new([2][smallRank]int))
	sizes[dim], strides[dim] = (length+step-1)/step, strides[dim]*step
	return viewOf(s, self, sizes, strides, self.Offset()+from*self.Stride(dim))
}

//aten:view narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
func narrow(s *Scope, self *Tensor, dim, start, length int) *Tensor {
	dim = realDim(self, dim)
	n, from := self.Size(dim), start
	if from < 0 {
		from += n
	}
	if from < 0 || length < 0 || length > n-from {
		failf("start", errIndex, "%d elements from %d on, in a dimension of size %d", length, start, n)
	}
	return narrowed(s, self, dim, from, length)
}

// maxPieces bounds how many views one call returns. An expanded or empty tensor could ask for any number.
const maxPieces = 1 << 24

// pieces returns the n views that piece makes.
func pieces(n int, piece func(i int) *Tensor) []*Tensor {
	if n > maxPieces {
		failf("self", errShape, "it would be cut into %d views, and the limit is %d", n, maxPieces)
	}
	views := make([]*Tensor, n)
	for i := range views {
		views[i] = piece(i)
	}
	return views
}

//aten:view split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
//aten:view unsafe_split_with_sizes(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]
func splitWithSizes(s *Scope, self *Tensor, splitSizes []int, dim int) []*Tensor {
	dim = realDim(self, dim)
	left := self.Size(dim)
	for _, n := range splitSizes {
		if left -= n; n < 0 || left < 0 {
			left = -1
			break
		}
	}
	if left != 0 {
		failf("split_sizes", errShape, "%v are not the parts of a dimension of size %d",
			slices.Clone(splitSizes), self.Size(dim))
	}
	end := 0
	return pieces(len(splitSizes), func(i int) *Tensor {
		end += splitSizes[i]
		return narrowed(s, self, dim, end-splitSizes[i], splitSizes[i])
	})
}

//aten:view split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]
func splitSizes(s *Scope, self *Tensor, splitSize []int, dim int) []*Tensor {
	return splitWithSizes(s, self, splitSize, dim)
}

//aten:view split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
//aten:view unsafe_split.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]
func split(s *Scope, self *Tensor, splitSize, dim int) []*Tensor {
	dim = realDim(self, dim)
	n := self.Size(dim)
	if splitSize < 0 || splitSize == 0 && n > 0 {
		failf("split_size", errArgument, "a dimension of size %d cannot be cut into parts of %d", n, splitSize)
	}
	return pieces(max(n-1, 0)/max(splitSize, 1)+1, func(i int) *Tensor {
		return narrowed(s, self, dim, i*splitSize, min(splitSize, n-i*splitSize))
	})
}

//aten:view chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
//aten:view unsafe_chunk(Tensor self, int chunks, int dim=0) -> Tensor[]
func chunk(s *Scope, self *Tensor, chunks, dim int) []*Tensor {
	if dim = realDim(self, dim); chunks <= 0 {
		failf("chunks", errArgument, "%d is not positive", chunks)
	}
	if self.Size(dim) == 0 {
		return pieces(chunks, func(int) *Tensor { return self })
	}
	return split(s, self, (self.Size(dim)-1)/chunks+1, dim)
}

//aten:view tensor_split.sections(Tensor(a -> *) self, SymInt sections, int dim=0) -> Tensor(a)[] as TensorSplit
func tensorSplit(s *Scope, self *Tensor, sections, dim int) []*Tensor {
	if dim = realDim(self, dim); sections <= 0 {
		failf("sections", errArgument, "%d is not positive", sections)
	}
	size, longer := self.Size(dim)/sections, self.Size(dim)%sections
	start := func(i int) int { return i*size + min(i, longer) }
	return pieces(sections, func(i int) *Tensor { return narrowed(s, self, dim, start(i), start(i+1)-start(i)) })
}

//aten:view tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> Tensor(a)[]
func tensorSplitAt(s *Scope, self *Tensor, indices []int, dim int) []*Tensor {
	cuts := slices.Concat([]int{0}, indices, []int{math.MaxInt})
	return pieces(len(cuts)-1, func(i int) *Tensor { return slice(s, self, dim, &cuts[i], &cuts[i+1], 1) })
}

//aten:view unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
func unbind(s *Scope, self *Tensor, dim int) []*Tensor {
	dim = realDim(self, dim)
	return pieces(self.Size(dim), func(i int) *Tensor { return selectIndex(s, self, dim, i) })
}
