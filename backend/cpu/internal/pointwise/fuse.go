package pointwise

import (
	"slices"

	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/tensor"
)

// This file has the ways in which one step does the work of several instructions.

// asIdiom computes a value with the kernel of an idiom, if it is one.
func (c *compiler) asIdiom(at uint16, dtype tensor.DType) (slot int, ok bool) {
	for i, id := range idiom.All() {
		match, ok := id.Match(c.source, at)
		if !ok || c.betterApart(at, match.Inner, idiom.All()[:i]) {
			continue
		}
		inputs, scalars := match.Args[:len(id.Program.Inputs)], match.Args[len(id.Program.Inputs):]
		element, result := id.Program.Inputs[0], id.Program.Outputs[0].DType
		if dtype.IsHalf() && result == tensor.Float32 && c.allHave(inputs, dtype) {
			element, result = dtype, dtype
		}
		kernel, ok := vec.Idiom(id, element)
		if !ok || !c.allUniform(scalars, inputs) || !c.narrowEnough(inputs, id.Program.Inputs) {
			continue
		}
		if result != dtype {
			return c.convert(c.value(at, result), dtype), true
		}
		var slots []int
		for i, dtype := range id.Inputs(element) {
			slots = append(slots, c.value(inputs[i], dtype))
		}
		for _, a := range scalars {
			slots = append(slots, c.value(a, element.Wide()))
		}
		return c.apply(kernel, dtype, slots...), true
	}
	return 0, false
}

// betterApart reports whether one of the inner values of an idiom is better computed by itself:
// because it has fewer distinct elements than the result, or is the result of a greater idiom.
func (c *compiler) betterApart(result uint16, inner []uint16, greater []idiom.Idiom) bool {
	return slices.ContainsFunc(inner, func(at uint16) bool {
		return c.shapes[at] != c.shapes[result] && c.shapes[at] != scalar ||
			slices.ContainsFunc(greater, func(id idiom.Idiom) bool {
				_, ok := id.Match(c.source, at)
				return ok
			})
	})
}

func (c *compiler) allHave(values []uint16, dtype tensor.DType) bool {
	for _, at := range values {
		if c.native(at) != dtype {
			return false
		}
	}
	return true
}

// narrowEnough reports whether each value that is wanted in a narrow dtype has that dtype, and so loses nothing.
func (c *compiler) narrowEnough(values []uint16, dtypes []tensor.DType) bool {
	for i, dtype := range dtypes {
		if dtype != dtype.Wide() && c.native(values[i]) != dtype {
			return false
		}
	}
	return true
}

// allUniform reports whether each of scalars is one element in each call of a kernel that also takes some inputs.
func (c *compiler) allUniform(scalars, inputs []uint16) bool {
	var theirs, others layout
	for _, at := range scalars {
		theirs |= c.shapes[at]
	}
	for _, at := range inputs {
		others |= c.shapes[at]
	}
	return theirs == scalar || theirs == byRow && c.long && others&byCol != 0
}

// onHalves computes an instruction straight from 16-bit floats, if it has such arguments and there is a kernel for it.
func (c *compiler) onHalves(in expr.Instr, dtype tensor.DType) (slot int, ok bool) {
	args, half := in.Args[:in.Op.Arity()], dtype
	if in.Type == tensor.Bool && dtype == tensor.Bool && len(args) == 2 {
		half = min(c.native(args[0]), c.native(args[1]))
	} else if in.Type != tensor.Float32 {
		return 0, false
	}
	if !half.IsHalf() {
		return 0, false
	}
	wide := 0
	for i, a := range args {
		if c.native(a) != half {
			wide |= 1 << i
		}
	}
	kernel, ok := vec.HalfOp(in.Op, half, wide)
	if !ok {
		return 0, false
	}
	var slots []int
	for i, a := range args {
		slots = append(slots, c.value(a, [...]tensor.DType{half, tensor.Float32}[wide>>i&1]))
	}
	return c.apply(kernel, dtype, slots...), true
}

// onNarrowInts computes an instruction in the integer dtype that it is wanted as, if its arguments are that narrow.
func (c *compiler) onNarrowInts(in expr.Instr, dtype tensor.DType) (slot int, ok bool) {
	if in.Type != tensor.Int32 || !dtype.IsInt() || dtype.Size() >= in.Type.Size() {
		return 0, false
	}
	kernel, ok := vec.NarrowOp(in.Op, dtype)
	args := in.Args[:in.Op.Arity()]
	if !ok || slices.ContainsFunc(args, func(a uint16) bool { return c.shapes[a] != scalar && !c.free(a, dtype) }) {
		return 0, false
	}
	var slots []int
	for _, a := range args {
		slots = append(slots, c.value(a, dtype))
	}
	return c.apply(kernel, dtype, slots...), true
}
