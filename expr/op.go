package expr

import "fmt"

// An Op is the operation of one instruction. Below, a, b and c are its arguments.
// Unless a comment says otherwise, they and the result all have the instruction's type.
type Op uint8

// Sources.
const (
	// Load is the current element of input Imm, widened.
	Load Op = iota + 1
	// Index is the Int64 position that input Imm would be read at: its offset, plus each
	// coordinate times its stride. That input has no memory, and its strides may be negative.
	Index
	// Param is scalar Imm of the job.
	Param
	// Const is Imm, as [tensor.Scalar.Bits] gives it for the instruction's type.
	Const
	// Gather is the element of input Imm that lies a elements after the current one, widened,
	// or zero if that is outside the input's window. a is an Int64 of either sign.
	Gather
)

// Conversions and checks.
const (
	// Cast converts a, of any type, to dtype Imm and widens the result. Floats round to nearest
	// even (the 16-bit ones by way of Float32), integers wrap, and a float becomes an integer
	// toward zero (a narrow one by way of Int32). Out of range, that integer is unspecified.
	Cast Op = iota + Gather + 1
	// Check is a. If the Bool b is false for any element, the job fails with [Fault] Imm.
	Check
	// Select is b where the Bool a holds, and c elsewhere.
	Select
)

// Arithmetic on integers, which wrap, and on floats, which follow IEEE 754.
const (
	Add Op = iota + Select + 1
	Sub
	Mul
	// Div is correctly rounded for floats. For integers it rounds toward zero,
	// MinInt/-1 is MinInt, and, as for the next three, a zero divisor gives zero.
	Div
	// Rem is the exact remainder with the sign of a, as C's fmod and Go's %.
	Rem
	// FloorDiv is Python's //. For floats: a/b if b is 0; else q = (a - Rem(a,b)) / b, less 1 if that
	// remainder is not 0 and differs from b in sign; then q rounded to the nearest integer, halves
	// down, and a zero q takes the sign of a/b.
	FloorDiv
	// Mod is Python's %: Rem(a,b), plus b if that is not 0 and differs from b in sign.
	Mod
	// Pow is C's pow. An integer to a negative power is 0, unless it is 1 or -1.
	Pow
	// Min and Max give NaN if either argument is NaN. Between zeros, they may give either.
	Min
	Max
	Neg
	Abs
)

// Comparisons, from two arguments of any one type to a Bool. False is less than true.
const (
	Eq Op = iota + Abs + 1
	Ne
	Lt
	Le
)

// Operations on the bits of integers. The first four also serve Bool.
const (
	And Op = iota + Le + 1
	Or
	Xor
	Not
	// Shl and Shr (which keeps the sign) shift every bit out if b is negative or at least the width.
	Shl
	Shr
	// Random is the Int64 made by Philox2x32-10 from the counter a (word 0 is its low half,
	// and likewise of the result) and the key in the low half of b.
	Random
)

// Operations on floats. Up to Sqrt they are exact or correctly rounded. From Exp on they are
// transcendental: within a few units in the last place over the whole range, with C's special cases.
const (
	// MulAdd is a*b + c, rounded once or twice.
	MulAdd Op = iota + Random + 1
	CopySign
	Floor
	Ceil
	Trunc
	// Round rounds halves to even.
	Round
	Sqrt
	Exp
	Expm1
	Log
	Log1p
	Sin
	Cos
	Tan
	Tanh
	Erf
	// Atan2 is the angle of the point (b, a).
	Atan2

	// NumOps is one more than the last Op.
	NumOps
)

var ops = [NumOps]struct {
	name  string
	arity int
}{
	Load: {"load", 0}, Index: {"index", 0}, Param: {"param", 0}, Const: {"const", 0}, Gather: {"gather", 1},
	Cast: {"cast", 1}, Check: {"check", 2}, Select: {"select", 3},
	Add: {"add", 2}, Sub: {"sub", 2}, Mul: {"mul", 2}, Div: {"div", 2}, Rem: {"rem", 2},
	FloorDiv: {"floordiv", 2}, Mod: {"mod", 2}, Pow: {"pow", 2}, Min: {"min", 2}, Max: {"max", 2},
	Neg: {"neg", 1}, Abs: {"abs", 1},
	Eq: {"eq", 2}, Ne: {"ne", 2}, Lt: {"lt", 2}, Le: {"le", 2},
	And: {"and", 2}, Or: {"or", 2}, Xor: {"xor", 2}, Not: {"not", 1}, Shl: {"shl", 2}, Shr: {"shr", 2},
	Random: {"random", 2},
	MulAdd: {"muladd", 3}, CopySign: {"copysign", 2},
	Floor: {"floor", 1}, Ceil: {"ceil", 1}, Trunc: {"trunc", 1}, Round: {"round", 1}, Sqrt: {"sqrt", 1},
	Exp: {"exp", 1}, Expm1: {"expm1", 1}, Log: {"log", 1}, Log1p: {"log1p", 1},
	Sin: {"sin", 1}, Cos: {"cos", 1}, Tan: {"tan", 1}, Tanh: {"tanh", 1}, Erf: {"erf", 1}, Atan2: {"atan2", 2},
}

// String returns the name of op in lower case.
func (op Op) String() string { return ops[op].name }

// Arity returns how many arguments op takes.
func (op Op) Arity() int { return ops[op].arity }

// ReadsInput reports whether Imm is the number of an input.
func (op Op) ReadsInput() bool { return op == Load || op == Index || op == Gather }

// A Fault is an error that depends on a tensor's data, raised by a [Check].
// Faults are distinct bits, so a device can collect them in one status word.
type Fault uint32

// The faults.
const (
	ErrIndex Fault = 1 << iota
	ErrZeroDivision
	ErrOverflow
	ErrValue
)

// Error describes the lowest fault in f.
func (f Fault) Error() string {
	switch f & -f {
	case ErrIndex:
		return "index out of range"
	case ErrZeroDivision:
		return "integer division by zero"
	case ErrOverflow:
		return "value does not fit the dtype"
	case ErrValue:
		return "invalid value"
	}
	return fmt.Sprintf("fault %#x", uint32(f))
}

// Is reports whether target is among the faults in f.
func (f Fault) Is(target error) bool {
	t, ok := target.(Fault)
	return ok && f&t != 0
}
