package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/aten/aten/tensor"
)

// An instruction describes one expr.Op on values of some types.
type instruction struct {
	op    string
	types []tensor.DType
	arity int
	f     func(args []value) value

	// mixed lists the sets of arguments, a bit for each, that stay Float32 in routines that read and
	// write 16-bit floats directly. The instruction has such routines only if it is not nil.
	mixed   []int
	compare func(a, b value) mask // if f is a comparison
	widest  int                   // if wider than the types
	unroll  int                   // if not 2
}

func unary(op string, types []tensor.DType, f func(a value) value) instruction {
	return instruction{op: op, types: types, arity: 1, f: func(v []value) value { return f(v[0]) }}
}

func binaryOp(op string, types []tensor.DType, f func(a, b value) value) instruction {
	return instruction{op: op, types: types, arity: 2, f: func(v []value) value { return f(v[0], v[1]) }}
}

func comparison(op string, f func(a, b value) mask) instruction {
	in := binaryOp(op, []tensor.DType{boolean, i32, i64, f32, f64}, func(a, b value) value { return f(a, b).bools() })
	in.compare = f
	return in.withHalves(0, 1, 2)
}

func (in instruction) withHalves(mixed ...int) instruction { in.mixed = mixed; return in }
func (in instruction) inFloat64() instruction              { in.widest = f64.Size(); return in }
func (in instruction) unrolled(n int) instruction          { in.unroll = n; return in }

// instructionList has the operations from Add on.
func instructionList() []instruction {
	var (
		ints    = []tensor.DType{i32, i64}
		floats  = []tensor.DType{f32, f64}
		numbers = slices.Concat(ints, floats)
		narrow  = []tensor.DType{i8, i16} // in which results that wrap around are the same
		logical = slices.Concat([]tensor.DType{boolean}, narrow, ints)
	)
	fused := instruction{op: "MulAdd", types: floats, arity: 3}
	fused.f = func(v []value) value { return v[0].mulAdd(v[1], v[2]) }
	return []instruction{
		binaryOp("Add", slices.Concat(narrow, numbers), value.add).withHalves(0, 1, 2),
		binaryOp("Sub", slices.Concat(narrow, numbers), value.sub).withHalves(0, 1, 2),
		binaryOp("Mul", numbers, value.mul).withHalves(0, 1, 2),
		binaryOp("Min", numbers, value.min).withHalves(0, 1, 2),
		binaryOp("Max", numbers, value.max).withHalves(0, 1, 2),
		unary("Neg", slices.Concat(narrow, numbers), value.neg).withHalves(0),
		unary("Abs", numbers, value.abs).withHalves(0),
		fused.withHalves(0, 1, 2, 6),

		binaryOp("Div", ints, intDivision(value.trunc, false)).inFloat64(),
		binaryOp("Rem", ints, intDivision(value.trunc, true)).inFloat64(),
		binaryOp("FloorDiv", ints, intDivision(value.floor, false)).inFloat64(),
		binaryOp("Mod", ints, intDivision(value.floor, true)).inFloat64(),
		binaryOp("Pow", ints, intPow).unrolled(1),
		binaryOp("Div", floats, value.div).withHalves(0, 1, 2),
		binaryOp("Rem", floats, remainder),
		binaryOp("FloorDiv", floats, floorDiv),
		binaryOp("Mod", floats, modulo),
		binaryOp("Pow", floats, pow),

		comparison("Eq", value.eq),
		comparison("Ne", value.ne),
		comparison("Lt", value.lt),
		comparison("Le", value.le),

		binaryOp("And", logical, value.and),
		binaryOp("Or", logical, value.or),
		binaryOp("Xor", logical, value.xor),
		unary("Not", logical, value.not),
		binaryOp("Shl", ints, value.shiftLeft),
		binaryOp("Shr", ints, signedShift),
		binaryOp("Random", []tensor.DType{i64}, philox).unrolled(4),

		binaryOp("CopySign", floats, value.copySign),
		unary("Floor", floats, value.floor).withHalves(0),
		unary("Ceil", floats, value.ceil).withHalves(0),
		unary("Trunc", floats, value.trunc).withHalves(0),
		unary("Round", floats, value.nearest).withHalves(0),
		unary("Sqrt", floats, value.sqrt).withHalves(0),
		unary("Exp", floats, exp).unrolled(4).withHalves(0),
		unary("Expm1", floats, expm1).unrolled(4),
		unary("Log", floats, logarithm).unrolled(4),
		unary("Log1p", floats, log1p),
		unary("Sin", floats, sin),
		unary("Cos", floats, cos),
		unary("Tan", floats, tan),
		unary("Tanh", floats, tanh).unrolled(4),
		unary("Erf", []tensor.DType{f32}, erfSingle).unrolled(4),
		unary("Erf", []tensor.DType{f64}, erfDouble).unrolled(4),
		binaryOp("Atan2", floats, atan2),
	}
}

// instructions describes the routines of every operation but Cast.
func instructions() (routines []routine) {
	for _, in := range instructionList() {
		for _, t := range in.types {
			routines = append(routines, in.routine(t, 0))
		}
		for _, mixed := range in.mixed {
			routines = append(routines, in.routine(f16, mixed), in.routine(bf16, mixed))
		}
	}
	for _, t := range []tensor.DType{i8, i16, i32, i64} {
		routines = append(routines, routine{
			name:      "select" + goNames[t],
			entry:     fmt.Sprintf("ops[expr.Select][tensor.%s][0]", goNames[t]),
			signature: pointwise, widest: t.Size(), unroll: 2,
			body: mapping(t, []tensor.DType{boolean, t, t}, nil, func(v []value) value {
				return v[0].nonzero().choose(v[1], v[2])
			}),
		})
	}
	return routines
}

func (in instruction) routine(t tensor.DType, mixed int) routine {
	computed := t
	if t.IsHalf() {
		computed = f32
	}
	r := routine{
		name:      "op" + in.op + goNames[t],
		entry:     fmt.Sprintf("ops[expr.%s][tensor.%s][%d]", in.op, goNames[t], mixed),
		signature: pointwise, widest: max(in.widest, computed.Size()), unroll: 2,
	}
	if in.unroll != 0 {
		r.unroll = in.unroll
	}
	dst, args := t, slices.Repeat([]tensor.DType{t}, in.arity)
	if in.compare != nil {
		dst = boolean
	}
	for i := range args {
		if mixed>>i&1 != 0 {
			args[i] = f32
			r.name += "Wide" + "ABC"[i:i+1]
		}
	}
	r.body = mapping(dst, args, nil, func(values []value) value {
		for i, v := range values {
			values[i] = v.to(computed)
		}
		return in.f(values)
	})
	return r
}

// intDivision divides as Float64, where the rounded quotient of integers below 2^53 is exact.
func intDivision(round func(value) value, wantRemainder bool) func(a, b value) value {
	return func(a, b value) value {
		x, y := a.to(f64), b.to(f64)
		k, done := a.k, a.number(0)
		if a.t == i64 {
			done = done.variable()
			k.rarely(x.abs().higher(y.abs()).above(0x1p50), func() {
				// A quotient that is a little too small leaves a dividend that is exact.
				k.bail(y.abs().above(0x1p50))
				done.assign(y.is(0).choose(y, x.div(y).times(1-0x1p-50)).to(i64))
				x.assign(a.sub(done.mul(b)).to(f64))
			})
		}
		q := round(x.div(y))
		if wantRemainder {
			return y.is(0).choose(y, q.mulSub(y, x)).to(a.t)
		}
		return y.is(0).choose(y, q).to(a.t).add(done)
	}
}

func intPow(base, exponent value) value {
	k, one := base.k, base.number(1)
	negative := exponent.below(0)
	result := negative.and(base.abs().ne(one)).choose(base.number(0), one).variable()
	exponent.assign(negative.choose(exponent.and(one), exponent))
	loop := k.newLabel("square")
	k.place(loop)
	result.assign(exponent.hasBit(1).choose(result.mul(base), result))
	base.assign(base.mul(base))
	exponent.assign(exponent.down(1))
	k.branchOnMask(exponent.above(0), true, loop)
	return result
}

func signedShift(a, b value) value {
	sign := a.down(a.width() - 1).neg()
	return a.xor(sign).shiftRight(b).xor(sign)
}

// philox keeps each 32-bit word in the low half of a lane, and ignores the high half.
func philox(counter, key value) value {
	x, y := counter, counter.down(32)
	for round := range 10 {
		if round > 0 {
			key = key.add(key.pattern(0x9e3779b9))
		}
		product := x.k.apply(mulHalves, x, x.pattern(0xd256d193))
		x, y = product.down(32).xor(key.xor(y)), product
	}
	return y.up(32).or(x.and(x.pattern(math.MaxUint32)))
}

// remainder is exact: a quotient that fits the mantissa is right or one too large, and the multiply-add rounds nothing.
func remainder(a, b value) value {
	x, y := a.abs(), b.abs()
	q := x.div(y).trunc()
	a.k.bail(q.above(math.Ldexp(1, a.mantissaBits())).and(y.isNot(0)))
	r := q.mulSub(y, x)
	r = r.below(0).choose(r.add(y), r)
	return x.lt(y).choose(x, r).or(a.sign())
}

// opposes reports where the remainder r is not zero, and differs from b in sign.
func opposes(r, b value) mask { return r.xor(b.sign()).below(0) }

func modulo(a, b value) value {
	r := remainder(a, b)
	return opposes(r, b).choose(r.add(b), r)
}

// floorDiv corrects the floor of the rounded quotient, if that is small enough to be at most one too large.
func floorDiv(a, b value) value {
	q := a.div(b).floor()
	r := q.mulSub(b, a)
	result := opposes(r, b).choose(q.plus(-1), q)
	usual := q.abs().below(math.Ldexp(1, a.mantissaBits()-2)).and(r.eq(r))
	a.k.rarely(usual.not(), func() { result.assign(anyFloorDiv(a, b)) })
	return result
}

func anyFloorDiv(a, b value) value {
	r, ratio := remainder(a, b), a.div(b)
	q := a.sub(r).div(b)
	q = opposes(r, b).choose(q.plus(-1), q)
	whole := q.floor()
	whole = q.sub(whole).above(0.5).choose(whole.plus(1), whole)
	return b.is(0).choose(ratio, q.is(0).choose(ratio.sign(), whole))
}
