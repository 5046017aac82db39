package reduce

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A gathered sum has at most maxTerms, which are added one after another, in blocks of at most maxFeatures columns.
const maxTerms, maxFeatures = 256, 512

// A gathered is a sum of rows that lie anywhere in a table, each perhaps times a weight, as
// in a bag of embeddings. It reads them in place, where a machine would first copy them.
type gathered struct {
	table, offsets *backend.Operand
	weights        *backend.Operand // or nil
	sum            vec.RowSum
}

// gatheredOf returns a job as a gathered sum whose rows run along a kept dimension, or nil if it is none.
func gatheredOf(job *backend.Reduce, col int) *gathered {
	p, depth := job.Program, job.Kept
	if job.Op != backend.Sum || len(p.Code) > 4 || p.Outputs[0].DType != tensor.Float32 ||
		len(job.In[0].Sizes) != depth+1 || job.In[0].Sizes[depth] > maxTerms {
		return nil
	}
	var g gathered
	term, weightStride := p.Code[p.Outputs[0].Value], 0
	if term.Op == expr.Mul {
		weight := p.Code[term.Args[1]]
		if term = p.Code[term.Args[0]]; weight.Op != expr.Load {
			return nil
		}
		g.weights = &job.In[weight.Imm]
		weightStride = g.weights.Strides[depth]
	}
	offset := p.Code[term.Args[0]]
	if term.Op != expr.Gather || offset.Op != expr.Load {
		return nil
	}
	g.table, g.offsets = &job.In[term.Imm], &job.In[offset.Imm]
	if g.table.Strides[col] != 1 || g.table.Strides[depth] != 0 ||
		g.offsets.Strides[col] != 0 || g.offsets.DType != tensor.Int64 ||
		g.weights != nil && (g.weights.Strides[col] != 0 || g.weights.DType != g.table.DType) {
		return nil
	}
	var ok bool
	if g.sum, ok = vec.NewRowSum(g.table.DType, g.table.Sizes[depth], g.offsets.Strides[depth], weightStride); !ok {
		return nil
	}
	return new(g)
}

// addGathered makes the totals those of the layered group at coords, and reports whether it could.
func (t *totals) addGathered(r *reduction, coords []int) bool {
	g, row := r.gathered, r.grid.Row
	rows, cols := r.grid.Shape(coords)
	planeOf := func(o *backend.Operand) vec.Plane {
		first := unsafe.Add(hostmem.Address(o), block.Position(coords, o.Strides)*o.DType.Size())
		return vec.Plane{At: first, Row: block.Stride(o.Strides, row)}
	}
	offsets, weights, size := planeOf(g.offsets), vec.Plane{At: unsafe.Pointer(&t.scalar)}, g.table.DType.Size()
	if t.scalar = tensor.IntScalar(1).Bits(g.table.DType); g.weights != nil {
		weights = planeOf(g.weights)
	}
	table := vec.Window{At: hostmem.Address(g.table), Len: g.table.Window}
	table.First = block.Position(coords, g.table.Strides)
	t.n, t.dtype = rows*cols, tensor.Float32
	for i := range rows {
		sums, ahead := unsafe.Add(t.values, i*cols*t.dtype.Size()), min(rows-1-i, 1)*offsets.Row
		if !g.sum.Run(sums, table, offsets.RowAt(i, tensor.Int64.Size()), weights.RowAt(i, size), cols, ahead) {
			return false
		}
		table.First += block.Stride(g.table.Strides, row)
	}
	return true
}
