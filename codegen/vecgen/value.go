package main

import (
	"encoding/binary"
	"math"

	"github.com/mmcloughlin/avo/reg"

	"github.com/aten/aten/tensor"
)

// A value is a vector: a register, or a constant that is the same in every lane.
type value struct {
	k    *kernel
	t    tensor.DType
	reg  reg.VecVirtual // nil for a constant
	bits uint64         // of a constant
}

// A mask is a truth value for each lane.
type mask struct {
	k         *kernel
	predicate reg.Register // on a predicated target
	lanes     value        // elsewhere: all ones or all zeros in each
}

func (k *kernel) newValue(t tensor.DType) value { return value{k: k, t: t, reg: k.ZMM()} }

func (k *kernel) constant(t tensor.DType, v tensor.Scalar) value {
	return value{k: k, t: t, bits: v.Bits(t)}
}

// variable returns a register that starts as v, for assign to change.
func (v value) variable() value {
	r := v.k.newValue(v.t)
	r.assign(v)
	return r
}

func (v value) assign(src value) { v.k.move(v, src) }

// laneNumbers returns 0, 1, 2 and so on.
func (k *kernel) laneNumbers(t tensor.DType) value {
	data := make([]byte, k.lanes*t.Size())
	for i := range k.lanes {
		t.Store(data, i, tensor.IntScalar(int64(i)))
	}
	return k.read(k.pool.bytes(data), t, len(data))
}

func (v value) bytes() int { return v.k.lanes * v.t.Size() }

// word returns eight bytes of a constant.
func (v value) word() uint64 {
	var word [8]byte
	for i := range word {
		word[i] = byte(v.bits >> (i % v.t.Size() * 8))
	}
	return binary.LittleEndian.Uint64(word[:])
}

// resident returns the register that holds v, if it has one or one can be spared for the whole function.
func (v value) resident() reg.VecVirtual {
	if v.reg != nil {
		return v.reg
	}
	k := v.k
	if k.hoisted[v.word()] == nil && k.spare > 0 {
		k.spare--
		k.prologue = append(k.prologue, k.capture(func() { k.hoisted[v.word()] = v.loaded() })...)
	}
	return k.hoisted[v.word()]
}

// register returns a register that holds v.
func (v value) register() reg.VecVirtual {
	if r := v.resident(); r != nil {
		return r
	}
	return v.loaded()
}

// loaded returns a new register that holds a constant.
func (v value) loaded() reg.VecVirtual { return v.k.broadcast(v.k.pool.repeated(v.word()), i64).reg }

// number and pattern return constants of v's type.
func (v value) number(x float64) value    { return v.k.constant(v.t, tensor.FloatScalar(x)) }
func (v value) pattern(bits uint64) value { return value{k: v.k, t: v.t, bits: bits} }

// as returns the bits of v as another type of the same size.
func (v value) as(t tensor.DType) value { v.t = t; return v }
func (v value) asInt() value            { return v.as(intOf[v.t.Size()]) }

func (v value) width() int     { return 8 * v.t.Size() }
func (v value) signBit() value { return v.pattern(1 << (v.width() - 1)) }

func (v value) add(w value) value { return v.k.apply(add, v, w) }
func (v value) sub(w value) value { return v.k.apply(sub, v, w) }
func (v value) div(w value) value { return v.k.apply(div, v, w) }
func (v value) and(w value) value { return v.k.apply(and, v, w) }
func (v value) or(w value) value  { return v.k.apply(or, v, w) }
func (v value) xor(w value) value { return v.k.apply(xor, v, w) }
func (v value) sqrt() value       { return v.k.apply(sqrt, v) }
func (v value) nearest() value    { return v.k.apply(nearest, v) }
func (v value) floor() value      { return v.k.apply(floor, v) }
func (v value) ceil() value       { return v.k.apply(ceil, v) }
func (v value) trunc() value      { return v.k.apply(trunc, v) }

func (v value) plus(x float64) value  { return v.add(v.number(x)) }
func (v value) times(x float64) value { return v.mul(v.number(x)) }

func (v value) shiftLeft(by value) value  { return v.k.apply(shiftLeft, v, by) }
func (v value) shiftRight(by value) value { return v.k.apply(shiftRight, v, by) }
func (v value) up(bits int) value         { return v.shiftLeft(v.pattern(uint64(bits))) }
func (v value) down(bits int) value       { return v.shiftRight(v.pattern(uint64(bits))) }

func (v value) mul(w value) value {
	k := v.k
	if k.has(mul, v.t) {
		return k.apply(mul, v, w)
	}
	crossed := k.apply(mulHalves, v.down(32), w).add(k.apply(mulHalves, v, w.down(32)))
	return k.apply(mulHalves, v, w).add(crossed.up(32))
}

// mulAdd returns v*w + c, rounded once.
func (v value) mulAdd(w, c value) value { return v.k.apply(mulAdd, v.variable(), w, c) }

// mulSub returns c - v*w, rounded once.
func (v value) mulSub(w, c value) value { return v.k.apply(mulSub, v.variable(), w, c) }

// lower and higher give w if w is NaN, and anything if only v is.
func (v value) lower(w value) value {
	if v.k.has(lower, v.t) {
		return v.k.apply(lower, v, w)
	}
	return v.lt(w).choose(v, w)
}

func (v value) higher(w value) value {
	if v.k.has(higher, v.t) {
		return v.k.apply(higher, v, w)
	}
	return w.lt(v).choose(v, w)
}

// min and max give NaN if either argument is.
func (v value) min(w value) value { return v.extreme(value.lower, w) }
func (v value) max(w value) value { return v.extreme(value.higher, w) }

func (v value) extreme(pick func(a, b value) value, w value) value {
	if !v.t.IsFloat() || w.reg == nil { // no constant is NaN
		return pick(w, v)
	}
	return v.isNaN().choose(v, pick(v, w))
}

// clamp keeps a NaN.
func (v value) clamp(least, greatest float64) value {
	return v.number(greatest).lower(v.number(least).higher(v))
}

func (v value) neg() value {
	if v.t.IsFloat() {
		return v.xor(v.signBit())
	}
	return v.number(0).sub(v)
}

func (v value) abs() value {
	if v.t.IsFloat() {
		return v.and(v.pattern(v.signBit().bits - 1))
	}
	return v.higher(v.neg())
}

func (v value) not() value {
	if v.t == boolean {
		return v.xor(v.pattern(1))
	}
	return v.xor(v.pattern(math.MaxUint64))
}

// sign returns only the sign bit of v.
func (v value) sign() value            { return v.and(v.signBit()) }
func (v value) copySign(w value) value { return v.abs().or(w.sign()) }

func (v value) eq(w value) mask { return v.k.compare(v, equal, w) }
func (v value) ne(w value) mask { return v.k.compare(v, notEqual, w) }
func (v value) lt(w value) mask { return v.k.compare(v, less, w) }
func (v value) le(w value) mask { return v.k.compare(v, atMost, w) }

func (v value) isNaN() mask          { return v.ne(v) }
func (v value) is(x float64) mask    { return v.eq(v.number(x)) }
func (v value) isNot(x float64) mask { return v.ne(v.number(x)) }
func (v value) below(x float64) mask { return v.lt(v.number(x)) }
func (v value) above(x float64) mask { return v.number(x).lt(v) }
func (v value) hasBit(bit uint64) mask {
	return v.asInt().and(v.pattern(bit)).eq(v.asInt().pattern(bit))
}

// nonzero is the truth of v.
func (v value) nonzero() mask {
	if v.t == boolean {
		return v.above(0)
	}
	return v.isNot(0)
}

func (m mask) and(n mask) mask { return m.k.merge(and, m, n) }
func (m mask) or(n mask) mask  { return m.k.merge(or, m, n) }
func (m mask) not() mask       { return m.k.invert(m) }

// choose returns yes where m holds, and no elsewhere.
func (m mask) choose(yes, no value) value {
	if !m.k.predicated {
		m.lanes = m.lanes.asInt().to(intOf[yes.t.Size()])
	}
	return m.k.blend(m, yes, no)
}

// bools returns m as a Bool vector.
func (m mask) bools() value {
	one := m.k.constant(boolean, tensor.BoolScalar(true))
	if m.k.predicated {
		return m.choose(one, one.number(0))
	}
	return m.lanes.asInt().to(i8).as(boolean).and(one)
}

// across returns, in every lane, the combination of all lanes of v.
func (v value) across(combine func(a, b value) value) value {
	for bytes := v.bytes() / 2; bytes >= v.t.Size(); bytes /= 2 {
		v = combine(v, v.k.swap(v, bytes))
	}
	return v
}
