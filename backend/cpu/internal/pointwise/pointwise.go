// Package pointwise runs pointwise programs on the CPU.
//
// A job is divided into blocks of rows and columns whose values fit in the first cache, and the program is
// compiled, once for each arrangement of its operands, into steps that each compute one value for a whole block.
// A value that does not vary along rows or along columns is computed only for those that it varies along.
package pointwise

import (
	"sync"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// itemsPerThread is how finely a job is divided, so that threads finish together.
const itemsPerThread = 16

// StreamFrom is the size in bytes from which an output is written past the cache.
var StreamFrom = 24 << 20

// Run runs a job, on several threads if it is large.
func Run(job *backend.Pointwise) error {
	if s := programOf(job.Program).single; s != nil && s.run(job) {
		return nil
	}
	out := &job.Out[0]
	var w walk
	w.choose(out.Sizes, out, job.In)
	n := tensor.Numel(out.Sizes)
	streaming := n*out.DType.Size() >= StreamFrom && streamable(job, &w)
	m, axes := bind(job, &w.Grid, streaming), w.Grid
	blocks := w.divide(m.Block())
	m.Start(job.Params, w.Rows*w.Cols)

	var faults expr.Fault
	if threads := min(parallel.Threads(n*m.Cost(), parallel.Grain), blocks); threads > 1 || streaming {
		t := tasks.Get().(*task)
		t.job, t.walk, t.axes, t.streaming = job, w, axes, streaming
		t.blocks, t.items = blocks, min(blocks, threads*itemsPerThread)
		faults = t.run(m, threads)
		tasks.Put(t)
	} else {
		w.run(m, 0, blocks)
		faults = m.Free()
	}
	if faults != 0 {
		return faults
	}
	return nil
}

// streamable reports whether the first output is written in long runs, and is not in the cache for being read.
func streamable(job *backend.Pointwise, w *walk) bool {
	out := &job.Out[0]
	for i := range job.In {
		if job.In[i].Block == out.Block {
			return false
		}
	}
	return out.Strides[w.Col] == 1 && (w.Cols >= longRow || w.tiled || out.IsContiguous())
}

func bind(job *backend.Pointwise, g *block.Grid, streaming bool) *Machine {
	m := NewMachine(g)
	for i := range job.In {
		m.Add(&job.In[i])
	}
	for i := range job.Out {
		m.Add(&job.Out[i])
	}
	if streaming {
		m.layouts[len(job.In)] |= streamed
	}
	m.Compile(job.Program, 0)
	return m
}

// A task is a job that is shared among threads.
type task struct {
	job           *backend.Pointwise
	walk          walk
	axes          block.Grid // the walk before it was divided
	streaming     bool
	blocks, items int
	machines      []*Machine // by seat
}

var tasks = sync.Pool{New: func() any { return new(task) }}

func (t *task) run(first *Machine, threads int) (faults expr.Fault) {
	t.machines = append(append(t.machines[:0], first), make([]*Machine, threads-1)...)
	parallel.Run(threads, t.items, t)
	for _, m := range t.machines {
		if m != nil {
			faults |= m.Free()
		}
	}
	t.job = nil
	return faults
}

// Do implements [parallel.Task].
func (t *task) Do(seat, item int) {
	m := t.machines[seat]
	if m == nil {
		m = bind(t.job, &t.axes, t.streaming)
		m.Start(t.job.Params, t.walk.Rows*t.walk.Cols)
		t.machines[seat] = m
	}
	first := item * t.blocks / t.items
	t.walk.run(m, first, (item+1)*t.blocks/t.items-first)
	if t.streaming {
		vec.Fence()
	}
}

// Copy copies src to dst, which has the same length and does not overlap it.
func Copy(dst, src []byte) {
	if len(src)*moveCost < 2*parallel.Grain {
		copy(dst, src)
		return
	}
	sizes, strides := []int{len(src)}, []int{1}
	operand := func(bytes []byte) []backend.Operand {
		return []backend.Operand{{Block: &tensor.HostBlock{Bytes: bytes}, DType: tensor.Uint8, Sizes: sizes, Strides: strides}}
	}
	copying := backend.Map{Program: expr.Copy(tensor.Uint8, tensor.Uint8), In: operand(src)}
	_ = Run(&backend.Pointwise{Map: copying, Out: operand(dst)}) // a copy has no Check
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
	var w walk
	w.choose(t.Sizes, out, []backend.Operand{{DType: t.DType, Strides: t.Strides}})
	m, program := NewMachine(&w.Grid), e.Program
	m.addTile(t)
	if program == nil {
		program = expr.Copy(t.DType, out.DType)
	}
	for i := 1; i < len(e.In); i++ {
		m.addBox(&e.In[i], t.Origin)
	}
	m.addBox(out, t.Origin)
	m.Compile(program, 0)
	blocks := w.divide(m.Block())
	m.Start(e.Params, w.Rows*w.Cols)
	w.run(m, 0, blocks)
	m.Free()
}
