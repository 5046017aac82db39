package lower

import (
	"iter"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// expand serves a fused job, which has no epilogue, with the primitives that it can be made of.
func (e Engine) expand(job backend.Job) bool {
	if !e.has(backend.HasPointwise) {
		return false
	}
	reduces, multiplies := e.has(backend.HasReduce), e.has(backend.HasMatMul)
	switch job := job.(type) {
	case *backend.Conv:
		return expandIf(multiplies, e.expandConv, job)
	case *backend.Pool:
		return expandIf(reduces, e.PoolByTables, job)
	case *backend.Softmax:
		return expandIf(reduces, e.expandSoftmax, job)
	case *backend.Norm:
		return expandIf(reduces, e.expandNorm, job)
	case *backend.Attention:
		return expandIf(reduces && multiplies, e.expandAttention, job)
	}
	return false
}

func expandIf[J backend.Job](possible bool, expand func(J), job J) bool {
	if possible {
		expand(job)
	}
	return possible
}

// tileElements is about how many elements the temporaries of a tiled job have, however large the job is.
const tileElements = 1 << 21

// A tile is a box of coordinates.
type tile struct{ start, sizes []int }

// part returns what a tile covers of o's first dimensions.
func (e Engine) part(t tile, o backend.Operand) backend.Operand {
	for d, start := range t.start {
		o = e.Narrow(o, d, start, t.sizes[d])
	}
	return o
}

// tiles cuts sizes into boxes whose coordinates, at cost elements each, take about tileElements.
// It also returns the most coordinates that a box has.
func tiles(sizes []int, cost int) (most int, all iter.Seq[tile]) {
	box, counts, room := make([]int, len(sizes)), make([]int, len(sizes)), tileElements/cost
	for d, size := range slices.Backward(sizes) {
		box[d] = max(min(size, room), 1)
		counts[d], room = (size-1)/box[d]+1, room/size
	}
	return tensor.Numel(box), func(yield func(tile) bool) {
		for i := range tensor.Numel(counts) {
			t := tile{make([]int, len(sizes)), make([]int, len(sizes))}
			for d, size := range slices.Backward(sizes) {
				t.start[d], i = i%counts[d]*box[d], i/counts[d]
				t.sizes[d] = min(box[d], size-t.start[d])
			}
			if !yield(t) {
				return
			}
		}
	}
}
