package lower

import (
	"math/bits"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// A Reduction says how [Engine.Reduce] combines the values of a formula.
type Reduction struct {
	Op      backend.Combiner
	Dims    uint64       // has a bit for each dimension that is combined
	Terms   tensor.DType // what the values are converted to first
	Divisor float64      // if not 0, divides a sum

	// Out has the dimensions that are kept, and may have the others with size 1. Indices is optional, and like Out.
	Out, Indices backend.Operand
}

// Reduce combines the values that f has for args, at each coordinate of the given sizes.
func (e Engine) Reduce(r *Reduction, sizes []int, f *Formula, args ...Arg) {
	mark, job := e.used, &e.reduce
	job.Program = f.program(args, []backend.Operand{{DType: r.Terms}})
	e.bind(&job.Map, e.List(sizes...), args)
	job.Op, job.Divisor, job.Out, job.Indices = r.Op, r.Divisor, r.Out, r.Indices

	all := uint64(1)<<len(sizes) - 1
	kept := all &^ r.Dims
	if job.Kept = bits.OnesCount64(kept); kept != 1<<job.Kept-1 {
		sizes := e.keptFirst(sizes, kept)
		for i := range job.In {
			job.In[i].Sizes, job.In[i].Strides = sizes, e.keptFirst(job.In[i].Strides, kept)
		}
	}
	for _, o := range [...]*backend.Operand{&job.Out, &job.Indices} {
		if len(o.Sizes) > job.Kept {
			o.Sizes, o.Strides = job.In[0].Sizes[:job.Kept], e.keptFirst(o.Strides, kept)[:job.Kept]
		}
	}
	e.runStaged(job)
	e.used = mark
}

// keptFirst returns the values of the dimensions in kept, and then those of the others.
func (e Engine) keptFirst(values []int, kept uint64) []int {
	ordered, front, back := e.take(len(values)), 0, bits.OnesCount64(kept)
	for d, v := range values {
		if kept>>d&1 != 0 {
			ordered[front] = v
			front++
		} else {
			ordered[back] = v
			back++
		}
	}
	return ordered
}

// combine reduces f of args, over the given sizes, into out, which has the first of them.
func (e Engine) combine(op backend.Combiner, out backend.Operand, sizes []int, divisor float64,
	f *Formula, args ...Arg,
) {
	r := Reduction{Op: op, Dims: ^uint64(0) << len(out.Sizes), Terms: out.DType.Wide(), Divisor: divisor, Out: out}
	e.Reduce(&r, sizes, f, args...)
}

// Total sums f of args, over the given sizes, into out, which has the first of them.
// Each sum is divided by divisor, unless that is 0.
func (e Engine) Total(out backend.Operand, sizes []int, divisor float64, f *Formula, args ...Arg) {
	e.combine(backend.Sum, out, sizes, divisor, f, args...)
}
