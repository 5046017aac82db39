package matrix

import (
	"slices"
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/micro"
)

// A place is a row and a column of some panels.
type place struct {
	*panels
	row, col int
}

// start returns the place of the first element.
func (p *panels) start() place { return place{panels: p} }

func (p place) below(rows int) place { return place{p.panels, p.row + rows, p.col} }

// panel returns the one that starts so many columns further on.
func (p place) panel(k *micro.Kernels, cols int) micro.Matrix { return p.at(k, p.row, p.col+cols) }

// sweep multiplies the left operand in the worker's tile by the panels from b on, into the whole of the
// sink's box. That is one slice of the sums. A few rows meet every panel before the next few, while they are in cache.
func (w *worker) sweep(b place, first, last bool) {
	next := b.below(len(w.tile.Taps) * w.tile.Depth)
	if next.row == b.depth {
		next.row, next.col = 0, b.col+w.sink.cols
	}
	w.sweepBefore(next, b, first, last)
}

// sweepBefore is a sweep of b that meanwhile fetches the panels of a later one, if there are any, a share for each row.
func (w *worker) sweepBefore(next, b place, first, last bool) {
	const chunkRows = 8 * micro.TileRows
	s, t, k := &w.sink, &w.tile, w.sink.k
	s.aim(t, first, last)
	t.Format, t.Ahead, t.AheadStep = b.format(), uintptr(b.data), 0
	left, depth := t.A, len(t.Taps)*t.Depth
	start, flushes := 0, last
	if s.rows == 1 && t.Mode == micro.Product && len(t.Offsets) == 0 {
		start = w.stream(b)
	} else if last && b.paired {
		flushes = !s.aimNarrow(t)
	}
	// With few rows the panels stream by, and the hardware's prefetching does better alone.
	fetches := next.panels != nil && next.cold && s.rows > fewRows
	for t.Row = 0; t.Row < s.rows; t.Row += t.Rows {
		if t.Rows = s.rows - t.Row; t.Rows > chunkRows*3/2 {
			t.Rows = chunkRows
		}
		sums := s.sums.From(t.Row, 0)
		if first && flushes && !s.inPlace { // every chunk can use the same memory
			sums, t.CSkipped = s.sums, t.Row*s.sums.Row
		}
		for t.Col = start; t.Col < s.cols; t.Col += k.Width {
			panel := b.panel(k, t.Col)
			t.Cols, t.B, t.BStep = min(k.Width, s.cols-t.Col), panel.Data, panel.Row
			if t.Mode != micro.Product {
				t.A = unsafe.Add(left, t.Col*k.Size)
			} else if fetches && next.col+t.Col < next.cols {
				next := next.panel(k, t.Col)
				t.AheadStep = min(ceilDiv(next.Row, ceilDiv(s.rows, micro.TileRows)), cacheLine)
				t.Ahead = uintptr(next.Data) + uintptr(t.Row/micro.TileRows*depth*t.AheadStep)
			}
			k.Run(t)
		}
		if flushes {
			s.flushRows(sums, t.Row, t.Rows)
		}
	}
}

// stream does what it can of the sweep of a single row, and returns the column at which it stopped.
//
// It takes several panels at once, as the rows of a tile, since memory delivers a few streams faster than one.
func (w *worker) stream(b place) int {
	k, t := w.sink.k, w.tile
	whole := w.sink.cols / k.Width
	if whole < 2 || slices.ContainsFunc(t.Steps, func(s micro.Step) bool { return s.Op == micro.Affine }) {
		return 0
	}
	var steps [1 + maxLinks]micro.Step
	t.Steps = steps[:copy(steps[:], t.Steps)]
	for i := range t.Steps {
		if t.Steps[i].Row = 0; t.Steps[i].Op <= micro.Max {
			t.Steps[i].Row = k.Width * k.Size
		}
	}
	panel := b.panel(k, 0)
	t.Mode, t.B, t.BStep, t.CRow = micro.Weighted, t.A, t.AStep, k.Width*k.Size
	t.A, t.AStep, t.ARow = panel.Data, panel.Row, k.Width*panel.Col
	if b.packed {
		t.ARow *= b.depth
	}
	t.Row, t.Col, t.Rows, t.Cols = 0, 0, whole, k.Width
	k.Run(&t)
	return whole * k.Width
}

// oneTap is the taps of a plain matrix product.
var oneTap = []int{0}

// setLeft makes the first columns of m, which has the kernels' type, the left operand of a plain product.
func setLeft(t *micro.Tile, m micro.Matrix, depth int) {
	t.Mode, t.A, t.ARow, t.Offsets, t.AStep, t.Taps, t.Depth = micro.Product, m.Data, m.Row, nil, m.Col, oneTap, depth
}

// runAcross runs t, which has no taps, on the first rows and columns of its C.
func runAcross(k *micro.Kernels, t *micro.Tile, rows, cols int) {
	t.Taps, t.Row, t.Rows = nil, 0, rows
	for t.Col = 0; t.Col < cols; t.Col += k.Width {
		t.Cols = min(k.Width, cols-t.Col)
		k.Run(t)
	}
}

// clearRows sets the first rows and columns of m, whose columns are adjacent, to zero.
func clearRows(m micro.Matrix, rows, cols int) {
	for row := range rows {
		clear(unsafe.Slice((*byte)(m.From(row, 0).Data), cols*m.Col))
	}
}

// dottable reports whether addDots can take m as its right operand.
func dottable(k *micro.Kernels, m micro.Matrix, depth int) bool {
	return m.Row == m.DType.Size() && depth >= k.Lanes && (m.DType == k.DType || m.DType.IsHalf())
}

// addDots adds the product of a and b to c, where the rows of a and the columns of b are contiguous.
func addDots(k *micro.Kernels, c, a, b micro.Matrix, rows, depth, cols int) {
	const hot = 32 << 10 // bytes of b that every row meets in turn
	step := roundUp(hot/(depth*b.Row), 4)
	d := micro.Dots{Depth: depth, BCol: b.Col, Format: micro.FormatOf(b.DType)}
	for col := 0; col < cols; col += step {
		d.Cols, d.B = min(step, cols-col), b.From(0, col).Data
		for row := range rows {
			d.A, d.C = a.From(row, 0).Data, c.From(row, col).Data
			k.Dot(&d)
		}
	}
}
