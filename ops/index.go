package ops

import (
	"math"
	"math/bits"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

func isMask(t *Tensor) bool { return t.DType() == tensor.Bool || t.DType() == tensor.Uint8 }

// checkIndices fails unless each of indices, in turn, has dimensions of t to apply to, and each mask has their sizes.
func checkIndices(t *Tensor, indices []*Tensor) {
	dim, given := 0, false
	for _, index := range indices {
		checkDType("indices", index, tensor.Int64, tensor.Int32, tensor.Bool, tensor.Uint8)
		covered := dimsCovered(index)
		if dim+covered > t.Dim() {
			failf("indices", errIndex, "there are too many for sizes %v", t.Sizes())
		}
		if isMask(index) && !slices.Equal(sizesOf(index), sizesOf(t)[dim:dim+covered]) {
			failf("indices", errShape, "a mask of sizes %v does not match %v at dimension %d",
				index.Sizes(), t.Sizes(), dim)
		}
		dim, given = dim+covered, given || index != nil
	}
	if !given {
		failf("indices", errArgument, "the list has no tensor")
	}
}

// dimsCovered returns how many dimensions an element of a list of indices applies to.
func dimsCovered(index *Tensor) int {
	if isMask(index) {
		return index.Dim()
	}
	return 1
}

// advancedSelection returns the selection that checked indices make of t. The dimensions that they
// broadcast to replace those that they apply to if these are adjacent, and otherwise come first.
// It appends the pickers to an empty list.
func advancedSelection(s *Scope, t *Tensor, indices []*Tensor, pickers []picker) (selection, []picker) {
	var (
		sizes           []int
		picked          dimSet
		dim, first, end int
	)
	for _, index := range indices {
		covered := dimsCovered(index)
		if index != nil {
			p := indexPicker(s, t, dim, index)
			if len(pickers) == 0 {
				first = dim
			}
			pickers, sizes, end = append(pickers, p), broadcastSizes("indices", sizes, sizesOf(p.index)), dim+covered
			picked |= (1<<covered - 1) << dim
		}
		dim += covered
	}
	count := bits.OnesCount64(uint64(picked))
	if count < end-first {
		var front, back []int
		for d := range t.Dim() {
			if picked.has(d) {
				front = append(front, d)
			} else {
				back = append(back, d)
			}
		}
		t, first = permute(s, t, append(front, back...)), 0
	}
	return selectionAlong(s, "indices", t, first, count, sizes), pickers
}

// indexPicker returns the picker of positions along dim, or that of a mask over the dimensions from dim on.
func indexPicker(s *Scope, t *Tensor, dim int, index *Tensor) picker {
	if !isMask(index) {
		p := pickerOf("indices", t, dim, index)
		p.wraps = true
		return p
	}
	offsets := keptOffsets(s, index, stridesOf(t)[dim:dim+index.Dim()], tensor.Int64)
	return picker{index: offsets, dim: dim, size: math.MaxInt, stride: 1}
}

// loneMask returns the mask, if it is the only tensor among indices, and how many dimensions come before it.
func loneMask(indices []*Tensor) (mask *Tensor, dim int) {
	for d, index := range indices {
		if index != nil && (mask != nil || !isMask(index)) {
			return nil, 0
		} else if index != nil {
			mask, dim = index, d
		}
	}
	return mask, dim
}

//aten:pointwise index.Tensor(Tensor self, Tensor?[] indices) -> Tensor as IndexTensors
//aten:pointwise index.Tensor_out(Tensor self, Tensor?[] indices, *, Tensor(a!) out) -> Tensor(a!) as IndexTensorsOut
func advancedIndex(s *Scope, self *Tensor, indices []*Tensor) *Tensor {
	checkIndices(self, indices)
	if mask, _ := loneMask(indices); mask != nil && mask.Dim() == self.Dim() {
		return compacted(s, mask, self)
	}
	v, pickers := advancedSelection(s, self, indices, make([]picker, 0, 4))
	var strides []int
	strided := func(t *Tensor) bool { return !t.IsContiguous() }
	if self.Numel() > 0 && (strided(self) || slices.ContainsFunc(indices, strided)) {
		inputs := []*Tensor{viewOf(s, self, v.sizes, v.strides, self.Offset())}
		for _, p := range pickers {
			inputs = append(inputs, viewOf(s, p.index, v.sizes, v.placed(p.index), p.index.Offset()))
		}
		strides = stridesLike(v.sizes, inputs...)
		byRows := v.after > 0 && (strides == nil || strides[len(strides)-1] == 1)
		if byRows && worthPacking(self, tensor.Numel(v.sizes)) && !slices.ContainsFunc(indices, isMask) {
			v, pickers = advancedSelection(s, contiguous(s, self, tensor.Contiguous), indices, pickers[:0])
		}
	}
	return v.read(strides, pickers...)
}

// unsafeIndex checks its positions all the same.
//
//aten:pointwise _unsafe_index.Tensor(Tensor self, Tensor?[] indices) -> Tensor as UnsafeIndex
func unsafeIndex(s *Scope, self *Tensor, indices []*Tensor) *Tensor {
	for _, index := range indices {
		checkDType("indices", index, tensor.Int64, tensor.Int32)
	}
	return advancedIndex(s, self, indices)
}

//aten:scatter index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
//aten:scatter _unsafe_index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor as UnsafeIndexPut
func indexPut(s *Scope, self *Tensor, indices []*Tensor, values *Tensor, accumulate bool) *Tensor {
	return indexPutInPlace(s, clone(s, self, tensor.Preserve), indices, values, accumulate)
}

var addedWhere = lower.NewFormula(func(x []Expr) Expr { return x[1].Select(x[0].Add(x[2]), x[0]) })

//aten:scatter index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)
func indexPutInPlace(s *Scope, self *Tensor, indices []*Tensor, values *Tensor, accumulate bool) *Tensor {
	checkIndices(self, indices)
	checkDType("values", values, self.DType())
	checkWritable("self", self)
	e, op, formula := on(s, self), backend.Replace, masked
	if accumulate {
		op, formula = backend.Sum, addedWhere
	}
	// One value under one mask needs no count of the mask, and so no wait for the device.
	if mask, dim := loneMask(indices); mask != nil && values.Numel() == 1 {
		strides := e.Ints(self.Dim())
		copy(strides[dim:], stridesOf(mask))
		e.Map(formula, self, lower.In(self), lower.In(mask).Strided(strides), lower.In(view(s, values, nil)))
		return self
	}
	v, pickers := advancedSelection(s, self, indices, make([]picker, 0, 4))
	checkBroadcast("values", values, v.sizes)
	v.write(op, v.offsets(pickers...), e.Expand(e.Operand(values), v.sizes))
	return self
}
