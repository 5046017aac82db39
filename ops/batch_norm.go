package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A channelNorm is one call of a batch or an instance norm.
type channelNorm struct {
	input, weight, bias     *Tensor
	runningMean, runningVar *Tensor
	momentum, eps           float64
}

// check returns the dtype of the parameters. Without training, the running statistics are required.
func (n *channelNorm) check(training bool) DType {
	checkRank("input", n.input, 2, tensor.MaxRank)
	if (n.runningMean == nil) != (n.runningVar == nil) || !training && n.runningMean == nil {
		failf("running_mean", errArgument, "it and running_var must both be given, or in training both be left out")
	}
	return parameterDType(n.input, sizesOf(n.input)[1:2], n.weight, n.bias, n.runningMean, n.runningVar)
}

// scaleAndShift turns a mean, a variance, eps, and perhaps a weight and a bias, into a factor and a term.
var scaleAndShift = lower.NewFormulas(func(x []Expr) []Expr {
	mean, variance, eps, weight, bias := x[0], x[1], x[2], x[3], x[4]
	scale := inverse(variance.Add(eps).Sqrt())
	if weight.Valid() {
		scale = scale.Mul(weight)
	}
	if !bias.Valid() {
		bias = mean.Const(0)
	}
	return []Expr{scale, bias.Sub(mean.Mul(scale))}
})

var scaledAndShifted = lower.NewFormula(func(x []Expr) Expr { return x[0].MulAdd(x[1], x[2]) })

// apply stores the input, normalized by a mean and a variance for each channel, in out.
// The work for each channel is a job of its own, so that a graph can do it once and fold it into a convolution.
func (n *channelNorm) apply(e lower.Engine, out *Tensor, mean, variance lower.Arg) {
	if out.Numel() == 0 {
		return
	}
	wide, channels := out.DType().Wide(), out.Size(1)
	scale, shift := e.Empty(wide, []int{channels}, nil), e.Empty(wide, []int{channels}, nil)
	e.MapTo(scaleAndShift, []backend.Operand{e.Operand(scale), e.Operand(shift)},
		mean, variance, lower.Float(n.eps, wide), lower.In(n.weight), lower.In(n.bias))
	strides := e.Along(out.Dim(), 1, 1)
	e.Map(scaledAndShifted, out, lower.In(n.input), lower.In(scale).Strided(strides), lower.In(shift).Strided(strides))
}

// blended moves a running statistic toward factor times a new one, by the momentum.
var blended = lower.NewFormula(func(x []Expr) Expr {
	running, latest, factor, momentum := x[0], x[1], x[2], x[3]
	return latest.Mul(factor).MulAdd(momentum, running.Mul(momentum.Const(1).Sub(momentum)))
})

// update blends the mean and the biased variance of count elements into the running statistics.
func (n *channelNorm) update(e lower.Engine, mean, variance backend.Operand, count int) {
	blend := func(arg string, running *Tensor, latest backend.Operand, factor float64) {
		checkWritable(arg, running)
		e.Map(blended, running, lower.In(running), e.From(latest),
			lower.Float(factor, latest.DType), lower.Float(n.momentum, latest.DType))
	}
	blend("running_mean", n.runningMean, mean, 1)
	blend("running_var", n.runningVar, variance, float64(count)/float64(count-1))
}

// savedStatistics gives the mean and the reciprocal of the deviation, which is 0 where there is none.
var savedStatistics = lower.NewFormulas(func(x []Expr) []Expr {
	mean, spread, zero := x[0], x[1].Add(x[2]), x[0].Const(0)
	return []Expr{mean, spread.Eq(zero).Select(zero, inverse(spread.Sqrt()))}
})

// result returns the new output of a batch norm.
func (n *channelNorm) result(e lower.Engine) *Tensor {
	sizes := sizesOf(n.input)
	return e.Empty(n.input.DType(), sizes, formatStrides(sizes, suggestedFormat(n.input)))
}

// train stores the input, normalized by its own statistics, in out. It updates the running ones, and returns its own.
func (n *channelNorm) train(s *Scope, out *Tensor) (mean, variance backend.Operand) {
	e := on(s, n.input)
	mean, variance = e.Moments(e.Operand(transpose(s, n.input, 0, 1)), 1)
	n.apply(e, out, e.From(mean), e.From(variance))
	if n.runningMean != nil {
		n.update(e, mean, variance, out.Numel()/out.Size(1))
	}
	return mean, variance
}

//aten:norm batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor
func batchNorm(s *Scope, input, weight, bias, runningMean, runningVar *Tensor, training bool,
	momentum, eps float64,
) *Tensor {
	n := channelNorm{input, weight, bias, runningMean, runningVar, momentum, eps}
	n.check(training)
	e := on(s, input)
	out := n.result(e)
	if training && out.Numel() > 0 {
		n.train(s, out)
	} else {
		n.apply(e, out, lower.In(runningMean), lower.In(runningVar))
	}
	return out
}

//aten:norm native_batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
//aten:norm _native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) running_mean, Tensor(b!) running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
//aten:norm _native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
//aten:norm _native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor)
func nativeBatchNorm(s *Scope, input, weight, bias, runningMean, runningVar *Tensor,
	training bool, momentum, eps float64,
) (out, saveMean, saveRstd *Tensor) {
	n := channelNorm{input, weight, bias, runningMean, runningVar, momentum, eps}
	dtype, e := n.check(training), on(s, input)
	out = n.result(e)
	if !training {
		n.apply(e, out, lower.In(runningMean), lower.In(runningVar))
		return out, e.Empty(dtype, []int{0}, nil), e.Empty(dtype, []int{0}, nil)
	}
	if input.Numel() == 0 {
		failf("input", errShape, "training needs at least one element, got sizes %v", input.Sizes())
	}
	mean, variance := n.train(s, out)
	saveMean, saveRstd = e.Empty(dtype, mean.Sizes, nil), e.Empty(dtype, mean.Sizes, nil)
	e.MapTo(savedStatistics, []backend.Operand{e.Operand(saveMean), e.Operand(saveRstd)},
		e.From(mean), e.From(variance), lower.Float(eps, dtype))
	return out, saveMean, saveRstd
}

//aten:norm _native_batch_norm_legit_functional(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor running_mean_out, Tensor running_var_out)
func functionalBatchNorm(s *Scope, input, weight, bias, runningMean, runningVar *Tensor,
	training bool, momentum, eps float64,
) (out, saveMean, saveRstd, newMean, newVar *Tensor) {
	newMean, newVar = clone(s, runningMean, 0), clone(s, runningVar, 0)
	out, saveMean, saveRstd = nativeBatchNorm(s, input, weight, bias, newMean, newVar, training, momentum, eps)
	return out, saveMean, saveRstd, newMean, newVar
}

//aten:norm instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) -> Tensor
func instanceNorm(s *Scope, input, weight, bias, runningMean, runningVar *Tensor,
	useInputStats bool, momentum, eps float64,
) *Tensor {
	n := channelNorm{input, weight, bias, runningMean, runningVar, momentum, eps}
	n.check(useInputStats)
	e := on(s, input)
	out := e.Empty(input.DType(), sizesOf(input), nil)
	if !useInputStats || out.Numel() == 0 {
		n.apply(e, out, lower.In(runningMean), lower.In(runningVar))
		return out
	}
	samples, channels := input.Size(0), input.Size(1)
	runNorm(e, new(groupedNorm(e, out, input, channels, weight, bias, eps)))
	if runningMean != nil {
		overSamples := func(each backend.Operand) backend.Operand {
			all, each := e.Temp(each.DType, channels), e.Permute(each, 1, 0)
			e.Total(all, each.Sizes, float64(samples), lower.Identity, e.From(each))
			return all
		}
		mean, variance := e.Moments(e.Operand(input), 2)
		n.update(e, overSamples(mean), overSamples(variance), input.Numel()/samples/channels)
	}
	return out
}
