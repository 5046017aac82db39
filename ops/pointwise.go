package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A pointwise is an operator that broadcasts its tensors and computes each element from theirs.
// One definition serves its tensor, scalar, in-place and out overloads.
//
// The formula gets the schema's arguments, out aside. Operands have the common dtype, other numbers have
// its wide type, other tensors are as they are, and None and strings are the zero Expr.
type pointwise struct {
	first, operands int    // the operands are that many arguments from first on; at least one
	dtypes          domain // the common dtypes that are allowed
	boolean         bool   // the result is Bool, not the common dtype
	rowMajor        bool   // the result is laid out so, not like the arguments
	lastLeads       bool   // the result is laid out like the last argument, rather than the first
	formula         *lower.Formula
	// choose, if set, checks what is particular to the operator, and picks the formula and its arguments.
	choose func(p site) (*lower.Formula, []lower.Arg)
}

// A domain says what becomes of each common dtype.
type domain uint8

const (
	anyDType    domain = iota
	asFloats           // bools and integers are computed as float32
	boolAsInt          // bools are computed as int64
	onlyFloats         // bools and integers are an error
	onlyNumbers        // bools are an error
	onlyInts           // bools and floats are an error
	onlyBits           // floats are an error
)

// A site is one call of a pointwise operator.
type site struct {
	call  *dispatch.Call
	args  []lower.Arg
	dtype DType // the common one
}

// value returns an argument of the call, as it was given.
func (p *site) value(i int) dispatch.Value { return p.call.Args[i] }

// unary defines an operator of one tensor.
func unary(dtypes domain, f func(x Expr) Expr) *pointwise {
	return &pointwise{dtypes: dtypes, formula: lower.NewFormula(func(x []Expr) Expr { return f(x[0]) })}
}

// binary defines an operator of two operands.
func binary(dtypes domain, f func(a, b Expr) Expr) *pointwise {
	return &pointwise{operands: 2, dtypes: dtypes, formula: binaryFormula(f)}
}

func binaryFormula(f func(a, b Expr) Expr) *lower.Formula {
	return lower.NewFormula(func(x []Expr) Expr { return f(x[0], x[1]) })
}

// resultType returns the common dtype of operands. Tensors with dimensions decide it, unless a 0-dim
// tensor is of a higher kind (bool, integer, float); and those, unless a plain number is.
func resultType(operands ...dispatch.Value) DType {
	var sized, zeroDim, number DType
	for i := range operands {
		switch v, t := &operands[i], operands[i].Tensor(); {
		case t.Dim() > 0:
			sized = tensor.Promote(sized, t.DType())
		case t != nil:
			zeroDim = tensor.Promote(zeroDim, t.DType())
		case v.Kind() == dispatch.KindFloat:
			number = tensor.Float32
		default:
			number = tensor.Promote(number, v.Scalar().DType())
		}
	}
	if zeroDim == 0 && number == 0 {
		return sized
	}
	return outrank(sized, outrank(zeroDim, number))
}

func outrank(high, low DType) DType {
	if high == 0 || low.Category() > high.Category() {
		return low
	}
	return high
}

// common returns the dtype in which an operator computes on operands of the given dtype.
func (d domain) common(dtype DType) DType {
	switch {
	case d == asFloats && !dtype.IsFloat():
		return tensor.Float32
	case d == boolAsInt && dtype == tensor.Bool:
		return tensor.Int64
	case d == onlyFloats && !dtype.IsFloat(), d == onlyNumbers && dtype == tensor.Bool,
		d == onlyInts && !dtype.IsInt(), d == onlyBits && dtype.IsFloat():
		failf("self", errDType, "the operator is not defined for %v", dtype)
	}
	return dtype
}

// strictOuts are the overloads whose out must have the result's dtype. PyTorch makes those that
// are true of the functional form and a copy, so their out is row-major if it is resized, and may overlap self.
var strictOuts = map[string]bool{
	"add.Scalar_out": true, "sub.Scalar_out": true, "mul.Scalar_out": true,
	"div.Scalar_out": true, "div.Scalar_mode_out": true, "floor_divide.Scalar_out": true,
	"abs.out": false, "neg.out": false, "sign.out": false, "bitwise_not.out": false, "clamp.out": false,
	"floor.out": false, "ceil.out": false, "trunc.out": false, "round.out": false, "frac.out": false,
	"where.self_out": false,
}

// kernel returns the kernel for one of p's overloads.
func (p *pointwise) kernel(name string) dispatch.Kernel {
	return p.kernelFor(must(dispatch.Lookup(name)).Schema())
}

func (p *pointwise) kernelFor(schema *dispatch.Schema) dispatch.Kernel {
	written := slices.IndexFunc(schema.Args, func(a dispatch.Argument) bool { return a.Written })
	inputs := len(schema.Args)
	if written >= 0 && schema.Args[written].IsOut() {
		inputs--
	}
	derived, strict := strictOuts[strings.TrimPrefix(schema.FullName(), "aten::")]
	end := p.first + max(p.operands, 1)
	return func(c *dispatch.Call) error {
		begin(c)
		e := lower.Open(c, c.Device)
		dtype := p.dtypes.common(resultType(c.Args[p.first:end]...))
		args, tensors := e.Args(), make([]*Tensor, 0, 4)
		var sizes []int
		rowMajor := true
		for i := range inputs {
			var arg lower.Arg
			if t := c.Args[i].Tensor(); t != nil {
				arg, tensors = lower.In(t), append(tensors, t)
				if rowMajor = rowMajor && t.IsContiguous(); len(tensors) == 1 {
					sizes = sizesOf(t)
				} else if !slices.Equal(sizes, sizesOf(t)) {
					sizes = broadcastSizes(schema.Args[i].Name, sizes, sizesOf(t))
				}
			} else {
				arg = lower.Scalar(c.Args[i].Scalar(), dtype)
			}
			if i >= p.first && i < end {
				arg = arg.As(dtype)
			}
			args = append(args, arg)
		}
		formula := p.formula
		if p.choose != nil {
			formula, args = p.choose(site{c, args, dtype})
		}
		if p.boolean {
			dtype = tensor.Bool
		}
		var strides []int
		if !rowMajor && !p.rowMajor && !derived {
			if p.lastLeads {
				slices.Reverse(tensors)
			}
			strides = stridesLike(sizes, tensors...)
		}
		if written < 0 {
			c.Results[0] = dispatch.Tensor(e.MapNew(formula, dtype, sizes, strides, args...))
			return nil
		}
		out := c.Args[written].Tensor()
		if strict {
			checkDType("out", out, dtype)
		}
		if derived {
			tensors = nil
		}
		checkOut(schema.Args[written].Name, out, dtype, sizes, tensors)
		resizeOut(out, sizes, strides)
		if out.DType() != dtype && dtype != dtype.Wide() {
			rounded := e.MapNew(formula, dtype, sizes, nil, args...)
			formula, args = lower.Identity, append(args[:0], lower.In(rounded))
		}
		e.Map(formula, out, args...)
		return nil
	}
}

// checkOut fails unless out can take a result made from inputs. It may be resized only if it is not one of them.
func checkOut(arg string, out *Tensor, dtype DType, sizes []int, inputs []*Tensor) {
	checkCast(arg, dtype, out)
	checkWritable(arg, out)
	for _, in := range inputs {
		checkApart(arg, out, in)
	}
	if !slices.Equal(sizesOf(out), sizes) && slices.Contains(inputs, out) {
		failf(arg, errShape, "it has sizes %v, and the result has %v", out.Sizes(), sizes)
	}
}

// A byName is a pointwise operator that a string argument picks among several.
type byName struct {
	arg   string
	cases map[string]*pointwise
	none  *pointwise // if the argument is optional
}

func (b byName) kernel(name string) dispatch.Kernel {
	at := must(dispatch.Lookup(name)).Schema().Index(b.arg)
	kernels := map[string]dispatch.Kernel{}
	for key, p := range b.cases {
		kernels[key] = p.kernel(name)
	}
	var none dispatch.Kernel
	if b.none != nil {
		none = b.none.kernel(name)
	}
	return func(c *dispatch.Call) error {
		if c.Args[at].IsNone() {
			return none(c)
		}
		kernel := kernels[c.Args[at].Str()]
		if kernel == nil {
			failf(b.arg, errArgument, "want one of %q, got %v", slices.Sorted(maps.Keys(kernels)), c.Args[at])
		}
		return kernel(c)
	}
}

// Pointwise returns the shared kernel of a user's operator: see aten.DefinePointwise.
func Pointwise(schema *dispatch.Schema, formula func(x ...expr.Expr) expr.Expr) (dispatch.Kernel, error) {
	p := &pointwise{dtypes: asFloats, formula: lower.NewFormula(func(x []Expr) Expr { return formula(x...) })}
	valid := formula != nil && len(schema.Returns) == 1 && schema.Returns[0].Type == dispatch.Type{Elem: "Tensor"}
	for i, a := range schema.Args {
		switch kind := a.Type.Kind(); {
		case a.Written && (!valid || !schema.Returns[0].Written || a.Alias != schema.Returns[0].Alias):
			valid = false
		case a.IsOut():
			valid = valid && i == len(schema.Args)-1
		case kind == dispatch.KindTensor:
			p.operands = i + 1
		case kind != dispatch.KindInt && kind != dispatch.KindFloat && kind != dispatch.KindBool:
			valid = false
		}
	}
	if !valid || p.operands == 0 {
		return nil, fmt.Errorf(
			"%w: a pointwise operator has a formula, takes tensors and numbers, and gives one tensor: %v",
			dispatch.ErrSchema, schema)
	}
	return p.kernelFor(schema), nil
}

// dtypeOf returns the dtype of a tensor or a number.
func dtypeOf(v dispatch.Value) DType { return cmp.Or(v.Tensor().DType(), v.Scalar().DType()) }
