package graph

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// recognizeRMSNorm makes s a norm if it is x * rsqrt(mean(x*x) + epsilon), or the like with a division.
func recognizeRMSNorm(s *step) {
	job := s.pointwise()
	if job == nil || len(job.In) != 2 || canFail(job) {
		return
	}
	y := resultOf(&job.Map)
	for _, form := range [...]struct {
		op expr.Op
		x  int
	}{{expr.Mul, 0}, {expr.Mul, 1}, {expr.Div, 0}} {
		x, factor := y.arg(form.op, form.x).input(), y.arg(form.op, 1-form.x)
		rooter, root := factor.source(s)
		if form.op == expr.Mul {
			if !root.arg(expr.Div, 0).equals(1) {
				continue
			}
			root = root.arg(expr.Div, 1)
		}
		meanSquare, epsilon := root.arg(expr.Sqrt, 0).withScalar(expr.Add)
		averager, square := meanSquare.source(rooter)
		squared, again := square.arg(expr.Mul, 0).input(), square.arg(expr.Mul, 1).input()
		if x == nil || squared == nil || again == nil || !same(squared, again) || !inPlace(rooter) {
			continue
		}
		mean, _ := averager.job.(*backend.Reduce)
		if mean == nil || mean.Op != backend.Sum || mean.Divisor != float64(tensor.Numel(squared.Sizes[mean.Kept:])) ||
			mean.Program.Outputs[0].DType != y.Type || mean.Out.DType != y.Type ||
			!averager.canWaitFor(s) || !s.canWaitFor(s) {
			continue
		}
		norm := &backend.Norm{RMS: true, Epsilon: epsilon, Kept: mean.Kept, In: *squared, Rstd: mean.Out}
		if fitNorm(norm, x, factor.input(), &job.Out[0]) {
			s.set(norm)
			rooter.dropIfUnread()
			return
		}
	}
}

// inPlace reports whether a step is pointwise, and puts each result where its one input is in a buffer of its own.
func inPlace(s *step) bool {
	job := s.pointwise()
	if job == nil || len(job.In) != 1 || job.In[0].Block == nil {
		return false
	}
	in, out := &job.In[0], &job.Out[0]
	return covers(in) && covers(out) && slices.Equal(in.Strides, out.Strides)
}

// fitNorm gives norm the output out, if x is its input and factor lies as its Rstd does. It takes Rstd away.
func fitNorm(norm *backend.Norm, x, factor, out *backend.Operand) bool {
	if x.Block != norm.In.Block || !out.DType.IsFloat() ||
		!tensor.IsDense(x.Sizes, x.Strides) || !tensor.IsDense(norm.In.Sizes, norm.In.Strides) ||
		tensor.Numel(x.Sizes) != tensor.Numel(norm.In.Sizes) {
		return false
	}
	c, ok := locate(&norm.In, x)
	if !ok {
		return false
	}
	result, spread := c.pull(*out), c.pull(*factor)
	cut(norm, c.rejoin(&result, &spread))
	for d, size := range spread.Sizes {
		want := 0
		if d < norm.Kept {
			want = norm.Rstd.Strides[d]
		}
		if size > 1 && spread.Strides[d] != want {
			return false
		}
	}
	ok = spread.Offset == norm.Rstd.Offset
	norm.Out, norm.Rstd = result, backend.Operand{}
	return ok && suits(norm, &norm.In, &norm.In) && suits(norm, &norm.Out, &norm.Out)
}

// weighNorm makes an epilogue that only multiplies by a tensor the weight of a norm that has none.
func weighNorm(norm *backend.Norm) {
	y := resultOf(&norm.Epilogue)
	if norm.Weight.Present() || norm.Bias.Present() || len(norm.Epilogue.In) != 2 || !norm.Out.DType.IsFloat() {
		return
	}
	a, b := y.arg(expr.Mul, 0).input(), y.arg(expr.Mul, 1).input()
	if a != nil && b != nil && a != b {
		norm.Weight, norm.Epilogue = norm.Epilogue.In[1], backend.Epilogue{}
	}
}
