package ops

import (
	"cmp"
	"math"
	"slices"
	"sync"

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

// result returns a tensor for r's results, with any contents.
func (r reduction) result(dtype DType) *Tensor {
	sizes := make([]int, 0, smallRank)
	for d, size := range r.sizes {
		if !r.dims.has(d) {
			sizes = append(sizes, size)
		} else if r.keepdim {
			sizes = append(sizes, 1)
		}
	}
	return r.e.Empty(dtype, sizes, nil)
}

// spread returns one of r's results as an argument for another pass over the same elements.
func (r reduction) spread(result *Tensor) lower.Arg {
	if r.keepdim {
		return lower.In(result)
	}
	strides, next := make([]int, len(r.sizes)), 0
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

// A reduceJob is a job with room for its sizes and the strides of its result.
type reduceJob struct {
	backend.Reduce
	room [2 * smallRank]int
}

var reduceJobs = sync.Pool{New: func() any { return new(reduceJob) }}

// foldInto is like fold, and stores the results in out.
func (r reduction) foldInto(out *Tensor, f folding, args ...lower.Arg) *Tensor {
	if tensor.Numel(r.sizes) == 0 {
		return fillWith(r.s, out, lower.Scalar(identityOf(f.op, f.dtype), f.dtype))
	}
	job := reduceJobs.Get().(*reduceJob)
	job.Map = r.e.Bind(cmp.Or(f.terms, lower.Identity), r.sizes, f.dtype, args...)
	job.Op, job.Divisor = f.op, f.divisor
	var sizes []int
	sizes, job.Kept = r.keptFirst(job.room[:0:smallRank], r.sizes)
	for i := range job.In {
		in := &job.In[i]
		strides, _ := r.keptFirst(make([]int, 0, smallRank), in.Strides)
		in.Sizes, in.Strides = sizes, append(in.Strides[:0], strides...)
	}
	strides := stridesOf(out)
	if r.keepdim {
		strides, _ = r.keptFirst(job.room[smallRank:smallRank], strides)
	}
	job.Out = lower.Restride(r.e.Operand(out), sizes[:job.Kept], strides[:job.Kept])
	job.Indices = lower.Restride(r.e.Operand(f.indices), job.Out.Sizes, job.Out.Strides)
	r.e.Run(&job.Reduce)
	job.Reduce = backend.Reduce{}
	reduceJobs.Put(job)
	return out
}

// keptFirst appends to dst the values of the kept dimensions, and then those of the reduced ones.
func (r reduction) keptFirst(dst, values []int) (ordered []int, kept int) {
	for d, v := range values {
		if !r.dims.has(d) {
			dst = append(dst, v)
		}
	}
	kept = len(dst)
	for d, v := range values {
		if r.dims.has(d) {
			dst = append(dst, v)
		}
	}
	return dst, kept
}

// identityOf returns the value of dtype that op combines with any other to give that other.
func identityOf(op backend.Combiner, dtype DType) Scalar {
	least, greatest := dtype.Limits()
	if dtype.IsFloat() {
		least, greatest = tensor.FloatScalar(math.Inf(-1)), tensor.FloatScalar(math.Inf(1))
	}
	return [...]Scalar{backend.Sum: zeroScalar, backend.Prod: oneScalar, backend.Max: least, backend.Min: greatest}[op]
}
