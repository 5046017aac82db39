package expr

import "github.com/aten/aten/tensor"

// Type returns the wide type of x.
func (x Expr) Type() tensor.DType { return x.instr().Type }

// Builder returns the builder that x belongs to.
func (x Expr) Builder() *Builder { return x.b }

// Valid reports whether x is a value, and not the zero Expr.
func (x Expr) Valid() bool { return x.b != nil }

// Input returns the input that x was loaded from.
func (x Expr) Input() Input {
	in := x.instr()
	if !in.Op.ReadsInput() {
		panic("expr: the result of " + in.Op.String() + " is not an input")
	}
	return Input{x.b, int(in.Imm)}
}

// Constant returns the value of x if it is a constant, and otherwise the zero Scalar.
func (x Expr) Constant() tensor.Scalar {
	if in := x.instr(); in.Op == Const {
		return tensor.ScalarFromBits(in.Type, in.Imm)
	}
	return tensor.Scalar{}
}

// Const returns v as a constant of x's type.
func (x Expr) Const(v float64) Expr { return x.b.Const(x.Type(), tensor.FloatScalar(v)) }

// Cast returns x as it would be after storing it as dtype and loading it again.
func (x Expr) Cast(dtype tensor.DType) Expr {
	in := x.instr()
	switch {
	case dtype == in.Type,
		in.Op == Cast && tensor.DType(in.Imm) == dtype,
		(in.Op == Load || in.Op == Gather) && x.b.p.Inputs[in.Imm] == dtype:
		return x
	case in.Op == Const:
		return x.b.Const(dtype, tensor.ScalarFromBits(in.Type, in.Imm).To(dtype))
	}
	return x.b.Emit(Cast, dtype.Wide(), uint64(dtype), x)
}

// Check returns x, and makes the job fail with fault unless ok holds for every element.
func (x Expr) Check(ok Expr, fault Fault) Expr {
	return x.b.Emit(Check, x.Type(), uint64(fault), x, ok.Cast(tensor.Bool))
}

// Select returns yes where x is not zero, and no elsewhere.
func (x Expr) Select(yes, no Expr) Expr {
	if yes.Type() != no.Type() {
		panic("expr: select between " + yes.Type().String() + " and " + no.Type().String())
	}
	return x.b.Emit(Select, yes.Type(), 0, x.Cast(tensor.Bool), yes, no)
}

// Add returns x + y, which for Bool is x or y.
func (x Expr) Add(y Expr) Expr { return x.apply(x.orForBool(Add, Or), y) }

// Mul returns x * y, which for Bool is x and y.
func (x Expr) Mul(y Expr) Expr { return x.apply(x.orForBool(Mul, And), y) }

// Min returns the lesser of x and y, or NaN if either is.
func (x Expr) Min(y Expr) Expr { return x.apply(x.orForBool(Min, And), y) }

// Max returns the greater of x and y, or NaN if either is.
func (x Expr) Max(y Expr) Expr { return x.apply(x.orForBool(Max, Or), y) }

func (x Expr) orForBool(op, logical Op) Op {
	if x.Type() == tensor.Bool {
		return logical
	}
	return op
}

// MulAdd returns x*y + z.
func (x Expr) MulAdd(y, z Expr) Expr {
	if !x.Type().IsFloat() {
		return x.Mul(y).Add(z)
	}
	return x.apply(MulAdd, y, z)
}

// Gt returns x > y.
func (x Expr) Gt(y Expr) Expr { return y.Lt(x) }

// Ge returns x >= y.
func (x Expr) Ge(y Expr) Expr { return y.Le(x) }

// IsNaN returns whether x is NaN.
func (x Expr) IsNaN() Expr { return x.Ne(x) }

// Sub returns x - y.
func (x Expr) Sub(y Expr) Expr { return x.apply(Sub, y) }

// Div returns x / y, for integers toward zero.
func (x Expr) Div(y Expr) Expr { return x.apply(Div, y) }

// Rem returns the remainder of x / y, with the sign of x.
func (x Expr) Rem(y Expr) Expr { return x.apply(Rem, y) }

// FloorDiv returns x / y rounded down.
func (x Expr) FloorDiv(y Expr) Expr { return x.apply(FloorDiv, y) }

// Mod returns the remainder of x / y, with the sign of y.
func (x Expr) Mod(y Expr) Expr { return x.apply(Mod, y) }

// Pow returns x to the power y.
func (x Expr) Pow(y Expr) Expr { return x.apply(Pow, y) }

// Eq returns x == y.
func (x Expr) Eq(y Expr) Expr { return x.apply(Eq, y) }

// Ne returns x != y.
func (x Expr) Ne(y Expr) Expr { return x.apply(Ne, y) }

// Lt returns x < y.
func (x Expr) Lt(y Expr) Expr { return x.apply(Lt, y) }

// Le returns x <= y.
func (x Expr) Le(y Expr) Expr { return x.apply(Le, y) }

// And returns x & y.
func (x Expr) And(y Expr) Expr { return x.apply(And, y) }

// Or returns x | y.
func (x Expr) Or(y Expr) Expr { return x.apply(Or, y) }

// Xor returns x ^ y.
func (x Expr) Xor(y Expr) Expr { return x.apply(Xor, y) }

// Shl returns x << y.
func (x Expr) Shl(y Expr) Expr { return x.apply(Shl, y) }

// Shr returns x >> y.
func (x Expr) Shr(y Expr) Expr { return x.apply(Shr, y) }

// Random returns 64 random bits from the counter x and the key y.
func (x Expr) Random(y Expr) Expr { return x.apply(Random, y) }

// CopySign returns x with the sign of y.
func (x Expr) CopySign(y Expr) Expr { return x.apply(CopySign, y) }

// Atan2 returns the angle of the point (y, x).
func (x Expr) Atan2(y Expr) Expr { return x.apply(Atan2, y) }

// Neg returns -x.
func (x Expr) Neg() Expr { return x.apply(Neg) }

// Abs returns the magnitude of x.
func (x Expr) Abs() Expr { return x.apply(Abs) }

// Not returns x with every bit flipped.
func (x Expr) Not() Expr { return x.apply(Not) }

// Floor returns x rounded down.
func (x Expr) Floor() Expr { return x.apply(Floor) }

// Ceil returns x rounded up.
func (x Expr) Ceil() Expr { return x.apply(Ceil) }

// Trunc returns x rounded toward zero.
func (x Expr) Trunc() Expr { return x.apply(Trunc) }

// Round returns x rounded to the nearest integer, halves to even.
func (x Expr) Round() Expr { return x.apply(Round) }

// Sqrt returns the square root of x.
func (x Expr) Sqrt() Expr { return x.apply(Sqrt) }

// Exp returns e to the power x.
func (x Expr) Exp() Expr { return x.apply(Exp) }

// Expm1 returns exp(x) - 1, accurately near 0.
func (x Expr) Expm1() Expr { return x.apply(Expm1) }

// Log returns the natural logarithm of x.
func (x Expr) Log() Expr { return x.apply(Log) }

// Log1p returns log(1 + x), accurately near 0.
func (x Expr) Log1p() Expr { return x.apply(Log1p) }

// Sin returns the sine of x.
func (x Expr) Sin() Expr { return x.apply(Sin) }

// Cos returns the cosine of x.
func (x Expr) Cos() Expr { return x.apply(Cos) }

// Tan returns the tangent of x.
func (x Expr) Tan() Expr { return x.apply(Tan) }

// Tanh returns the hyperbolic tangent of x.
func (x Expr) Tanh() Expr { return x.apply(Tanh) }

// Erf returns the error function of x.
func (x Expr) Erf() Expr { return x.apply(Erf) }
