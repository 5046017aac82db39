package main

import (
	"fmt"
	"math"

	"github.com/aten/aten/tensor"
)

// casts describes the conversions between every two dtypes.
func casts() (routines []routine) {
	for _, from := range tensor.DTypes() {
		for _, to := range tensor.DTypes() {
			widest := max(from.Size(), to.Size())
			if from != to && (from.IsFloat() || to.IsFloat()) {
				widest = max(widest, f32.Size())
			}
			routines = append(routines, routine{
				name:      "cast" + goNames[from] + "To" + goNames[to],
				entry:     fmt.Sprintf("casts[tensor.%s][tensor.%s]", goNames[from], goNames[to]),
				signature: pointwise, widest: widest, unroll: 2,
				body: mapping(to, []tensor.DType{from}, nil, func(args []value) value { return args[0] }),
			})
		}
	}
	return routines
}

// to converts v as expr.Cast does, but does not widen the result.
func (v value) to(t tensor.DType) value {
	k := v.k
	switch {
	case v.t == t:
		return v
	case v.t == bf16:
		return v.asInt().to(i32).up(16).as(f32).to(t)
	case v.t == f16:
		return k.convert(v, f32).to(t)
	case t == boolean:
		return v.nonzero().bools()
	case t == bf16:
		return toBFloat16(v.to(f32))
	case t == f16:
		return k.convert(v.to(f32), f16)
	case !v.t.IsFloat() && !t.IsFloat() && v.t.Size() == t.Size():
		return v.as(t)
	case v.t.IsFloat() != t.IsFloat() && min(v.t.Size(), t.Size()) < i32.Size():
		return v.to(i32).to(t)
	case v.t == i64 && t.IsFloat() && !k.has(convertInt64, i64):
		return fromInt64(v, t)
	case v.t.IsFloat() && t == i64 && !k.has(convertInt64, i64):
		return toInt64(v.to(f64))
	}
	return k.convert(v, t)
}

func toBFloat16(v value) value {
	bits := v.asInt()
	odd := bits.down(16).and(bits.pattern(1))
	rounded := bits.add(bits.pattern(0x7fff)).add(odd).down(16)
	return v.isNaN().choose(bits.pattern(0x7fc0), rounded).to(i16).as(bf16)
}

// fromInt64 puts each half of v under the exponent that gives it its worth, and adds the two.
func fromInt64(v value, t tensor.DType) value {
	low := v.and(v.pattern(math.MaxUint32)).or(v.pattern(math.Float64bits(0x1p52))).as(f64)
	high := v.down(32).xor(v.pattern(math.Float64bits(0x1p84 + 0x1p63))).as(f64)
	return narrowed(high.plus(-(0x1p84 + 0x1p63 + 0x1p52)).add(low), t)
}

// narrowed converts a float that was an integer to a float type. It leaves alone those that would be rounded twice.
func narrowed(v value, t tensor.DType) value {
	if t != v.t {
		v.k.bail(v.abs().above(0x1p52))
	}
	return v.to(t)
}

func toInt64(v value) value {
	v.k.bail(v.abs().above(0x1p50))
	return v.trunc().add(v.shifter()).asInt().sub(v.shifter().asInt())
}

// mantissaBits returns the bits of v's type that lie below the exponent.
func (v value) mantissaBits() int {
	if v.t == f32 {
		return 23
	}
	return 52
}

// bias returns the exponent field of 1.
func (v value) bias() int { return 1<<(v.width()-v.mantissaBits()-2) - 1 }

// shifter returns the number that, added to a small float, leaves the nearest integer in the low bits.
func (v value) shifter() value { return v.number(math.Ldexp(1.5, v.mantissaBits())) }
