// Package ops says what each ATen operator means, once for all backends. Importing it registers the kernels.
//
// A directive above a function or a [pointwise] variable declares an overload that it implements:
//
//	//aten:KIND SCHEMA [as METHOD]
//
// go generate turns the directives into the table of kernels, the typed methods of a Scope and their options.
// KIND is one of:
//
//	composite   only calls other operators, through the scope
//	view        touches no elements, and so runs on every backend
//	copy        runs on every backend, and its tensors may be on different devices
//	arithmetic  as pointwise, and a plain number may stand for a tensor
//	pointwise, reduce, scan, sort, scatter, matmul, conv, attention, pool, softmax, norm
//	            runs jobs, of that primitive above all; a backend that lacks it gets the CPU fallback
//
// An operator that may return its input's storage with no alias mark in its schema must be of
// the first three kinds.
//
// A function takes the scope, and then the arguments that it needs, by name and in any order. A parameter
// that a schema lacks is zero, so one function serves several overloads. An optional int, float, bool, str or
// Device is a pointer. In-place and out overloads of a function that returns a new tensor get its result copied in.
//
// Kernels do not return errors: failf, and a failing method of the scope, end them at once.
// Tensors made in a kernel, other than its results, are released when it returns. Sizes and strides that a
// job refers to come from the engine (see [lower.Engine.Ints]), so that a call allocates only its tensors.
package ops

//go:generate go run -C .. ./codegen/opgen

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// Short names for the types that every kernel uses.
type (
	// Scope is the caller's scope.
	Scope = scope.Scope
	// Tensor is a tensor.
	Tensor = tensor.Tensor
	// Scalar is a number.
	Scalar = tensor.Scalar
	// DType is a dtype.
	DType = tensor.DType
	// Expr is a value in a formula.
	Expr = expr.Expr
)

// An entry is the kernel of one overload.
type entry struct {
	name   string
	slot   dispatch.Slot
	needs  backend.Primitives
	site   string
	kernel dispatch.Kernel
}

func init() {
	for _, e := range table() {
		dispatch.Register(dispatch.Registration{
			Op: must(dispatch.Lookup(e.name)), Slot: e.slot, Needs: uint32(e.needs), Kernel: e.kernel, Site: e.site,
		})
	}
	dispatch.Register(dispatch.Registration{Slot: dispatch.CPUFallback, Kernel: lower.Detour})
}

// begin starts a kernel, and returns its scope.
func begin(c *dispatch.Call) *Scope {
	c.AbortOnError = true
	lower.Begin(c)
	return scope.Of(c)
}

// on returns the engine for t's device.
func on(s *Scope, t *Tensor) lower.Engine { return lower.On(s.Context().Current(), t.Pool()) }

// onDevice returns the engine for a device argument, which by default is the device of the call.
func onDevice(s *Scope, device *tensor.Device) lower.Engine {
	c := s.Context().Current()
	if device == nil {
		return lower.Open(c, c.Device)
	}
	return lower.Open(c, *device)
}

// optional returns a pointer to value, or nil if v is None.
func optional[T any](v dispatch.Value, value T) *T {
	if v.IsNone() {
		return nil
	}
	return &value
}

// intList reads an argument that is a list of ints in some overloads and one int in others.
func intList(v dispatch.Value) []int { return intsIn(v, new([1]int)) } // once inlined, this allocates nothing

func intsIn(v dispatch.Value, room *[1]int) []int {
	if v.Kind() != dispatch.KindInt {
		return v.Ints()
	}
	room[0] = v.Int()
	return room[:]
}

// orElse returns *p, or fallback if p is nil.
func orElse[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
