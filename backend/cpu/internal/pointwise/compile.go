package pointwise

import (
	"slices"

	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A compiler makes a plan by asking for each output in its dtype, and so for what that needs.
// Values are thus converted only where an instruction needs another dtype.
type compiler struct {
	*plan
	source   *expr.Program
	shapes   []layout           // of each instruction
	values   map[typedValue]int // slots so far
	repacked map[reshapedSlot]int
}

type typedValue struct {
	at    uint16
	dtype tensor.DType
}

type reshapedSlot struct {
	slot  int
	shape layout
}

func compile(source *expr.Program, v variant) *plan {
	c := &compiler{&plan{variant: v}, source, shapesOf(source, v.layouts), map[typedValue]int{}, map[reshapedSlot]int{}}
	for i, l := range v.layouts {
		if inputs := len(source.Inputs); i < inputs {
			c.slots = append(c.slots, slot{layout: l, dtype: source.Inputs[i], causes: inputCause(i)})
		} else {
			c.slots = append(c.slots, slot{layout: l, dtype: source.Outputs[i-inputs].DType})
		}
	}
	checksLast := v.result == 0 && gathersBeforeChecking(source)
	if !checksLast {
		c.runChecks()
	}
	if out := source.Outputs[0]; v.result != 0 {
		c.result = c.convert(c.value(out.Value, out.DType), v.result)
		if l := c.slots[c.result].layout; l&^gapped != full {
			c.result = c.pack(c.result, full)
		}
	} else {
		c.storeOutputs()
	}
	if checksLast {
		c.runChecks()
	}
	c.allocate()
	return c.plan
}

func (c *compiler) runChecks() {
	for _, in := range c.source.Code {
		if in.Op == expr.Check {
			ok := c.value(in.Args[1], tensor.Bool)
			ok = c.pack(ok, c.shape(ok))
			c.emit(step{action: check, shape: c.shape(ok), fault: expr.Fault(in.Imm)}, 0, ok)
		}
	}
}

// gathersBeforeChecking reports whether a program ends with a gather whose output cannot be one of the inputs that it
// loads. Its checks may then come last, and the slow gather hides the time that the offsets take to come from memory.
func gathersBeforeChecking(p *expr.Program) bool {
	out, last := p.Outputs[0], len(p.Code)-1
	return len(p.Outputs) == 1 && int(out.Value) == last && p.Code[last].Op == expr.Gather &&
		!slices.ContainsFunc(p.Code, func(in expr.Instr) bool {
			return in.Op == expr.Load && p.Inputs[in.Imm].Size() == out.DType.Size()
		})
}

func shapesOf(p *expr.Program, inputs []layout) []layout {
	shapes := make([]layout, len(p.Code))
	for at, in := range p.Code {
		if in.Op.ReadsInput() {
			shapes[at] = inputs[in.Imm].shape()
		}
		for _, a := range in.Args[:in.Op.Arity()] {
			shapes[at] |= shapes[a]
		}
		if in.Op == expr.Check {
			shapes[at] = shapes[in.Args[0]]
		}
	}
	return shapes
}

func (c *compiler) shape(slot int) layout   { return c.slots[slot].layout.shape() }
func (c *compiler) isOperand(slot int) bool { return slot < len(c.layouts) }

// emit adds a step, and returns the new slot that it writes.
func (c *compiler) emit(s step, dtype tensor.DType, args ...int) int {
	s.arity, s.dst = copy(s.args[:], args), len(c.slots)
	s.causes |= blockSizes
	kept := s.shape != full || s.action == offsets || s.action == move && c.shape(args[0]) == byCol
	if s.action != offsets {
		for _, a := range args {
			s.causes |= c.slots[a].causes
		}
	}
	c.slots = append(c.slots, slot{layout: s.shape, dtype: dtype, kept: kept, causes: s.causes})
	if !kept {
		s.causes = everyBlock
	}
	c.steps = append(c.steps, s)
	return s.dst
}

// native returns the dtype in which an instruction's value first exists.
func (c *compiler) native(at uint16) tensor.DType {
	switch in := c.source.Code[at]; in.Op {
	case expr.Load, expr.Gather:
		return c.source.Inputs[in.Imm]
	case expr.Cast:
		return tensor.DType(in.Imm)
	default:
		return in.Type
	}
}

// free reports whether a value can be had as dtype without converting a block of it.
func (c *compiler) free(at uint16, dtype tensor.DType) bool {
	switch in := c.source.Code[at]; in.Op {
	case expr.Const, expr.Param:
		return true
	case expr.Select:
		return dtype == in.Type || c.free(in.Args[1], dtype) && c.free(in.Args[2], dtype)
	case expr.Load:
		return dtype == c.native(at) || c.shape(int(in.Imm)) == scalar
	default:
		return dtype == c.native(at)
	}
}

// value returns the slot that holds an instruction's value, converted to dtype.
func (c *compiler) value(at uint16, dtype tensor.DType) int {
	key := typedValue{at, dtype}
	if _, ok := c.values[key]; !ok {
		c.values[key] = c.compute(at, dtype)
	}
	return c.values[key]
}

func (c *compiler) compute(at uint16, dtype tensor.DType) int {
	if slot, ok := c.asIdiom(at, dtype); ok {
		return slot
	}
	in := c.source.Code[at]
	switch {
	case in.Op == expr.Const:
		return c.scalar(scalarSource{param: -1, bits: tensor.ScalarFromBits(in.Type, in.Imm).Bits(dtype), dtype: dtype})
	case in.Op == expr.Param:
		return c.scalar(scalarSource{param: int(in.Imm), wide: in.Type, dtype: dtype})
	case in.Op == expr.Check:
		return c.value(in.Args[0], dtype)
	case in.Op == expr.Select && c.free(at, dtype):
		return c.apply(vec.Op(expr.Select, dtype), dtype,
			c.value(in.Args[0], tensor.Bool), c.value(in.Args[1], dtype), c.value(in.Args[2], dtype))
	}
	if slot, ok := c.onHalves(in, dtype); ok {
		return slot
	}
	if slot, ok := c.onNarrowInts(in, dtype); ok {
		return slot
	}
	if native := c.native(at); dtype != native {
		return c.convert(c.value(at, native), dtype)
	}
	switch input := int(in.Imm); in.Op {
	case expr.Load:
		return input
	case expr.Cast:
		return c.value(in.Args[0], dtype)
	case expr.Index:
		return c.index(input)
	case expr.Gather:
		if by := c.source.Code[in.Args[0]]; by.Op == expr.Index {
			return c.emit(step{action: shift, shape: c.shapes[at]}, dtype, input, int(by.Imm))
		}
		offset := c.value(in.Args[0], tensor.Int64)
		return c.emit(step{action: gather, shape: c.shape(input) | c.shape(offset)}, dtype, input, offset)
	}
	argType := c.source.Code[in.Args[0]].Type
	var args []int
	for _, a := range in.Args[:in.Op.Arity()] {
		args = append(args, c.value(a, argType))
	}
	return c.apply(vec.Op(in.Op, argType), dtype, args...)
}

func (c *compiler) scalar(source scalarSource) int {
	source.slot = len(c.slots)
	c.scalars = append(c.scalars, source)
	c.slots = append(c.slots, slot{layout: scalar, dtype: source.dtype, kept: true})
	return source.slot
}

// index computes positions as that of the block plus offsets within it, which are the same for every block.
func (c *compiler) index(input int) int {
	first := c.emit(step{action: position, shape: scalar}, tensor.Int64, input)
	if c.shape(input) == scalar {
		return first
	}
	rest := c.emit(step{action: offsets, shape: c.shape(input)}, tensor.Int64, input)
	return c.apply(vec.Op(expr.Add, tensor.Int64), tensor.Int64, first, rest)
}

func (c *compiler) convert(slot int, to tensor.DType) int {
	if from := c.slots[slot].dtype; from != to {
		return c.apply(vec.Cast(from, to), to, slot)
	}
	return slot
}

// apply adds the step that runs a kernel, after any that bring its arguments into a form that it can read.
func (c *compiler) apply(kernel vec.Kernel, dtype tensor.DType, args ...int) int {
	s := step{action: runKernel, kernel: kernel}
	for _, a := range args {
		s.shape |= c.shape(a)
	}
	for i, a := range args {
		switch l := c.slots[a].layout; {
		case l.shape() == scalar:
			s.uniform |= 1 << i
		case l == s.shape:
		case !c.long || s.shape != full:
			args[i] = c.pack(a, s.shape)
		case l.shape() == byRow:
			s.action = runKernelRows
			s.uniform |= 1 << i
		default:
			if l&scattered != 0 {
				args[i] = c.pack(a, l.shape())
			}
			if c.slots[args[i]].layout != full {
				s.action = runKernelRows
			}
		}
	}
	return c.emit(s, dtype, args...)
}

// pack returns a slot with the same value that has exactly some shape, and no gaps.
func (c *compiler) pack(slot int, shape layout) int {
	key := reshapedSlot{slot, shape}
	if c.slots[slot].layout == shape {
		return slot
	}
	if _, ok := c.repacked[key]; !ok {
		c.repacked[key] = c.copy(slot, shape)
	}
	return c.repacked[key]
}

func (c *compiler) copy(slot int, shape layout) int {
	return c.emit(step{action: move, shape: shape}, c.slots[slot].dtype, slot)
}

// storeOutputs computes every output before it writes any, since an output may be an input.
func (c *compiler) storeOutputs() {
	outputs := c.source.Outputs
	values := make([]int, len(outputs))
	for i, out := range outputs {
		if values[i] = c.value(out.Value, out.DType); i > 0 && c.isOperand(values[i]) {
			values[i] = c.copy(values[i], c.shape(values[i]))
		}
	}
	for i, value := range values {
		out, s := len(c.source.Inputs)+i, step{action: move, shape: full, causes: everyBlock, arity: 1}
		if len(values) == 1 && c.redirect(value, out) {
			return
		}
		if l := c.slots[out].layout; l&streamed != 0 {
			if s.action = stream; c.slots[value].layout&^gapped != full {
				value = c.pack(value, full)
			}
		}
		s.dst, s.args[0] = out, value
		c.steps = append(c.steps, s)
	}
}

// redirect makes the last step write straight to an output, if it computes value and can.
func (c *compiler) redirect(value, out int) bool {
	if len(c.steps) == 0 {
		return false
	}
	last, l := &c.steps[len(c.steps)-1], c.slots[out].layout
	switch {
	case last.dst != value || last.shape != full || l&(scattered|streamed) != 0:
		return false
	case l&gapped != 0 && last.action == runKernel:
		if !c.long {
			return false
		}
		last.action = runKernelRows
	}
	last.dst = out
	return true
}
