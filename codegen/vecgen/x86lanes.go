package main

import (
	"bytes"
	"fmt"

	"github.com/mmcloughlin/avo/operand"

	"github.com/aten/aten/tensor"
)

// This file has the instructions of AVX2 and AVX-512 that work on lanes.

func floatSuffix(t tensor.DType) string {
	if t == f32 {
		return "PS"
	}
	return "PD"
}

func (x x86) has(p primitive, t tensor.DType) bool { return x.evex || p != scale && t != i64 }

var (
	x86Floats = map[primitive]string{
		add: "VADD", sub: "VSUB", mul: "VMUL", div: "VDIV", lower: "VMIN", higher: "VMAX", scale: "VSCALEF",
	}
	x86Ints = map[primitive]string{
		add: "VPADD", sub: "VPSUB", mul: "VPMULL", lower: "VPMINS", higher: "VPMAXS",
		shiftLeft: "VPSLLV", shiftRight: "VPSRLV",
	}
	x86Fused     = map[primitive]string{mulAdd: "VFMADD213", mulSub: "VFNMADD213"}
	x86Bits      = map[primitive]string{and: "AND", or: "OR", xor: "XOR"}
	x86Shifts    = map[primitive]string{shiftLeft: "VPSLL", shiftRight: "VPSRL"}
	x86Roundings = map[primitive]imm{nearest: 8, floor: 9, ceil: 10, trunc: 11}
)

func (x x86) apply(p primitive, a value, rest ...value) value {
	var opcode string
	switch size := intSuffix[a.t.Size()]; {
	case p == sqrt:
		return x.result("VSQRT"+floatSuffix(a.t), a.t, x.in(a))
	case x86Roundings[p] != 0:
		return x.result(x.either("VROUND", "VRNDSCALE")+floatSuffix(a.t), a.t, x86Roundings[p], x.in(a))
	case x86Fused[p] != "":
		c := x.source(rest[1])
		x.k.update(x.taking(x86Fused[p]+floatSuffix(a.t), c), c, x.in(rest[0]), x.in(a))
		return a
	case x86Shifts[p] != "" && rest[0].reg == nil:
		return x.result(x86Shifts[p]+size, a.t, imm(rest[0].bits), x.in(a))
	case p == mulHalves:
		opcode = "VPMULUDQ"
	case x86Bits[p] != "":
		opcode = "VP" + x86Bits[p] + x.either("", "Q")
	case a.t.IsFloat():
		opcode = x86Floats[p] + floatSuffix(a.t)
	default:
		opcode = x86Ints[p] + size
	}
	b := x.source(rest[0].as(a.t))
	return x.result(x.taking(opcode, b), a.t, b, x.in(a))
}

func (x x86) move(dst, src value) {
	if src.resident() == nil {
		x.k.define("VPBROADCASTQ", x.k.pool.repeated(src.word()), x.in(dst))
	} else {
		x.k.define("VMOVAPS", x.in(src), x.in(dst))
	}
}

func (x x86) convert(v value, to tensor.DType) value {
	from, src := v.t, x.in(v)
	switch {
	case from == f16:
		return x.result("VCVTPH2PS", to, src)
	case to == f16:
		return x.result("VCVTPS2PH", to, imm(0), src)
	case from.IsFloat() || to.IsFloat():
		names := map[tensor.DType]string{i32: "DQ", i64: "QQ", f32: "PS", f64: "PD"}
		opcode := fmt.Sprint(names[from], "2", names[to])
		if to.IsInt() {
			opcode = "T" + opcode
		}
		if from.Size() > to.Size() {
			opcode += x.either("Y", "")
		}
		return x.result("VCVT"+opcode, to, src)
	case from.Size() > to.Size() && x.evex:
		return x.result("VPMOV"+intSuffix[from.Size()]+intSuffix[to.Size()], to, src)
	case from.Size() > to.Size():
		return x.narrow(v, to)
	case from == boolean || from == u8:
		return x.result("VPMOVZXB"+intSuffix[to.Size()], to, src)
	}
	return x.result("VPMOVSX"+intSuffix[from.Size()]+intSuffix[to.Size()], to, src)
}

// unpackSuffix names the interleaving of each size of element.
var unpackSuffix = [...]string{1: "BW", 2: "WD", 4: "DQ", 8: "QDQ"}

// narrow keeps the low bytes of each lane with AVX2, whose shuffles of bytes stay within 16 of them.
func (x x86) narrow(v value, to tensor.DType) value {
	var kept []byte
	for i := range byte(16) {
		if int(i)%v.t.Size() < to.Size() {
			kept = append(kept, i)
		}
	}
	packed := x.result("VPSHUFB", v.t, x.k.pool.bytes(bytes.Repeat(kept, poolAlignment/len(kept))), x.in(v))
	if v.bytes() <= 16 {
		return packed.as(to)
	}
	high := x.result("VEXTRACTI128", to, imm(1), x.in(packed))
	return x.result("VPUNPCKL"+unpackSuffix[len(kept)], to, x.in(high), packed.reg.AsX())
}

func (x x86) compare(a value, r relation, b value) mask {
	k := x.k
	opcode, predicate := "VPCMP"+intSuffix[a.t.Size()], [...]imm{equal: 0, less: 1, atMost: 2, notEqual: 4}[r]
	if a.t.IsFloat() {
		opcode = "VCMP" + floatSuffix(a.t)
	}
	switch {
	case x.evex:
		m, b := mask{k: k, predicate: k.K()}, x.source(b)
		k.define(x.taking(opcode, b), predicate, b, x.in(a), m.predicate)
		return m
	case a.t.IsFloat():
		return mask{k: k, lanes: x.result(opcode, a.t, predicate, x.source(b), x.in(a))}
	case r == equal:
		return mask{k: k, lanes: x.result("VPCMPEQ"+intSuffix[a.t.Size()], a.t, x.source(b), x.in(a))}
	case r == less:
		return mask{k: k, lanes: x.result("VPCMPGT"+intSuffix[a.t.Size()], a.t, x.source(a), x.in(b))}
	case r == notEqual:
		return a.eq(b).not()
	}
	return b.lt(a).not()
}

// predicate emits an instruction whose last operand is a new mask register.
func (x x86) predicate(opcode string, operands ...operand.Op) mask {
	m := mask{k: x.k, predicate: x.k.K()}
	x.k.define(opcode+intSuffix[x.k.lanes/8], append(operands, m.predicate)...)
	return m
}

func (x x86) merge(p primitive, a, b mask) mask {
	if x.evex {
		return x.predicate("K"+x86Bits[p], a.predicate, b.predicate)
	}
	return mask{k: x.k, lanes: x.apply(p, a.lanes, b.lanes)}
}

func (x x86) invert(m mask) mask {
	if x.evex {
		return x.predicate("KNOT", m.predicate)
	}
	return mask{k: x.k, lanes: m.lanes.asInt().not()}
}

func (x x86) blend(m mask, yes, no value) value {
	if x.evex {
		source := x.source(yes)
		return x.result(x.taking("VPBLENDM"+intSuffix[yes.t.Size()], source), yes.t, source, x.in(no), m.predicate)
	}
	return x.result("VPBLENDVB", yes.t, x.in(m.lanes), x.source(yes), x.in(no))
}

func (x x86) branchOnMask(m mask, some bool, label operand.LabelRef) {
	if x.evex {
		x.k.emit("KORTEST"+intSuffix[x.k.lanes/8], m.predicate, m.predicate)
	} else {
		x.k.emit("VPTEST", x.in(m.lanes), x.in(m.lanes))
	}
	x.k.emitBranch(map[bool]string{true: "JNE", false: "JEQ"}[some], true, label)
}

func (x x86) swap(v value, bytes int) value {
	const neighbours, pairs = imm(0b10_11_00_01), imm(0b01_00_11_10) // orders of four groups
	switch r := x.in(v); {
	case bytes == 4:
		return x.result("VPSHUFD", v.t, neighbours, r)
	case bytes == 8:
		return x.result("VPSHUFD", v.t, pairs, r)
	case v.bytes() == 32:
		return x.result("VPERMQ", v.t, pairs, r)
	case bytes == 16:
		return x.result("VSHUFI64X2", v.t, neighbours, r, r)
	default:
		return x.result("VSHUFI64X2", v.t, pairs, r, r)
	}
}

func (x x86) zip(a, b value, high bool) value {
	opcode := "VPUNPCKL"
	if high {
		opcode = "VPUNPCKH"
	}
	return x.result(opcode+unpackSuffix[a.t.Size()], a.t, x.in(b), x.in(a))
}

func (x x86) permute(m operand.Mem, index value) value {
	v := x.k.newValue(i32)
	x.k.define("VPERMD", m, view(index.reg, x.k.bytes), view(v.reg, x.k.bytes))
	return v
}

func (x x86) unzip(a, b value, odd bool) value {
	opcode, evens, odds := "VSHUFI64X2", imm(0b10_00_10_00), imm(0b11_01_11_01)
	switch {
	case !x.evex:
		opcode, evens, odds = "VPERM2I128", 0x20, 0x31
	case a.bytes() == 32:
		evens, odds = 0b00, 0b11
	}
	if odd {
		return x.result(opcode, a.t, odds, x.in(b), x.in(a))
	}
	return x.result(opcode, a.t, evens, x.in(b), x.in(a))
}
