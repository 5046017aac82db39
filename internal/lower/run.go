package lower

import (
	"errors"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// Run runs job by whatever means the device allows, and leaves job as it found it.
//
// The job need not have its dimensions merged, and a group of them (kept, reduced, batch) may be
// empty. If an output has no elements nothing happens; otherwise no input may be empty.
func (e Engine) Run(job backend.Job) {
	if declined := e.attempt(job); declined != nil {
		e.simplify(declined)
	}
}

// attempt offers job to the device as it is. If that is declined, it returns a normalized copy.
func (e Engine) attempt(job backend.Job) (declined backend.Job) {
	e.operands, e.written = job.Operands(e.operands[:0], e.written[:0])
	read, written := e.operands, e.written
	if tensor.Numel(written[0].Sizes) == 0 {
		return nil
	}
	e.ints, e.saved = e.ints[:0], e.saved[:0]
	e.operands = append(e.operands, written...)
	for _, o := range e.operands {
		e.saved = append(e.saved, *o)
	}
	switch job := job.(type) {
	case *backend.Reduce:
		defer func(kept int) { job.Kept = kept }(job.Kept)
	case *backend.Norm:
		defer func(kept int) { job.Kept = kept }(job.Kept)
	case *backend.Scatter:
		defer func(distinct uint64) { job.Distinct = distinct }(job.Distinct)
	}
	e.normalize(job, read, written)
	if !e.offer(job) {
		declined = backend.Clone(job)
	}
	for i, o := range e.operands {
		*o = e.saved[i]
	}
	return declined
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

// simplify serves a job that the device declined, and may change it.
func (e Engine) simplify(job backend.Job) {
	if e.copyBytes(job) || e.dropEpilogue(job) || e.viaContiguous(job) || e.split(job) || e.expand(job) {
		return
	}
	e.onCPU(job)
}

// copyBytes serves a plain copy of contiguous elements with the device's Copy.
func (e Engine) copyBytes(job backend.Job) bool {
	j, ok := job.(*backend.Pointwise)
	if !ok || !j.Program.IsCopy() || !j.In[0].IsContiguous() || !j.Out[0].IsContiguous() {
		return false
	}
	if src, dst := &j.In[0], &j.Out[0]; !overlap(src, dst) {
		from, n := src.Extent()
		to, _ := dst.Extent()
		Check(e.backend().Copy(dst.Block, to, src.Block, from, n))
	}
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

// dropEpilogue runs a job's epilogue as a job of its own.
func (e Engine) dropEpilogue(job backend.Job) bool {
	epilogue, out := Finish(job)
	if epilogue == nil || epilogue.Program == nil {
		return false
	}
	rest := backend.Pointwise{Map: *epilogue, Out: []backend.Operand{*out}}
	if wide := epilogue.Program.Inputs[0]; out.DType != wide {
		*out = e.Temp(wide, out.Sizes...)
	}
	*epilogue, rest.In[0] = backend.Epilogue{}, *out
	e.Run(job)
	e.Run(&rest)
	return true
}

// viaContiguous offers the job again over contiguous copies of its operands, if the device makes those itself.
func (e Engine) viaContiguous(job backend.Job) bool {
	if j, ok := job.(*backend.Pointwise); ok && j.Program.IsCopy() {
		return false
	}
	if !e.has(backend.HasPointwise) || !e.has(backend.PrimitiveOf(job)) {
		return false
	}
	dense := func(o *backend.Operand) bool { return !o.Present() || o.Packed || o.Window > 0 || o.IsContiguous() }
	e.operands, e.written = job.Operands(e.operands[:0], e.written[:0])
	if len(slices.DeleteFunc(e.operands, dense))+len(slices.DeleteFunc(e.written, dense)) == 0 {
		return false
	}
	job = backend.Clone(job)
	read, written := job.Operands(nil, nil)
	read, written = slices.DeleteFunc(read, dense), slices.DeleteFunc(written, dense)
	for _, o := range read {
		copied := e.Temp(o.DType, o.Sizes...)
		if e.attempt(copyJob(copied, *o)) != nil {
			return false
		}
		*o = copied
	}
	var back []backend.Job
	for _, o := range written {
		copied := e.Temp(o.DType, o.Sizes...)
		back = append(back, copyJob(*o, copied))
		*o = copied
	}
	if e.attempt(job) != nil {
		return false
	}
	for _, j := range back {
		e.Run(j)
	}
	return true
}

func copyJob(dst, src backend.Operand) *backend.Pointwise {
	return &backend.Pointwise{
		Map: backend.Map{Program: expr.Copy(src.DType, dst.DType), In: []backend.Operand{src}},
		Out: []backend.Operand{dst},
	}
}
