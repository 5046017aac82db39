package pointwise

import (
	"sync"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
)

// A single is a program that is one kernel. On one run of memory, or on a few rows, it needs no machine.
type single struct {
	kernel vec.Kernel
	copies bool
	args   []singleArg
}

// A singleArg is an input or else a scalar.
type singleArg struct {
	input  int
	scalar *scalarSource
}

// newSingle returns the single that does the work of a plan for contiguous operands, or nil.
func newSingle(p *plan) *single {
	if len(p.steps) != 1 || p.steps[0].action != runKernel && p.steps[0].action != move {
		return nil
	}
	only := &p.steps[0]
	s := &single{kernel: only.kernel, copies: only.action == move}
	if dtype := p.slots[only.dst].dtype; s.copies {
		s.kernel = vec.Cast(dtype, dtype)
	}
	for _, slot := range only.args[:only.arity] {
		arg := singleArg{input: slot}
		for i := range p.scalars {
			if p.scalars[i].slot == slot {
				arg.scalar = &p.scalars[i]
			}
		}
		s.args = append(s.args, arg)
	}
	return s
}

// A call is a kernel with its operands.
type call struct {
	kernel             *vec.Kernel
	operands           vec.Operands
	n, uniform, pieces int32
	words              [vec.MaxArgs]uint64 // the memory of scalars
}

// run runs a job, and reports whether it could.
func (s *single) run(job *backend.Pointwise, limit parallel.Limit) bool {
	out := &job.Out[0]
	n := out.Sizes[0]
	switch {
	case len(out.Sizes) == 2:
		return n*out.Sizes[1] <= maxBlock && s.runRows(job)
	case len(out.Sizes) != 1 || out.Strides[0] != 1:
		return false
	case parallel.Worthwhile(n, n*s.kernel.Cost()):
		return n < streamFrom/out.DType.Size() && s.share(job, n, limit)
	}
	var c call
	if !s.bind(&c, job, 0) {
		return false
	}
	s.kernel.Apply(&c.operands, n, int(c.uniform))
	return true
}

// fewRows is how many calls of a kernel take as long as setting up a machine.
const fewRows = 16

// runRows is run for a small matrix.
func (s *single) runRows(job *backend.Pointwise) bool {
	out := &job.Out[0]
	rows, cols := out.Sizes[0], out.Sizes[1]
	if s.copies && s.args[0].scalar == nil {
		vec.Move(planeOf(out), planeOf(&job.In[s.args[0].input]), out.DType.Size(), rows, cols)
		return true
	}
	var c call
	if rows > fewRows || out.Strides[1] != 1 || parallel.Worthwhile(rows, rows*cols*s.kernel.Cost()) ||
		!s.bind(&c, job, 1) {
		return false
	}
	var strides [len(c.operands)]int
	strides[0] = out.Strides[0]
	for i, arg := range s.args {
		if arg.scalar == nil {
			strides[1+i] = job.In[arg.input].Strides[0]
		}
	}
	s.kernel.ApplyRows(&c.operands, &strides, rows, cols, int(c.uniform))
	return true
}

func planeOf(matrix *backend.Operand) vec.Plane {
	return vec.Plane{At: hostmem.Address(matrix), Row: matrix.Strides[0], Col: matrix.Strides[1]}
}

// bind fills in the operands of a call, and reports whether all were runs along a dimension, or single elements.
func (s *single) bind(c *call, job *backend.Pointwise, dim int) bool {
	c.operands[0] = hostmem.Address(&job.Out[0])
	for i, arg := range s.args {
		if arg.scalar != nil {
			c.words[i] = arg.scalar.value(job.Params)
			c.operands[1+i], c.uniform = vec.OnStack(&c.words[i]), c.uniform|1<<i
			continue
		}
		in := &job.In[arg.input]
		stride := in.Strides[dim]
		if uint(stride) > 1 {
			return false
		}
		c.operands[1+i], c.uniform = hostmem.Address(in), c.uniform|int32(1-stride)<<i
	}
	return true
}

// runLength returns the elements in each call of a kernel, when threads share n.
func runLength(n int) int { return min(max(n>>4&-1024, 1024), 16<<10) }

var calls = sync.Pool{New: func() any { return new(call) }}

func (s *single) share(job *backend.Pointwise, n int, limit parallel.Limit) bool {
	c := calls.Get().(*call)
	ok := s.bind(c, job, 0)
	if ok {
		threads, pieces := limit.Divide(block.Parts(n, runLength(n)), n*s.kernel.Cost())
		c.kernel, c.n, c.pieces = &s.kernel, int32(n), int32(pieces)
		parallel.Run(threads, pieces, c)
	}
	*c = call{}
	calls.Put(c)
	return ok
}

// Do implements [parallel.Task]. The kernel gets the same runs however many pieces there are.
func (c *call) Do(_, piece int) {
	n, length := int(c.n), runLength(int(c.n))
	runs, pieces := block.Parts(n, length), int(c.pieces)
	for run := piece * runs / pieces; run < (piece+1)*runs/pieces; run++ {
		c.kernel.ApplyFrom(&c.operands, run*length, min(length, n-run*length), int(c.uniform))
	}
}
