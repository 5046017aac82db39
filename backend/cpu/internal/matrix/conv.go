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
func Conv(job *backend.Conv, limit parallel.Limit) (err error) {
	if product := planarProduct(job); product != nil {
		MatMul(product, limit)
		return nil
	}
	defer catchShortage(&err)
	checkTerms(job.Weight.Sizes[1:]...)
	c := hire(limit)
	defer c.dismiss()
	if suitsWinograd(job) && convolveByWinograd(c, job) {
		return nil
	}
	w := &c.planar.window
	w.initConv(c, job)
	if f := &w.filter; !job.Weight.Packed && w.suitsPlanar(f.cols) {
		c.planar.run(job.Groups, f.channels, job.Weight.Sizes[0]/job.Groups)
	} else {
		w.run(f.groups, f.channels, f.cols)
	}
	return nil
}

func (w *window) initConv(c *crew, job *backend.Conv) {
	w.filter, w.pool = filterOf(job), nil
	mode := micro.Product
	if w.filter.depthwise {
		mode = micro.Lanewise
	}
	w.init(c, mode, &job.Window, [3]int(job.Weight.Sizes[2:]), &job.In, &job.Out, &job.Epilogue)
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
