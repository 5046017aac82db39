package vec

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/tensor"
)

// MaxArgs is the most arguments that a kernel has.
const MaxArgs = idiom.MaxArgs

// Operands is the address of a kernel's result, and then of each argument.
type Operands [1 + MaxArgs]unsafe.Pointer

// A Kernel applies one instruction or idiom to runs of elements.
type Kernel struct {
	fast, exact routine            // exact takes over where fast stops
	sizes       [1 + MaxArgs]uint8 // of the elements of the result and of each argument
	cost        int32
}

// Cost estimates the picoseconds that an element takes.
func (k *Kernel) Cost() int { return int(k.cost) }

// Run stores n > 0 results. If bit i of uniform is set, argument i is one element that stands for all.
// dst may be an argument whose elements have its size.
func (k *Kernel) Run(dst, a, b, c unsafe.Pointer, n, uniform int) {
	k.Call(dst, a, b, c, nil, nil, n, uniform)
}

// Call is Run for any number of arguments.
func (k *Kernel) Call(dst, a, b, c, d, e unsafe.Pointer, n, uniform int) {
	if left := k.fast(dst, a, b, c, d, e, n, uniform); left != 0 {
		k.resume(&Operands{dst, a, b, c, d, e}, n, left, uniform)
	}
}

// Apply is Call for a list of operands.
func (k *Kernel) Apply(p *Operands, n, uniform int) {
	k.Call(p[0], p[1], p[2], p[3], p[4], p[5], n, uniform)
}

// ApplyRows calls Apply for each of some rows, which lie so many elements apart in each operand.
func (k *Kernel) ApplyRows(p *Operands, strides *[1 + MaxArgs]int, rows, cols, uniform int) {
	var steps [1 + MaxArgs]int
	for i, size := range k.sizes {
		steps[i] = strides[i] * int(size)
	}
	for r := range rows {
		at := func(i int) unsafe.Pointer { return unsafe.Add(p[i], r*steps[i]) }
		if left := k.fast(at(0), at(1), at(2), at(3), at(4), at(5), cols, uniform); left != 0 {
			k.resume(&Operands{at(0), at(1), at(2), at(3), at(4), at(5)}, cols, left, uniform)
		}
	}
}

// ApplyFrom is like Apply, but skips so many elements of each operand that is not uniform.
func (k *Kernel) ApplyFrom(p *Operands, skip, n, uniform int) {
	var rest Operands
	k.advance(&rest, p, skip, uniform)
	k.Apply(&rest, n, uniform)
}

func (k *Kernel) advance(dst, src *Operands, n, uniform int) {
	for i, size := range k.sizes {
		dst[i] = unsafe.Add(src[i], n*int(size)&varying(uniform<<1, i))
	}
}

// resume finishes a run in turns of the two routines.
func (k *Kernel) resume(operands *Operands, n, left, uniform int) {
	const exactRun = 64 // at least a turn of any assembly loop
	rest := func(r routine, count int) int {
		var p Operands
		k.advance(&p, operands, n-left, uniform)
		return r(p[0], p[1], p[2], p[3], p[4], p[5], count, uniform)
	}
	for left > 0 {
		rest(k.exact, min(left, exactRun))
		if left -= exactRun; left > 0 {
			left = rest(k.fast, left)
		}
	}
}

func newKernel(fast, exact routine, weight int, dst tensor.DType, args ...tensor.DType) Kernel {
	k := Kernel{fast: fast, exact: exact, sizes: [1 + MaxArgs]uint8{uint8(dst.Size())}}
	widest := dst.Size()
	for i, t := range args {
		k.sizes[1+i], widest = uint8(t.Size()), max(widest, t.Size())
	}
	const perByte, perCall = 10, 1000 // picoseconds in assembly and in Go
	if k.cost = int32(weight * widest * perByte); fast == nil {
		k.fast, k.cost = exact, int32(weight*perCall)
	}
	return k
}

// weight says roughly how many additions op is worth.
func weight(op expr.Op) int {
	switch {
	case op == expr.Pow, op == expr.Random:
		return 8
	case op >= expr.Div && op <= expr.Mod, op >= expr.Sqrt:
		return 4
	}
	return 1
}

func resultOf(op expr.Op, t tensor.DType) tensor.DType {
	if op >= expr.Eq && op <= expr.Le {
		return tensor.Bool
	}
	return t
}

// intOf has an integer dtype of each size, for moving bits.
var intOf = [numSizes]tensor.DType{1: tensor.Int8, 2: tensor.Int16, 4: tensor.Int32, 8: tensor.Int64}

// Op returns the kernel of an operation, from Select on, whose arguments have the wide type t.
// Select takes values of any dtype, and keeps their bits.
func Op(op expr.Op, t tensor.DType) Kernel {
	args := [...]tensor.DType{t, t, t}
	if op == expr.Select {
		t, args[0] = intOf[t.Size()], tensor.Bool
	}
	fast, exact := assembly().ops[op][t][0], portable.ops[op][t][0]
	return newKernel(fast, exact, weight(op), resultOf(op, t), args[:op.Arity()]...)
}

// Combining returns the operation by which a combiner, other than Replace, merges values of a dtype.
func Combining(op backend.Combiner, t tensor.DType) expr.Op {
	if t == tensor.Bool {
		return [...]expr.Op{expr.Or, expr.And, expr.Or, expr.And}[op]
	}
	return [...]expr.Op{expr.Add, expr.Mul, expr.Max, expr.Min}[op]
}

// Numeric returns the combiner and the wide type that do the work of op on t, with Bool held as numbers.
func Numeric(op backend.Combiner, t tensor.DType) (backend.Combiner, tensor.DType) {
	switch {
	case t != tensor.Bool:
		return op, t.Wide()
	case Combining(op, t) == expr.Or:
		return backend.Max, tensor.Int32
	}
	return backend.Min, tensor.Int32
}

// HalfOp returns, if there is one, a kernel that does a Float32 operation on 16-bit floats in one pass.
// The arguments whose bits are set in wide are Float32; the others, and a float result, have the dtype half.
func HalfOp(op expr.Op, half tensor.DType, wide int) (Kernel, bool) {
	variants := &assembly().ops[op][half]
	if variants[wide] == nil {
		return Kernel{}, false
	}
	args := [...]tensor.DType{half, half, half}
	for i := range args {
		if wide>>i&1 != 0 {
			args[i] = tensor.Float32
		}
	}
	return newKernel(variants[wide], nil, 3*weight(op), resultOf(op, half), args[:op.Arity()]...), true
}

// NarrowOp returns, if there is one, the kernel of an Int32 operation
// whose low bytes depend only on those of its arguments.
func NarrowOp(op expr.Op, narrow tensor.DType) (Kernel, bool) {
	t := intOf[narrow.Size()]
	r := assembly().ops[op][t][0]
	return newKernel(r, nil, 1, t, t, t), r != nil && op != expr.Select
}

// Idiom returns, if there is one, the kernel of an idiom whose first input, and result unless it is Bool, have a dtype.
func Idiom(id idiom.Idiom, dtype tensor.DType) (Kernel, bool) {
	r, p := assembly().idioms[idiomKey{id.Name, dtype}], id.Program
	if r == nil {
		return Kernel{}, false
	}
	args, dst, total := append(id.Inputs(dtype), p.Params...), dtype, 0
	if p.Outputs[0].DType == tensor.Bool {
		dst = tensor.Bool
	}
	for _, in := range p.Code {
		total += weight(in.Op)
	}
	return newKernel(r, nil, max(total/3, 1), dst, args...), true
}

// Cast returns the kernel that converts as expr.Cast does, without widening the result.
// Between equal dtypes it copies bits.
func Cast(from, to tensor.DType) Kernel {
	if from == to {
		from, to = intOf[from.Size()], intOf[from.Size()]
	}
	return newKernel(assembly().casts[from][to], portable.casts[from][to], 1, to, from)
}

// assembly returns the current table, but an empty one in place of the portable.
func assembly() *table {
	if t := current(); t != portable {
		return t
	}
	return &noAssembly
}

var noAssembly table
