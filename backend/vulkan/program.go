package vulkan

import (
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/spirv"
	"github.com/aten/aten/tensor"
)

// programFacts is what planning needs to know of a program.
type programFacts struct {
	double      bool  // it needs a module with float64
	unsupported bool  // it has a float64 transcendental, which no driver offers
	loaded      []int // the inputs that it loads
	gathered    []int // and those that it gathers from
}

var factsMemo expr.Memo[*programFacts]

func factsOf(p *expr.Program) *programFacts {
	return factsMemo.Get(p, func(p *expr.Program) *programFacts {
		f := new(programFacts)
		for _, in := range p.Code {
			if in.Type == tensor.Float64 {
				f.double = true
				f.unsupported = f.unsupported || in.Op >= expr.Exp || in.Op == expr.Pow
			}
			switch input := int(in.Imm); {
			case in.Op == expr.Load:
				f.loaded = append(f.loaded, input)
			case in.Op == expr.Gather && !slices.Contains(f.gathered, input):
				f.gathered = append(f.gathered, input)
			}
		}
		for _, out := range p.Outputs {
			f.double = f.double || out.DType == tensor.Float64
		}
		return f
	})
}

// workOf returns about how many float32 multiply-adds take as long as a program does over one element.
func workOf(p *expr.Program) int {
	const perInstruction = 8
	return perInstruction * len(p.Code)
}

// computes reports whether the device has arithmetic on a dtype.
func (d *Device) computes(dtype tensor.DType) bool {
	return dtype != tensor.Float64 || d.info.Features.Has(api.Float64)
}

// runs reports whether the device can evaluate a program.
func (d *Device) runs(p *expr.Program) bool {
	f := factsOf(p)
	return !f.unsupported && (!f.double || d.computes(tensor.Float64))
}

// faultOf is the Check of a job whose program has one.
func faultOf(s api.Status) error { return expr.Fault(s.Code) }

// evaluate adds to a stub the calls of program.glsl that evaluate p once, and returns the value of each instruction.
// The function outside serves those that reach beyond the program: Load, Index, Param, Gather and Check.
func evaluate(
	b *spirv.Body, p *expr.Program, outside func(in expr.Instr, args []spirv.Value) spirv.Value,
) []spirv.Value {
	values := make([]spirv.Value, len(p.Code))
	for i, in := range p.Code {
		args := make([]spirv.Value, in.Op.Arity())
		for j := range args {
			args[j] = values[in.Args[j]]
		}
		switch {
		case in.Op.ReadsInput(), in.Op == expr.Param, in.Op == expr.Check:
			values[i] = outside(in, args)
		case in.Op == expr.Const:
			values[i] = fromBits(b, b.Call("makeBits", b.Uint(int(uint32(in.Imm))), b.Uint(int(in.Imm>>32))), in.Type)
		case in.Op == expr.Cast:
			dtype := tensor.DType(in.Imm)
			values[i] = fromBits(b, toBits(b, args[0], dtype), dtype)
		default:
			values[i] = b.Call("op_"+in.Op.String(), args...)
		}
	}
	return values
}

// fromBits widens the Bits of an element.
func fromBits(b *spirv.Body, bits spirv.Value, dtype tensor.DType) spirv.Value {
	return b.Call("from_"+dtype.String(), bits)
}

// toBits converts a value of any wide type to the Bits of an element.
func toBits(b *spirv.Body, v spirv.Value, dtype tensor.DType) spirv.Value {
	return b.Call("bits_"+dtype.String(), b.Call("to_"+dtype.Wide().String(), v))
}
