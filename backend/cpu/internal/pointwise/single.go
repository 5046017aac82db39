package pointwise

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
)

// A single is a program that is one kernel. On a small run of memory it needs no machine.
type single struct {
	kernel vec.Kernel
	args   []singleArg
	limit  int // the most elements that are not worth a second thread
}

// A singleArg is an input or else a scalar.
type singleArg struct {
	input  int
	scalar *scalarSource
}

// newSingle returns the single that does the work of a plan for contiguous operands, or nil.
func newSingle(p *plan) *single {
	if len(p.steps) != 1 || !(p.steps[0].action == runKernel || p.steps[0].action == move) {
		return nil
	}
	only := &p.steps[0]
	s := &single{kernel: only.kernel}
	if dtype := p.slots[only.dst].dtype; only.action == move {
		s.kernel = vec.Cast(dtype, dtype)
	}
	s.limit = 2 * parallel.Grain / s.kernel.Cost()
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

// run runs a job, and reports whether it could.
func (s *single) run(job *backend.Pointwise) bool {
	out := &job.Out[0]
	if len(out.Sizes) != 1 || out.Sizes[0] > s.limit || out.Strides[0] != 1 {
		return false
	}
	var (
		args    [3]unsafe.Pointer
		words   [3]uint64
		uniform int
	)
	for i, arg := range s.args {
		if arg.scalar != nil {
			words[i] = arg.scalar.value(job.Params)
			args[i], uniform = onStack(&words[i]), uniform|1<<i
			continue
		}
		in := &job.In[arg.input]
		stride := in.Strides[0]
		if uint(stride) > 1 {
			return false
		}
		args[i], uniform = hostmem.Address(in), uniform|(1-stride)<<i
	}
	s.kernel.Run(hostmem.Address(out), args[0], args[1], args[2], out.Sizes[0], uniform)
	return true
}

// onStack hides p from escape analysis, which cannot see that a kernel does not keep its arguments.
func onStack(p *uint64) unsafe.Pointer {
	address := uintptr(unsafe.Pointer(p))
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
