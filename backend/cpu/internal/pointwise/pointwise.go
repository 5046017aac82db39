// Package pointwise runs pointwise programs on the CPU.
//
// A job is divided into blocks of rows and columns whose values fit in the first cache, and the program is
// compiled, once for each arrangement of its operands, into steps that each compute one value for a whole block.
// A value that does not vary along rows or along columns is computed only for those that it varies along.
package pointwise

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// streamFrom is the size in bytes from which an output is written past the cache.
var streamFrom = 32 << 20

// Run runs a job, on several threads if it is large.
func Run(job *backend.Pointwise, limit parallel.Limit) error {
	p := programOf(job.Program)
	if p.single != nil && p.single.run(job, limit) {
		return nil
	}
	var t task
	t.job, t.program = job, p
	out := &job.Out[0]
	t.choose(out.Sizes, out, job.In)
	n := tensor.Numel(out.Sizes)
	t.streaming = n*out.DType.Size() >= streamFrom && streamable(job, &t.walk)
	t.axes = axesOf(&t.Grid)
	m := t.bind()
	if m.plan.byColumn >= deepFrom && t.deepen() {
		m.Free()
		t.axes = axesOf(&t.Grid)
		m = t.bind()
	}
	t.blocks = t.divide(m.Block())

	var faults expr.Fault
	if t.blocks > 1 && parallel.Worthwhile(t.blocks, n*m.Cost()) {
		cost := n * m.Cost()
		m.Free()
		faults = t.share(cost, limit)
	} else {
		faults = t.run(m, 0, t.blocks)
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
	return vec.CanStream() && out.Strides[w.Col] == 1 && (w.Cols >= longRow || w.tiled || out.IsContiguous())
}

// A task is a job, and how to divide it.
type task struct {
	job     *backend.Pointwise
	program *program
	walk
	axes      axes // of the walk before it was divided
	streaming bool
	blocks    int
}

func (t *task) bind() *Machine {
	m, job := newMachine(t.axes), t.job
	for i := range job.In {
		m.Add(&job.In[i])
	}
	for i := range job.Out {
		m.Add(&job.Out[i])
	}
	if t.streaming {
		m.layouts[len(job.In)] |= streamed
	}
	m.compile(t.program, 0)
	return m
}

// run evaluates some blocks, and frees m.
func (t *task) run(m *Machine, first, end int) expr.Fault {
	m.Start(t.job.Params, t.Rows*t.Cols)
	if t.evaluate(m, first, end); t.streaming {
		vec.Fence()
	}
	faults := m.Faults()
	m.Free()
	return faults
}

// A sharedTask is a task that threads work on.
type sharedTask struct {
	task
	pieces int
	faults atomic.Uint32
}

var sharedTasks = sync.Pool{New: func() any { return new(sharedTask) }}

func (t *task) share(cost int, limit parallel.Limit) expr.Fault {
	s := sharedTasks.Get().(*sharedTask)
	defer sharedTasks.Put(s)
	threads, pieces := limit.Divide(t.blocks, cost)
	s.task, s.pieces = *t, pieces
	parallel.Run(threads, pieces, s)
	s.job = nil
	return expr.Fault(s.faults.Swap(0))
}

// Do implements [parallel.Task].
func (s *sharedTask) Do(_, piece int) {
	if faults := s.run(s.bind(), piece*s.blocks/s.pieces, (piece+1)*s.blocks/s.pieces); faults != 0 {
		s.faults.Or(uint32(faults))
	}
}

// Copy copies src to dst, which has the same length and does not overlap it.
func Copy(dst, src []byte, limit parallel.Limit) {
	if len(src)*moveCost < 2*parallel.Grain {
		copy(dst, src)
		return
	}
	sizes, strides := []int{len(src)}, []int{1}
	operand := func(bytes []byte) []backend.Operand {
		memory := &tensor.HostBlock{Bytes: bytes}
		return []backend.Operand{{Block: memory, DType: tensor.Uint8, Sizes: sizes, Strides: strides}}
	}
	copying := backend.Map{Program: expr.Copy(tensor.Uint8, tensor.Uint8), In: operand(src)}
	_ = Run(&backend.Pointwise{Map: copying, Out: operand(dst)}, limit) // a copy has no Check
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
	w.evaluate(m, 0, blocks)
	m.Free()
}
