package lower

import (
	"slices"
	"sync"

	"github.com/aten/aten/backend"
)

// merge rewrites dimensions [from, to) of operands, which agree in their sizes there, as the fewest
// that visit the same elements, and at least one. It returns how many. With reorder, it first sorts them by stride.
func (a *arena) merge(operands []*backend.Operand, from, to int, reorder bool) int {
	if to-from == 1 {
		return 1
	}
	sizes := operands[0].Sizes
	dims := a.take(to - from)[:0]
	for d := from; d < to; d++ {
		if sizes[d] != 1 {
			dims = append(dims, d)
			for i := len(dims) - 1; reorder && i > 0 && outside(operands, dims[i], dims[i-1]); i-- {
				dims[i], dims[i-1] = dims[i-1], dims[i]
			}
		}
	}

	// Each run of dimensions that merge is known by its last, whose strides it takes.
	merged, n := a.take(max(len(dims), 1)), 0
	merged[0] = 1
	for _, d := range dims {
		if n > 0 && continues(operands, dims[n-1], d) {
			dims[n-1] = d
			merged[n-1] *= sizes[d]
		} else {
			dims[n], merged[n] = d, sizes[d]
			n++
		}
	}

	if n == to-from && n > 0 && slices.IsSorted(dims) {
		return n
	}
	count := max(n, 1)
	for _, o := range operands {
		rank := len(o.Sizes) - (to - from) + count
		strides := a.take(rank)
		strides[from] = 1
		for i, d := range dims[:n] {
			strides[from+i] = o.Strides[d]
		}
		if rank == count {
			o.Sizes, o.Strides = merged[:count], strides
			continue
		}
		sizes := a.take(rank)
		for d := range from {
			sizes[d], strides[d] = o.Sizes[d], o.Strides[d]
		}
		for i, size := range merged[:count] {
			sizes[from+i] = size
		}
		for d := from + count; d < rank; d++ {
			own := d - rank + len(o.Sizes)
			sizes[d], strides[d] = o.Sizes[own], o.Strides[own]
		}
		o.Sizes, o.Strides = sizes, strides
	}
	return count
}

// outside reports whether dimension a belongs outside b, by the first operand that moves along both.
func outside(operands []*backend.Operand, a, b int) bool {
	for _, o := range operands {
		if sa, sb := o.Strides[a], o.Strides[b]; sa != sb && sa != 0 && sb != 0 {
			return sa > sb
		}
	}
	return false
}

// continues reports whether, for every operand, a step along outer is a whole run along inner.
func continues(operands []*backend.Operand, outer, inner int) bool {
	for _, o := range operands {
		if o.Strides[outer] != o.Strides[inner]*o.Sizes[inner] {
			return false
		}
	}
	return true
}

// shaped appends the operands that have dimensions to dst: those that are present, and those of an Index.
func shaped(dst []*backend.Operand, operands ...[]*backend.Operand) []*backend.Operand {
	for _, list := range operands {
		for _, o := range list {
			if o.Present() || o.Sizes != nil {
				dst = append(dst, o)
			}
		}
	}
	return dst
}

// Normalize merges the dimensions of job as its primitive expects. It replaces slices, and writes to none.
func Normalize(job backend.Job, read, written []*backend.Operand) {
	const plenty = 64 // for most jobs
	a := arenas.Get().(*arena)
	if len(a.room)-a.used < plenty {
		*a = arena{room: make([]int, arenaInts)}
	}
	a.normalize(job, read, written)
	arenas.Put(a)
}

// arenas serve Normalize, which never takes the same ints twice, so that its results stay valid.
var arenas = sync.Pool{New: func() any { return new(arena) }}

// normalize merges the dimensions of job as its primitive expects. read and written are its operands.
func (a *arena) normalize(job backend.Job, read, written []*backend.Operand) {
	buf := make([]*backend.Operand, 0, 8)
	switch job := job.(type) {
	case *backend.Pointwise:
		a.merge(shaped(buf, written, read), 0, len(job.Out[0].Sizes), true)
	case *backend.Reduce:
		a.merge(read, job.Kept, len(read[0].Sizes), !job.Indices.Present())
		job.Kept = a.merge(shaped(buf, read, written), 0, job.Kept, true)
	case *backend.Scan, *backend.Sort, *backend.Softmax:
		a.merge(shaped(buf, read, written), 0, len(read[0].Sizes)-1, true)
	case *backend.Norm:
		a.merge(shaped(buf, read, written[:1]), job.Kept, len(job.In.Sizes), true)
		job.Kept = a.merge(shaped(buf, read, written), 0, job.Kept, true)
	case *backend.MatMul:
		a.merge(shaped(buf, written, read), 0, len(job.Out.Sizes)-2, false)
	case *backend.Scatter:
		a.mergeScatter(job, shaped(buf, read, written))
	}
}

// mergeScatter merges each run of dimensions that are all distinct, or all not.
func (a *arena) mergeScatter(job *backend.Scatter, operands []*backend.Operand) {
	if job.Unique || len(job.In.Sizes) == 0 {
		job.Unique, job.Distinct = true, 1<<a.merge(operands, 0, len(job.In.Sizes), true)-1
		return
	}
	old, at := job.Distinct, 0
	job.Distinct = 0
	for d, rank := 0, len(job.In.Sizes); d < rank; {
		distinct, run := old>>d&1, 1
		for d+run < rank && old>>(d+run)&1 == distinct {
			run++
		}
		n := a.merge(operands, at, at+run, distinct == 1)
		job.Distinct |= distinct * (1<<n - 1) << at
		d, at = d+run, at+n
	}
}
