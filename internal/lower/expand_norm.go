package lower

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// Peaks returns the maximum along the last dimension of in, repeated along it.
func (e Engine) Peaks(in backend.Operand) backend.Operand {
	peaks := e.Temp(in.DType.Wide(), in.Sizes[:len(in.Sizes)-1]...)
	e.combine(backend.Max, peaks, in.Sizes, 0, Identity, e.From(in))
	return e.repeated(peaks, in.Sizes)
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
	in, peaks := e.From(job.In), e.From(e.Peaks(job.In))
	sums := e.Temp(job.In.DType.Wide(), sizes[:len(sizes)-1]...)
	e.Total(sums, sizes, 0, expBelowPeak, in, peaks)
	e.Store(softmaxOf, job.Out, in, peaks, e.From(e.repeated(sums, sizes)), Flag(job.Log))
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
	e.Total(mean, in.Sizes, float64(tensor.Numel(in.Sizes[kept:])), f, e.From(in), more)
	return mean
}

// Moments returns the mean and the biased variance of in, over the dimensions from kept on, in the wide type.
func (e Engine) Moments(in backend.Operand, kept int) (mean, variance backend.Operand) {
	mean = e.average(Identity, in, kept, Arg{})
	return mean, e.average(squaredDeviation, in, kept, e.From(e.repeated(mean, in.Sizes)))
}

func (e Engine) expandNorm(job *backend.Norm) {
	var mean, spread backend.Operand // the variance, and then the reciprocal of the deviation
	if job.RMS {
		spread = e.average(squaredDeviation, job.In, job.Kept, Arg{})
	} else {
		mean, spread = e.Moments(job.In, job.Kept)
	}
	e.Store(reciprocalDeviation, spread, e.From(spread), Float(job.Epsilon, spread.DType))
	e.Store(normalized, job.Out, e.From(job.In), e.From(e.repeated(mean, job.In.Sizes)),
		e.From(e.repeated(spread, job.In.Sizes)), e.From(job.Weight), e.From(job.Bias))
	e.storeStatistics(job, mean, spread)
}

// storeStatistics fills the optional outputs of a norm.
func (e Engine) storeStatistics(job *backend.Norm, mean, spread backend.Operand) {
	if job.Rstd.Present() {
		e.Copy(job.Rstd, spread)
	}
	switch {
	case job.Mean.Present() && job.RMS:
		e.Store(Identity, job.Mean, Float(0, job.Mean.DType))
	case job.Mean.Present():
		e.Copy(job.Mean, mean)
	}
}

var (
	// pooledVariance takes the variance and the mean of a part, and the mean of the whole.
	pooledVariance = NewFormula(func(x []expr.Expr) expr.Expr { return x[1].Sub(x[2]).MulAdd(x[1].Sub(x[2]), x[0]) })
	// centreAndScale takes a mean, the reciprocal of a deviation, and optionally a weight.
	centreAndScale = NewFormulas(func(x []expr.Expr) []expr.Expr {
		if x[2].Valid() {
			return []expr.Expr{x[0], x[1].Mul(x[2].Cast(x[1].Type()))}
		}
		return x[:2]
	})
	shiftedScaled = NewFormula(func(x []expr.Expr) expr.Expr {
		if x[3].Valid() {
			return x[0].Sub(x[1]).MulAdd(x[2], x[3].Cast(x[2].Type()))
		}
		return x[0].Sub(x[1]).Mul(x[2])
	})
)

// NormByChannel serves a norm with no epilogue, whose first reduced dimension is channels, which alone have weights.
// It takes the moments of each channel, and pools them. So it reads channels-last memory in order.
func (e Engine) NormByChannel(job *backend.Norm) {
	sizes, wide := job.In.Sizes, job.In.DType.Wide()
	channels, members := sizes[:job.Kept+1], float64(sizes[job.Kept])
	means, variances := e.Moments(job.In, job.Kept+1)
	mean, spread := e.Temp(wide, sizes[:job.Kept]...), e.Temp(wide, sizes[:job.Kept]...)
	e.Total(mean, channels, members, Identity, e.From(means))
	e.Total(spread, channels, members, pooledVariance,
		e.From(variances), e.From(means), e.From(e.repeated(mean, channels)))
	e.Store(reciprocalDeviation, spread, e.From(spread), Float(job.Epsilon, wide))

	weight := job.Weight
	if weight.Present() {
		weight = Restride(weight, channels, weight.Strides[:len(channels)])
	}
	centres, scales := means, variances
	e.MapTo(centreAndScale, []backend.Operand{centres, scales},
		e.From(e.repeated(mean, channels)), e.From(e.repeated(spread, channels)), e.From(weight))
	e.Store(shiftedScaled, job.Out,
		e.From(job.In), e.From(e.repeated(centres, sizes)), e.From(e.repeated(scales, sizes)), e.From(job.Bias))
	e.storeStatistics(job, mean, spread)
}
