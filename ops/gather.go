package ops

import (
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// checkIndexFits fails unless index has t's rank and, but for one dimension, is no larger.
// A 0-dim tensor counts as 1-D.
func checkIndexFits(arg string, t, index *Tensor, except int) {
	fits := max(index.Dim(), 1) == max(t.Dim(), 1)
	for d := 0; fits && d < max(t.Dim(), 1); d++ {
		fits = d == except || lengthAlong(index, d) <= lengthAlong(t, d)
	}
	if !fits {
		failf("index", errShape, "sizes %v do not fit within those of %s, %v", index.Sizes(), arg, t.Sizes())
	}
}

// elementsAlong returns the selection of gather and scatter: for each element of index, the one of t
// at the same coordinates, but for the position along dim that it holds.
func elementsAlong(s *Scope, t *Tensor, dim int, index *Tensor) (selection, picker) {
	dim = wrapDim("dim", dim, t.Dim())
	e := on(s, t)
	v := selection{s: s, e: e, from: t, arg: "index", sizes: sizesOf(index), strides: e.Ints(index.Dim())}
	if index.Numel() == 0 {
		return v, picker{index: index}
	}
	checkIndexFits("self", t, index, dim)
	for d := range v.strides {
		if d != dim {
			v.strides[d] = t.Stride(d)
			v.stepped |= 1 << d
		}
	}
	return v, pickerOf("index", t, dim, index)
}

// slicesAlong returns the selection of the whole slices of t that a list of positions along dim names.
func slicesAlong(s *Scope, t *Tensor, dim int, index *Tensor) (selection, picker) {
	checkRank("index", index, 0, 1)
	dim = wrapDim("dim", dim, t.Dim())
	return selectionAlong(s, "index", t, dim, min(t.Dim(), 1), []int{index.Numel()}), pickerOf("index", t, dim, index)
}

// worthPacking reports whether t should be made contiguous before n of its elements are read along its rows:
// if each of those has a line of the cache to itself, and there are as many as half of t.
func worthPacking(t *Tensor, n int) bool {
	const farApart = 16
	return t.Dim() > 1 && t.Size(-1) > 1 && t.Stride(-1) >= farApart && n >= max(t.Numel()/2, sharedOffsetsFrom)
}

//aten:pointwise gather.out(Tensor self, int dim, Tensor index, *, bool sparse_grad=False, Tensor(a!) out) -> Tensor(a!)
func gatherOut(s *Scope, self *Tensor, dim int, index, out *Tensor) *Tensor {
	checkDisjoint("out", out, self, index)
	return deliver(s, out, gather(s, self, dim, index))
}

//aten:pointwise gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
func gather(s *Scope, self *Tensor, dim int, index *Tensor) *Tensor {
	v, p := elementsAlong(s, self, dim, index)
	if p.dim == self.Dim()-1 && worthPacking(self, index.Numel()) {
		v, p = elementsAlong(s, contiguous(s, self, tensor.Contiguous), dim, index)
	}
	return v.read(nil, p)
}

//aten:pointwise index_select.out(Tensor self, int dim, Tensor index, *, Tensor(a!) out) -> Tensor(a!)
func indexSelectOut(s *Scope, self *Tensor, dim int, index, out *Tensor) *Tensor {
	checkDisjoint("out", out, self, index)
	return deliver(s, out, indexSelect(s, self, dim, index))
}

//aten:pointwise index_select(Tensor self, int dim, Tensor index) -> Tensor
func indexSelect(s *Scope, self *Tensor, dim int, index *Tensor) *Tensor {
	v, p := slicesAlong(s, self, dim, index)
	if worthPacking(self, tensor.Numel(v.sizes)) {
		v, p = slicesAlong(s, contiguous(s, self, tensor.Contiguous), dim, index)
	}
	if self.Dim() > 0 {
		return v.read(nil, p)
	}
	if index.Numel() != 1 {
		failf("index", errShape, "a 0-dim tensor takes one position, not %d", index.Numel())
	}
	return view(s, v.read(nil, p), nil)
}

// embedding ignores padding_idx, which matters only to gradients.
//
//aten:pointwise embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
func embedding(s *Scope, weight, indices *Tensor, paddingIdx int) *Tensor {
	checkRank("weight", weight, 2, 2)
	v := selectionAlong(s, "indices", weight, 0, 1, sizesOf(indices))
	return v.read(nil, pickerOf("indices", weight, 0, indices))
}

//aten:pointwise take(Tensor self, Tensor index) -> Tensor
func take(s *Scope, self, index *Tensor) *Tensor {
	checkDType("index", index, tensor.Int64)
	flat := flatten(s, self, 0, -1)
	v, p := selectionAlong(s, "index", flat, 0, 1, sizesOf(index)), pickerOf("index", flat, 0, index)
	p.wraps = true
	return v.read(nil, p)
}

//aten:pointwise take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor
func takeAlongDim(s *Scope, self, indices *Tensor, dim *int) *Tensor {
	checkDType("indices", indices, tensor.Int64)
	if dim == nil {
		return gather(s, flatten(s, self, 0, -1), 0, flatten(s, indices, 0, -1))
	}
	checkRank("indices", indices, self.Dim(), self.Dim())
	d := realDim(self, *dim)
	e := on(s, self)
	sizes := e.List(sizesOf(self)...)
	sizes[d] = indices.Size(d)
	sizes = e.List(broadcastSizes("indices", sizes, sizesOf(indices))...)
	indices = broadcastTo(s, indices, sizes)
	sizes[d] = self.Size(d)
	v, p := elementsAlong(s, broadcastTo(s, self, sizes), d, indices)
	p.wraps = true
	return v.read(nil, p)
}

var hotAt = lower.NewFormula(func(x []Expr) Expr {
	i, class, classes := x[0], x[1], x[2]
	return i.Check(idiom.InRange(i, classes), expr.ErrIndex).Eq(class)
})

//aten:pointwise one_hot(Tensor self, int num_classes=-1) -> Tensor
func oneHot(s *Scope, self *Tensor, numClasses int) *Tensor {
	checkDType("self", self, tensor.Int64)
	if numClasses == -1 && self.Numel() > 0 {
		numClasses = max(int(item(s, amax(s, self, nil, false)).Int()), 0) + 1
	}
	if numClasses < 1 {
		failf("num_classes", errArgument, "want a positive number, or -1 with some elements, got %d", numClasses)
	}
	e := on(s, self)
	out := e.Empty(tensor.Int64, e.Concat(sizesOf(self), []int{numClasses}), nil)
	class := lower.Index(0, e.Along(out.Dim(), self.Dim(), 1))
	if fault := lower.Try(func() {
		e.Map(hotAt, out, lower.In(self).Strided(e.Concat(stridesOf(self), []int{0})), class, lower.Int(numClasses))
	}); fault != nil {
		i, _ := outlier(s, self, 0, numClasses)
		failf("self", fault, "class %d of %d", i, numClasses)
	}
	return out
}
