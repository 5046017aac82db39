package pointwise

import (
	"slices"

	"github.com/aten/aten/backend"
)

const (
	// A tile is the block for operands whose fastest dimensions differ.
	tileRows, tileCols = 64, 64
	// smallPlane is the number of elements below which a block costs more to start than to compute.
	smallPlane = 64
)

// A walk divides a box of coordinates into blocks, and numbers them in row-major order.
type walk struct {
	Axes
	origin, sizes        []int // origin is nil for zeros
	tiled                bool
	blockRows, blockCols int
}

// newWalk chooses the axes for a box of out.
func newWalk(origin, sizes []int, out *backend.Operand, in []backend.Operand) walk {
	w := walk{origin: origin, sizes: sizes}
	if w.Col = Fastest(sizes, out.Strides, -1); w.Col < 0 {
		w.Col = len(sizes) - 1
	}
	w.Row, w.Cols = Fastest(sizes, out.Strides, w.Col), sizes[w.Col]
	if w.Row < 0 {
		return w
	}
	for i := range in {
		if o := &in[i]; o.Present() && o.Strides[w.Col] > 1 {
			if d := Fastest(sizes, o.Strides, -1); d != w.Col {
				w.Row, w.tiled = d, true
				break
			}
		}
	}
	if w.Cols*sizes[w.Row] < smallPlane {
		for d, size := range sizes {
			if d != w.Col && size > sizes[w.Row] {
				w.Row = d
			}
		}
	}
	if width := max(tileCols, tileRows*tileCols/sizes[w.Row]&-tileCols); w.tiled && w.Cols >= 2*width {
		w.Cols, w.Ragged = width, true
	}
	return w
}

// Fastest returns the dimension, other than skip, along which memory is nearest, or -1 if it varies along none.
func Fastest(sizes, strides []int, skip int) int {
	best := -1
	for d, stride := range strides {
		if d != skip && sizes[d] > 1 && stride > 0 && (best < 0 || stride <= strides[best]) {
			best = d
		}
	}
	return best
}

// divide sizes the blocks to about so many elements, and returns their number.
func (w *walk) divide(block int) (blocks int) {
	w.blockRows, w.blockCols = 1, w.Cols
	switch {
	case w.tiled:
		w.blockRows = min(w.sizes[w.Row], max(tileRows*tileCols/w.Cols&-16, min(w.sizes[w.Row], tileRows)))
	case w.Cols > block+block/2:
		w.blockCols = block
	case w.Row >= 0:
		if w.blockRows = w.sizes[w.Row]; w.blockRows*w.Cols > block {
			w.blockRows = max(block/w.Cols, 1)
		}
	}
	blocks = 1
	for d, size := range w.sizes {
		blocks *= parts(size, w.extent(d))
	}
	return blocks
}

// parts returns how many pieces of some length cover n.
func parts(n, length int) int {
	if n <= length {
		return 1
	}
	return (n + length - 1) / length
}

// extent returns how far a block reaches along a dimension.
func (w *walk) extent(d int) int {
	switch d {
	case w.Col:
		return w.blockCols
	case w.Row:
		return w.blockRows
	}
	return 1
}

func (w *walk) start(d int) int {
	if w.origin == nil {
		return 0
	}
	return w.origin[d]
}

// run evaluates n blocks, from the one numbered first.
func (w *walk) run(m *Machine, first, n int) {
	m.coords = slices.Grow(m.coords[:0], len(w.sizes))[:len(w.sizes)]
	coords := m.coords
	for d, size := range slices.Backward(w.sizes) {
		if coords[d] = w.start(d); first > 0 {
			count := parts(size, w.extent(d))
			coords[d] += first % count * w.extent(d)
			first /= count
		}
	}
	left := func(d int) int { return w.start(d) + w.sizes[d] - coords[d] }
	for {
		rows := 1
		if w.Row >= 0 {
			rows = min(w.blockRows, left(w.Row))
		}
		m.Run(coords, rows, min(w.blockCols, left(w.Col)))
		if n--; n == 0 {
			return
		}
		for d := len(coords) - 1; ; d-- {
			if coords[d] += w.extent(d); left(d) > 0 {
				break
			}
			coords[d] = w.start(d)
		}
	}
}
