package expr

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/aten/aten/tensor"
)

// A Builder assembles a [Program]. It shares repeated subexpressions and drops unused ones.
// Mixing types is a mistake in the calling code, and panics. The zero Builder is ready to use.
type Builder struct{ p Program }

// An Expr is a value in the program being built.
type Expr struct {
	b  *Builder
	at uint16
}

// An Input is a tensor that the program reads.
type Input struct {
	b *Builder
	n int
}

// Input declares the next input, whose elements have the given dtype in memory.
// With the zero dtype it has no memory, and its value is its position: see [Index].
func (b *Builder) Input(dtype tensor.DType) Input {
	b.p.Inputs = append(b.p.Inputs, dtype)
	return Input{b, len(b.p.Inputs) - 1}
}

// DType returns the dtype that the input has in memory.
func (in Input) DType() tensor.DType { return in.b.p.Inputs[in.n] }

// Load returns the current element.
func (in Input) Load() Expr {
	dtype := in.DType()
	if dtype == 0 {
		return in.b.Emit(Index, tensor.Int64, uint64(in.n))
	}
	return in.b.Emit(Load, dtype.Wide(), uint64(in.n))
}

// Gather returns the element that lies offset elements after the current one: see [Gather].
func (in Input) Gather(offset Expr) Expr {
	return in.b.Emit(Gather, in.DType().Wide(), uint64(in.n), offset.Cast(tensor.Int64))
}

// Param declares the next scalar, which the job supplies as the wide type of dtype.
func (b *Builder) Param(dtype tensor.DType) Expr {
	b.p.Params = append(b.p.Params, dtype.Wide())
	return b.Emit(Param, dtype.Wide(), uint64(len(b.p.Params)-1))
}

// Const returns a constant of the wide type of dtype. Each value makes a new program,
// so a number that varies from call to call is a [Builder.Param].
func (b *Builder) Const(dtype tensor.DType, v tensor.Scalar) Expr {
	return b.Emit(Const, dtype.Wide(), v.Bits(dtype.Wide()))
}

// Store declares the next output.
func (b *Builder) Store(x Expr, dtype tensor.DType) {
	if in := x.instr(); in.Op == Cast && tensor.DType(in.Imm) == dtype {
		x.at = in.Args[0] // storing converts
	}
	b.p.Outputs = append(b.p.Outputs, Output{x.at, dtype})
}

// Emit adds an instruction as it is given. The methods of [Expr] are the usual way to add one.
func (b *Builder) Emit(op Op, result tensor.DType, imm uint64, args ...Expr) Expr {
	in := Instr{Op: op, Type: result, Imm: imm}
	for i, a := range args {
		in.Args[i] = a.at
	}
	at := slices.Index(b.p.Code, in)
	if at < 0 {
		if at = len(b.p.Code); at > math.MaxUint16 {
			panic("expr: program is too long")
		}
		b.p.Code = append(b.p.Code, in)
	}
	return Expr{b, uint16(at)}
}

// Inline adds the code of p, and returns its outputs as they would be stored. The
// source function gives the value of each Load, Index, Gather and Param instruction;
// offset is the argument of a Gather.
func (b *Builder) Inline(p *Program, source func(in Instr, offset Expr) Expr) []Expr {
	values := make([]Expr, len(p.Code))
	for i, in := range p.Code {
		var args [3]Expr
		for j := range in.Op.Arity() {
			args[j] = values[in.Args[j]]
		}
		if in.Op.ReadsInput() || in.Op == Param {
			values[i] = source(in, args[0])
		} else {
			values[i] = b.Emit(in.Op, in.Type, in.Imm, args[:in.Op.Arity()]...)
		}
	}
	outputs := make([]Expr, len(p.Outputs))
	for i, out := range p.Outputs {
		outputs[i] = values[out.Value].Cast(out.DType)
	}
	return outputs
}

// Program returns what was built. Inputs and scalars keep their numbers, used or not.
func (b *Builder) Program() *Program {
	used := make([]bool, len(b.p.Code))
	for _, out := range b.p.Outputs {
		used[out.Value] = true
	}
	for i, in := range slices.Backward(b.p.Code) {
		if used[i] = used[i] || in.Op == Check; used[i] {
			for _, a := range in.Args[:in.Op.Arity()] {
				used[a] = true
			}
		}
	}
	p := &Program{Inputs: slices.Clone(b.p.Inputs), Params: slices.Clone(b.p.Params)}
	moved := make([]uint16, len(b.p.Code))
	for i, in := range b.p.Code {
		if used[i] {
			for j := range in.Op.Arity() {
				in.Args[j] = moved[in.Args[j]]
			}
			moved[i] = uint16(len(p.Code))
			p.Code = append(p.Code, in)
		}
	}
	for _, out := range b.p.Outputs {
		p.Outputs = append(p.Outputs, Output{moved[out.Value], out.DType})
	}
	return intern(p)
}

var copies = func() (table [tensor.Float64 + 1][tensor.Float64 + 1]func() *Program) {
	for _, from := range tensor.DTypes() {
		for _, to := range tensor.DTypes() {
			table[from][to] = sync.OnceValue(func() *Program {
				var b Builder
				b.Store(b.Input(from).Load(), to)
				return b.Program()
			})
		}
	}
	return table
}()

// Copy returns the program that converts one input to one output.
func Copy(from, to tensor.DType) *Program { return copies[from][to]() }

func (x Expr) instr() Instr { return x.b.p.Code[x.at] }

// apply adds an instruction whose arguments all have x's type.
func (x Expr) apply(op Op, rest ...Expr) Expr {
	t := x.Type()
	for _, y := range rest {
		if y.Type() != t {
			panic(fmt.Sprintf("expr: %v of %v and %v", op, t, y.Type()))
		}
	}
	result := t
	switch {
	case op >= Eq && op <= Le:
		result = tensor.Bool
	case t == tensor.Bool && (op < And || op > Not),
		op >= And && op <= Random && t.IsFloat(),
		op >= MulAdd && !t.IsFloat():
		panic(fmt.Sprintf("expr: %v of %v", op, t))
	}
	return x.b.Emit(op, result, 0, append([]Expr{x}, rest...)...)
}
