package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A reduction is a shape, and the dimensions of it that are combined.
type reduction struct {
	s       *Scope
	e       lower.Engine
	sizes   []int
	dims    dimSet
	keepdim bool
}

// reductionOf returns the reduction of t along dim, or along every dimension if the list is empty.
func reductionOf(s *Scope, t *Tensor, dim []int, keepdim bool) reduction {
	r := reduction{s: s, e: on(s, t), sizes: sizesOf(t), dims: ^dimSet(0), keepdim: keepdim}
	if len(dim) > 0 {
		r.dims = wrapDims("dim", dim, t.Dim())
	}
	return r
}

// count returns how many elements go into each result.
func (r reduction) count() int {
	n := 1
	for d, size := range r.sizes {
		if r.dims.has(d) {
			n *= size
		}
	}
	return n
}

// nonEmpty returns r, and fails if its results would be made from no elements.
func (r reduction) nonEmpty() reduction {
	if r.count() == 0 {
		failf("self", errShape, "sizes %v leave nothing to reduce, and the operator has no identity",
			slices.Clone(r.sizes))
	}
	return r
}

// resultSizes appends the sizes of r's results to dst.
func (r reduction) resultSizes(dst []int) []int {
	for d, size := range r.sizes {
		if !r.dims.has(d) {
			dst = append(dst, size)
		} else if r.keepdim {
			dst = append(dst, 1)
		}
	}
	return dst
}

// result returns a tensor for r's results, with any contents.
func (r reduction) result(dtype DType) *Tensor {
	return r.e.Empty(dtype, r.resultSizes(make([]int, 0, smallRank)), nil)
}

// spread returns one of r's results as an argument for another pass over the same elements.
func (r reduction) spread(result *Tensor) lower.Arg {
	if r.keepdim {
		return lower.In(result)
	}
	strides, next := r.e.Ints(len(r.sizes)), 0
	for d := range strides {
		if !r.dims.has(d) {
			strides[d] = result.Stride(next)
			next++
		}
	}
	return lower.In(result).Strided(strides)
}

// A folding says what a reduction combines, and how.
type folding struct {
	op      backend.Combiner
	terms   *lower.Formula // by default, the argument
	dtype   DType          // of the terms
	divisor float64        // if not 0, divides a sum
	indices *Tensor        // if not nil, gets the position of each extreme
}

// fold returns a new tensor with the combined terms of args, which broadcast to r's sizes.
func (r reduction) fold(dtype DType, f folding, args ...lower.Arg) *Tensor {
	return r.foldInto(r.result(dtype), f, args...)
}

// foldInto is like fold, and stores the results in out.
func (r reduction) foldInto(out *Tensor, f folding, args ...lower.Arg) *Tensor {
	if tensor.Numel(r.sizes) == 0 {
		return fillWith(r.s, out, lower.Scalar(identityOf(f.op, f.dtype), f.dtype))
	}
	r.e.Reduce(&lower.Reduction{
		Op: f.op, Dims: uint64(r.dims), Terms: f.dtype, Divisor: f.divisor,
		Out: r.e.Operand(out), Indices: r.e.Operand(f.indices),
	}, r.sizes, cmp.Or(f.terms, lower.Identity), args...)
	return out
}

// identityOf returns the value of dtype that op combines with any other to give that other.
func identityOf(op backend.Combiner, dtype DType) Scalar {
	least, greatest := dtype.Limits()
	if dtype.IsFloat() {
		least, greatest = tensor.FloatScalar(math.Inf(-1)), tensor.FloatScalar(math.Inf(1))
	}
	return [...]Scalar{backend.Sum: zeroScalar, backend.Prod: oneScalar, backend.Max: least, backend.Min: greatest}[op]
}
