package aten

import (
	"fmt"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/ops"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// ErrDeclined is returned by a kernel that leaves a call to the next in order. It must have changed nothing.
var ErrDeclined = dispatch.ErrDeclined

// Define adds an operator that is made of other operators, and so runs on every backend.
//
//	aten.Define("mylib::scale(Tensor x, float k=2.) -> Tensor",
//		func(s *aten.Scope, x *aten.Tensor, k float64) *aten.Tensor { return s.MulScalar(x, k) })
//
// The function takes the caller's scope and then the schema's arguments, and returns the schema's results and,
// if it likes, an error. A Scalar is a [Scalar], and an optional int, float, bool, str or Device is a pointer.
// An error in the scope is the call's error. Tensors made through the scope, other than results, are released.
//
// With a nil function the operator has no kernel until [Register] adds one. [dispatch.Operator.Undefine] removes it.
func Define(schema string, function any) (*Operator, error) {
	if function == nil {
		return dispatch.Define(schema, 0)
	}
	r := dispatch.Registration{Slot: dispatch.Composite, Site: dispatch.CallerSite(1)}
	return define(schema, r, func(s *dispatch.Schema) (dispatch.Kernel, error) { return scope.Kernel(s, function) })
}

// DefinePointwise adds an operator that computes each element by a formula, in one pass, on every backend.
//
//	aten.DefinePointwise("mylib::mix(Tensor a, Tensor b, Scalar k) -> Tensor",
//		func(x ...expr.Expr) expr.Expr { return x[0].MulAdd(x[2], x[1]) })
//
// The arguments are tensors and numbers. They broadcast, and reach the formula in their common dtype, which is
// float32 where all are integers or bools. The schema may mark its first argument, or a last one named out, as written.
func DefinePointwise(schema string, formula func(x ...expr.Expr) expr.Expr) (*Operator, error) {
	r := dispatch.Registration{Slot: dispatch.Shared, Needs: uint32(backend.HasPointwise), Site: dispatch.CallerSite(1)}
	return define(schema, r, func(s *dispatch.Schema) (dispatch.Kernel, error) { return ops.Pointwise(s, formula) })
}

// A kernelMaker returns the kernel for a schema, or why the two do not fit.
type kernelMaker func(*dispatch.Schema) (dispatch.Kernel, error)

// define adds an operator and its first kernel, or neither.
func define(text string, r dispatch.Registration, kernel kernelMaker) (*Operator, error) {
	schema, err := dispatch.ParseSchema(text)
	if err != nil {
		return nil, err
	}
	if r.Kernel, err = kernel(schema); err != nil {
		return nil, err
	}
	if r.Op, err = dispatch.Define(text, 0); err != nil {
		return nil, err
	}
	dispatch.Register(r)
	return r.Op, nil
}

// Register gives an operator, ATen's or a user's, a kernel for one backend, ahead of whatever serves it there now.
// The function is as for [Define], and may return [ErrDeclined]. A kernel for "cpu" also serves
// other backends that have none, through the fallback. Calling remove restores what was there before.
func Register(name, backendName string, function any) (remove func(), err error) {
	op, err := dispatch.Lookup(name)
	if err != nil {
		return nil, err
	}
	keys := backend.Keys()
	at := slices.IndexFunc(keys, func(k tensor.Key) bool { return k.String() == backendName })
	if at < 0 {
		return nil, fmt.Errorf("%w: %q is not one of the backends %v", ErrDevice, backendName, keys)
	}
	kernel, err := scope.Kernel(op.Schema(), function)
	if err != nil {
		return nil, err
	}
	return dispatch.Register(dispatch.Registration{
		Op: op, Slot: dispatch.Native, Key: keys[at], Kernel: kernel, Site: dispatch.CallerSite(1),
	}), nil
}
