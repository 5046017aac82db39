package lower

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A Formula is a pointwise expression for any dtypes. It keeps a program for each
// combination of arguments that it has seen, so it belongs in a package-level variable.
type Formula struct {
	build    func(x []expr.Expr) []expr.Expr
	mu       sync.Mutex                                         // serializes writers of programs
	programs [tensor.Float64 + 1]atomic.Pointer[[]keyedProgram] // by the dtype of the first output
}

// A keyedProgram is a program, and the key of each argument that it was built for.
type keyedProgram struct {
	keys    []uint64
	program *expr.Program
}

func (a Arg) key() uint64 {
	if a.kind() == constArg {
		return a.bits<<8 | uint64(constArg)
	}
	return uint64(a.tag & programMask)
}

func (p *keyedProgram) fits(args []Arg, outs []backend.Operand) bool {
	if len(p.keys) != len(args) || len(p.program.Outputs) != len(outs) {
		return false
	}
	for i, a := range args {
		if a.key() != p.keys[i] {
			return false
		}
	}
	for i := range outs {
		if outs[i].DType != p.program.Outputs[i].DType {
			return false
		}
	}
	return true
}

// NewFormula returns the formula that build writes. build gets an Expr for each [Arg], and depends on nothing else.
func NewFormula(build func(x []expr.Expr) expr.Expr) *Formula {
	return NewFormulas(func(x []expr.Expr) []expr.Expr { return []expr.Expr{build(x)} })
}

// NewFormulas is like [NewFormula], with several outputs.
func NewFormulas(build func(x []expr.Expr) []expr.Expr) *Formula { return &Formula{build: build} }

// Identity is the formula that gives its argument.
var Identity = NewFormula(func(x []expr.Expr) expr.Expr { return x[0] })

// program returns the formula's program for these arguments and outputs.
func (f *Formula) program(args []Arg, outs []backend.Operand) *expr.Program {
	if known := f.programs[outs[0].DType].Load(); known != nil {
		for i := range *known {
			if p := &(*known)[i]; p.fits(args, outs) {
				return p.program
			}
		}
	}
	return f.compile(args, outs)
}

func (f *Formula) compile(args []Arg, outs []backend.Operand) *expr.Program {
	var b expr.Builder
	x, keys := make([]expr.Expr, len(args)), make([]uint64, len(args))
	for i, a := range args {
		switch keys[i] = a.key(); a.kind() {
		case inputArg, tableArg, indexArg:
			x[i] = b.Input(a.dtype()).Load()
		case paramArg:
			x[i] = b.Param(a.dtype())
		case constArg:
			x[i] = b.Const(tensor.Int64, a.scalar())
		}
		if a.as() != 0 {
			x[i] = x[i].Cast(a.as())
		}
	}
	for i, y := range f.build(x) {
		b.Store(y, outs[i].DType)
	}
	p := b.Program()

	f.mu.Lock()
	defer f.mu.Unlock()
	var known []keyedProgram
	programs := &f.programs[outs[0].DType]
	if old := programs.Load(); old != nil {
		known = slices.Clip(*old)
	}
	programs.Store(new(append(known, keyedProgram{keys, p})))
	return p
}
