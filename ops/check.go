package ops

import (
	"fmt"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// The causes that kernels fail with.
var (
	errShape    = tensor.ErrShape
	errDType    = tensor.ErrDType
	errArgument = dispatch.ErrArgument
	errIndex    = expr.ErrIndex
)

// failf ends the kernel with an error that names an argument, wraps a cause, and says what is wrong.
func failf(arg string, cause error, format string, args ...any) {
	dispatch.Abort(&dispatch.Error{Arg: arg, Err: fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...))})
}

func must[T any](v T, err error) T {
	lower.Check(err)
	return v
}

// wrapDim returns a dimension of a tensor of the given rank, counted from the start. A 0-dim tensor has dimension 0.
func wrapDim(arg string, dim, rank int) int {
	if rank = max(rank, 1); dim < -rank || dim >= rank {
		failf(arg, errIndex, "dimension %d is not in [%d, %d]", dim, -rank, rank-1)
	}
	if dim < 0 {
		dim += rank
	}
	return dim
}

// A dimSet has a bit for each of some dimensions.
type dimSet uint64

func (set dimSet) has(dim int) bool { return set>>dim&1 != 0 }

// wrapDims returns the set of dims, none of which may be repeated.
func wrapDims(arg string, dims []int, rank int) dimSet {
	var set dimSet
	for _, dim := range dims {
		if dim = wrapDim(arg, dim, rank); set.has(dim) {
			failf(arg, errArgument, "dimension %d is listed twice", dim)
		}
		set |= 1 << dim
	}
	return set
}

// checkRank fails unless t has from least to most dimensions.
func checkRank(arg string, t *Tensor, least, most int) {
	switch rank := t.Dim(); {
	case rank >= least && rank <= most:
	case least == most:
		failf(arg, errShape, "want %d dimensions, got sizes %v", least, t.Sizes())
	case most >= tensor.MaxRank:
		failf(arg, errShape, "want at least %d dimensions, got sizes %v", least, t.Sizes())
	default:
		failf(arg, errShape, "want %d to %d dimensions, got sizes %v", least, most, t.Sizes())
	}
}

// checkSizes fails unless t, if it is given, has these sizes.
func checkSizes(arg string, t *Tensor, sizes ...int) {
	if t != nil && !slices.Equal(sizesOf(t), sizes) {
		failf(arg, errShape, "want sizes %v, got %v", slices.Clone(sizes), t.Sizes())
	}
}

// checkDType fails unless t, if it is given, has one of these dtypes.
func checkDType(arg string, t *Tensor, dtypes ...DType) {
	switch {
	case t == nil || slices.Contains(dtypes, t.DType()):
	case len(dtypes) == 1:
		failf(arg, errDType, "want %v, got %v", dtypes[0], t.DType())
	default:
		failf(arg, errDType, "want one of %v, got %v", slices.Clone(dtypes), t.DType())
	}
}

// checkFloat fails unless dtype is a floating-point one.
func checkFloat(arg string, dtype DType) {
	if !dtype.IsFloat() {
		failf(arg, errDType, "want a floating-point dtype, got %v", dtype)
	}
}

// checkFits fails unless v is in the range of dtype.
func checkFits(arg string, v Scalar, dtype DType) {
	if !v.Fits(dtype) {
		failf(arg, expr.ErrOverflow, "%v as %v", v, dtype)
	}
}

// checkCast fails unless a result may be stored in out without dropping to a lower kind of dtype.
func checkCast(arg string, result DType, out *Tensor) {
	if result.Category() > out.DType().Category() {
		failf(arg, errDType, "a %v result cannot be stored as %v", result, out.DType())
	}
}

// checkWritable fails if several elements of t are in one place, as after expand.
func checkWritable(arg string, t *Tensor) {
	sizes, strides, _ := t.Layout()
	for d, size := range sizes {
		if size > 1 && strides[d] == 0 && t.Numel() > 0 {
			failf(arg, errArgument,
				"its elements share memory along dimension %d, so it cannot be written; clone it first", d)
		}
	}
}

// checkApart fails if in and out cover some of the same memory and are not the same view. Like PyTorch,
// it judges only dense tensors. With others, lower copies the input first.
func checkApart(arg string, out, in *Tensor) {
	if in == out || !overlaps(out, in) {
		return
	}
	from, to := byteRange(in)
	if start, end := byteRange(out); from != start || to != end || !slices.Equal(stridesOf(in), stridesOf(out)) {
		failf(arg, errArgument, "it partly overlaps an input in memory; clone one of them first")
	}
}

// checkDisjoint is like checkApart, for an operator that moves elements, and so cannot write the same view either.
func checkDisjoint(arg string, out *Tensor, inputs ...*Tensor) {
	for _, in := range inputs {
		if overlaps(out, in) {
			failf(arg, errArgument, "it overlaps an input in memory; clone one of them first")
		}
	}
}

// overlaps reports whether a and b, either of which may be nil, are dense and cover some of the same memory.
func overlaps(a, b *Tensor) bool {
	if !a.SharesStorage(b) || a.Numel() == 0 || b.Numel() == 0 || !isDense(a) || !isDense(b) {
		return false
	}
	from, to := byteRange(a)
	start, end := byteRange(b)
	return from < end && start < to
}

func byteRange(dense *Tensor) (from, to int) {
	return dense.Offset() * dense.DType().Size(), (dense.Offset() + dense.Numel()) * dense.DType().Size()
}
