package main

import (
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/aten/aten/tensor"
)

var (
	avx2 = &instructionSet{
		name: "AVX2", arch: "amd64", bytes: 32, registers: 16, maskedFrom: 4, newTarget: newX86,
	}
	avx512 = &instructionSet{
		name: "AVX512", arch: "amd64", bytes: 64, registers: 32, predicated: true, maskedFrom: 1, newTarget: newX86,
	}
)

// x86 is the target for AVX2 and for AVX-512. This file has its scalar and memory instructions.
type x86 struct {
	k    *kernel
	evex bool // AVX-512
}

func newX86(k *kernel) target { return x86{k, k.predicated} }

func (x86) rewrite(*ir.Function) {}

// either returns what suits the instruction set.
func (x x86) either(avx2, avx512 string) string {
	if x.evex {
		return avx512
	}
	return avx2
}

// intSuffix has the letter by which vector instructions name each size of integer.
var intSuffix = [...]string{1: "B", 2: "W", 4: "D", 8: "Q"}

// view returns the narrowest part of r that holds so many bytes.
func view(r reg.VecVirtual, bytes int) reg.Register {
	switch {
	case bytes <= 16:
		return r.AsX()
	case bytes == 32:
		return r.AsY()
	}
	return r.AsZ()
}

// in returns v as a register operand.
func (x86) in(v value) reg.Register { return view(v.register(), v.bytes()) }

// source returns v as an operand that may be in memory.
func (x x86) source(v value) operand.Op {
	if v.resident() == nil && (!x.evex || v.t.Size() >= 4) {
		return x.k.pool.repeated(v.word())
	}
	return x.in(v)
}

// taking returns an opcode for an instruction with a given source. In memory, AVX-512 reads one element of that.
func (x x86) taking(opcode string, source operand.Op) string {
	if x.evex && operand.IsMem(source) {
		return opcode + ".BCST"
	}
	return opcode
}

// result emits an instruction whose last operand is a new value.
func (x x86) result(opcode string, t tensor.DType, operands ...operand.Op) value {
	v := x.k.newValue(t)
	x.k.define(opcode, append(operands, x.in(v))...)
	return v
}

func (x x86) loadInt(dst gp, from operand.Mem) { x.k.define("MOVQ", from, dst) }
func (x x86) storeInt(to operand.Mem, src gp)  { x.k.emit("MOVQ", src, to) }
func (x x86) setInt(dst gp, src operand.Op)    { x.k.define("MOVQ", src, dst) }
func (x x86) addInt(dst gp, src operand.Op)    { x.k.update("ADDQ", src, dst) }
func (x x86) subInt(dst gp, src operand.Op)    { x.k.update("SUBQ", src, dst) }
func (x x86) mulInt(dst, src gp)               { x.k.update("IMULQ", src, dst) }
func (x x86) andInt(dst gp, bits imm)          { x.k.update("ANDQ", bits, dst) }

func (x x86) shiftInt(dst gp, left imm) { x.k.update("SHLQ", left, dst) }

func (x x86) addressOf(m operand.Mem) gp {
	r := x.k.GP64()
	x.k.define("LEAQ", m, r)
	return r
}

func (x x86) copyElement(to, from operand.Mem, size int) {
	r := x.k.GP64()
	x.k.define("MOV"+intSuffix[size]+"QZX", from, r)
	x.k.emit("MOV"+intSuffix[size], [...]reg.Register{1: r.As8(), 2: r.As16()}[size], to)
}

func (x x86) branch(a gp, r relation, b operand.Op, label operand.LabelRef) {
	x.k.emit("CMPQ", a, b)
	x.k.emitBranch([...]string{"JEQ", "JNE", "JLT", "JLE", "JGT", "JGE"}[r], true, label)
}

func (x x86) jump(label operand.LabelRef) { x.k.emitBranch("JMP", false, label) }

func (x x86) ret() {
	x.k.emit("VZEROUPPER")
	x.k.emit("RET").IsTerminal = true
}

func (x x86) read(m operand.Mem, t tensor.DType, bytes int) value {
	v, opcode := x.k.newValue(t), "VMOVUPS"
	if bytes < 16 {
		opcode = [...]string{1: "VPBROADCASTB", 2: "VPBROADCASTW", 4: "VMOVD", 8: "VMOVQ"}[bytes]
	}
	x.k.define(opcode, m, view(v.reg, bytes))
	return v
}

func (x x86) write(m operand.Mem, v value, bytes int) {
	switch r := view(v.register(), bytes); {
	case bytes >= 16:
		x.k.emit("VMOVUPS", r, m)
	case bytes >= 4:
		x.k.emit("VMOV"+intSuffix[bytes], r, m)
	default:
		x.k.emit("VPEXTR"+intSuffix[bytes], imm(0), r, m)
	}
}

func (x x86) writeAround(m operand.Mem, v value) { x.k.emit("VMOVNTPS", x.in(v), m) }
func (x x86) fence()                             { x.k.emit("SFENCE") }
func (x x86) prefetch(m operand.Mem)             { x.k.emit("PREFETCHT0", m) }

func (x x86) firstLanes(n gp, t tensor.DType) mask {
	k := x.k
	if !x.evex {
		return k.slidingMask(n, t)
	}
	ones, m := k.integer(imm(-1)), mask{k: k, predicate: k.K()}
	k.update("BZHIQ", n, ones, ones) // which looks only at the low byte of n
	k.define("KMOVQ", ones, m.predicate)
	return m
}

// maskedMove has AVX-512's move for each size of element.
var maskedMove = [...]string{1: "VMOVDQU8", 2: "VMOVDQU16", 4: "VMOVDQU32", 8: "VMOVDQU64"}

func (x x86) readMasked(m operand.Mem, t tensor.DType, lanes mask) value {
	if x.evex {
		return x.result(maskedMove[t.Size()]+".Z", t, m, lanes.predicate)
	}
	return x.result("VMASKMOVPS", t, m, x.in(lanes.lanes))
}

func (x x86) writeMasked(m operand.Mem, v value, lanes mask) {
	if x.evex {
		x.k.emit(maskedMove[v.t.Size()], x.in(v), lanes.predicate, m)
	} else {
		x.k.emit("VMASKMOVPS", x.in(v), x.in(lanes.lanes), m)
	}
}

func (x x86) broadcast(m operand.Mem, t tensor.DType) value {
	v := x.k.newValue(t)
	x.k.define("VPBROADCAST"+intSuffix[t.Size()], m, view(v.reg, x.k.bytes))
	return v
}

func (x x86) broadcastInt32(src gp) value {
	if x.evex {
		return x.result("VPBROADCASTD", i32, src.As32())
	}
	low := x.k.XMM()
	x.k.define("VMOVQ", src, low)
	return x.result("VPBROADCASTD", i32, low)
}
