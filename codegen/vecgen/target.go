package main

import (
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/aten/aten/tensor"
)

// An instructionSet is what the descriptions need to know about a target.
type instructionSet struct {
	name, arch string
	bytes      int  // in a vector
	registers  int  // for vectors
	predicated bool // masks have registers of their own, and guard any load or store
	maskedFrom int  // the size of the narrowest element whose loads and stores can be masked, if any
	newTarget  func(*kernel) target
}

// A gp is a general-purpose register.
type gp = reg.GPVirtual

// An imm is an immediate operand.
type imm = operand.I32

// A relation compares two numbers. With a NaN, only notEqual holds.
type relation uint8

const (
	equal relation = iota
	notEqual
	less
	atMost
	greater
	atLeast
)

// negated returns the relation that holds between integers when r does not.
func (r relation) negated() relation {
	return [...]relation{notEqual, equal, atLeast, greater, atMost, less}[r]
}

// A primitive is an operation on each lane that takes a target about one instruction.
type primitive uint8

const (
	add primitive = iota
	sub
	mul // optional for Int64
	div
	sqrt
	// lower and higher give their second argument if that is NaN. They are optional for Int64.
	lower
	higher
	and
	or
	xor
	// mulAdd is a*b + c, rounded once. It may overwrite a.
	mulAdd
	// mulSub is c - a*b, likewise.
	mulSub
	nearest
	floor
	ceil
	trunc
	// The shifts bring in zeros, and shift every bit out if the count is negative or at least the width.
	shiftLeft
	shiftRight
	// mulHalves multiplies the low halves of Int64 lanes, as unsigned numbers.
	mulHalves
	// scale is a * 2^b for a whole b. It is optional.
	scale
	// convertInt64 stands for conversions between Int64 and floats, which are optional.
	convertInt64
)

// A target emits the instructions of one instruction set into a kernel.
// Addresses are a register plus a displacement, and integer operands are a gp or an imm.
type target interface {
	scalarTarget
	memoryTarget
	laneTarget
	// rewrite makes a function, whose registers have been allocated, ready to print.
	rewrite(fn *ir.Function)
}

// A wideTarget is a target whose vectors are longer than 16 bytes. These all have some more instructions.
type wideTarget interface {
	readMasked(m operand.Mem, t tensor.DType, lanes mask) value
	writeMasked(m operand.Mem, v value, lanes mask)
	// writeAround stores an aligned vector without bringing it into the cache; fence orders such stores.
	writeAround(m operand.Mem, v value)
	fence()
	// permute picks, by an Int32 in each lane, from the 4-byte elements that would fill a register.
	permute(m operand.Mem, index value) value
	// unzip joins the even or the odd groups of 16 bytes, first of a and then of b.
	unzip(a, b value, odd bool) value
}

func (set *instructionSet) isWide() bool { return set.bytes > 16 }
func (k *kernel) wide() wideTarget       { return k.target.(wideTarget) }

type scalarTarget interface {
	loadInt(dst gp, from operand.Mem)
	storeInt(to operand.Mem, src gp)
	setInt(dst gp, src operand.Op)
	addInt(dst gp, src operand.Op)
	subInt(dst gp, src operand.Op)
	mulInt(dst, src gp)
	andInt(dst gp, bits imm)
	shiftInt(dst gp, left imm)
	addressOf(m operand.Mem) gp
	copyElement(to, from operand.Mem, size int)
	branch(a gp, r relation, b operand.Op, label operand.LabelRef)
	jump(label operand.LabelRef)
	ret()
}

type memoryTarget interface {
	// read and write move the first bytes of a vector: a power of two.
	read(m operand.Mem, t tensor.DType, bytes int) value
	write(m operand.Mem, v value, bytes int)
	prefetch(m operand.Mem)
	// firstLanes returns the mask of lanes before the n-th, for elements like t.
	firstLanes(n gp, t tensor.DType) mask
	// broadcast fills a whole register with one element.
	broadcast(m operand.Mem, t tensor.DType) value
	broadcastInt32(src gp) value
}

type laneTarget interface {
	has(p primitive, t tensor.DType) bool
	apply(p primitive, a value, rest ...value) value
	move(dst, src value)
	// convert goes between any two integers, Float16 and Float32, and any two of Int32, Int64, Float32 and Float64.
	convert(v value, to tensor.DType) value
	compare(a value, r relation, b value) mask
	// merge applies and or or.
	merge(p primitive, a, b mask) mask
	invert(m mask) mask
	blend(m mask, yes, no value) value
	// branchOnMask branches if m holds in some lane, or if it holds in none.
	branchOnMask(m mask, some bool, label operand.LabelRef)
	// swap exchanges neighbouring groups of so many bytes, at least 4.
	swap(v value, bytes int) value
	// zip interleaves the elements of the low or the high halves of each 16 bytes of a and b.
	zip(a, b value, high bool) value
}
