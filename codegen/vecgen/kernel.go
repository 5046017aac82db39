package main

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A kernel is a function that is being written.
type kernel struct {
	target
	*instructionSet
	*reg.Collection
	fn        *ir.Function
	signature *signature
	pool      *pool

	lanes  int // elements in every vector, so narrow ones fill part of a register
	unroll int

	prologue, code []ir.Node
	labels         int
	hoisted        map[uint64]reg.VecVirtual // constants that the prologue loads
	spare          int                       // registers left for more of them

	// The state of the loop that is being written: see sweep.
	left        gp           // elements
	parts, part int          // vectors in a turn, and the current one
	tail        map[int]mask // in the last, partial turn: its lanes, by the size of an element
}

// emit adds an instruction that reads all its operands.
func (k *kernel) emit(opcode string, operands ...operand.Op) *ir.Instruction {
	in := &ir.Instruction{Opcode: opcode, Operands: operands, Inputs: operands}
	k.code = append(k.code, in)
	return in
}

// update adds an instruction that also writes its last operand.
func (k *kernel) update(opcode string, operands ...operand.Op) *ir.Instruction {
	in := k.emit(opcode, operands...)
	in.Inputs, in.Outputs = slices.Clone(operands), []operand.Op{operands[len(operands)-1]}
	return in
}

// define adds an instruction that writes its last operand without reading it.
func (k *kernel) define(opcode string, operands ...operand.Op) *ir.Instruction {
	in := k.update(opcode, operands...)
	in.Inputs = in.Inputs[:len(operands)-1]
	return in
}

// emitBranch adds an instruction that may go to its last operand.
func (k *kernel) emitBranch(opcode string, conditional bool, operands ...operand.Op) {
	in := k.emit(opcode, operands...)
	in.IsBranch, in.IsConditional = true, conditional
}

// capture returns the code that f emits, without adding it.
func (k *kernel) capture(f func()) []ir.Node {
	outer := k.code
	k.code = nil
	f()
	inner := k.code
	k.code = outer
	return inner
}

// A sequence is code that nothing may be interleaved with.
type sequence struct {
	ir.Node
	nodes []ir.Node
}

// unbroken adds what f emits as one sequence.
func (k *kernel) unbroken(f func()) {
	nodes := k.capture(f)
	k.code = append(k.code, sequence{nodes: nodes})
}

func (k *kernel) finish() {
	k.ret()
	k.fn.Nodes = flattened(append(k.prologue, k.code...))
}

func flattened(code []ir.Node) (flat []ir.Node) {
	for _, node := range code {
		if s, ok := node.(sequence); ok {
			flat = append(flat, flattened(s.nodes)...)
		} else {
			flat = append(flat, node)
		}
	}
	return flat
}

func (k *kernel) newLabel(name string) operand.LabelRef {
	k.labels++
	return operand.LabelRef(fmt.Sprint(name, k.labels))
}

func (k *kernel) place(label operand.LabelRef) { k.code = append(k.code, ir.Label(label)) }

// argument loads one of the function's arguments.
func (k *kernel) argument(name string) gp {
	r := k.GP64()
	k.loadInt(r, k.parameter(name))
	return r
}

func (k *kernel) parameter(name string) operand.Mem {
	s := k.signature
	return operand.NewParamAddr(name, 8*slices.Index(slices.Concat(s.pointers, s.ints, []string{s.result}), name))
}

// integer returns a new register that holds src.
func (k *kernel) integer(src operand.Op) gp {
	r := k.GP64()
	k.setInt(r, src)
	return r
}

// scaleInt multiplies by a power of two.
func (k *kernel) scaleInt(dst gp, by int) {
	if by > 1 {
		k.shiftInt(dst, imm(bits.TrailingZeros(uint(by))))
	}
}

// scratch returns the address of bytes in the frame, aligned for a vector.
func (k *kernel) scratch(bytes int) gp {
	r := k.addressOf(k.fn.AllocLocal(bytes + k.bytes).Offset(k.bytes - 1))
	k.andInt(r, imm(-k.bytes))
	return r
}

func at(r gp) operand.Mem { return operand.Mem{Base: r} }

// when runs body if a and b are so related.
func (k *kernel) when(a gp, r relation, b operand.Op, body func()) {
	skip := k.newLabel("skip")
	k.branch(a, r.negated(), b, skip)
	body()
	k.place(skip)
}

// repeat runs body, and again as long as a and b are so related.
func (k *kernel) repeat(a gp, r relation, b operand.Op, body func()) {
	loop := k.newLabel("loop")
	k.place(loop)
	body()
	k.branch(a, r, b, loop)
}

// times runs body n > 0 times, and leaves n zero.
func (k *kernel) times(n gp, body func()) {
	k.repeat(n, notEqual, imm(0), func() {
		body()
		k.subInt(n, imm(1))
	})
}
