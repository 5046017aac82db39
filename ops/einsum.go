package ops

import (
	"slices"

	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// aligned returns a view of t with a dimension for each subscript in order.
// Those that its term lacks have size 1, and those that it repeats are diagonals.
func aligned(s *Scope, t *Tensor, term, order []subscript) *Tensor {
	e := on(s, t)
	sizes, strides := e.Repeat(1, len(order)), e.Repeat(1, len(order))
	for own, sub := range term {
		d := slices.Index(order, sub)
		if slices.Index(term, sub) == own {
			sizes[d], strides[d] = t.Size(own), 0
		} else if sizes[d] != t.Size(own) {
			failf("tensors", errShape, "%q is repeated over unequal sizes in %v", rune(sub), t.Sizes())
		}
		strides[d] += t.Stride(own)
	}
	return viewOf(s, t, sizes, strides, t.Offset())
}

// asMatrices returns t with its dimensions in the order batch, rows, columns, and the last two groups
// merged into one dimension each. Its other dimensions have size 1, and are dropped.
func asMatrices(s *Scope, t *Tensor, batch, rows, columns []int) *Tensor {
	sizes, strides := make([]int, 0, smallRank), make([]int, 0, smallRank)
	for _, group := range [...][]int{batch, rows, columns} {
		for _, d := range group {
			sizes, strides = append(sizes, t.Size(d)), append(strides, t.Stride(d))
		}
	}
	ordered := viewOf(s, t, sizes, strides, t.Offset())
	n, m := len(batch), len(batch)+len(rows)
	if len(rows) == 1 && len(columns) == 1 {
		return ordered
	}
	return reshape(s, ordered, append(sizes[:n], tensor.Numel(sizes[n:m]), tensor.Numel(sizes[m:])))
}

// contract multiplies two aligned tensors and sums over inner,
// dimensions that both have and the result keeps with size 1.
func contract(s *Scope, a, b *Tensor, inner []int) *Tensor {
	if len(inner) == 0 {
		return s.Mul(a, b)
	}
	e := on(s, a)
	sizes := e.List(broadcastSizes("tensors", sizesOf(a), sizesOf(b))...)
	batch, rows, columns := e.Ints(len(sizes))[:0], e.Ints(len(sizes))[:0], e.Ints(len(sizes))[:0]
	for d := range sizes {
		switch {
		case slices.Contains(inner, d):
			sizes[d] = 1
		case a.Size(d) == 1:
			columns = append(columns, d)
		case b.Size(d) == 1:
			rows = append(rows, d)
		default:
			batch = append(batch, d)
		}
	}
	if len(rows) > 0 && len(columns) > 0 && columns[len(columns)-1] < rows[0] {
		a, b, rows, columns = b, a, columns, rows // which leaves the result in order
	}
	product := s.Matmul(asMatrices(s, a, batch, rows, inner), asMatrices(s, b, batch, inner, columns))
	order := e.Concat(batch, rows, inner, columns)
	slices.Reverse(order)
	return viewOf(s, product, sizes, stridesInOrder(sizes, order), product.Offset())
}

// contractPair contracts a and b over each dimension from rank on that none of the others has.
func contractPair(s *Scope, a, b *Tensor, others []*Tensor, rank int) *Tensor {
	var inner, onlyA, onlyB []int
	for d := rank; d < a.Dim(); d++ {
		has := func(t *Tensor) bool { return t.Size(d) != 1 }
		switch {
		case slices.ContainsFunc(others, has):
		case has(a) && has(b):
			inner = append(inner, d)
		case has(a):
			onlyA = append(onlyA, d)
		case has(b):
			onlyB = append(onlyB, d)
		}
	}
	if onlyA != nil {
		a = s.SumDim(a, onlyA, with.Keepdim(true))
	}
	if onlyB != nil {
		b = s.SumDim(b, onlyB, with.Keepdim(true))
	}
	return contract(s, a, b, inner)
}

// einsum contracts its tensors in pairs, from the left. A path instead lists
// the positions of each pair, which leaves the list; their result joins it at the end.
//
//aten:composite einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor
func einsum(s *Scope, equation string, tensors []*Tensor, path []int) *Tensor {
	terms, order, rank := parseEquation(equation, tensors)
	if path != nil && len(path) != max(2*len(tensors)-2, 1) {
		failf("path", errArgument, "%v does not contract %d tensors", slices.Clone(path), len(tensors))
	}
	return contractAll(s, tensors, terms, order, rank, path)
}

// contractAll is einsum, once its equation is parsed.
func contractAll(s *Scope, tensors []*Tensor, terms [][]subscript, order []subscript, rank int, path []int) *Tensor {
	operands := make([]*Tensor, len(tensors))
	var sizes []int
	for i, t := range tensors {
		operands[i] = aligned(s, t, terms[i], order)
		sizes = broadcastSizes("tensors", sizes, sizesOf(operands[i]))
	}
	if len(operands) == 1 && rank < len(order) {
		return s.SumDim(operands[0], otherDims(on(s, operands[0]), len(order), 1<<rank-1))
	}
	for len(operands) > 1 {
		i, j, at := 0, 1, 0
		if path != nil {
			i, j, at, path = min(path[0], path[1]), max(path[0], path[1]), len(operands)-2, path[2:]
		}
		if i < 0 || i == j || j >= len(operands) {
			failf("path", errArgument, "%d and %d are not two of %d tensors", i, j, len(operands))
		}
		a, b := operands[i], operands[j]
		operands = slices.Delete(slices.Delete(operands, j, j+1), i, i+1)
		operands = slices.Insert(operands, at, contractPair(s, a, b, operands, rank))
	}
	return s.AsStrided(operands[0], sizes[:rank], stridesOf(operands[0])[:rank])
}

// trilinear sums the product of three tensors over sumdim, once each has new dimensions of size 1 in its list.
// unroll_dim only orders PyTorch's loops.
//
//aten:composite _trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, int[] sumdim, int unroll_dim=1) -> Tensor
func trilinear(s *Scope, i1, i2, i3 *Tensor, expand1, expand2, expand3, sumdim []int, unrollDim int) *Tensor {
	e, rank, tensors := on(s, i1), i1.Dim()+len(expand1), []*Tensor{i1, i2, i3}
	if rank > tensor.MaxRank {
		failf("expand1", errShape, "it makes %d dimensions, and the limit is %d", rank, tensor.MaxRank)
	}
	if unrollDim < 0 || unrollDim >= rank {
		failf("unroll_dim", errIndex, "%d is not one of %d dimensions", unrollDim, rank)
	}
	outside := func(set dimSet) (list []subscript) {
		for _, d := range otherDims(e, rank, set) {
			list = append(list, subscript(d))
		}
		return list
	}
	var terms [3][]subscript
	for i, added := range [...][]int{expand1, expand2, expand3} {
		name := [...]string{"i1", "i2", "i3"}[i]
		terms[i] = outside(wrapDims([...]string{"expand1", "expand2", "expand3"}[i], added, rank))
		checkRank(name, tensors[i], len(terms[i]), len(terms[i]))
		checkDType(name, tensors[i], onlyNumbers.common(i1.DType()))
	}
	summed := wrapDims("sumdim", sumdim, rank)
	kept := outside(summed)
	return s.Contiguous(contractAll(s, tensors, terms[:], append(kept, outside(^summed)...), len(kept), nil))
}

// otherDims returns the dimensions, of so many, that are not in a set.
func otherDims(e lower.Engine, rank int, set dimSet) []int {
	dims := e.Ints(rank)[:0]
	for d := range rank {
		if !set.has(d) {
			dims = append(dims, d)
		}
	}
	return dims
}

//aten:composite tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor
//aten:composite tensordot.out(Tensor self, Tensor other, int[] dims_self, int[] dims_other, *, Tensor(a!) out) -> Tensor(a!)
func tensordot(s *Scope, self, other *Tensor, dimsSelf, dimsOther []int) *Tensor {
	if len(dimsSelf) != len(dimsOther) {
		failf("dims_other", errArgument, "it lists %d dimensions, and dims_self %d", len(dimsOther), len(dimsSelf))
	}
	if len(dimsSelf) > 0 {
		checkRank("self", self, 1, tensor.MaxRank)
		checkRank("other", other, 1, tensor.MaxRank)
	}
	e := on(s, self)
	rows := otherDims(e, self.Dim(), wrapDims("dims_self", dimsSelf, self.Dim()))
	columns := otherDims(e, other.Dim(), wrapDims("dims_other", dimsOther, other.Dim()))
	a, b := e.List(sizesOf(self)...), e.List(sizesOf(other)...)
	for n := range dimsSelf {
		i, j := wrapDim("dims_self", dimsSelf[n], len(a)), wrapDim("dims_other", dimsOther[n], len(b))
		size := broadcastSizes("other", a[i:i+1], b[j:j+1])[0]
		a[i], b[j] = size, size
	}
	sizes := make([]int, 0, smallRank)
	for _, d := range rows {
		sizes = append(sizes, a[d])
	}
	for _, d := range columns {
		sizes = append(sizes, b[d])
	}
	left := asMatrices(s, broadcastTo(s, self, a), nil, rows, dimsSelf)
	right := asMatrices(s, broadcastTo(s, other, b), nil, dimsOther, columns)
	return view(s, s.Mm(left, right), sizes)
}

//aten:composite inner(Tensor self, Tensor other) -> Tensor
//aten:composite inner.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
func innerProduct(s *Scope, self, other *Tensor) *Tensor {
	if self.Dim() == 0 || other.Dim() == 0 {
		return s.Mul(self, other)
	}
	checkFactors("other", self, other, other.Size(-1))
	return tensordot(s, self, other, []int{-1}, []int{-1})
}
