package pointwise

import "github.com/aten/aten/backend/cpu/internal/hostmem"

const (
	// cacheBudget is the bytes of the first cache that the values of a block should fit in.
	cacheBudget = 24 << 10
	// A block has between minBlock and maxBlock elements.
	minBlock, maxBlock = 256, 8192
	// moveCost is the picoseconds that moving a byte takes, and strayCost those for an element that is not in a run.
	moveCost, strayCost = 10, 300
)

// allocate gives memory to the temporary slots, reusing that of dead ones, and sizes the plan's blocks.
func (c *compiler) allocate() {
	lastUse := make([]int, len(c.slots))
	for i, s := range c.steps {
		for _, a := range s.args[:s.arity] {
			lastUse[a] = i
		}
	}
	if c.variant.result != 0 {
		lastUse[c.result] = len(c.steps)
	}

	hot := 0 // bytes for each element
	free := map[int][]int{}
	for i, s := range c.steps {
		// Every step may write over an argument of its own shape and size.
		for _, a := range s.args[:s.arity] {
			if dead := &c.slots[a]; lastUse[a] == i && !dead.kept && !c.isOperand(a) {
				free[dead.dtype.Size()], lastUse[a] = append(free[dead.dtype.Size()], dead.offset), -1
			}
		}
		dst := &c.slots[s.dst]
		size := dst.dtype.Size()
		switch spare := free[size]; {
		case c.isOperand(s.dst) || s.shape == scalar:
		case len(spare) > 0 && !dst.kept:
			dst.offset, free[size] = spare[len(spare)-1], spare[:len(spare)-1]
		default:
			if dst.offset, c.scratch = c.scratch, c.scratch+size; s.shape == full {
				hot += size
			}
		}
		if s.shape == full {
			c.cost += c.costOf(s)
		}
		if s.shape == byCol && s.action == runKernel {
			c.byColumn++
		}
	}

	c.place()
	if c.block = maxBlock; hot > 0 {
		for _, operand := range c.slots[:len(c.layouts)] {
			if operand.layout.shape() == full {
				hot += operand.dtype.Size()
			}
		}
		c.block = max(cacheBudget/hot/minBlock, 1) * minBlock
	}
}

// wordSize is the bytes that a scalar slot has.
const wordSize = 8

// place lays the temporary slots out in the scratch memory.
func (c *compiler) place() {
	first := len(c.layouts)
	c.places = make([]place, len(c.slots)-first)
	for i, s := range c.slots[first:] {
		if s.layout == scalar {
			c.places[i].fixed, c.words = c.words, c.words+wordSize
		}
	}
	for i := range c.scalars {
		c.scalars[i].word = c.places[c.scalars[i].slot-first].fixed / wordSize
	}
	c.words += -c.words & (hostmem.Alignment - 1)
	for i, s := range c.slots[first:] {
		switch s.layout {
		case byRow:
			c.places[i] = place{fixed: c.words, scaled: s.offset, row: 1}
		case byCol:
			c.places[i] = place{fixed: c.words, scaled: s.offset, col: 1}
		case full:
			c.places[i] = place{fixed: c.words, scaled: s.offset, rows: 1, col: 1}
		}
	}
}

func (c *compiler) costOf(s step) int {
	switch {
	case s.action == runKernel || s.action == runKernelRows:
		return s.kernel.Cost()
	case s.action == shift:
	case s.action == gather && c.shape(s.args[1])&byCol != 0,
		(c.slots[s.dst].layout|c.slots[s.args[0]].layout)&scattered != 0:
		return strayCost
	}
	return moveCost * max(c.slots[s.dst].dtype.Size(), 1)
}
