package graph

import (
	"slices"

	"github.com/aten/aten/backend"
)

// A chart expresses the elements of one operand, the view, in the coordinates of another over the
// same memory, the base. It is how passes see through whatever views lie between two jobs.
//
// It cuts the view's dimensions into pieces, each of which moves along a single dimension of the base.
type chart struct {
	pieces []piece // outermost first
	origin []int   // the base's coordinates of the view's first element
}

type piece struct {
	dim, size   int // the view's dimension that it is part of, and its own size
	along, step int // the base's dimension, and how far it moves along it
}

// locate returns the chart of view in base, whose elements are distinct, if every element of view is one of them.
func locate(view, base *backend.Operand) (c chart, ok bool) {
	if view.DType != base.DType || view.Window > 0 || view.Offset < base.Offset {
		return c, false
	}
	rank := len(base.Sizes)
	room := make([]int, 2*rank)
	c.origin, c.pieces = room[:rank], make([]piece, 0, len(view.Sizes)+2)
	reach := room[rank:] // the highest coordinates
	for rest := view.Offset - base.Offset; rest > 0; {
		d := widestWithin(base, rest)
		if d < 0 {
			return c, false
		}
		c.origin[d], rest = rest/base.Strides[d], rest%base.Strides[d]
	}
	copy(reach, c.origin)
	for dim, size := range slices.Backward(view.Sizes) {
		stride := view.Strides[dim]
		if size == 1 || stride == 0 {
			c.pieces = append(c.pieces, piece{dim: dim, size: size})
			continue
		}
		for size > 1 {
			d := widestWithin(base, stride)
			if d < 0 || stride%base.Strides[d] != 0 {
				return c, false
			}
			p := piece{dim, size, d, stride / base.Strides[d]}
			if (size-1)*p.step >= base.Sizes[d] { // it runs on into another dimension
				if p.size = base.Sizes[d] / p.step; p.size < 2 || size%p.size != 0 {
					return c, false
				}
			}
			c.pieces, reach[d] = append(c.pieces, p), reach[d]+(p.size-1)*p.step
			size, stride = size/p.size, stride*p.size
		}
	}
	slices.Reverse(c.pieces)
	for d, size := range base.Sizes {
		if reach[d] >= size {
			return c, false
		}
	}
	return c, true
}

// widestWithin returns the dimension of o with the largest stride that is at most n, or -1.
func widestWithin(o *backend.Operand, n int) int {
	best := -1
	for d, stride := range o.Strides {
		if o.Sizes[d] > 1 && stride > 0 && stride <= n && (best < 0 || stride > o.Strides[best]) {
			best = d
		}
	}
	return best
}

// pull returns the elements of o, which has the base's sizes, that correspond
// to the view's. It has a dimension a piece.
func (c chart) pull(o backend.Operand) backend.Operand {
	n := len(c.pieces)
	room := make([]int, 2*n)
	for i, p := range c.pieces {
		room[i], room[n+i] = p.size, p.step*o.Strides[p.along]
	}
	for d, at := range c.origin {
		o.Offset += at * o.Strides[d]
	}
	o.Sizes, o.Strides = room[:n:n], room[n:]
	return o
}

// pullMap returns m with each of its inputs pulled.
func (c chart) pullMap(m backend.Map) backend.Map {
	m.In = slices.Clone(m.In)
	for i, o := range m.In {
		m.In[i] = c.pull(o)
	}
	return m
}

// rejoin undoes the cuts that none of the pulled operands needs, and returns the pieces that remain.
func (c chart) rejoin(pulled ...*backend.Operand) []piece {
	if len(c.pieces) == c.pieces[len(c.pieces)-1].dim+1 { // there are no cuts
		return c.pieces
	}
	pieces := slices.Clone(c.pieces)
	for i := len(pieces) - 1; i > 0; i-- {
		needs := func(o *backend.Operand) bool { return o.Strides[i-1] != o.Strides[i]*o.Sizes[i] }
		if pieces[i-1].dim != pieces[i].dim || slices.ContainsFunc(pulled, needs) {
			continue
		}
		pieces[i].size *= pieces[i-1].size
		for _, o := range pulled { // whose slices came from pull, and are not shared yet
			o.Sizes[i] = pieces[i].size
			o.Sizes, o.Strides = slices.Delete(o.Sizes, i-1, i), slices.Delete(o.Strides, i-1, i)
		}
		pieces = slices.Delete(pieces, i-1, i)
	}
	return pieces
}

// cut divides the dimensions of every operand of job into pieces. It
// reports false, and changes nothing, if the job has no place for one of them.
func cut(job backend.Job, pieces []piece) bool {
	rank := pieces[len(pieces)-1].dim + 1
	if len(pieces) == rank {
		return true
	}
	free, kept := 0, new(int) // the leading dimensions that may be any number, and how many of them are kept
	switch job := job.(type) {
	case *backend.Pointwise:
		free = rank
	case *backend.Reduce:
		free, kept = rank, &job.Kept
	case *backend.Norm:
		free, kept = rank, &job.Kept
	case *backend.Softmax, *backend.Scan, *backend.Sort:
		free = rank - 1
	case *backend.MatMul:
		free = rank - 2
	}
	if rank-free != len(pieces)-piecesBefore(pieces, free) {
		return false
	}
	if *kept > 0 {
		*kept = piecesBefore(pieces, *kept)
	}
	for _, o := range allOperands(job) {
		if o.Sizes != nil {
			cutOperand(o, pieces[:piecesBefore(pieces, min(free, len(o.Sizes)))])
		}
	}
	return true
}

// piecesBefore returns how many pieces belong to the dimensions before dim.
func piecesBefore(pieces []piece, dim int) int {
	n := 0
	for n < len(pieces) && pieces[n].dim < dim {
		n++
	}
	return n
}

// cutOperand divides the leading dimensions of o, which are those that the pieces belong to.
func cutOperand(o *backend.Operand, pieces []piece) {
	whole := pieces[len(pieces)-1].dim + 1
	sizes := append(make([]int, len(pieces), len(pieces)+len(o.Sizes)), o.Sizes[whole:]...)
	strides := append(make([]int, len(pieces), len(sizes)), o.Strides[whole:]...)
	for i, p := range slices.Backward(pieces) {
		sizes[i], strides[i] = p.size, o.Strides[p.dim]
		if i+1 < len(pieces) && pieces[i+1].dim == p.dim {
			strides[i] = strides[i+1] * sizes[i+1]
		}
	}
	o.Sizes, o.Strides = sizes, strides
}

// redirect makes operand o of job, which lies in from, refer to the corresponding elements of to.
// It reports false if the job cannot express those, or would be slower on them, and may then have changed the job.
func redirect(job backend.Job, o, from, to *backend.Operand) bool {
	if o.DType == from.DType && covers(from) && slices.Equal(from.Strides, to.Strides) {
		o.Block, o.Offset = to.Block, o.Offset+to.Offset
		return true
	}
	c, ok := locate(o, from)
	if !ok {
		return false
	}
	moved := c.pull(*to)
	if !cut(job, c.rejoin(&moved)) || suits(job, o, o) && !suits(job, o, &moved) {
		return false
	}
	*o = moved
	return true
}

// suits reports whether job has a fast path for candidate in the place of its operand o.
func suits(job backend.Job, o, candidate *backend.Operand) bool {
	last := len(candidate.Sizes) - 1
	unit := func(d int) bool { return candidate.Strides[d] == 1 || candidate.Sizes[d] == 1 }
	switch job := job.(type) {
	case *backend.Pointwise, *backend.Reduce, *backend.Scatter:
		return true
	case *backend.Conv, *backend.Pool:
		return unit(1) || unit(last)
	case *backend.MatMul:
		return unit(last) || o == &job.B && unit(last-1)
	}
	return unit(last)
}
