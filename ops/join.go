package ops

import (
	"math"
	"slices"

	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// cappedSum returns a + b, or the nearest int if that overflows, for the size to be refused as too large.
func cappedSum(a, b int) int {
	if sum := a + b; (sum > a) == (b > 0) {
		return sum
	}
	if b > 0 {
		return math.MaxInt
	}
	return math.MinInt
}

// ignoredByCat reports whether t has sizes [0], which cat takes beside tensors of any shape.
func ignoredByCat(t *Tensor) bool { return t.Dim() == 1 && t.Size(0) == 0 }

//aten:pointwise cat(Tensor[] tensors, int dim=0) -> Tensor
//aten:pointwise concat(Tensor[] tensors, int dim=0) -> Tensor
//aten:pointwise concatenate(Tensor[] tensors, int dim=0) -> Tensor
func cat(s *Scope, tensors []*Tensor, dim int) *Tensor {
	if len(tensors) == 0 {
		failf("tensors", errArgument, "the list is empty")
	}
	var dtype DType
	var sizes []int
	e := on(s, tensors[0])
	format := suggestedFormat(tensors[0])
	for _, t := range tensors {
		checkRank("tensors", t, 1, tensor.MaxRank)
		if dtype = tensor.Promote(dtype, t.DType()); suggestedFormat(t) != format {
			format = tensor.Contiguous
		}
		switch own := sizesOf(t); {
		case ignoredByCat(t):
		case sizes == nil:
			sizes, dim = e.List(own...), wrapDim("dim", dim, t.Dim())
		case len(own) == len(sizes) && slices.Equal(own[:dim], sizes[:dim]) && slices.Equal(own[dim+1:], sizes[dim+1:]):
			sizes[dim] = cappedSum(sizes[dim], own[dim])
		default:
			failf("tensors", errShape, "sizes %v differ from those before them outside dimension %d", own, dim)
		}
	}
	if sizes == nil {
		return e.Empty(dtype, []int{0}, nil)
	}
	out := e.Empty(dtype, sizes, formatStrides(sizes, format))
	part := e.Operand(out)
	for _, t := range tensors {
		if !ignoredByCat(t) {
			part.Sizes = sizesOf(t)
			e.Store(lower.Identity, part, lower.In(t))
			part.Offset += t.Size(dim) * out.Stride(dim)
		}
	}
	return out
}

//aten:pointwise cat.out(Tensor[] tensors, int dim=0, *, Tensor(a!) out) -> Tensor(a!)
func catOut(s *Scope, tensors []*Tensor, dim int, out *Tensor) *Tensor {
	joined := cat(s, tensors, dim)
	checkCast("out", joined.DType(), out)
	storeOut(s, out, converted(s, joined, out.DType()))
	return out
}

// catOf joins what lift makes of each tensor.
func catOf(s *Scope, tensors []*Tensor, dim int, lift func(*Tensor) *Tensor) *Tensor {
	lifted := make([]*Tensor, 0, 8)
	for _, t := range tensors {
		lifted = append(lifted, lift(t))
	}
	return cat(s, lifted, dim)
}

//aten:pointwise stack(Tensor[] tensors, int dim=0) -> Tensor
func stack(s *Scope, tensors []*Tensor, dim int) *Tensor {
	return catOf(s, tensors, dim, func(t *Tensor) *Tensor {
		checkSizes("tensors", t, sizesOf(tensors[0])...)
		return unsqueeze(s, t, dim)
	})
}

// atLeast returns t with leading dimensions of size 1 added, up to the given rank.
func atLeast(s *Scope, t *Tensor, rank int) *Tensor {
	for t.Dim() < rank {
		t = unsqueeze(s, t, 0)
	}
	return t
}

//aten:pointwise vstack(Tensor[] tensors) -> Tensor
func vstack(s *Scope, tensors []*Tensor) *Tensor {
	return catOf(s, tensors, 0, func(t *Tensor) *Tensor { return atLeast(s, t, 2) })
}

//aten:pointwise hstack(Tensor[] tensors) -> Tensor
func hstack(s *Scope, tensors []*Tensor) *Tensor {
	dim := 0
	if len(tensors) > 0 && tensors[0].Dim() > 1 {
		dim = 1
	}
	return catOf(s, tensors, dim, func(t *Tensor) *Tensor { return atLeast(s, t, 1) })
}

//aten:pointwise repeat(Tensor self, SymInt[] repeats) -> Tensor
func repeat(s *Scope, self *Tensor, repeats []int) *Tensor {
	if len(repeats) < self.Dim() {
		failf("repeats", errShape, "%v has fewer dimensions than %v", repeats, self.Sizes())
	}
	e := on(s, self)
	source := e.Operand(atLeast(s, self, len(repeats)))
	sizes := e.Ints(len(repeats))
	for d, n := range slices.Backward(repeats) {
		if err := tensor.CheckSizes([]int{n, source.Sizes[d]}); err != nil {
			failf("repeats", errShape, "%v repeated %v times: %v", self.Sizes(), repeats, err)
		}
		sizes[d] = n * source.Sizes[d]
		source = e.Insert(source, d, n)
	}
	out := e.Empty(self.DType(), sizes, nil)
	e.Copy(e.Reshape(e.Operand(out), source.Sizes...), source)
	return out
}

//aten:pointwise tile(Tensor self, SymInt[] dims) -> Tensor
func tile(s *Scope, self *Tensor, dims []int) *Tensor {
	e := on(s, self)
	return repeat(s, self, e.Concat(e.Repeat(1, max(self.Dim()-len(dims), 0)), dims))
}

//aten:pointwise constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor
func constantPad(s *Scope, self *Tensor, pad []int, value Scalar) *Tensor {
	if len(pad)%2 != 0 || len(pad) > 2*self.Dim() {
		failf("pad", errArgument, "%v is not a pair for each of the last dimensions of %v", pad, self.Sizes())
	}
	e := on(s, self)
	kept, sizes := e.Operand(self), e.List(sizesOf(self)...)
	for i := 0; i < len(pad); i += 2 {
		d, before, after := self.Dim()-1-i/2, min(pad[i], 0), min(pad[i+1], 0)
		if before < -sizes[d] || after < -sizes[d]-before {
			failf("pad", errShape, "%v cuts more than there is from %v", pad, self.Sizes())
		}
		kept = e.Narrow(kept, d, -before, sizes[d]+before+after)
		sizes[d] = cappedSum(cappedSum(sizes[d], pad[i]), pad[i+1])
	}
	if slices.Equal(sizes, kept.Sizes) {
		return clone(s, viewOf(s, self, kept.Sizes, kept.Strides, kept.Offset), 0)
	}
	out := filled(s, newTensor(s, self, sizes, formatStrides(sizes, suggestedFormat(self)), 0, nil), value)
	inside := e.Operand(out)
	for i := 0; i < len(pad); i += 2 {
		d := self.Dim() - 1 - i/2
		inside = e.Narrow(inside, d, max(pad[i], 0), kept.Sizes[d])
	}
	e.Copy(inside, kept)
	return out
}

// replacing returns a copy of self in which the view that part takes holds src.
func replacing(s *Scope, self, src *Tensor, part func(*Tensor) *Tensor) *Tensor {
	out := clone(s, self, 0)
	target := part(out)
	checkSizes("src", src, sizesOf(target)...)
	transfer(s, target, src)
	return out
}

//aten:pointwise select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor
func selectScatter(s *Scope, self, src *Tensor, dim, index int) *Tensor {
	return replacing(s, self, src, func(t *Tensor) *Tensor { return selectIndex(s, t, dim, index) })
}

//aten:pointwise slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor
func sliceScatter(s *Scope, self, src *Tensor, dim int, start, end *int, step int) *Tensor {
	return replacing(s, self, src, func(t *Tensor) *Tensor { return slice(s, t, dim, start, end, step) })
}

//aten:pointwise diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
func diagonalScatter(s *Scope, self, src *Tensor, offset, dim1, dim2 int) *Tensor {
	return replacing(s, self, src, func(t *Tensor) *Tensor { return diagonal(s, t, offset, dim1, dim2) })
}

//aten:composite diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
func diff(s *Scope, self *Tensor, n, dim int, prepend, append *Tensor) *Tensor {
	if dim = realDim(self, dim); n < 0 {
		failf("n", errArgument, "%d is negative", n)
	}
	parts := slices.DeleteFunc([]*Tensor{prepend, self, append}, func(t *Tensor) bool { return t == nil })
	for _, t := range parts {
		checkRank("prepend", t, self.Dim(), self.Dim())
		sizes := on(s, self).List(sizesOf(self)...)
		sizes[dim] = t.Size(dim)
		checkSizes("prepend", t, sizes...)
	}
	if n == 0 {
		return s.Clone(self)
	}
	result, subtract := self, func(a, b *Tensor) *Tensor { return s.Sub(a, b) }
	if len(parts) > 1 {
		result = s.Cat(slices.Clone(parts), with.Dim(dim))
	}
	if result.DType() == tensor.Bool {
		subtract = s.LogicalXor
	}
	if n >= result.Size(dim) || result.Numel() == 0 {
		return s.Clone(narrowed(s, result, dim, 0, max(result.Size(dim)-n, 0)))
	}
	for range n {
		left := result.Size(dim) - 1
		later, earlier := narrowed(s, result, dim, 1, left), narrowed(s, result, dim, 0, left)
		if result != self {
			result.Release()
		}
		result = subtract(later, earlier)
		later.Release()
		earlier.Release()
	}
	return result
}

//aten:composite outer(Tensor self, Tensor vec2) -> Tensor
func outer(s *Scope, self, vec2 *Tensor) *Tensor {
	checkRank("self", self, 1, 1)
	checkRank("vec2", vec2, 1, 1)
	return s.Mul(unsqueeze(s, self, 1), vec2)
}
