package lower

import (
	"slices"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// Map stores f of args in every element of out, converted to its dtype. The arguments may overlap out in any way.
func (e Engine) Map(f *Formula, out *tensor.Tensor, args ...Arg) {
	e.describe(&e.outputs[0], out)
	e.mapTensor(f, out, args)
}

// MapNew is [Engine.Empty] and then [Engine.Map].
func (e Engine) MapNew(f *Formula, dtype tensor.DType, sizes, strides []int, args ...Arg) *tensor.Tensor {
	out := e.create(&e.outputs[0], dtype, sizes, strides)
	e.mapTensor(f, out, args)
	return out
}

// The strides of an operand that runs along a flat job, and of one that stays in place.
var running, staying = []int{1}, []int{0}

// mapTensor fills out, which e.outputs[0] describes. It takes a short cut to what mapJob does in the
// usual case: out is contiguous, and each input is a single element or is laid out like it.
func (e Engine) mapTensor(f *Formula, out *tensor.Tensor, args []Arg) {
	job := &e.pointwise
	if job.Out = e.outputs[:1]; !e.bindFlat(out, args) {
		e.mapJob(f, args)
		return
	}
	job.Program, job.Out[0].Sizes, job.Out[0].Strides = f.program(args, job.Out), e.length[:], running
	if !e.offer(job) {
		e.simplify(backend.Clone(job))
	}
}

// bindFlat sets the inputs and scalars of e.pointwise for a job of one dimension, and reports whether it could.
func (e Engine) bindFlat(out *tensor.Tensor, args []Arg) bool {
	n := out.Numel()
	if n == 0 || !out.IsContiguous() || len(args) > len(e.inputs) {
		return false
	}
	e.length[0] = n
	inputs, params := 0, 0
	for _, a := range args {
		switch a.tag &^ (programMask - kindMask) {
		case paramArg:
			e.params[params] = a.scalar()
			params++
		case inputArg:
			t, o := (*tensor.Tensor)(a.source), &e.inputs[inputs]
			inputs++
			switch numel := t.Numel(); {
			case t != out && t.SharesStorage(out):
				return false
			case numel == n && t.IsContiguous():
				o.Strides = running
			case numel == 1:
				o.Strides = staying
			default:
				return false
			}
			o.Sizes = e.length[:]
			e.locate(o, t)
		case 0, constArg:
		default:
			return false
		}
	}
	e.pointwise.In, e.pointwise.Params = e.inputs[:inputs], e.params[:params]
	return true
}

// MapTo is like [Engine.Map], with an operand for each of the formula's outputs. They have the same sizes.
func (e Engine) MapTo(f *Formula, outs []backend.Operand, args ...Arg) {
	e.pointwise.Out = append(e.outputs[:0], outs...)
	e.mapJob(f, args)
}

// Store is like [Engine.Map], for an operand.
func (e Engine) Store(f *Formula, out backend.Operand, args ...Arg) {
	e.outputs[0], e.pointwise.Out = out, e.outputs[:1]
	e.mapJob(f, args)
}

// Copy converts src, broadcast, into dst.
func (e Engine) Copy(dst, src backend.Operand) { e.Store(Identity, dst, At(&src)) }

// mapJob completes and runs e.pointwise, whose outputs are set.
func (e Engine) mapJob(f *Formula, args []Arg) {
	job := &e.pointwise
	sizes := job.Out[0].Sizes
	if tensor.Numel(sizes) == 0 {
		return
	}
	mark := e.used
	job.Program = f.program(args, job.Out)
	e.bind(&job.Map, sizes, args)

	all := e.operands[:0]
	for i := range job.Out {
		all = append(all, &job.Out[i])
	}
	for i := range job.In {
		in := &job.In[i]
		for _, out := range all[:len(job.Out)] {
			if overlap(in, out) && !coincide(in, out) {
				*in = e.Snapshot(*in)
			}
		}
		all = append(all, in)
	}
	e.operands = all
	e.merge(all, 0, len(sizes), true)
	if !e.offer(job) {
		e.simplify(backend.Clone(job))
	}
	e.used = mark
}

// bind sets m's inputs and scalars. It keeps no pointer from args, which can therefore point into the stack.
func (e Engine) bind(m *backend.Map, sizes []int, args []Arg) {
	m.In, m.Params = slices.Grow(e.inputs[:0], len(m.Program.Inputs))[:len(m.Program.Inputs)], e.params[:0]
	n := 0
	for _, a := range args {
		kind := a.kind()
		if kind == paramArg {
			m.Params = append(m.Params, a.scalar())
		}
		if kind != inputArg && kind != tableArg && kind != indexArg {
			continue
		}
		o := &m.In[n]
		n++
		switch {
		case kind == indexArg:
			*o = backend.Operand{Offset: int(a.bits)}
		case a.tag&fromOperand != 0:
			*o = *(*backend.Operand)(a.source)
		default:
			e.describe(o, (*tensor.Tensor)(a.source))
		}
		if kind == tableArg {
			if o.Window = tensor.Span(o.Sizes, o.Strides); o.Window == 0 {
				*o = e.Temp(o.DType, 1) // no index into an empty table passes its check, and the job needs a window
				o.Window = 1
			}
		}
		if a.strides != nil || kind != inputArg {
			o.Strides = e.List(unsafe.Slice(a.strides, a.tag>>rankShift)...)
		} else if !slices.Equal(o.Sizes, sizes) {
			o.Strides = broadcast(e.take(len(sizes)), o.Sizes, o.Strides)
		}
		o.Sizes = sizes
	}
}
