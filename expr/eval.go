package expr

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/aten/aten/internal/mathx"
	"github.com/aten/aten/tensor"
)

// Eval computes one instruction on scalars. It is the definition that backends are held to,
// and slow. Of the sources it knows only Const; a Check gives a, and leaves b to the caller.
func (in Instr) Eval(a, b, c tensor.Scalar) tensor.Scalar {
	switch {
	case in.Op == Const:
		return tensor.ScalarFromBits(in.Type, in.Imm)
	case in.Op == Cast:
		return a.To(tensor.DType(in.Imm))
	case in.Op == Check:
		return a
	case in.Op == Select && a.Bool():
		return b
	case in.Op == Select:
		return c
	case in.Op >= Eq && in.Op <= Le && a.DType() == tensor.Float64:
		return tensor.BoolScalar(compare(in.Op, a.Float(), b.Float()))
	case in.Op >= Eq && in.Op <= Le:
		return tensor.BoolScalar(compare(in.Op, a.Int(), b.Int()))
	case in.Type == tensor.Bool:
		return tensor.BoolScalar(evalInt(in.Op, a.Int(), b.Int())&1 != 0)
	case in.Type == tensor.Float32:
		return tensor.FloatScalar(float64(evalFloat(in.Op, float32(a.Float()), float32(b.Float()), float32(c.Float()))))
	case in.Type == tensor.Float64:
		return tensor.FloatScalar(evalFloat(in.Op, a.Float(), b.Float(), c.Float()))
	}
	return tensor.IntScalar(evalInt(in.Op, a.Int(), b.Int())).To(in.Type)
}

func compare[T cmp.Ordered](op Op, a, b T) bool {
	switch op {
	case Eq:
		return a == b
	case Ne:
		return a != b
	case Lt:
		return a < b
	}
	return a <= b
}

// arithmetic computes the operations that integers and floats spell alike.
func arithmetic[T int64 | float32 | float64](op Op, a, b T) T {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case Min:
		return min(a, b)
	case Max:
		return max(a, b)
	case Neg:
		return -a
	}
	panic("expr: cannot evaluate " + op.String())
}

func evalInt(op Op, a, b int64) int64 {
	if b == 0 && op >= Div && op <= Mod {
		return 0
	}
	switch op {
	case Rem:
		return a % b
	case FloorDiv:
		if a%b != 0 && (a < 0) != (b < 0) {
			return a/b - 1
		}
		return a / b
	case Mod:
		return a - b*evalInt(FloorDiv, a, b)
	case Pow:
		return power(a, b)
	case Abs:
		return max(a, -a)
	case And:
		return a & b
	case Or:
		return a | b
	case Xor:
		return a ^ b
	case Not:
		return ^a
	case Shl:
		return a << uint64(b)
	case Shr:
		return a >> uint64(b)
	case Random:
		return philox(a, uint32(b))
	}
	return arithmetic(op, a, b)
}

func power(base, exponent int64) int64 {
	if exponent < 0 {
		if base != 1 && base != -1 {
			return 0
		}
		exponent &= 1
	}
	result := int64(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 != 0 {
			result *= base
		}
		base *= base
	}
	return result
}

func philox(counter int64, key uint32) int64 {
	x, y := uint32(counter), uint32(counter>>32)
	for range 10 {
		high, low := bits.Mul32(0xd256d193, x)
		x, y = high^key^y, low
		key += 0x9e3779b9
	}
	return int64(y)<<32 | int64(x)
}

var unaryMath = [NumOps]func(float64) float64{
	Abs: math.Abs, Floor: math.Floor, Ceil: math.Ceil, Trunc: math.Trunc, Round: math.RoundToEven,
	Sqrt: math.Sqrt, Exp: mathx.Exp, Expm1: math.Expm1, Log: mathx.Log, Log1p: math.Log1p,
	Sin: math.Sin, Cos: math.Cos, Tan: math.Tan, Tanh: math.Tanh, Erf: math.Erf,
}

var binaryMath = [NumOps]func(a, b float64) float64{
	Rem: math.Mod, Pow: math.Pow, CopySign: math.Copysign, Atan2: mathx.Atan2,
}

func evalFloat[T float32 | float64](op Op, a, b, c T) T {
	switch {
	case unaryMath[op] != nil:
		return T(unaryMath[op](float64(a)))
	case binaryMath[op] != nil:
		return T(binaryMath[op](float64(a), float64(b)))
	case op == MulAdd:
		return T(math.FMA(float64(a), float64(b), float64(c)))
	case op == FloorDiv:
		return floorDiv(a, b)
	case op == Mod:
		r := evalFloat(Rem, a, b, 0)
		if r != 0 && (r < 0) != (b < 0) {
			r += b
		}
		return r
	}
	return arithmetic(op, a, b)
}

func floorDiv[T float32 | float64](a, b T) T {
	if b == 0 {
		return a / b
	}
	r := evalFloat(Rem, a, b, 0)
	q := (a - r) / b
	if r != 0 && (r < 0) != (b < 0) {
		q--
	}
	if q == 0 {
		return evalFloat(CopySign, 0, a/b, 0)
	}
	floor := evalFloat(Floor, q, 0, 0)
	if q-floor > 0.5 {
		floor++
	}
	return floor
}
