// Package pointwise runs pointwise programs on the CPU.
package pointwise

import (
	"slices"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// Run runs a job, on several threads if it is large.
func Run(job *backend.Pointwise) error { return job.Interpret(hostmem.Bytes) }

// Copy copies src to dst, which has the same length and does not overlap it.
func Copy(dst, src []byte) {
	const chunk = 128 << 10
	if len(src) < 2*chunk {
		copy(dst, src)
		return
	}
	parallel.Run(parallel.Width(), (len(src)+chunk-1)/chunk, parallel.Func(func(_, i int) {
		copy(dst[i*chunk:], src[i*chunk:min((i+1)*chunk, len(src))])
	}))
}

// A Tile is a box of unrounded results, waiting for an epilogue.
type Tile struct {
	Data    unsafe.Pointer // the first result
	DType   tensor.DType   // a wide type
	Origin  []int          // the coordinates of the first result in the output
	Sizes   []int          // one for each dimension of the output
	Strides []int          // of Data, in elements
}

// Finish passes a tile through an epilogue, which may be the zero one, into its place in out. It works on the
// calling goroutine. The tile may be that very place, if out has the tile's dtype.
func Finish(e *backend.Epilogue, out *backend.Operand, t *Tile) {
	crop := func(o backend.Operand) backend.Operand {
		for d, stride := range o.Strides {
			o.Offset += t.Origin[d] * stride
		}
		o.Sizes = t.Sizes
		return o
	}
	job := backend.Pointwise{Map: *e, Out: []backend.Operand{crop(*out)}}
	if job.In = slices.Clone(e.In); e.Program == nil {
		job.Program, job.In = expr.Copy(t.DType, out.DType), make([]backend.Operand, 1)
	}
	for i := range job.In {
		job.In[i] = crop(job.In[i])
	}
	block := &tensor.HostBlock{Bytes: unsafe.Slice((*byte)(t.Data), tensor.Span(t.Sizes, t.Strides)*t.DType.Size())}
	job.In[0] = backend.Operand{Block: block, DType: t.DType, Sizes: t.Sizes, Strides: t.Strides}
	_ = job.Interpret(hostmem.Bytes) // an epilogue has no Check
}
