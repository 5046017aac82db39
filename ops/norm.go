package ops

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// parameterDType checks the optional parameters of a norm, which have the given sizes, and returns their dtype:
// that of the input or, beside a 16-bit input, float32. The statistics that a norm returns have it too.
func parameterDType(input *Tensor, sizes []int, parameters ...*Tensor) DType {
	checkFloat("input", input.DType())
	var dtype DType
	for i, p := range parameters {
		name := [...]string{"weight", "bias", "running_mean", "running_var"}[i]
		if dtype == 0 && p != nil {
			dtype = input.DType()
			if p.DType() == dtype.Wide() {
				dtype = p.DType()
			}
		}
		checkSizes(name, p, sizes...)
		checkDType(name, p, dtype)
	}
	if dtype == 0 {
		return input.DType()
	}
	return dtype
}

// runNorm runs job. The statistics of no elements are a mean of 0, and NaN.
func runNorm(e lower.Engine, job *backend.Norm) {
	if tensor.Numel(job.In.Sizes) > 0 {
		e.Run(job)
		return
	}
	if job.Mean.Present() {
		e.Store(lower.Identity, job.Mean, lower.Float(0, job.Mean.DType))
	}
	if job.Rstd.Present() {
		e.Store(lower.Identity, job.Rstd, lower.Float(math.NaN(), job.Rstd.DType))
	}
}

// trailingNorm returns the job that normalizes the last dimensions of input into out.
func trailingNorm(e lower.Engine, out, input *Tensor, shape []int, weight, bias *Tensor, eps float64) backend.Norm {
	sizes := sizesOf(input)
	kept := len(sizes) - len(shape)
	if len(shape) == 0 || kept < 0 || !slices.Equal(sizes[kept:], shape) {
		failf("normalized_shape", errShape, "want one or more of the last sizes of %v, got %v",
			input.Sizes(), slices.Clone(shape))
	}
	return backend.Norm{
		Kept: kept, Epsilon: eps, In: e.Operand(input), Out: e.Operand(out),
		Weight: e.Expand(e.Operand(weight), sizes), Bias: e.Expand(e.Operand(bias), sizes),
	}
}

// keptStatistic returns a new tensor with the kept sizes of job and 1 for the others, and its operand in job.
func keptStatistic(e lower.Engine, job *backend.Norm, dtype DType) (*Tensor, backend.Operand) {
	sizes := e.List(job.In.Sizes...)
	for d := job.Kept; d < len(sizes); d++ {
		sizes[d] = 1
	}
	t := e.Empty(dtype, sizes, nil)
	return t, lower.Restride(e.Operand(t), sizes[:job.Kept], stridesOf(t)[:job.Kept])
}

//aten:norm layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
func layerNorm(s *Scope, input *Tensor, normalizedShape []int, weight, bias *Tensor, eps float64) *Tensor {
	parameterDType(input, normalizedShape, weight, bias)
	e := on(s, input)
	out := e.Empty(input.DType(), sizesOf(input), nil)
	runNorm(e, new(trailingNorm(e, out, input, normalizedShape, weight, bias, eps)))
	return out
}

//aten:norm native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)
func nativeLayerNorm(s *Scope, input *Tensor, normalizedShape []int, weight, bias *Tensor,
	eps float64,
) (out, mean, rstd *Tensor) {
	dtype := parameterDType(input, normalizedShape, weight, bias)
	e := on(s, input)
	out = e.Empty(input.DType(), sizesOf(input), nil)
	job := trailingNorm(e, out, input, normalizedShape, weight, bias, eps)
	mean, job.Mean = keptStatistic(e, &job, dtype)
	rstd, job.Rstd = keptStatistic(e, &job, dtype)
	runNorm(e, &job)
	return out, mean, rstd
}

// rmsJob returns the result of an RMS norm, and the job that fills it. By default eps is that of the wide type.
func rmsJob(e lower.Engine, input *Tensor, shape []int, weight *Tensor, eps *float64) (*Tensor, backend.Norm) {
	checkFloat("input", input.DType())
	if checkSizes("weight", weight, shape...); weight != nil {
		checkFloat("weight", weight.DType())
	}
	epsilon := 0x1p-23
	if input.DType() == tensor.Float64 {
		epsilon = 0x1p-52
	}
	out := e.Empty(input.DType(), sizesOf(input), formatStrides(sizesOf(input), suggestedFormat(input)))
	job := trailingNorm(e, out, input, shape, weight, nil, orElse(eps, epsilon))
	job.RMS = true
	return out, job
}

//aten:norm rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
func rmsNorm(s *Scope, input *Tensor, normalizedShape []int, weight *Tensor, eps *float64) *Tensor {
	e := on(s, input)
	out, job := rmsJob(e, input, normalizedShape, weight, eps)
	runNorm(e, &job)
	return out
}

//aten:norm _fused_rms_norm(Tensor input, int[] normalized_shape, Tensor? weight, float? eps) -> (Tensor, Tensor)
func fusedRMSNorm(s *Scope, input *Tensor, normalizedShape []int, weight *Tensor, eps *float64) (out, rstd *Tensor) {
	e := on(s, input)
	out, job := rmsJob(e, input, normalizedShape, weight, eps)
	rstd, job.Rstd = keptStatistic(e, &job, input.DType().Wide())
	runNorm(e, &job)
	return out, rstd
}

// groupedNorm returns the job that normalizes each group of channels of each sample of input into out.
func groupedNorm(e lower.Engine, out, input *Tensor, groups int, weight, bias *Tensor, eps float64) backend.Norm {
	members := input.Size(1) / groups
	sizes := e.Concat([]int{input.Size(0), groups, members}, sizesOf(input)[2:])
	// grouped describes t, which has the input's dimensions or only its channels.
	grouped := func(t *Tensor) backend.Operand {
		o, strides := e.Operand(t), e.Ints(len(sizes))
		if t.Dim() == 1 {
			strides[2] = t.Stride(0)
		} else if t != nil {
			strides[0] = t.Stride(0)
			copy(strides[2:], o.Strides[1:])
		}
		strides[1] = members * strides[2]
		return lower.Restride(o, sizes, strides)
	}
	return backend.Norm{
		Kept: 2, Epsilon: eps, In: grouped(input), Out: grouped(out), Weight: grouped(weight), Bias: grouped(bias),
	}
}

// runGroupNorm is like runNorm, but goes by way of each channel's moments if the input is large and channels-last.
func runGroupNorm(e lower.Engine, job *backend.Norm) {
	const channels, large = 2, 1 << 14
	if in := &job.In; tensor.Numel(in.Sizes) >= large && in.Strides[channels] == 1 && !in.IsContiguous() {
		e.NormByChannel(job)
		return
	}
	runNorm(e, job)
}

// groupNormResult checks the arguments of a group norm, and returns its new result and the dtype of its parameters.
func groupNormResult(e lower.Engine, input *Tensor, groups int, weight, bias *Tensor) (*Tensor, DType) {
	checkRank("input", input, 2, tensor.MaxRank)
	if groups <= 0 || input.Size(1)%groups != 0 {
		failf("input", errShape, "its %d channels cannot be split into %d groups", input.Size(1), groups)
	}
	dtype := parameterDType(input, sizesOf(input)[1:2], weight, bias)
	return e.Empty(input.DType(), sizesOf(input), formatStrides(sizesOf(input), suggestedFormat(input))), dtype
}

//aten:norm group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enabled=True) -> Tensor
func groupNorm(s *Scope, input *Tensor, numGroups int, weight, bias *Tensor, eps float64) *Tensor {
	e := on(s, input)
	out, _ := groupNormResult(e, input, numGroups, weight, bias)
	runGroupNorm(e, new(groupedNorm(e, out, input, numGroups, weight, bias, eps)))
	return out
}

//aten:norm native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, SymInt HxW, int group, float eps) -> (Tensor, Tensor, Tensor)
func nativeGroupNorm(s *Scope, input, weight, bias *Tensor, n, c, hxW, group int,
	eps float64,
) (out, mean, rstd *Tensor) {
	e := on(s, input)
	out, dtype := groupNormResult(e, input, group, weight, bias)
	if n != input.Size(0) || c != input.Size(1) || hxW != tensor.Numel(sizesOf(input)[2:]) {
		failf("input", errShape, "sizes %v do not match N=%d, C=%d and HxW=%d", input.Sizes(), n, c, hxW)
	}
	job := groupedNorm(e, out, input, group, weight, bias, eps)
	mean, rstd = e.Empty(dtype, []int{n, group}, nil), e.Empty(dtype, []int{n, group}, nil)
	job.Mean, job.Rstd = e.Operand(mean), e.Operand(rstd)
	runGroupNorm(e, &job)
	return out, mean, rstd
}

var rescaled = lower.NewFormula(func(x []Expr) Expr {
	v, g, squares := x[0], x[1], x[2]
	return v.Mul(g.Div(squares.Sqrt()))
})

// weightNorm scales each slice of v along dim to the length in g. A dim of -1 takes v as a whole.
//
//aten:norm _weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor
func weightNorm(s *Scope, v, g *Tensor, dim int) *Tensor {
	checkFloat("v", v.DType())
	checkDType("g", g, v.DType())
	e := on(s, v)
	sizes := broadcastSizes("g", sizesOf(v), sizesOf(g))
	out := e.Empty(v.DType(), sizes, nil)
	slicesOfV, kept, strides := e.Operand(v), 0, e.Ints(len(sizes))
	if dim != -1 {
		dim = realDim(v, dim)
		slicesOfV, kept = e.Operand(transpose(s, v, 0, dim)), 1
		if v.Size(dim) > 1 {
			strides[len(sizes)-v.Dim()+dim] = 1
		}
	}
	if out.Numel() > 0 {
		squares := e.Temp(v.DType().Wide(), slicesOfV.Sizes[:kept]...)
		e.Total(squares, slicesOfV.Sizes, 0, square.formula, e.From(slicesOfV))
		e.Map(rescaled, out, lower.In(v), lower.In(g), e.From(squares).Strided(strides))
	}
	return out
}
