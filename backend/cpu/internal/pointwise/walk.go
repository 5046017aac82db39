package pointwise

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
)

// A tile is the block for operands whose fastest dimensions differ.
const tileRows, tileCols = 64, 256

// A deep block is for a program of which at least deepFrom kernels give the same for every row.
const deepRows, deepCols, deepFrom = 16, 256, 3

// revisitedRows is how many lines a block may leave in the first cache for the next.
const revisitedRows = 128

// A walk is the blocks of a pointwise job.
type walk struct {
	block.Grid
	tiled, deep bool
	// revisited rows are short and far apart, and the blocks that follow have the rest of their lines of the cache.
	revisited bool
}

// choose picks the dimensions that blocks span, in a box of out with some sizes.
func (w *walk) choose(sizes []int, out *backend.Operand, in []backend.Operand) {
	if w.Sizes, w.Col = sizes, block.Fastest(sizes, out.Strides, -1); w.Col < 0 {
		w.Col = len(sizes) - 1
	}
	if w.Row, w.Cols = block.Fastest(sizes, out.Strides, w.Col), sizes[w.Col]; w.Row < 0 {
		return
	}
	for i := range in {
		if o := &in[i]; o.Present() && o.Strides[w.Col] > 1 {
			if d := block.Fastest(sizes, o.Strides, -1); d != w.Col {
				w.Row, w.tiled = d, true
				break
			}
		}
	}
	if row := w.Row; !w.tiled || w.Cols*sizes[row] < tileRows/2 {
		w.Widen(0, len(sizes))
		w.revisited = w.Row != row
	}
	if w.tiled && w.Cols > tileCols+tileCols/2 {
		w.Cols = min(w.Cols, max(tileCols, tileRows/sizes[w.Row]*tileCols/4))
	}
}

// deepen makes the blocks narrow and gives them several rows, and reports whether they were not so already.
func (w *walk) deepen() bool {
	if w.deep = !w.tiled && w.Cols >= 2*deepCols; w.deep {
		w.Cols = deepCols
	}
	return w.deep
}

// divide sizes the blocks to about so many elements, and returns their number.
func (w *walk) divide(elements int) int {
	switch {
	case w.tiled:
		w.Rows = min(w.Sizes[w.Row], max(elements/w.Cols&-16, tileRows))
	case w.deep:
		w.Rows = min(w.Sizes[w.Row], deepRows)
	case w.Cols > elements+elements/2:
		w.Rows, w.Cols = 1, elements
	default:
		w.FitRows(elements)
	}
	if w.revisited {
		w.Rows = min(w.Rows, revisitedRows)
	}
	return w.Count(0, len(w.Sizes))
}

// evaluate runs m on the blocks from first to end-1.
func (w *walk) evaluate(m *Machine, first, end int) {
	coords := new(block.Coords).Of(&w.Grid)
	if first > 0 {
		w.Seek(coords, 0, len(coords), first)
	}
	for i := first; i < end; i++ {
		if i > first {
			w.Next(coords, 0, len(coords))
		}
		rows, cols := w.Shape(coords)
		m.Run(coords, rows, cols)
	}
}
