package matrix

import (
	"math"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// A window is a convolution or a pooling, divided into items: some channels of a box of the output's positions.
//
// If the input is channels-last, of the kernels' type and in need of no padding, it is read
// where it lies. Otherwise each item first makes such a copy of the part under its box.
type window struct {
	crew *crew
	target
	grid

	filter   filter
	packsAll bool          // each worker packs all of a group's weights at once, not only the columns of an item
	pool     *backend.Pool // nil for a convolution

	mode     micro.Mode
	in       *backend.Operand
	axes     [4]axis
	groups   int
	channels int // of the input, that each result sums over

	byLines     bool         // results are stored a line at a time, so a box need not be a matrix in the output
	dtype       tensor.DType // in which the kernel reads the input
	clipped     bool
	copied      bool
	copyBytes   int
	channelStep int    // in the copy
	border      uint64 // the bits of what lies outside the input

	// How the kernel walks the input or its copy: see [micro.Tile].
	offsets, taps []int
	depth, step   int
	tapMemory     buffer
}

// A box is a range of outputs along each axis. Only its outermost range of more than one can be short of the longest.
type box struct{ start, length [4]int }

func (b *box) rows() int { return b.length[0] * b.length[1] * b.length[2] * b.length[3] }

func (w *window) init(
	c *crew, mode micro.Mode, at *backend.Window, kernel [3]int, in, out *backend.Operand, epilogue *backend.Epilogue,
) {
	w.crew, w.mode, w.in, w.border, w.clipped = c, mode, in, 0, false
	w.axes[0] = axis{size: in.Sizes[0], count: out.Sizes[0], kernel: 1, stride: 1, dilation: 1}
	rows := 0
	for i, taps := range kernel {
		dim := i + 2
		w.axes[i+1] = axis{
			dim: dim, size: in.Sizes[dim], count: out.Sizes[dim],
			kernel: taps, stride: at.Stride[i], padding: at.Padding[i], dilation: at.Dilation[i],
		}
		if out.Sizes[dim] > 1 {
			rows = dim
		}
	}
	w.target.init(micro.ForColumns(in.DType, w.filter.cols), out, epilogue, plane{rows, 1})
	if w.dtype = w.k.DType; w.filter.paired {
		w.dtype = in.DType
	}
	if mode == micro.Greatest {
		least, _ := in.DType.Limits()
		if in.DType.IsFloat() {
			least = tensor.FloatScalar(math.Inf(-1))
		}
		w.border = least.Bits(w.k.DType)
	}
}

// run runs the job, in which each group has cols channels of output that each sum over so many channels of input.
func (w *window) run(groups, channels, cols int) {
	w.groups, w.channels = groups, channels
	w.copied = w.in.DType != w.dtype || w.in.Strides[1] != 1 && w.in.Sizes[1] > groups
	padded := !w.axes[1].inside() || !w.axes[2].inside() || !w.axes[3].inside()
	w.clipped = padded && !w.copied && w.suitsClipping()
	w.copied = w.copied || padded && !w.clipped
	threads := w.divide(cols)
	w.layOut()
	w.crew.run(threads, groups*w.items(), w, w.colCut.parts > 1)
}

// divide cuts the work into items, and returns how many threads it is worth.
func (w *window) divide(cols int) (threads int) {
	k := w.k
	positions, taps, spacing := 1, 1, 1 // spacing is the positions of a copy for each of the output
	for i := range w.axes {
		a := &w.axes[i]
		positions, taps, spacing = positions*a.count, taps*a.kernel, spacing*min(a.stride, a.kernel)
	}
	depth := taps * w.channels
	work := w.groups * (positions + trafficCost) * max(cols, k.Lanes) * (depth + 2*trafficCost)
	threads = w.crew.limit.Threads(work, grain)

	var maxRows int
	w.packsAll = true
	if w.mode == micro.Product {
		if w.choosePacking(positions/threads, depth); w.filter.weight.Packed || w.packsAll {
			depth = min(depth, maxDepth)
		}
		w.colCut = newCut(cols, k.Width, min(blockBytes/(depth*k.Size), 512))
		maxRows = max(min(blockBytes/(spacing*w.channels*k.Size), 512), 256)
	} else {
		if w.colCut = newCut(cols, k.Width, 128); !w.copied {
			w.colCut = newCut(cols, k.Width, 512)
		}
		maxRows = max(blockBytes/2/(spacing*w.colCut.longest()*k.Size), 2*micro.TileRows)
	}
	shares := threads
	// A thread that has the same rows in one layer after another finds its input in its own cache.
	keepsRows := (w.mode != micro.Product || w.filter.weight.Packed) && positions >= 8*micro.TileRows*threads
	if w.columnsOuter = false; w.groups >= 4*threads || !keepsRows && w.shareColumns(positions, threads, k.Width) {
		shares = 1
	} else if threads > 1 {
		maxRows = min(maxRows, max(ceilDiv(positions, 2*threads), 8*micro.TileRows))
	}
	w.columnsOuter = w.columnsOuter || w.mode == micro.Product && !w.filter.weight.Packed && !w.packsAll
	w.cutBoxes(positions, maxRows, shares)
	return threads
}

// choosePacking sets packsAll if, for a thread with so many rows, the weights cost little time and memory.
func (w *window) choosePacking(rows, depth int) {
	w.packsAll = rows >= 384 && packedBytes(w.k, w.k.DType, depth, w.filter.cols) <= 16*blockBytes
}

// cutBoxes cuts the output's positions into boxes of about maxRows, as many as can be shared equally.
func (w *window) cutBoxes(positions, maxRows, shares int) {
	w.rowParts = 1
	rows := 1
	for i := len(w.axes) - 1; i >= 0; i-- {
		a := &w.axes[i]
		limit := 1
		if w.rowParts == 1 && w.spans(a.dim, rows) {
			limit = max(maxRows/rows, 1)
		}
		a.cut = newCut(a.count, 1, limit)
		if outer := positions / (rows * a.count); w.rowParts == 1 && (a.cut.parts > 1 || outer == 1) {
			for a.cut.parts*outer%shares != 0 && a.cut.parts < a.count {
				a.cut.parts++
			}
		}
		w.rowParts, rows = w.rowParts*a.cut.parts, rows*a.count
	}
}

// spans reports whether a box of n rows can extend along a dimension.
func (w *window) spans(dim, n int) bool {
	if w.byLines || dim == w.rows {
		return true
	}
	indexed := w.pool != nil && w.pool.Indices.Present()
	return w.continues(dim, n) && (!indexed || continues(&w.pool.Indices, dim, w.rows, n))
}

// box returns one of the boxes.
func (w *window) box(part int) (b box) {
	for i := len(w.axes) - 1; i >= 0; i-- {
		c := w.axes[i].cut
		b.start[i], b.length[i] = c.part(part % c.parts)
		part /= c.parts
	}
	return b
}

// layOut decides where the kernel finds each row and each tap.
func (w *window) layOut() {
	k := w.k
	size := w.dtype.Size()
	const fewChannels = 4
	// An image's few channels are not worth transposing, so the copy keeps each apart.
	apart := w.copied && w.channels > 1 && w.channels <= fewChannels && w.in.Strides[4] == 1 && !w.filter.paired
	switch {
	case apart:
		w.copyBytes = size
	case w.mode == micro.Product:
		w.copyBytes = w.channels * size
	default:
		w.copyBytes = roundUp(w.colCut.longest(), k.Lanes) * k.Size
	}
	for i := len(w.axes) - 1; i >= 0; i-- {
		a := &w.axes[i]
		if n := a.cut.longest(); i < len(w.axes)-1 {
			a.sparse = a.spanned(n) > n*a.kernel
		} else { // this choice changes the order of the sums, so it must not depend on the boxes
			n = min(a.count, 256)
			a.sparse = 2*a.spanned(n) > 3*n*a.kernel
		}
		if w.copied {
			w.copyBytes = a.layOut(w.copyBytes, true)
		} else {
			a.layOut(w.in.Strides[a.dim]*size, false)
		}
	}

	// The innermost loop runs over the channels, along the last axis, or both if they are adjacent.
	tapped, last := w.axes[:], &w.axes[len(w.axes)-1]
	switch w.depth, w.step, w.channelStep = w.channels*size/k.Size, k.Size, size; {
	case apart:
		w.step, w.channelStep, w.copyBytes = w.copyBytes, w.copyBytes, w.channels*w.copyBytes
	case w.channels == 1:
		w.depth, w.step, tapped = last.kernel, last.tap, tapped[:3]
	case last.tap == w.channels*size:
		w.depth, tapped = last.kernel*w.depth, tapped[:3]
	}
	w.offsets, w.taps = append(w.offsets[:0], 0), w.firstTap()
	for i := range w.axes {
		a := &w.axes[i]
		if w.offsets = spread(w.offsets, a.cut.longest(), a.byOutput); i < len(tapped) {
			w.taps = spread(w.taps, a.kernel, a.tap)
		}
	}
}

// firstTap returns a list of the offset 0, with room to spread it to every tap.
func (w *window) firstTap() []int {
	return append(elements[int](&w.tapMemory, w.axes[1].kernel*w.axes[2].kernel*w.axes[3].kernel)[:0], 0)
}

// Do implements [parallel.Task].
func (w *window) Do(seat, item int) {
	worker := w.crew.workers[seat]
	group := item / w.items()
	rowPart, colPart := w.locate(item % w.items())
	col, cols := w.colCut.part(colPart)

	b, origin := w.box(rowPart), worker.sink.moveTo(&w.target)
	for i, start := range b.start {
		origin[w.axes[i].dim] = start
	}
	origin[1] = group*w.colCut.length + col
	worker.sink.open(b.rows(), cols)

	var input source
	if w.mode == micro.Product {
		input = w.input(worker, &b, group*w.channels, w.channels, group*w.rowParts+rowPart)
	} else {
		input = w.input(worker, &b, col, cols, item)
	}
	switch {
	case w.pool == nil:
		weights, first := w.panels(worker, group, col, cols)
		right := place{&weights, 0, first}
		if !w.suitsLines() || !w.slideLines(worker, &b, input, right) {
			w.slide(worker, &b, input, right)
		}
	case w.pool.Indices.Present():
		w.findMaxima(worker, &b, input)
	default:
		w.reduce(worker, &b, input, rowPart)
	}
}

// slide fills the box of the worker's sink, a slice of the taps at a time.
func (w *window) slide(worker *worker, b *box, in source, right place) {
	if w.clipped {
		w.slideClipped(worker, b, in, right)
		return
	}
	t := &worker.tile
	t.Mode, t.Offsets, t.AStep = w.mode, w.offsets, w.step
	depth, taps := evenly(w.depth, maxDepth), evenly(len(w.taps), max(maxDepth*9/8/w.depth, 1))
	for tap := 0; tap < len(w.taps); tap += taps {
		t.Taps = w.taps[tap:min(tap+taps, len(w.taps))]
		for from := 0; from < w.depth; from += depth {
			t.A, t.Depth = unsafe.Add(in.data, in.shift+from*w.step), min(depth, w.depth-from)
			row := tap*w.depth + from
			worker.sweep(right.below(row), row == 0, row+len(t.Taps)*t.Depth == len(w.taps)*w.depth)
		}
	}
}
