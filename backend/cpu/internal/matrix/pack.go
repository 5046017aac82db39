package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/tensor"
)

// Pack implements [backend.Packer], with blocks from memory. Weights keep their dtype.
//
// The block has the panels of each group in turn.
func Pack(job backend.Job, memory tensor.Memory, limit parallel.Limit) (tensor.Block, error) {
	return pack(job, memory, limit, false)
}

// PackConsuming is like [Pack], but may give the memory of the weights back to the system as it is done with it.
func PackConsuming(job backend.Job, memory tensor.Memory, limit parallel.Limit) (tensor.Block, error) {
	return pack(job, memory, limit, true)
}

func pack(job backend.Job, memory tensor.Memory, limit parallel.Limit, consume bool) (_ tensor.Block, err error) {
	w, ok := weightsOf(job)
	if !ok || float64(w.groups)*float64(w.depth)*float64(w.cols) > mostTerms {
		return nil, backend.ErrDeclined
	}
	w.limit = limit
	block, err := memory.Alloc(w.groups * packedBytes(w.k, w.dtype, w.depth, w.cols))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			memory.Free(block)
		}
	}()
	defer catchShortage(&err)
	fill := func(worker *worker, panel micro.Matrix, group, col, cols int) {
		if w.filter == nil {
			fillPanel(panel, w.matrix.From(0, col), w.depth, cols, w.paired)
		} else {
			w.filter.fill(&worker.spare, panel, group, col, cols)
		}
	}
	product, ok := job.(*backend.MatMul)
	if !ok || !consume || !columnsFollow(&product.B) {
		w.eachPanel(block, 0, w.cols, fill)
		return block, nil
	}
	source, gone := hostmem.Bytes(product.B.Block), 0
	stretch := roundUp(consumedAtOnce/w.matrix.Col, w.k.Width)
	for col := 0; col < w.cols; col += stretch {
		gone = hostmem.Discard(source, gone, col*w.matrix.Col)
		w.eachPanel(block, col, min(stretch, w.cols-col), fill)
	}
	return block, nil
}

// consumedAtOnce is about how many bytes of weights [PackConsuming] holds twice.
const consumedAtOnce = 8 << 20

// columnsFollow reports whether the columns of a right operand lie one after another from the start of its block.
func columnsFollow(b *backend.Operand) bool {
	rows, cols := len(b.Sizes)-2, len(b.Sizes)-1
	return b.Offset == 0 && b.Strides[rows] == 1 && b.Strides[cols] == b.Sizes[rows]
}

// Unpack undoes Pack: it stores the weights that a block holds in the job's operand.
func Unpack(job backend.Job, packed tensor.Block, limit parallel.Limit) {
	w, _ := weightsOf(job)
	w.limit = limit
	w.eachPanel(packed, 0, w.cols, func(_ *worker, panel micro.Matrix, group, col, cols int) {
		if f := w.filter; f == nil {
			emptyPanel(w.matrix.From(0, col), panel, w.depth, cols, w.paired)
		} else {
			for tap := range f.taps {
				emptyPanel(f.tap(tap, group, col), panel.From(tap*f.rowsForTap(), 0), f.rowsForTap(), cols, f.paired)
			}
		}
	})
}

// emptyPanel is the inverse of fillPanel.
func emptyPanel(to, panel micro.Matrix, depth, cols int, paired bool) {
	if !paired {
		fillPanel(to, panel, depth, cols, false)
		return
	}
	for half := range 2 {
		from, to := micro.Halves(panel, to, half)
		fillPanel(to, from, depth, cols, false)
	}
}

// weights are the right operands of a job, one for each group: a filter's, or else a matrix.
type weights struct {
	k                   *micro.Kernels
	dtype               tensor.DType // of the panels
	groups, depth, cols int

	filter *filter
	matrix micro.Matrix
	paired bool

	limit parallel.Limit
}

// weightsOf returns a job's weights, and reports whether they can be packed.
func weightsOf(job backend.Job) (weights, bool) {
	switch job := job.(type) {
	case *backend.MatMul:
		b := &job.B
		p := plane{len(b.Sizes) - 2, len(b.Sizes) - 1}
		w := weights{groups: 1, depth: b.Sizes[p.rows], cols: b.Sizes[p.cols]}
		w.k, w.matrix = micro.ForColumns(b.DType, w.cols), p.of(b, nil)
		if w.paired = pairable(w.k, w.depth); w.paired {
			w.matrix, w.depth = pairsOf(w.matrix), w.depth/2
		}
		w.dtype = w.matrix.DType
		return w, b.DType.IsFloat() && tensor.Span(b.Sizes[:p.rows], b.Strides[:p.rows]) == 1
	case *backend.Conv:
		f, dtype := filterOf(job), job.Weight.DType
		w := weights{k: micro.ForColumns(dtype, f.cols), filter: &f}
		w.dtype, w.groups, w.depth, w.cols = f.dtype(), f.groups, f.depth(), f.cols
		var slider window
		slider.initConv(nil, job)
		// Planes have no use for panels, and only products widen in registers.
		return w, dtype.IsFloat() && !slider.suitsPlanar(f.cols) && (!f.depthwise || !dtype.IsHalf())
	}
	return weights{}, false
}

// eachPanel visits the panels in a block that hold n columns from first on, on several threads.
func (w *weights) eachPanel(
	block tensor.Block, first, n int, visit func(_ *worker, panel micro.Matrix, group, col, cols int),
) {
	c := hire(w.limit)
	defer c.dismiss()
	across := ceilDiv(n, w.k.Width)
	c.run(c.limit.Threads(trafficCost*block.Len(), grain), w.groups*across, parallel.Func(func(seat, item int) {
		group, col := item/across, first+item%across*w.k.Width
		p := packedIn(w.k, block, w.dtype, group, w.depth, w.cols)
		visit(c.workers[seat], p.at(w.k, 0, col), group, col, min(w.k.Width, w.cols-col))
	}), true)
}

// packedIn returns the panels of one group, in a block from Pack.
func packedIn(k *micro.Kernels, block tensor.Block, dtype tensor.DType, group, depth, cols int) panels {
	data := unsafe.Pointer(&hostmem.Bytes(block)[group*packedBytes(k, dtype, depth, cols)])
	return panels{data: data, dtype: dtype, depth: depth, cols: cols, packed: true, cold: true}
}
