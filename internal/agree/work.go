package agree

import (
	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// Work is the kind of floating-point arithmetic that a call does. The zero Work only moves data, or computes integers.
type Work struct {
	steps     int  // instructions on floats, counting a reduction as several
	adds      bool // with multiplies, they may be fused
	scales    bool
	inexact   bool // correct backends may round differently
	nonlinear bool
	gathers   bool
	fused     bool // a softmax, a norm, an attention, or a kernel that cannot be looked into
	sums      int  // reductions by sum, matrix products, convolutions
	moments   bool // a norm's mean, which over an infinity is NaN by some algorithms and infinite by others
	products  bool
	signless  bool // a zero may have either sign

	coarsest tensor.DType // the least precise float that anything is rounded to
}

// Accumulates reports whether the order of the call's operations is left to the backend.
func (w *Work) Accumulates() bool { return w.sums > 0 || w.products || w.fused }

// Multiplies reports whether it takes a product along a dimension, which overflows sooner in some orders than others.
func (w *Work) Multiplies() bool { return w.products }

// Exact reports whether the backend contract fixes every bit of the results.
func (w *Work) Exact() bool { return !w.amplifies() && !w.inexact && !w.signless }

// amplifies reports whether a value that correct backends round differently is computed with further.
func (w *Work) amplifies() bool {
	return w.Accumulates() || w.steps > 1 && (w.inexact || w.adds && w.scales)
}

// isChain reports whether there is arithmetic around a reduction or an interpolation.
func (w *Work) isChain() bool {
	return w.fused || w.products || w.sums > 0 && w.nonlinear || w.gathers && w.adds && w.scales
}

// watch makes w follow the calls of s.
func (w *Work) watch(s *aten.Scope) {
	s.Use(lower.Intercept(func(d backend.Device, job backend.Job) error {
		w.addJob(job)
		return backend.Run(d, job)
	}))
	s.Use(func(c *dispatch.Call) error {
		if route := c.Op.Route(tensor.CPU.Key); len(route) > 0 && route[0].Slot == dispatch.Native {
			w.fused = true
		}
		return c.Proceed()
	})
}

func (w *Work) addJob(job backend.Job) {
	read, written := job.Operands(nil, nil)
	for _, o := range written {
		w.roundsTo(o.DType)
	}
	if epilogue, _ := lower.Finish(job); epilogue != nil && epilogue.Program != nil {
		w.addProgram(epilogue.Program)
	}
	combine := func(op backend.Combiner, dtype tensor.DType) {
		switch {
		case !dtype.IsFloat() || op == backend.Replace:
		case op == backend.Sum:
			w.sums++
		case op == backend.Prod:
			w.products = true
		default:
			w.signless = true
		}
	}
	switch job := job.(type) {
	case *backend.Pointwise:
		w.addProgram(job.Program)
	case *backend.Reduce:
		w.addProgram(job.Program)
		combine(job.Op, job.Program.Outputs[0].DType)
	case *backend.Scan:
		combine(job.Op, job.In.DType)
	case *backend.Scatter:
		combine(job.Op, job.In.DType)
	case *backend.Pool:
		if job.Max {
			combine(backend.Max, job.In.DType)
		} else {
			combine(backend.Sum, job.In.DType)
		}
	case *backend.MatMul:
		combine(backend.Sum, job.A.DType)
	case *backend.Conv:
		combine(backend.Sum, job.In.DType)
	case *backend.Sort:
	default:
		w.fused, w.moments = true, w.moments || backend.PrimitiveOf(job) == backend.HasNorm
		w.roundsTo(read[0].DType.Wide())
	}
}

func (w *Work) addProgram(p *expr.Program) {
	for _, in := range p.Code {
		if !in.Type.IsFloat() {
			continue
		}
		switch in.Op {
		case expr.Load, expr.Param, expr.Const, expr.Check, expr.Select:
			continue
		case expr.Cast:
			w.roundsTo(tensor.DType(in.Imm))
			continue
		case expr.Gather:
			w.gathers = true
			continue
		case expr.Add, expr.Sub:
			w.adds = true
		case expr.Mul:
			w.scales = true
		case expr.MulAdd:
			w.adds, w.scales = true, true
			w.steps++
		case expr.Min, expr.Max:
			w.signless = true
		case expr.Div, expr.Sqrt:
			w.nonlinear = true
		default:
			if in.Op >= expr.Exp || in.Op == expr.Pow {
				w.inexact, w.nonlinear = true, true
			}
		}
		w.steps++
		w.roundsTo(in.Type)
	}
}

func (w *Work) roundsTo(dtype tensor.DType) {
	if dtype.IsFloat() && (w.coarsest == 0 || floats[dtype].epsilon > floats[w.coarsest].epsilon) {
		w.coarsest = dtype
	}
}
