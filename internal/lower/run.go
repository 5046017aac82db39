package lower

import (
	"errors"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// Run runs job by whatever means the device allows. It works on a copy, so the job may be on the caller's stack.
//
// The job need not have its dimensions merged, and a group of them (kept, reduced, batch) may be
// empty. If an output has no elements nothing happens; otherwise no input may be empty.
func (e Engine) Run(job backend.Job) {
	mark := e.used
	e.runStaged(e.stage(job))
	e.used = mark
}

// RunThen is like [Engine.Run] for a MatMul or a Conv, with f as its epilogue. The formula's first value is the
// job's result, in its wide type, and args are the others. They broadcast to the output, or are [Arg.Strided].
func (e Engine) RunThen(job backend.Job, f *Formula, args ...Arg) {
	mark, staged := e.used, e.stage(job)
	epilogue, out := Finish(staged)
	result := backend.Operand{DType: out.DType.Wide(), Sizes: out.Sizes}
	args = append(append(e.Args(), e.From(result)), args...)
	epilogue.Program = f.program(args, []backend.Operand{{DType: out.DType}})
	e.bind(epilogue, out.Sizes, args)
	epilogue.In[0] = backend.Operand{}
	e.runStaged(staged)
	e.used = mark
}

// jobs has room for a job of each kind. They share the lists, so only one is in use at a time.
type jobs struct {
	pointwise backend.Pointwise
	reduce    backend.Reduce
	scan      backend.Scan
	sort      backend.Sort
	scatter   backend.Scatter
	matMul    backend.MatMul
	conv      backend.Conv
	pooling   backend.Pool
	softmax   backend.Softmax
	norm      backend.Norm
	attention backend.Attention

	// Longer lists come from the heap.
	inputs  [20]backend.Operand
	outputs [4]backend.Operand
	params  [20]tensor.Scalar
}

func put[J any](room, job *J) *J {
	*room = *job
	return room
}

// stage returns a copy of job whose operands may be changed. It lasts until the next job begins.
func (s *jobs) stage(job backend.Job) (staged backend.Job) {
	var m *backend.Map
	switch job := job.(type) {
	case *backend.Pointwise:
		staged, m = put(&s.pointwise, job), &s.pointwise.Map
		s.pointwise.Out = append(s.outputs[:0], job.Out...)
	case *backend.Reduce:
		staged, m = put(&s.reduce, job), &s.reduce.Map
	case *backend.Scan:
		staged = put(&s.scan, job)
	case *backend.Sort:
		staged = put(&s.sort, job)
	case *backend.Scatter:
		staged = put(&s.scatter, job)
	case *backend.MatMul:
		staged, m = put(&s.matMul, job), &s.matMul.Epilogue
	case *backend.Conv:
		staged, m = put(&s.conv, job), &s.conv.Epilogue
	case *backend.Pool:
		staged = put(&s.pooling, job)
	case *backend.Softmax:
		staged = put(&s.softmax, job)
	case *backend.Norm:
		staged, m = put(&s.norm, job), &s.norm.Epilogue
	case *backend.Attention:
		staged = put(&s.attention, job)
	}
	if m != nil && m.In != nil {
		m.In = append(s.inputs[:0], m.In...)
	}
	return staged
}

// runStaged is Run for a job that is staged already.
func (e Engine) runStaged(job backend.Job) {
	if !e.attempt(job) {
		e.simplify(backend.Clone(job))
	}
}

// attempt normalizes job in place, and offers it to the device. It reports whether nothing is left to do.
func (e Engine) attempt(job backend.Job) bool {
	e.operands, e.written = job.Operands(e.operands[:0], e.written[:0])
	if tensor.Numel(e.written[0].Sizes) == 0 {
		return true
	}
	e.normalize(job, e.operands, e.written)
	return e.offer(job)
}

// offer hands a normalized job to the device, and reports whether it was taken.
func (e Engine) offer(job backend.Job) bool {
	var err error
	if e.intercept == nil {
		err = backend.Run(e.backend(), job)
	} else {
		err = e.intercept(e.backend(), job)
	}
	if err != nil && errors.Is(err, backend.ErrDeclined) {
		return false
	}
	Check(err)
	return true
}

// Finish returns the epilogue of a job that can have one, and the output that it applies to.
func Finish(job backend.Job) (*backend.Epilogue, *backend.Operand) {
	switch job := job.(type) {
	case *backend.MatMul:
		return &job.Epilogue, &job.Out
	case *backend.Conv:
		return &job.Epilogue, &job.Out
	case *backend.Norm:
		return &job.Epilogue, &job.Out
	}
	return nil, nil
}
