package pointwise

import (
	"sync"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
)

// A single is a program that is one kernel. On one run of memory it needs no machine.
type single struct {
	kernel vec.Kernel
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
	s := &single{kernel: only.kernel}
	if dtype := p.slots[only.dst].dtype; only.action == move {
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
	if len(out.Sizes) != 1 || out.Strides[0] != 1 || out.Sizes[0] >= streamFrom/out.DType.Size() {
		return false
	}
	if n := out.Sizes[0]; parallel.Worthwhile(n, n*s.kernel.Cost()) {
		return s.share(job, n, limit)
	}
	var c call
	if !s.bind(&c, job) {
		return false
	}
	s.kernel.Apply(&c.operands, out.Sizes[0], int(c.uniform))
	return true
}

// bind fills in the operands of a call, and reports whether all were runs or single elements.
func (s *single) bind(c *call, job *backend.Pointwise) bool {
	c.operands[0] = hostmem.Address(&job.Out[0])
	for i, arg := range s.args {
		if arg.scalar != nil {
			c.words[i] = arg.scalar.value(job.Params)
			c.operands[1+i], c.uniform = vec.OnStack(&c.words[i]), c.uniform|1<<i
			continue
		}
		in := &job.In[arg.input]
		stride := in.Strides[0]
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
	ok := s.bind(c, job)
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
