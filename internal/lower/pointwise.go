package lower

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// Map stores f of args in every element of out, converted to its dtype. The arguments may overlap out in any way.
func (e Engine) Map(f *Formula, out *tensor.Tensor, args ...Arg) {
	job := &e.pointwise
	job.Out = slices.Grow(job.Out[:0], 1)[:1]
	e.describe(&job.Out[0], out)
	e.mapJob(f, args)
}

// MapTo is like [Engine.Map], with an operand for each of the formula's outputs. They have the same sizes.
func (e Engine) MapTo(f *Formula, outs []backend.Operand, args ...Arg) {
	e.pointwise.Out = append(e.pointwise.Out[:0], outs...)
	e.mapJob(f, args)
}

// Copy converts src, broadcast, into dst.
func (e Engine) Copy(dst, src backend.Operand) { e.MapTo(Identity, []backend.Operand{dst}, From(src)) }

// mapJob completes and runs e.pointwise, whose outputs are set.
func (e Engine) mapJob(f *Formula, args []Arg) {
	job := &e.pointwise
	sizes := job.Out[0].Sizes
	if tensor.Numel(sizes) == 0 {
		return
	}
	dtypes := make([]tensor.DType, 0, 4)
	for i := range job.Out {
		dtypes = append(dtypes, job.Out[i].DType)
	}
	e.ints = e.ints[:0]
	job.Program = f.program(args, dtypes)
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
}

// Bind returns f's program with args as its inputs, for a job of the given sizes, such as a
// [backend.Reduce]. The program has one output, of the given dtype.
func (e Engine) Bind(f *Formula, sizes []int, out tensor.DType, args ...Arg) backend.Map {
	m := backend.Map{Program: f.program(args, []tensor.DType{out})}
	e.ints = e.ints[:0]
	e.bind(&m, sizes, args)
	for i := range m.In {
		m.In[i].Strides = slices.Clone(m.In[i].Strides)
	}
	return m
}

// Epilogue is like [Engine.Bind] for the epilogue of a job that writes out. The formula's first
// value is the job's result, which has the wide type of dtype; args are the others.
func (e Engine) Epilogue(f *Formula, dtype tensor.DType, out backend.Operand, args ...Arg) backend.Epilogue {
	result := Arg{kind: inputArg, operand: new(backend.Operand), dtype: dtype.Wide()}
	m := e.Bind(f, out.Sizes, out.DType, append([]Arg{result}, args...)...)
	m.In[0] = backend.Operand{}
	return m
}

// bind sets m's inputs and scalars. Their strides may be scratch memory.
func (e Engine) bind(m *backend.Map, sizes []int, args []Arg) {
	m.In, m.Params = slices.Grow(m.In[:0], len(m.Program.Inputs))[:len(m.Program.Inputs)], m.Params[:0]
	n := 0
	for i := range args {
		a := &args[i]
		if a.kind == paramArg {
			m.Params = append(m.Params, a.scalar)
		}
		if a.kind != inputArg && a.kind != tableArg && a.kind != indexArg {
			continue
		}
		o := &m.In[n]
		n++
		switch {
		case a.tensor != nil:
			e.describe(o, a.tensor)
		case a.operand != nil:
			*o = *a.operand
		default:
			*o = backend.Operand{Offset: int(a.scalar.Int())}
		}
		if a.kind == tableArg {
			if o.Window = tensor.Span(o.Sizes, o.Strides); o.Window == 0 {
				*o = e.Temp(o.DType, 1) // no index into an empty table passes its check, and the job needs a window
				o.Window = 1
			}
		}
		if a.strides != nil || a.kind != inputArg {
			o.Strides = a.strides
		} else if !slices.Equal(o.Sizes, sizes) {
			o.Strides = broadcast(e.take(len(sizes)), o.Sizes, o.Strides)
		}
		o.Sizes = sizes
	}
}
