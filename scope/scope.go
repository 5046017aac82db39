// Package scope has the Scope, whose typed methods call operators. Programs use it as aten.Scope.
package scope

import (
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A Scope calls operators, owns the tensors that they make, and keeps the first error. After an error,
// methods do nothing and return zero values, so a chain of calls needs one check at its end.
//
// A method takes its operator's required arguments; those with defaults are options from the package with.
// Its name is the operator's in Go's spelling: aten::add.Tensor is Add, add.Scalar is AddScalar, add_.Tensor
// is AddInPlace and add.out is AddOut.
//
// The zero Scope is ready to use. A Scope is for one goroutine at a time.
type Scope dispatch.Context

// A Number is an argument of type Scalar: any Go integer, float or bool, or a [tensor.Scalar].
// As in Python, whether it is written 2 or 2.0 takes part in type promotion.
type Number interface{}

// Of returns the Scope of the caller of a kernel or a mode.
func Of(c *dispatch.Call) *Scope { return (*Scope)(c.Context()) }

// Context returns s as the dispatcher sees it.
func (s *Scope) Context() *dispatch.Context { return (*dispatch.Context)(s) }

// Close releases every tensor made through s, other than those that were kept. s may be used again.
func (s *Scope) Close() { s.Context().Close() }

// Keep hands t over to the caller, so that it outlives Close, and returns it.
func (s *Scope) Keep(t *tensor.Tensor) *tensor.Tensor {
	s.Context().Disown(t)
	return t
}

// Adopt makes s the owner of t, or keeps err. It fits around a constructor: s.Adopt(aten.FromSlice(values)).
func (s *Scope) Adopt(t *tensor.Tensor, err error) *tensor.Tensor {
	if err != nil {
		s.Fail(err)
		return nil
	}
	return s.Context().Adopt(t)
}

// Err returns the first error.
func (s *Scope) Err() error { return s.Context().Err() }

// Fail keeps err, unless s already has an error. In a kernel, it becomes the error of the call.
func (s *Scope) Fail(err error) { s.Context().Fail(err) }

// Call calls an operator by name, as aten.Call does, and s owns the resulting tensors.
// An error is returned and not kept, so the caller may carry on.
func (s *Scope) Call(name string, args ...any) ([]dispatch.Value, error) {
	op, err := dispatch.Lookup(name)
	if err != nil {
		return nil, err
	}
	return s.Context().Call(op, args...)
}

// Use wraps the later calls of s in a mode, outside those already there, until remove is called.
func (s *Scope) Use(mode dispatch.Mode) (remove func()) { return s.Context().Push(mode) }

// LimitMemory makes it an error for the tensors that s makes from now on, temporaries included, to hold
// more than n bytes at once. A tensor counts until it and its views are released, with the size that it was made with.
func (s *Scope) LimitMemory(n int) { s.Context().SetBudget(tensor.NewBudget(n)) }

// ForbidFallback makes it an error for a later call of s to need the CPU fallback.
func (s *Scope) ForbidFallback() { s.Context().ForbidFallback(true) }

// SetGenerator gives s a stream of random numbers of its own, which other goroutines do not disturb.
func (s *Scope) SetGenerator(g *tensor.Generator) { s.Context().SetGenerator(g) }

// Fallbacks returns how often the calls of s have used the CPU fallback.
func (s *Scope) Fallbacks() int { return s.Context().Fallbacks() }

// noResults stands for the results of a call that failed.
var noResults [8]dispatch.Value

// call is the body of every typed method.
func (s *Scope) call(op *dispatch.Operator, options []dispatch.Keyword, args ...dispatch.Value) []dispatch.Value {
	results, err := s.Context().Invoke(op, args, options...)
	if err != nil {
		s.Fail(err)
		return noResults[:]
	}
	return results
}

// define adds one of ATen's operators.
func define(schema string, traits dispatch.Traits) *dispatch.Operator {
	op, err := dispatch.Define(schema, traits)
	if err != nil {
		panic(err)
	}
	return op
}

// optional returns the Value of an argument that is None when p is nil.
func optional[T any](p *T, value func(T) dispatch.Value) dispatch.Value {
	if p == nil {
		return dispatch.Value{}
	}
	return value(*p)
}

// optionalList returns the Value of a list that is None when it is nil.
func optionalList[T any](list []T, value func([]T) dispatch.Value) dispatch.Value {
	if list == nil {
		return dispatch.Value{}
	}
	return value(list)
}
