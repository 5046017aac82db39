package main

import (
	"fmt"
	"go/token"
	"go/types"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An instructionSet is a vector extension of amd64.
type instructionSet struct {
	name      string
	bytes     int // in a vector
	registers int
	vectors   int // across a tile
}

var (
	avx2   = instructionSet{"AVX2", 32, 16, 2}
	avx512 = instructionSet{"AVX512", 64, 32, 4}
)

// An element is a type that vectors hold.
type element struct {
	name    string
	size    int
	letter  string // ends the names of the instructions for floats of its size
	integer string // likewise for integers, if it is one
}

var (
	single     = element{"Float32", 4, "S", ""}
	double     = element{"Float64", 8, "D", ""}
	doubleword = element{"Int32", 4, "S", "D"}
	quadword   = element{"Int64", 8, "D", "Q"}
)

// A format is a way in which elements lie in memory. Its value names a constant of package micro.
type format string

const (
	native   format = "native"
	float16  format = "float16"
	bfloat16 format = "bfloat16"
	pairs    format = "Pairs"
)

// A machine emits code for one instruction set and element type. Registers are assigned by hand, since the kernels
// use them all. Every routine takes one pointer to a struct, which it keeps in the register args.
type machine struct {
	instructionSet
	element element
	ctx     *build.Context
	record  string // the name of the current routine's struct
	labels  int
}

var args = reg.RDI

type op = operand.Op

// routine starts a function that takes a pointer to the named struct.
func (m *machine) routine(name, record string) {
	m.record, m.labels = record, 0
	pointer := types.NewPointer(types.NewNamed(types.NewTypeName(token.NoPos, nil, record, nil), &types.Struct{}, nil))
	params := types.NewTuple(types.NewParam(token.NoPos, nil, "args", pointer))
	m.ctx.Function(name + m.element.name + m.name)
	m.ctx.Signature(gotypes.NewSignature(nil, types.NewSignatureType(nil, nil, nil, params, nil, false)))
	m.ctx.Attributes(attr.NOSPLIT)
	m.ctx.Pragma("noescape")
	m.emit("MOVQ", operand.NewParamAddr("args", 0), args)
}

func (m *machine) leave() {
	m.emit("VZEROUPPER")
	m.ctx.RET()
}

// emit adds an instruction. A question mark in its name stands for the element's letter.
func (m *machine) emit(name string, operands ...op) {
	m.ctx.Instruction(&ir.Instruction{Opcode: strings.ReplaceAll(name, "?", m.element.letter), Operands: operands})
}

func (m *machine) label(name string) string {
	m.labels++
	return fmt.Sprint(name, m.labels)
}

// here places a new label.
func (m *machine) here(name string) string {
	label := m.label(name)
	m.ctx.Label(label)
	return label
}

func (m *machine) jump(name, label string) {
	m.ctx.Instruction(&ir.Instruction{
		Opcode: name, Operands: []op{operand.LabelRef(label)}, IsBranch: true, IsConditional: name != "JMP",
	})
}

// branch compares a with b, and jumps on a condition.
func (m *machine) branch(a, b op, condition, label string) {
	m.emit("CMPQ", a, b)
	m.jump(condition, label)
}

// when emits body, to be run if a equals b.
func (m *machine) when(a, b op, body func()) {
	skip := m.label("skip")
	m.branch(a, b, "JNE", skip)
	body()
	m.ctx.Label(skip)
}

// symbol is an operand that the assembler resolves from go_asm.h.
type symbol string

func (s symbol) Asm() string { return string(s) }

func constant[T ~string](name T) op { return symbol("$const_" + name) }

func imm(n int) op { return symbol(fmt.Sprint("$", n)) }

// field is a field of the routine's struct.
func (m *machine) field(name string) operand.Mem { return member(m.record, name, args) }

func member(record, name string, base reg.Register) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: record + "_" + name}, Base: base}
}

func at(base reg.Register) operand.Mem { return operand.Mem{Base: base} }

func (m *machine) lanes() int { return m.bytes / m.element.size }

func vector(i, bytes int) op { return reg.Vector.Lookup(reg.Index(i), reg.Spec(2*bytes-1)) }

// v is vector register i.
func (m *machine) v(i int) op { return vector(i, m.bytes) }

// formats lists the formats that widen to the element.
func (e element) formats() []format {
	if e == single {
		return []format{native, float16, bfloat16}
	}
	return []format{native}
}

// span returns the bytes that one vector's elements take in memory.
func (m *machine) span(f format) int {
	if f == float16 || f == bfloat16 {
		return m.bytes / 2
	}
	return m.bytes
}

// A mask picks the first lanes of a vector. It is kept in an opmask register, or else in the last vector.
type mask bool

const (
	whole  mask = false
	masked mask = true
)

func (m *machine) maskRegister() op {
	if m.instructionSet == avx512 {
		return reg.K1
	}
	return m.v(m.registers - 1)
}

// setMask makes the mask pick the first n lanes, where n is 0 to all of them. It overwrites both registers.
func (m *machine) setMask(n, temp reg.GPPhysical) {
	if m.instructionSet == avx512 {
		m.emit("MOVQ", imm(-1), temp)
		m.emit("BZHIQ", n, temp, temp)
		m.emit("KMOVW", temp.As32(), m.maskRegister())
		return
	}
	m.emit("LEAQ", symbol("·maskTable(SB)"), temp)
	m.emit("NEGQ", n)
	m.emit("VMOVUPS", at(temp).Idx(n, uint8(m.element.size)).Offset(m.bytes), m.maskRegister())
}

// maskUpTo is setMask for any n that is not negative, which it keeps. It overwrites AX and BX.
func (m *machine) maskUpTo(n reg.Register) {
	m.emit("MOVQ", imm(m.lanes()), reg.RAX)
	m.emit("CMPQ", n, reg.RAX)
	m.emit("CMOVQLT", n, reg.RAX)
	m.setMask(reg.RAX, reg.RBX)
}

// load reads a vector. Lanes outside the mask become zero, but 16-bit formats ignore it.
func (m *machine) load(f format, from operand.Mem, k mask, to op) {
	switch {
	case f == float16:
		m.emit("VCVTPH2PS", from, to)
	case f == bfloat16:
		m.emit("VPMOVZXWD", from, to)
		m.emit("VPSLLD", imm(16), to, to)
	case k == whole:
		m.emit("VMOVUP?", from, to)
	case m.instructionSet == avx512:
		m.emit("VMOVUP?.Z", from, m.maskRegister(), to)
	default:
		m.emit("VMASKMOVP?", from, m.maskRegister(), to)
	}
}

func (m *machine) store(from op, k mask, to operand.Mem) {
	switch {
	case k == whole:
		m.emit("VMOVUP?", from, to)
	case m.instructionSet == avx512:
		m.emit("VMOVUP?", from, m.maskRegister(), to)
	default:
		m.emit("VMASKMOVP?", from, m.maskRegister(), to)
	}
}

// source returns an operand for a native vector in memory, loading it into temp if it has a mask.
func (m *machine) source(from operand.Mem, k mask, temp op) op {
	if k == whole {
		return from
	}
	m.load(native, from, k, temp)
	return temp
}

func (m *machine) broadcast(from, to op) { m.emit("VBROADCASTS?", from, to) }

func (m *machine) zero(v op) { m.emit("VXORPS", v, v, v) }

// clearMasked sets the lanes that the mask picks to zero.
func (m *machine) clearMasked(v op) {
	if m.instructionSet == avx512 {
		m.emit("VXORP?", v, v, m.maskRegister(), v)
	} else {
		m.emit("VANDNP?", v, m.maskRegister(), v)
	}
}

// greatest sets acc to the greater of x and acc, or to NaN if either is. It overwrites x.
func (m *machine) greatest(x, acc op) {
	const unordered = 3
	m.emit("VMAXP?", acc, x, acc)
	if m.instructionSet == avx512 {
		m.emit("VCMPP?", imm(unordered), x, x, reg.K7)
		m.emit("VMOVAP?", x, reg.K7, acc)
		return
	}
	m.emit("VCMPP?", imm(unordered), x, x, x)
	m.emit("VORP?", x, acc, acc)
}

// fold combines the lanes of vector i into its first, with an instruction such as VADDP?. Both i and temp are below 16.
func (m *machine) fold(name string, i, temp int) {
	x, t := vector(i, 16), vector(temp, 16)
	if m.instructionSet == avx512 {
		m.emit("VEXTRACTF64X4", imm(1), m.v(i), vector(temp, 32))
		m.emit(name, vector(temp, 32), vector(i, 32), vector(i, 32))
	}
	m.emit("VEXTRACTF128", imm(1), vector(i, 32), t)
	m.emit(name, t, x, x)
	m.emit("VUNPCKHPD", x, x, t)
	m.emit(name, t, x, x)
	if m.element == single {
		m.emit("VMOVSHDUP", x, t)
		m.emit(name, t, x, x)
	}
}
