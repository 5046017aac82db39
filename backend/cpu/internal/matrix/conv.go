package matrix

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/tensor"
)

// Conv runs a job.
//
// It is a product whose rows are the output's positions and whose columns are its channels. The left operand is never
// unfolded: a row is a place in a channels-last input, and each tap of the kernel is an offset from that place.
func Conv(job *backend.Conv, limit parallel.Limit) {
	if product := planarProduct(job); product != nil {
		MatMul(product, limit)
		return
	}
	c := hire(limit)
	defer c.dismiss()
	if suitsWinograd(job) && convolveByWinograd(c, job) {
		return
	}
	w := &c.planar.window
	w.initConv(c, job)
	if f := &w.filter; !job.Weight.Packed && w.suitsPlanar(f.cols) {
		c.planar.run(job.Groups, f.channels, job.Weight.Sizes[0]/job.Groups)
	} else {
		w.run(f.groups, f.channels, f.cols)
	}
}

func (w *window) initConv(c *crew, job *backend.Conv) {
	w.filter, w.pool = filterOf(job), nil
	mode := micro.Product
	if w.filter.depthwise {
		mode = micro.Lanewise
	}
	w.init(c, mode, &job.Window, [3]int(job.Weight.Sizes[2:]), &job.In, &job.Out, &job.Epilogue)
}

// A filter is the weights of a convolution as one matrix for each group, with a row for each tap and input channel,
// in that order, and a column for each output channel. A depthwise filter is a single matrix, with a row for each tap.
type filter struct {
	weight                       *backend.Operand
	depthwise                    bool
	paired                       bool // the rows are pairs of channels, in the format micro.Pairs
	groups, taps, channels, cols int
}

// leastPairedCols leaves narrower filters free to go by planes.
const leastPairedCols = 8

func filterOf(job *backend.Conv) filter {
	sizes := job.Weight.Sizes
	f := filter{weight: &job.Weight, groups: job.Groups, taps: sizes[2] * sizes[3] * sizes[4], channels: sizes[1]}
	if f.depthwise = f.groups > 1 && f.channels == 1 && sizes[0] == f.groups; f.depthwise {
		f.groups = 1
	}
	f.cols = sizes[0] / f.groups
	f.paired = pairable(micro.For(job.Weight.DType), f.channels) && f.cols >= leastPairedCols
	return f
}

// rowsForTap returns how many rows of the matrix each tap has.
func (f *filter) rowsForTap() int {
	if f.paired {
		return f.channels / 2
	}
	return f.channels
}

func (f *filter) depth() int { return f.taps * f.rowsForTap() }

// dtype returns that of the packed panels.
func (f *filter) dtype() tensor.DType {
	if f.paired {
		return tensor.Float32
	}
	return f.weight.DType
}

// tap returns the rows for one tap in a group's matrix, from a column on.
func (f *filter) tap(tap, group, col int) micro.Matrix {
	sizes := f.weight.Sizes
	origin := []int{group*f.cols + col, 0, tap / (sizes[3] * sizes[4]), tap / sizes[4] % sizes[3], tap % sizes[4]}
	return f.rows(plane{1, 0}.of(f.weight, origin))
}

// rows returns the filter's rows in a matrix that has one for each channel.
func (f *filter) rows(m micro.Matrix) micro.Matrix {
	if f.paired {
		return pairsOf(m)
	}
	return m
}

// fill copies some columns of a group into a panel.
func (f *filter) fill(spare *buffer, panel micro.Matrix, group, col, cols int) {
	w := f.weight
	if dim, ok := spatialRun(w); !ok || f.taps == 1 || w.Strides[dim] != 1 || f.channels > 1 && w.Strides[1] != f.taps {
		for tap := range f.taps {
			fillPanel(panel.From(tap*f.rowsForTap(), 0), f.tap(tap, group, col), f.rowsForTap(), cols, f.paired)
		}
		return
	}
	// Each column is contiguous, but by channel and then by tap: transpose a few channels, and then sort their rows.
	source := plane{1, 0}.of(w, []int{group*f.cols + col})
	if source.Row = w.DType.Size(); f.channels == 1 {
		fillPanel(panel, source, f.taps, cols, false)
		return
	}
	chunk := roundUp(ceilDiv(128, f.taps), 16)
	transposed := micro.Matrix{DType: w.DType, Row: cols * source.Row, Col: source.Row}
	transposed.Data = spare.reserve(min(chunk, f.channels) * f.taps * transposed.Row)
	for first := 0; first < f.channels; first += chunk {
		n := min(chunk, f.channels-first)
		fillPanel(transposed, source.From(first*f.taps, 0), n*f.taps, cols, false)
		for tap := range f.taps {
			rows := transposed.From(tap, 0)
			rows.Row *= f.taps
			row, count := tap*f.channels+first, n
			if f.paired {
				row, count = row/2, n/2
			}
			fillPanel(panel.From(row, 0), f.rows(rows), count, cols, f.paired)
		}
	}
}

// spatialRun returns a dimension whose stride steps through all of o's spatial positions in order, if there is one.
func spatialRun(o *backend.Operand) (dim int, ok bool) {
	dim, n := 4, 1
	for d := 4; d >= 2; d-- {
		if n == 1 {
			dim = d
		} else if o.Sizes[d] > 1 && !continues(o, d, dim, n) {
			return 0, false
		}
		n *= o.Sizes[d]
	}
	return dim, true
}

// panels returns the panels for some columns of a group, and the column in them at which those start.
func (w *window) panels(worker *worker, group, col, cols int) (panels, int) {
	k, f := w.k, &w.filter
	if f.weight.Packed {
		p := packedIn(k, f.weight.Block, f.dtype(), group, f.depth(), f.cols)
		p.paired = f.paired
		return p, col
	}
	p, col := w.packOnce(worker, f.depth(), group, col, cols, func(panel micro.Matrix, col, cols int) {
		f.fill(&worker.spare, panel, group, col, cols)
	})
	p.paired = f.paired
	return p, col
}

// packOnce is [window.panels] for weights that fill makes, a panel at a time, unless the worker has them already.
func (w *window) packOnce(
	worker *worker, depth, group, col, cols int, fill func(panel micro.Matrix, col, cols int),
) (panels, int) {
	k, first := w.k, col
	if w.packsAll {
		first, cols = 0, w.filter.cols
	}
	p := worker.right.emptyPanels(k, depth, cols)
	if part := group*w.filter.cols + first; worker.rightHolds != part {
		worker.rightHolds = part
		for at := 0; at < cols; at += k.Width {
			fill(p.at(k, 0, at), first+at, min(k.Width, cols-at))
		}
	}
	p.cold = packedBytes(k, k.DType, depth, cols) > 2*blockBytes
	return p, col - first
}

// planarProduct returns the MatMul that equals a pointwise convolution
// between tensors that keep each channel's positions together, or nil.
func planarProduct(job *backend.Conv) *backend.MatMul {
	w, in, out := &job.Weight, &job.In, &job.Out
	if w.Packed || tensor.Numel(w.Sizes[2:]) > 1 || w.Sizes[1] == 1 || tensor.Numel(out.Sizes[2:]) == 1 ||
		out.Strides[1] == 1 || job.Stride != [3]int{1, 1, 1} || job.Padding != [3]int{} ||
		!slices.Equal(in.Sizes[2:], out.Sizes[2:]) {
		return nil
	}
	product := &backend.MatMul{A: *w, B: *in, Out: *out, Epilogue: job.Epilogue}
	product.Epilogue.In = slices.Clone(job.Epilogue.In)
	images := []*backend.Operand{&product.B, &product.Out}
	for i := 1; i < len(job.Epilogue.In); i++ {
		images = append(images, &product.Epilogue.In[i])
	}
	// The columns are all the positions if every operand allows, and else those of a line.
	byLines := slices.ContainsFunc(images, func(o *backend.Operand) bool { _, ok := spatialRun(o); return !ok })
	if byLines && (out.Sizes[4] < 8 || in.Strides[4] != 1) {
		return nil
	}
	for _, o := range images {
		sizes, strides, channels := o.Sizes, o.Strides, o.Sizes[1]/job.Groups
		dim, _ := spatialRun(o)
		o.Sizes = []int{sizes[0], job.Groups, sizes[2], sizes[3], channels, sizes[4]}
		o.Strides = []int{strides[0], channels * strides[1], strides[2], strides[3], strides[1], strides[4]}
		if !byLines {
			o.Sizes[2], o.Sizes[3], o.Sizes[5], o.Strides[5] = 1, 1, tensor.Numel(sizes[2:]), strides[dim]
		}
	}
	rows := w.Sizes[0] / job.Groups
	product.A.Sizes = append(product.B.Sizes[:4:4], rows, w.Sizes[1])
	product.A.Strides = []int{0, rows * w.Strides[0], 0, 0, w.Strides[0], w.Strides[1]}
	return product
}
