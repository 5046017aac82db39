package lower

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// Peaks returns the maximum along the last dimension of in, repeated along it.
func (e Engine) Peaks(in backend.Operand) backend.Operand {
	peaks := e.Temp(in.DType.Wide(), in.Sizes[:len(in.Sizes)-1]...)
	e.combine(backend.Max, peaks, in.Sizes, 0, Identity, From(in))
	return repeated(peaks, in.Sizes)
}

var (
	expBelowPeak = NewFormula(func(x []expr.Expr) expr.Expr { return x[0].Sub(x[1]).Exp() })
	softmaxOf    = NewFormula(func(x []expr.Expr) expr.Expr {
		shifted, sum := x[0].Sub(x[1]), x[2]
		if FlagOf(x[3]) {
			return shifted.Sub(sum.Log())
		}
		return shifted.Exp().Div(sum)
	})
)

func (e Engine) expandSoftmax(job *backend.Softmax) {
	sizes := job.In.Sizes
	in, peaks := From(job.In), From(e.Peaks(job.In))
	sums := e.Temp(job.In.DType.Wide(), sizes[:len(sizes)-1]...)
	e.Total(sums, sizes, 0, expBelowPeak, in, peaks)
	e.store(softmaxOf, job.Out, in, peaks, From(repeated(sums, sizes)), Flag(job.Log))
}

// centered returns x less its mean, if there is one.
func centered(x, mean expr.Expr) expr.Expr {
	if !mean.Valid() {
		return x
	}
	return x.Sub(mean)
}

var (
	squaredDeviation = NewFormula(func(x []expr.Expr) expr.Expr {
		deviation := centered(x[0], x[1])
		return deviation.Mul(deviation)
	})
	reciprocalDeviation = NewFormula(func(x []expr.Expr) expr.Expr { return x[0].Const(1).Div(x[0].Add(x[1]).Sqrt()) })
	normalized          = NewFormula(func(x []expr.Expr) expr.Expr {
		y, weight, bias := centered(x[0], x[1]).Mul(x[2]), x[3], x[4]
		if weight.Valid() {
			y = y.Mul(weight.Cast(y.Type()))
		}
		if bias.Valid() {
			y = y.Add(bias.Cast(y.Type()))
		}
		return y
	})
)

// average returns the mean of f of in and more, over the dimensions from kept on, in the wide type.
func (e Engine) average(f *Formula, in backend.Operand, kept int, more Arg) backend.Operand {
	mean := e.Temp(in.DType.Wide(), in.Sizes[:kept]...)
	e.Total(mean, in.Sizes, float64(tensor.Numel(in.Sizes[kept:])), f, From(in), more)
	return mean
}

// Moments returns the mean and the biased variance of in, over the dimensions from kept on, in the wide type.
func (e Engine) Moments(in backend.Operand, kept int) (mean, variance backend.Operand) {
	mean = e.average(Identity, in, kept, Arg{})
	return mean, e.average(squaredDeviation, in, kept, From(repeated(mean, in.Sizes)))
}

func (e Engine) expandNorm(job *backend.Norm) {
	var mean, spread backend.Operand // the variance, and then the reciprocal of the deviation
	if job.RMS {
		spread = e.average(squaredDeviation, job.In, job.Kept, Arg{})
	} else {
		mean, spread = e.Moments(job.In, job.Kept)
	}
	e.store(reciprocalDeviation, spread, From(spread), Float(job.Epsilon, spread.DType))
	e.store(normalized, job.Out, From(job.In), From(repeated(mean, job.In.Sizes)),
		From(repeated(spread, job.In.Sizes)), From(job.Weight), From(job.Bias))
	if job.Rstd.Present() {
		e.Copy(job.Rstd, spread)
	}
	switch {
	case job.Mean.Present() && job.RMS:
		e.store(Identity, job.Mean, Float(0, job.Mean.DType))
	case job.Mean.Present():
		e.Copy(job.Mean, mean)
	}
}
