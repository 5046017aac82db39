package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/aten/aten/tensor"
)

// This file has the instructions of NEON that work on lanes. They work on whole registers, even if only a part matters.

// An encoding is an instruction's name, and its bits but for its registers and the size of its lanes.
type encoding struct {
	name string
	bits uint32
}

func (e encoding) with(bits uint32) encoding  { return encoding{e.name, e.bits | bits} }
func (e encoding) on(t tensor.DType) encoding { return e.with(sizeField(t)) }

var (
	armFloats = map[primitive]encoding{
		add: {"fadd", 0x4e20d400}, sub: {"fsub", 0x4ea0d400}, mul: {"fmul", 0x6e20dc00}, div: {"fdiv", 0x6e20fc00},
		lower: {"fmin", 0x4ea0f400}, higher: {"fmax", 0x4e20f400}, sqrt: {"fsqrt", 0x6ea1f800},
		mulAdd: {"fmla", 0x4e20cc00}, mulSub: {"fmls", 0x4ea0cc00},
		nearest: {"frintn", 0x4e218800}, floor: {"frintm", 0x4e219800},
		ceil: {"frintp", 0x4ea18800}, trunc: {"frintz", 0x4ea19800},
	}
	armInts = map[primitive]encoding{
		add: {"add", 0x4e208400}, sub: {"sub", 0x6e208400}, mul: {"mul", 0x4e209c00},
		lower: {"smin", 0x4e206c00}, higher: {"smax", 0x4e206400},
	}
	armBits = map[primitive]encoding{and: {"and", 0x4e201c00}, or: {"orr", 0x4ea01c00}, xor: {"eor", 0x6e201c00}}

	// The comparisons take their arguments the other way round.
	armFloatRelations = [...]encoding{
		equal: {"fcmeq", 0x4e20e400}, less: {"fcmgt", 0x6ea0e400}, atMost: {"fcmge", 0x6e20e400},
	}
	armIntRelations = [...]encoding{
		equal: {"cmeq", 0x6e208c00}, less: {"cmgt", 0x4e203400}, atMost: {"cmge", 0x4e203c00},
	}
)

// sources returns the registers of an instruction's arguments, the last first.
func sources(args []value) (operands []operand.Op) {
	for i := range args {
		operands = append(operands, args[len(args)-1-i].register())
	}
	return operands
}

// result emits an instruction that makes a new value.
func (a arm) result(e encoding, t tensor.DType, args ...value) value {
	v := a.k.newValue(t)
	a.encodings[a.k.define(e.name, append(sources(args), v.reg)...)] = e.bits
	return v
}

// into emits an instruction that changes a copy of first.
func (a arm) into(e encoding, first value, args ...value) value {
	v := first.variable()
	a.encodings[a.k.update(e.name, append(sources(args), v.reg)...)] = e.bits
	return v
}

func (a arm) has(p primitive, t tensor.DType) bool {
	return p == convertInt64 || p != scale && t != i64
}

func (a arm) apply(p primitive, x value, rest ...value) value {
	switch args := append([]value{x}, rest...); {
	case p == mulAdd || p == mulSub:
		return a.into(armFloats[p].on(x.t), rest[1], x, rest[0]).as(x.t)
	case p == shiftLeft || p == shiftRight:
		return a.shift(p, x, rest[0])
	case p == mulHalves:
		return a.result(encoding{"umull", 0x2ea0c000}, i64, a.convert(x, i32), a.convert(rest[0], i32))
	case armBits[p].name != "":
		return a.result(armBits[p], x.t, args...)
	case x.t.IsFloat():
		return a.result(armFloats[p].on(x.t), x.t, args...)
	default:
		return a.result(armInts[p].on(x.t), x.t, args...)
	}
}

func (a arm) shift(p primitive, x, by value) value {
	width := uint32(x.width())
	switch {
	case by.reg == nil && p == shiftLeft:
		return a.result(encoding{"shl", 0x4f005400 | (width+uint32(by.bits))<<16}, x.t, x)
	case by.reg == nil:
		return a.result(encoding{"ushr", 0x6f000400 | (2*width-uint32(by.bits))<<16}, x.t, x)
	}
	// The instruction shifts left by the low byte of its count, and right if that is negative.
	inRange := a.result(encoding{"cmhi", 0x6e203400}.on(x.t), x.t, x.number(float64(width)), by)
	if p == shiftRight {
		by = by.neg()
	}
	return a.result(encoding{"ushl", 0x6e204400}.on(x.t), x.t, x, by).and(inRange)
}

func (a arm) move(dst, src value) {
	if src.resident() == nil {
		a.k.define("FMOVQ", at(a.addressOf(a.k.pool.repeated(src.word()))), dst.reg)
	} else {
		a.encodings[a.k.define("mov", src.register(), src.register(), dst.reg)] = armBits[or].bits
	}
}

// convert changes either the kind of a number or, by a factor of two, its size.
func (a arm) convert(v value, to tensor.DType) value {
	from, size := v.t, v.t.Size()
	switch {
	case from.IsFloat() && to.IsFloat() && size < to.Size():
		return a.result(encoding{"fcvtl", 0x0e217800}.on(to), to, v)
	case from.IsFloat() && to.IsFloat():
		return a.result(encoding{"fcvtn", 0x0e216800}.on(from), to, v)
	case from.IsFloat() && size < to.Size():
		return v.to(f64).to(to)
	case from.IsFloat():
		return a.result(encoding{"fcvtzs", 0x4ea1b800}.on(from), intOf[size], v).to(to)
	case to.IsFloat() && size < to.Size():
		return v.to(i64).to(to)
	case to.IsFloat():
		return narrowed(a.result(encoding{"scvtf", 0x4e21d800}.on(floatOf[size]), floatOf[size], v), to)
	case size > to.Size():
		return a.result(encoding{"xtn", 0x0e212800}.on(intOf[size/2]), intOf[size/2], v).to(to)
	case from == boolean || from == u8:
		return a.result(encoding{"uxtl", 0x2f08a400}, i16, v).to(to)
	}
	return a.result(encoding{"sxtl", 0x0f00a400 | uint32(v.width())<<16}, intOf[2*size], v).to(to)
}

func (a arm) compare(x value, r relation, y value) mask {
	switch {
	case r == notEqual:
		return x.eq(y).not()
	case x.t.IsFloat():
		return mask{k: a.k, lanes: a.result(armFloatRelations[r].on(x.t), x.t, y, x)}
	}
	return mask{k: a.k, lanes: a.result(armIntRelations[r].on(x.t), x.t, y, x)}
}

func (a arm) merge(p primitive, m, n mask) mask {
	return mask{k: a.k, lanes: a.apply(p, m.lanes, n.lanes)}
}

func (a arm) invert(m mask) mask {
	return mask{k: a.k, lanes: a.result(encoding{"not", 0x6e205800}, m.lanes.t, m.lanes)}
}

func (a arm) blend(m mask, yes, no value) value {
	return a.into(encoding{"bsl", 0x6e601c00}, m.lanes, yes, no).as(yes.t)
}

func (a arm) branchOnMask(m mask, some bool, label operand.LabelRef) {
	lanes := m.lanes
	if lanes.bytes() == a.k.bytes {
		lanes = a.result(encoding{"umaxp", 0x6e20a400}.on(i32), i32, lanes, lanes)
	}
	a.branch(a.lowWord(lanes), map[bool]relation{true: notEqual, false: equal}[some], imm(0), label)
}

func (a arm) swap(v value, bytes int) value {
	if bytes == 4 {
		return a.result(encoding{"rev64", 0x4e200800}.on(i32), v.t, v)
	}
	return a.result(encoding{"ext", 0x6e000000 | 8<<11}, v.t, v, v)
}

func (a arm) zip(x, y value, high bool) value {
	if high {
		return a.result(encoding{"zip2", 0x4e007800}.on(x.t), x.t, x, y)
	}
	return a.result(encoding{"zip1", 0x4e003800}.on(x.t), x.t, x, y)
}
