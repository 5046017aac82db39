package lower

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// simplify serves a job that the device declined, and may change it.
func (e Engine) simplify(job backend.Job) {
	served := e.copyBytes(job) || e.dropEpilogue(job) || e.viaContiguous(job, e.distinct) ||
		e.split(job) || e.expand(job) || e.viaRepeated(job)
	if !served {
		e.onCPU(job)
	}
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

// distinct returns o with each dimension along which it only repeats cut to one element.
func (e Engine) distinct(o backend.Operand) backend.Operand {
	o.Sizes = e.List(o.Sizes...)
	for d, stride := range o.Strides {
		if stride == 0 {
			o.Sizes[d] = 1
		}
	}
	return o
}

// viaRepeated is viaContiguous with every repetition of a broadcast operand written out. It is for
// devices that take nothing else, and refuses to make a copy that is larger than any of the job's tensors.
func (e Engine) viaRepeated(job backend.Job) bool {
	read, written := job.Operands(nil, nil)
	largest, repeated := 0, 0
	for _, o := range append(read, written...) {
		if o.Present() && !o.Packed && o.Window == 0 {
			n := tensor.Numel(e.distinct(*o).Sizes)
			if largest = max(largest, n); n < tensor.Numel(o.Sizes) {
				repeated = max(repeated, tensor.Numel(o.Sizes))
			}
		}
	}
	return repeated > 0 && repeated <= largest &&
		e.viaContiguous(job, func(o backend.Operand) backend.Operand { return o })
}

// viaContiguous offers the job again over contiguous copies of
// some part of each operand, if the device makes those itself. It broadcasts each copy to the whole.
func (e Engine) viaContiguous(job backend.Job, part func(backend.Operand) backend.Operand) bool {
	if j, ok := job.(*backend.Pointwise); ok && j.Program.IsCopy() {
		return false
	}
	if !e.has(backend.HasPointwise) || !e.has(backend.PrimitiveOf(job)) {
		return false
	}
	dense := func(o *backend.Operand) bool {
		return !o.Present() || o.Packed || o.Window > 0 || tensor.IsContiguous(part(*o).Sizes, o.Strides)
	}
	e.operands, e.written = job.Operands(e.operands[:0], e.written[:0])
	if len(slices.DeleteFunc(e.operands, dense))+len(slices.DeleteFunc(e.written, dense)) == 0 {
		return false
	}
	job = backend.Clone(job)
	read, written := job.Operands(nil, nil)
	for _, o := range slices.DeleteFunc(read, dense) {
		source := part(*o)
		copied := e.Temp(o.DType, source.Sizes...)
		if !e.attempt(copyJob(copied, source)) {
			return false
		}
		*o = e.Expand(copied, o.Sizes)
	}
	var back []backend.Job
	for _, o := range slices.DeleteFunc(written, dense) {
		copied := e.Temp(o.DType, o.Sizes...)
		back = append(back, copyJob(*o, copied))
		*o = copied
	}
	if !e.attempt(job) {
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
