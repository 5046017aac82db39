package main

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/aten/aten/tensor"
)

var neon = &instructionSet{name: "NEON", arch: "arm64", bytes: 16, registers: 32, maskedFrom: 16, newTarget: newARM}

// arm is the target for NEON. This file has its scalar and memory instructions.
//
// avo knows only x86, whose registers are as many or fewer. It allocates those, and rewrite renames them.
// Go's assembler lacks most of NEON, so rewrite also replaces instructions on lanes with their encodings.
type arm struct {
	k         *kernel
	encodings map[*ir.Instruction]uint32 // without their registers
}

func newARM(k *kernel) target { return arm{k, map[*ir.Instruction]uint32{}} }

// A text is an operand as it is printed.
type text string

func (t text) Asm() string { return string(t) }

// linkSpace is what the bottom of a frame keeps for the return address.
const linkSpace = 16

func (a arm) rewrite(fn *ir.Function) {
	if fn.LocalSize > 0 {
		fn.LocalSize += linkSpace + -fn.LocalSize&(a.k.bytes-1)
	}
	for _, in := range fn.Instructions() {
		word, encoded := a.encodings[in]
		var operands []operand.Op
		for i, op := range in.Operands {
			if r, ok := op.(reg.Register); ok {
				word |= uint32(r.ID().Index()) << [...]int{0, 5, 16}[len(in.Operands)-1-i]
			}
			operands = append(operands, text(armOperand(op)))
		}
		switch in.Operands = operands; {
		case encoded:
			in.Opcode, in.Operands = "WORD", []operand.Op{text(fmt.Sprintf("$0x%08x // %s", word, in.Opcode))}
		case in.Opcode == takeAddress:
			in.Opcode, in.Operands[0] = "MOVD", text("$"+operands[0].Asm())
		}
	}
}

func armOperand(op operand.Op) string {
	switch op := op.(type) {
	case reg.Register:
		if op.Kind() == reg.KindVector {
			return fmt.Sprint("F", op.ID().Index())
		}
		return fmt.Sprint("R", op.ID().Index())
	case operand.Mem:
		switch {
		case op.Symbol.Name != "":
		case op.Base == reg.StackPointer:
			return fmt.Sprintf("%d(RSP)", op.Disp+linkSpace)
		default:
			return fmt.Sprintf("%d(%s)", op.Disp, armOperand(op.Base))
		}
	}
	return op.Asm()
}

// takeAddress stands for the move of an operand's address, which avo cannot spell.
const takeAddress = "ADDRESS"

func (a arm) loadInt(dst gp, from operand.Mem) { a.k.define("MOVD", from, dst) }
func (a arm) storeInt(to operand.Mem, src gp)  { a.k.emit("MOVD", src, to) }
func (a arm) setInt(dst gp, src operand.Op)    { a.k.define("MOVD", src, dst) }
func (a arm) addInt(dst gp, src operand.Op)    { a.k.update("ADD", src, dst) }
func (a arm) subInt(dst gp, src operand.Op)    { a.k.update("SUB", src, dst) }
func (a arm) mulInt(dst, src gp)               { a.k.update("MUL", src, dst) }
func (a arm) andInt(dst gp, bits imm)          { a.k.update("AND", bits, dst) }
func (a arm) shiftInt(dst gp, left imm)        { a.k.update("LSL", left, dst) }
func (a arm) jump(label operand.LabelRef)      { a.k.emitBranch("B", false, label) }
func (a arm) ret()                             { a.k.emit("RET").IsTerminal = true }

func (a arm) addressOf(m operand.Mem) gp {
	r := a.k.GP64()
	a.k.define(takeAddress, m, r)
	return r
}

// armMoves has the move of each size of integer.
var armMoves = [...]string{1: "MOVBU", 2: "MOVHU", 4: "MOVWU", 8: "MOVD"}

func (a arm) element(from operand.Mem, size int) gp {
	r := a.k.GP64()
	a.k.define(armMoves[size], from, r)
	return r
}

func (a arm) copyElement(to, from operand.Mem, size int) {
	a.k.emit(armMoves[size], a.element(from, size), to)
}

func (a arm) branch(x gp, r relation, y operand.Op, label operand.LabelRef) {
	a.k.emit("CMP", y, x)
	a.k.emitBranch([...]string{"BEQ", "BNE", "BLT", "BLE", "BGT", "BGE"}[r], true, label)
}

// armVectorMoves has the move of the first bytes of a vector.
var armVectorMoves = [...]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

func (a arm) read(m operand.Mem, t tensor.DType, bytes int) value {
	v := a.k.newValue(t)
	if m.Symbol.Static {
		m = at(a.addressOf(m))
	}
	if bytes < 4 {
		a.k.define("FMOVD", a.element(m, bytes), v.reg)
	} else {
		a.k.define(armVectorMoves[bytes], m, v.reg)
	}
	return v
}

func (a arm) write(m operand.Mem, v value, bytes int) {
	if bytes < 4 {
		a.k.emit(armMoves[bytes], a.lowWord(v), m)
	} else {
		a.k.emit(armVectorMoves[bytes], v.register(), m)
	}
}

func (a arm) lowWord(v value) gp {
	r := a.k.GP64()
	a.k.define("FMOVD", v.register(), r)
	return r
}

func (a arm) prefetch(m operand.Mem) {
	m.Disp &^= 7 // the instruction counts in words
	a.k.emit("PRFM", m, operand.LabelRef("PLDL1KEEP"))
}

func (a arm) firstLanes(n gp, t tensor.DType) mask { return a.k.slidingMask(n, t) }

func (a arm) broadcast(m operand.Mem, t tensor.DType) value {
	if m.Symbol.Static { // the pool has it repeated
		return a.read(m, t, a.k.bytes)
	}
	return a.duplicate(a.element(m, t.Size()), t)
}

func (a arm) broadcastInt32(src gp) value { return a.duplicate(src, i32) }

func (a arm) duplicate(src gp, t tensor.DType) value {
	v := a.k.newValue(t)
	a.encodings[a.k.define("dup", src, v.reg)] = 0x4e000c00 | uint32(t.Size())<<16
	return v
}

// sizeField returns the bits by which an instruction names the size of t's lanes.
func sizeField(t tensor.DType) uint32 {
	if t.IsFloat() {
		return uint32(t.Size()/8) << 22
	}
	return uint32(bits.TrailingZeros(uint(t.Size()))) << 22
}
