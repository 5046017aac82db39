package lower

import (
	"sync"

	"github.com/aten/aten/backend"
)

// merge rewrites dimensions [from, to) of operands, which agree in their sizes there, as the fewest
// that visit the same elements, and at least one. It returns how many. With reorder, it first sorts them by stride.
func (s *scratch) merge(operands []*backend.Operand, from, to int, reorder bool) int {
	if to-from == 1 {
		return 1
	}
	sizes := operands[0].Sizes
	dims := s.take(to - from)[:0]
	for d := from; d < to; d++ {
		if sizes[d] != 1 {
			dims = append(dims, d)
			for i := len(dims) - 1; reorder && i > 0 && outside(operands, dims[i], dims[i-1]); i-- {
				dims[i], dims[i-1] = dims[i-1], dims[i]
			}
		}
	}

	// Each run of dimensions that merge is known by its last, whose strides it takes.
	merged, n := s.take(max(len(dims), 1)), 0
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

	count := max(n, 1)
	for _, o := range operands {
		rest := len(o.Sizes) - to
		if from+rest == 0 {
			o.Sizes = merged[:count]
		} else {
			before := append(s.take(from + count + rest)[:0], o.Sizes[:from]...)
			o.Sizes = append(append(before, merged[:count]...), o.Sizes[to:]...)
		}
		strides := s.take(from + count + rest)
		strides[from] = 1
		for i, d := range dims[:n] {
			strides[from+i] = o.Strides[d]
		}
		if from+rest > 0 {
			copy(strides, o.Strides[:from])
			copy(strides[from+count:], o.Strides[to:])
		}
		o.Strides = strides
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
	s := scratches.Get().(*scratch)
	if s.ints = s.ints[len(s.ints):]; cap(s.ints) < 64 {
		s.ints = make([]int, 0, 1024)
	}
	s.normalize(job, read, written)
	scratches.Put(s)
}

// scratches serve Normalize, which never takes the same ints twice, so that its results stay valid.
var scratches = sync.Pool{New: func() any { return new(scratch) }}

// normalize merges the dimensions of job as its primitive expects. read and written are its operands.
func (s *scratch) normalize(job backend.Job, read, written []*backend.Operand) {
	buf := make([]*backend.Operand, 0, 8)
	switch job := job.(type) {
	case *backend.Pointwise:
		s.merge(shaped(buf, written, read), 0, len(job.Out[0].Sizes), true)
	case *backend.Reduce:
		s.merge(read, job.Kept, len(read[0].Sizes), !job.Indices.Present())
		job.Kept = s.merge(shaped(buf, read, written), 0, job.Kept, true)
	case *backend.Scan, *backend.Sort, *backend.Softmax:
		s.merge(shaped(buf, read, written), 0, len(read[0].Sizes)-1, true)
	case *backend.Norm:
		s.merge(shaped(buf, read, written[:1]), job.Kept, len(job.In.Sizes), true)
		job.Kept = s.merge(shaped(buf, read, written), 0, job.Kept, true)
	case *backend.MatMul:
		s.merge(shaped(buf, written, read), 0, len(job.Out.Sizes)-2, false)
	case *backend.Scatter:
		s.mergeScatter(job, shaped(buf, read, written))
	}
}

// mergeScatter merges each run of dimensions that are all distinct, or all not.
func (s *scratch) mergeScatter(job *backend.Scatter, operands []*backend.Operand) {
	if job.Unique || len(job.In.Sizes) == 0 {
		job.Unique, job.Distinct = true, 1<<s.merge(operands, 0, len(job.In.Sizes), true)-1
		return
	}
	old, at := job.Distinct, 0
	job.Distinct = 0
	for d, rank := 0, len(job.In.Sizes); d < rank; {
		distinct, run := old>>d&1, 1
		for d+run < rank && old>>(d+run)&1 == distinct {
			run++
		}
		n := s.merge(operands, at, at+run, distinct == 1)
		job.Distinct |= distinct * (1<<n - 1) << at
		d, at = d+run, at+n
	}
}
