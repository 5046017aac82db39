// Package aten is PyTorch's operator dispatcher for Go.
//
// A program calls an operator by its ATen name, and the call is routed on its tensors'
// device: to the CPU, to a Vulkan GPU, or to a backend from another module.
//
//	x, err := aten.FromSlice([]float32{1, 2, 3, 4}, 2, 2)
//	mask, err := aten.FromSlice([]bool{true, false}, 2)
//	out, err := aten.Call("aten::masked_fill.Scalar", x, mask, -1)
//
// A [Scope] has a typed method for each operator, and releases what they make.
//
// This package brings the devices "cpu" and "meta". Others come from importing their backend:
//
//	import _ "github.com/aten/aten/backend/vulkan"
package aten

import (
	_ "github.com/aten/aten/backend/cpu"  // the device "cpu"
	_ "github.com/aten/aten/backend/meta" // the device "meta"
	"github.com/aten/aten/dispatch"
	_ "github.com/aten/aten/ops" // ATen's operators
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

type (
	// A Tensor is a strided view of storage on some device.
	Tensor = tensor.Tensor
	// A DType is the type of a tensor's elements.
	DType = tensor.DType
	// A Scalar is one number: a bool, an int64 or a float64.
	Scalar = tensor.Scalar
	// A Generator is a position in a stream of random numbers.
	Generator = tensor.Generator
	// A Value is an argument or a result of an operator.
	Value = dispatch.Value
	// A Keyword is an argument passed by name.
	Keyword = dispatch.Keyword
	// An Operator is a handle on one overload. Calling it skips the search for its name.
	Operator = dispatch.Operator
	// A Scope calls operators by typed methods, owns the tensors that they make, and keeps the first error.
	Scope = scope.Scope
)

// The dtypes.
const (
	Bool     = tensor.Bool
	Uint8    = tensor.Uint8
	Int8     = tensor.Int8
	Int16    = tensor.Int16
	Int32    = tensor.Int32
	Int64    = tensor.Int64
	Float16  = tensor.Float16
	BFloat16 = tensor.BFloat16
	Float32  = tensor.Float32
	Float64  = tensor.Float64
)

// Call calls the overload with exactly that name, such as "aten::add.Tensor".
//
// Arguments are tensors, numbers, bools, strings, slices of those, nil, and the results of earlier
// calls; then [Kw] arguments. A dtype or a device may be given by name. The schema's defaults fill the rest.
//
// The caller owns each resulting tensor, and should release it. One that the schema marks (a!) is the argument itself.
func Call(name string, args ...any) ([]Value, error) {
	op, err := dispatch.Lookup(name)
	if err != nil {
		return nil, err
	}
	return op.Call(args...)
}

// Kw returns an argument that is passed by name.
func Kw(name string, value any) Keyword { return Keyword{Name: name, Value: dispatch.ValueOf(value)} }

// Lookup returns a handle on the overload with exactly that name.
func Lookup(name string) (*Operator, error) { return dispatch.Lookup(name) }

// Resolve returns the overload of an operator, such as "aten::add", that takes the given arguments.
func Resolve(name string, args ...any) (*Operator, error) { return dispatch.Resolve(name, args...) }

// Operators lists every overload, by name.
func Operators() []*Operator { return dispatch.Operators() }

// NewScope returns an empty scope. The caller closes it.
func NewScope() *Scope { return new(Scope) }

// Seed restarts the stream of the random operators that are given no generator. The stream is the same on every device.
func Seed(seed uint64) { tensor.DefaultGenerator.Seed(seed) }
