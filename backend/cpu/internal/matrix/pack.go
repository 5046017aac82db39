package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/tensor"
)

// Pack implements [backend.Packer], with blocks from memory. It takes weights of any float dtype, which they keep.
func Pack(job backend.Job, memory tensor.Memory) (tensor.Block, error) {
	var w weights
	channels := 0 // of a filter that is also packed for Winograd's algorithm
	switch job := job.(type) {
	case *backend.MatMul:
		w = matrixWeights(&job.B)
	case *backend.Conv:
		if w = filterWeights(job); suitsWinograd(job) && !w.dtype.IsHalf() {
			channels = job.Weight.Sizes[1]
		}
	}
	if w.fill == nil || !w.dtype.IsFloat() {
		return nil, backend.ErrDeclined
	}
	k := micro.For(w.dtype)
	block, err := memory.Alloc(w.groups * packedBytes(k, w.dtype, w.depth+points*channels, w.cols))
	if err != nil {
		return nil, err
	}
	packed, strips := &backend.Operand{Block: block, DType: w.dtype}, ceilDiv(w.cols, k.Width)
	threads := parallel.Threads(trafficCost*block.Len(), grain)
	c := hire()
	defer c.dismiss()
	c.run(threads, w.groups*strips, parallel.Func(func(seat, item int) {
		group, col := item/strips, item%strips*k.Width
		all := packedIn(k, packed, group, w.depth, w.cols)
		panel, cols := all.at(k, 0, col), min(k.Width, w.cols-col)
		if w.dtype == k.DType {
			if w.fill(k, panel, group, col, cols); channels > 0 {
				transformed := transformedIn(k, packed, channels, w.cols)
				transformWeights(k, transformed.at(k, 0, col), panel, channels, cols)
			}
			return
		}
		// 16-bit weights are rearranged in float32, from which they come back unchanged.
		worker := c.workers[seat]
		wide := worker.right.emptyPanels(k, w.depth, cols)
		filled, n := wide.at(k, 0, 0), w.depth*roundUp(cols, k.Lanes)
		if cols%k.Lanes != 0 {
			clearRows(filled, 1, n)
		}
		w.fill(k, filled, group, col, cols)
		narrow := backend.Operand{Block: block, DType: w.dtype}
		narrow.Offset = (group*roundUp(w.cols, k.Lanes) + col) * w.depth
		worker.sink.flat.convert(narrow, n, &noEpilogue, filled, 1, n)
	}))
	return block, nil
}

// weights are the right operands of a job, one for each group.
type weights struct {
	dtype               tensor.DType // in which they are packed
	groups, depth, cols int
	// fill copies some columns of a group into a panel of the kernels' type.
	fill func(k *micro.Kernels, panel micro.Matrix, group, col, cols int)
}

// matrixWeights returns the weights of a MatMul, or none if they vary through the batch.
func matrixWeights(b *backend.Operand) weights {
	p := plane{len(b.Sizes) - 2, len(b.Sizes) - 1}
	for d, size := range b.Sizes[:p.rows] {
		if size > 1 && b.Strides[d] != 0 {
			return weights{}
		}
	}
	m, depth := p.of(b, nil), b.Sizes[p.rows]
	paired := pairable(micro.For(b.DType), depth)
	if paired {
		m, depth = pairsOf(m), depth/2
	}
	return weights{m.DType, 1, depth, b.Sizes[p.cols], func(k *micro.Kernels, panel micro.Matrix, _, col, cols int) {
		for row := 0; row < depth; row += maxDepth {
			transfer(k, panel.From(row, 0), m.From(row, col), min(maxDepth, depth-row), cols, paired)
		}
	}}
}

// filterWeights returns the weights of a Conv.
func filterWeights(job *backend.Conv) weights {
	f := filterOf(job)
	w := weights{job.Weight.DType, f.groups, f.depth(), f.cols, f.fill}
	if f.depthwise {
		w.dtype = w.dtype.Wide()
	}
	return w
}

// packedIn returns the panels of one group, in an operand that came from Pack.
func packedIn(k *micro.Kernels, o *backend.Operand, group, depth, cols int) panels {
	data := unsafe.Pointer(&hostmem.Bytes(o.Block)[group*packedBytes(k, o.DType, depth, cols)])
	return panels{data: data, dtype: o.DType, depth: depth, cols: cols, packed: true, cold: true}
}

// hasTransformed reports whether a packed filter of one group is followed by its form for Winograd's algorithm.
func hasTransformed(o *backend.Operand) bool {
	return o.Block.Len() > packedBytes(micro.For(o.DType), o.DType, tensor.Numel(o.Sizes[1:]), o.Sizes[0])
}

// transformedIn returns that form.
func transformedIn(k *micro.Kernels, o *backend.Operand, channels, cols int) panels {
	p := packedIn(k, o, 1, 3*3*channels, cols)
	p.depth = points * channels
	return p
}
