package main

import (
	"errors"
	"go/token"
	"go/types"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"

	"github.com/aten/aten/tensor"
)

// A routine describes one function, for every instruction set.
type routine struct {
	name      string
	entry     string // its place in vec's table
	signature *signature
	widest    int // bytes in the widest element that it handles, which fills a vector
	unroll    int // vectors in one turn of its main loop, if registers allow
	body      func(k *kernel)
	fits      func(*instructionSet) bool // nil if every instruction set has the routine
}

// A signature is pointers and then ints.
type signature struct {
	pointers, ints []string
	result         string
}

// The signatures of vec.Routine and vec.Grid.
var (
	pointwise = &signature{[]string{"dst", "a", "b", "c", "d", "e"}, []string{"n", "uniform"}, "left"}
	grid      = &signature{[]string{"dst", "aux", "src"}, []string{"rows", "cols", "dstStride", "srcStride"}, ""}
)

func (s *signature) avo() *gotypes.Signature {
	declare := func(kind types.BasicKind, names ...string) (vars []*types.Var) {
		for _, name := range names {
			if name != "" {
				vars = append(vars, types.NewParam(token.NoPos, nil, name, types.Typ[kind]))
			}
		}
		return vars
	}
	params := types.NewTuple(append(declare(types.UnsafePointer, s.pointers...), declare(types.Int, s.ints...)...)...)
	results := types.NewTuple(declare(types.Int, s.result)...)
	return gotypes.NewSignature(nil, types.NewSignatureType(nil, nil, nil, params, results, false))
}

// Short names for the dtypes.
const (
	boolean = tensor.Bool
	u8      = tensor.Uint8
	i8      = tensor.Int8
	i16     = tensor.Int16
	i32     = tensor.Int32
	i64     = tensor.Int64
	f16     = tensor.Float16
	bf16    = tensor.BFloat16
	f32     = tensor.Float32
	f64     = tensor.Float64
)

// goNames has the name of each dtype's constant.
var goNames = [...]string{
	boolean: "Bool", u8: "Uint8", i8: "Int8", i16: "Int16", i32: "Int32", i64: "Int64",
	f16: "Float16", bf16: "BFloat16", f32: "Float32", f64: "Float64",
}

// intOf and floatOf have the dtype of each size.
var (
	intOf   = [...]tensor.DType{1: i8, 2: i16, 4: i32, 8: i64}
	floatOf = [...]tensor.DType{4: f32, 8: f64}
)

// assemble builds a routine with as much unrolling, and then as many constants in registers, as will fit.
func assemble(set *instructionSet, r routine, constants *pool) (*ir.Function, error) {
	for unroll := r.unroll; unroll > 0; unroll /= 2 {
		for spare := set.registers - 8; spare >= 0; spare -= 4 {
			fn := ir.NewFunction(r.name + set.name)
			fn.Attributes, fn.Signature = attr.NOSPLIT, r.signature.avo()
			k := &kernel{
				instructionSet: set, Collection: reg.NewCollection(), fn: fn, signature: r.signature, pool: constants,
				lanes: set.bytes / r.widest, unroll: unroll, spare: spare, hoisted: map[uint64]reg.VecVirtual{},
			}
			k.target = set.newTarget(k)
			r.body(k)
			k.finish()
			if allocate(fn, set.registers) {
				k.rewrite(fn)
				return fn, nil
			}
		}
	}
	return nil, errors.New("too few registers")
}

// allocate assigns fn's registers, and reports whether so many vector registers were enough.
func allocate(fn *ir.Function, vectors int) bool {
	file := ir.NewFile()
	file.AddSection(fn)
	if pass.Compile.Execute(file) != nil {
		return false
	}
	for _, id := range fn.Allocation {
		if id.Kind() == reg.KindVector && int(id.Index()) >= vectors {
			return false
		}
	}
	return true
}
