package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// panels is the right operand of a product, as strips of columns that are each as wide as a tile.
//
// When packed, each panel's rows are adjacent, and the panels follow one another. The last is only as wide as the
// vectors that it needs. Otherwise the panels are those of a matrix, read where it lies.
type panels struct {
	data        unsafe.Pointer
	dtype       tensor.DType
	depth, cols int
	packed      bool
	stride      int  // between rows, if not packed
	paired      bool // in the format micro.Pairs, and so of dtype Float32
	uniform     bool // each row is one weight, for every column
	cold        bool // likely to be in no cache
}

// packedBytes returns the size of packed panels.
func packedBytes(k *micro.Kernels, dtype tensor.DType, depth, cols int) int {
	return depth * roundUp(cols, k.Lanes) * dtype.Size()
}

// readable reports whether the kernel can take the first columns of m as its right operand.
func readable(k *micro.Kernels, m micro.Matrix, cols int) bool {
	if m.DType == k.DType {
		return m.Col == k.Size || cols == 1
	}
	return m.DType.IsHalf() && m.Col == 2 && cols%k.Lanes == 0
}

// panelsIn returns the panels of a readable matrix.
func panelsIn(m micro.Matrix) panels { return panels{data: m.Data, dtype: m.DType, stride: m.Row} }

// uniform returns weights that all have the given bits, until it is called again.
func (w *worker) uniform(k *micro.Kernels, bits uint64) panels {
	w.weight = bits
	return panels{data: unsafe.Pointer(&w.weight), dtype: k.DType, uniform: true}
}

// ones is uniform for weights of 1.
func (w *worker) ones(k *micro.Kernels) panels {
	return w.uniform(k, tensor.IntScalar(1).Bits(k.DType))
}

// emptyPanels returns room for packed panels of the kernels' type.
func (b *buffer) emptyPanels(k *micro.Kernels, depth, cols int) panels {
	data := b.reserve(packedBytes(k, k.DType, depth, cols))
	return panels{data: data, dtype: k.DType, depth: depth, cols: cols, packed: true}
}

// pack returns a packed copy of m, in the kernels' type.
func (b *buffer) pack(k *micro.Kernels, m micro.Matrix, depth, cols int, paired bool) panels {
	p := b.emptyPanels(k, depth, cols)
	p.paired = paired
	rows := depth
	if m.Col < m.Row && cols > k.Width {
		rows = 16 // across all panels, so as to read the source in order
	}
	for row := 0; row < depth; row += rows {
		for col := 0; col < cols; col += k.Width {
			fillPanel(p.at(k, row, col), m.From(row, col), min(rows, depth-row), min(k.Width, cols-col), paired)
		}
	}
	return p
}

// pairsOf returns a matrix of bfloat16 as one of half as many rows, for [micro.Pair].
func pairsOf(m micro.Matrix) micro.Matrix {
	m.DType, m.Row = tensor.Float32, 2*m.Row
	return m
}

// fillPanel copies a narrow matrix, which if paired is a result of pairsOf.
func fillPanel(to, from micro.Matrix, depth, cols int, paired bool) {
	const streams = 16 // that the hardware can prefetch at once
	transfer, width := micro.Copy, cols
	if paired {
		transfer = micro.Pair
	}
	if from.Col > from.Row && depth > 64 && to.DType == from.DType {
		width = streams
	}
	for col := 0; col < cols; col += width {
		transfer(to.From(0, col), from.From(0, col), depth, min(width, cols-col))
	}
}

func (p *panels) format() micro.Format {
	if p.paired {
		return micro.Pairs
	}
	return micro.FormatOf(p.dtype)
}

// at returns the panel that starts at a column, from one of its rows on.
func (p *panels) at(k *micro.Kernels, row, col int) micro.Matrix {
	size := p.dtype.Size()
	stride, start := p.stride, col*size
	if p.packed {
		stride, start = min(k.Width, (p.cols-col+k.Lanes-1)&-k.Lanes)*size, start*p.depth
	} else if p.uniform {
		start = 0
	}
	return micro.Matrix{Data: unsafe.Add(p.data, start+row*stride), DType: p.dtype, Row: stride, Col: size}
}
