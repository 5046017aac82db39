package ops

import (
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// activation defines an operator of a float tensor and numbers.
func activation(f func(x []Expr) Expr) *pointwise {
	return &pointwise{dtypes: onlyFloats, formula: lower.NewFormula(f)}
}

//aten:pointwise relu(Tensor self) -> Tensor
//aten:pointwise relu_(Tensor(a!) self) -> Tensor(a!)
var relu = unary(onlyNumbers, func(x Expr) Expr { return x.Max(x.Const(0)) })

//aten:pointwise relu6(Tensor self) -> Tensor
//aten:pointwise relu6_(Tensor(a!) self) -> Tensor(a!)
var relu6 = unary(onlyNumbers, func(x Expr) Expr { return idiom.Clamp(x, x.Const(0), x.Const(6)) })

//aten:pointwise hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
//aten:pointwise hardtanh_(Tensor(a!) self, Scalar min_val=-1, Scalar max_val=1) -> Tensor(a!)
var hardtanh = &pointwise{dtypes: onlyNumbers, choose: func(p site) (*lower.Formula, []lower.Arg) {
	for i, name := range []string{"min_val", "max_val"} {
		bound := p.value(1 + i).Scalar()
		if !p.dtype.IsFloat() {
			checkFits(name, bound, tensor.Int64)
			bound = bound.To(tensor.Int64)
		}
		if p.dtype == tensor.Uint8 && bound.Int() < 0 {
			failf(name, errArgument, "%v is negative, and the tensor is unsigned", bound)
		}
		checkFits(name, bound, p.dtype)
	}
	return clamped, p.args
}}

//aten:pointwise hardsigmoid(Tensor self) -> Tensor
//aten:pointwise hardsigmoid_(Tensor(a!) self) -> Tensor(a!)
var hardsigmoid = unary(onlyFloats, idiom.HardSigmoid)

//aten:pointwise hardswish(Tensor self) -> Tensor
//aten:pointwise hardswish_(Tensor(a!) self) -> Tensor(a!)
var hardswish = unary(onlyFloats, idiom.HardSwish)

//aten:pointwise hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
var hardshrink = activation(func(x []Expr) Expr {
	return idiom.HardShrink(x[0], x[1].Cast(x[0].Input().DType()))
})

//aten:pointwise softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
var softshrink = &pointwise{dtypes: onlyFloats, choose: func(p site) (*lower.Formula, []lower.Arg) {
	_, greatest := p.dtype.Limits()
	if lambda := p.value(1).Scalar(); !(lambda.Float() >= 0 && lambda.Float() <= greatest.Float()) {
		failf("lambd", errArgument, "%v is negative, or too large for %v", lambda, p.dtype)
	}
	return shrunk, p.args
}}

var shrunk = lower.NewFormula(func(x []Expr) Expr { return idiom.SoftShrink(x[0], x[1]) })

//aten:pointwise threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
//aten:pointwise threshold_(Tensor(a!) self, Scalar threshold, Scalar value) -> Tensor(a!)
var threshold = &pointwise{dtypes: onlyNumbers, choose: func(p site) (*lower.Formula, []lower.Arg) {
	p.checkNumbers("threshold", "value")
	if !p.dtype.IsFloat() {
		p.args[1] = p.args[1].As(p.dtype)
	}
	return thresholded, p.args
}}

var thresholded = lower.NewFormula(func(x []Expr) Expr { return idiom.Threshold(x[0], x[1], x[2]) })

//aten:pointwise leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
//aten:pointwise leaky_relu_(Tensor(a!) self, Scalar negative_slope=0.01) -> Tensor(a!)
var leakyRelu = activation(func(x []Expr) Expr { return idiom.Leaky(x[0], x[1].Cast(x[0].Type())) })

//aten:pointwise _prelu_kernel(Tensor self, Tensor weight) -> Tensor
var rawPrelu = &pointwise{dtypes: onlyFloats, choose: func(p site) (*lower.Formula, []lower.Arg) {
	checkDType("weight", p.value(1).Tensor(), p.dtype)
	return leakyRelu.formula, p.args
}}

//aten:composite prelu(Tensor self, Tensor weight) -> Tensor
func prelu(s *Scope, self, weight *Tensor) *Tensor {
	checkDType("weight", weight, self.DType())
	checkRank("weight", weight, 0, 1)
	shape := on(s, self).Repeat(1, self.Dim())
	if self.Dim() > 1 && weight.Numel() != 1 {
		shape[1] = self.Size(1)
	}
	if weight.Numel() != tensor.Numel(shape) {
		failf("weight", errShape, "want one slope, or one for each channel of %v, got %d", self.Sizes(), weight.Numel())
	}
	return s.RawPreluKernel(self, reshape(s, weight, shape))
}

// exponentialUnit returns scale*x where x is positive, and scale*alpha*expm1(inputScale*x) elsewhere.
func exponentialUnit(x, alpha, scale, inputScale Expr) Expr {
	return x.Gt(x.Const(0)).Select(x.Mul(scale), x.Mul(inputScale).Expm1().Mul(alpha.Mul(scale)))
}

//aten:pointwise elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
//aten:pointwise elu_(Tensor(a!) self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor(a!)
var elu = activation(func(x []Expr) Expr { return exponentialUnit(x[0], x[1], x[2], x[3]) })

//aten:pointwise selu(Tensor self) -> Tensor
//aten:pointwise selu_(Tensor(a!) self) -> Tensor(a!)
var selu = unary(onlyFloats, func(x Expr) Expr {
	return exponentialUnit(x, x.Const(1.6732632423543772), x.Const(1.0507009873554805), x.Const(1))
})

//aten:pointwise celu(Tensor self, Scalar alpha=1.) -> Tensor
//aten:pointwise celu_(Tensor(a!) self, Scalar alpha=1.) -> Tensor(a!)
var celu = &pointwise{dtypes: onlyFloats, choose: func(p site) (*lower.Formula, []lower.Arg) {
	alpha := p.value(1).Float()
	if alpha == 0 {
		failf("alpha", errArgument, "it is zero")
	}
	return elu.formula, append(p.args, lower.Float(1, p.dtype), lower.Float(1/alpha, p.dtype))
}}

//aten:pointwise sigmoid(Tensor self) -> Tensor
//aten:pointwise sigmoid_(Tensor(a!) self) -> Tensor(a!)
//aten:pointwise sigmoid.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
var sigmoid = unary(asFloats, func(x Expr) Expr { return idiom.Gated(x.Const(1), x.Neg()) })

//aten:pointwise log_sigmoid(Tensor self) -> Tensor
var logSigmoid = &pointwise{dtypes: onlyFloats, rowMajor: true, formula: lower.NewFormula(func(x []Expr) Expr {
	return x[0].Min(x[0].Const(0)).Sub(x[0].Abs().Neg().Exp().Log1p())
})}

//aten:pointwise silu(Tensor self) -> Tensor
//aten:pointwise silu_(Tensor(a!) self) -> Tensor(a!)
var silu = unary(onlyFloats, func(x Expr) Expr { return idiom.Gated(x, x.Neg()) })

//aten:pointwise gelu(Tensor self, *, str approximate="none") -> Tensor
//aten:pointwise gelu_(Tensor(a!) self, *, str approximate="none") -> Tensor(a!)
var gelu = byName{arg: "approximate", cases: map[string]*pointwise{
	"none": unary(onlyFloats, idiom.Gelu),
	"tanh": unary(onlyFloats, idiom.TanhGelu),
}}

//aten:pointwise softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
var softplus = activation(func(x []Expr) Expr {
	scaled := x[0].Mul(x[1])
	return scaled.Gt(x[2]).Select(x[0], scaled.Exp().Log1p().Div(x[1]))
})

//aten:pointwise mish(Tensor self) -> Tensor
//aten:pointwise mish_(Tensor(a!) self) -> Tensor(a!)
var mish = unary(onlyFloats, func(x Expr) Expr {
	// tanh(log(1 + e)) is n / (n + 2), which is 1 to the last place from x = 20 on.
	e, two := x.Min(x.Const(20)).Exp(), x.Const(2)
	n := e.Mul(e.Add(two))
	return x.Mul(n.Div(n.Add(two)))
})

var gatedLinear = binaryFormula(func(a, b Expr) Expr { return idiom.Gated(a, b.Neg()) })

//aten:pointwise glu(Tensor self, int dim=-1) -> Tensor
func glu(s *Scope, self *Tensor, dim int) *Tensor {
	dim = realDim(self, dim)
	checkFloat("self", self.DType())
	n := self.Size(dim)
	if n%2 != 0 {
		failf("self", errShape, "dimension %d has the odd size %d", dim, n)
	}
	e, a := on(s, self), narrowed(s, self, dim, 0, n/2)
	gate := e.Narrow(e.Operand(self), dim, n/2, n/2)
	return e.MapNew(gatedLinear, self.DType(), sizesOf(a), likeStrides(a, 0), lower.In(a), lower.At(&gate))
}
