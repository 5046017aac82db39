package aten

import "github.com/aten/aten/scope"

type (
	// A Subscript is one of the items between Python's brackets, for a Scope's Index, Assign and AssignScalar:
	//
	//	3      At(3)          :     All          ...   Ellipsis
	//	2:8    Range(2, 8)    2:    From(2)      None  NewAxis
	//	:8     UpTo(8)        ::2   Every(2)     mask  Pick(mask)
	//	2:8:2  Range(2, 8).Every(2)
	Subscript = scope.Subscript
	// At is the [Subscript] of one position, which drops its dimension. A negative one counts from the end.
	At = scope.At
	// A Span is the [Subscript] of evenly spaced positions.
	Span = scope.Span
)

// The subscripts that name no positions.
const (
	All      = scope.All      // keeps one dimension whole
	Ellipsis = scope.Ellipsis // keeps whole as many dimensions as the other subscripts leave
	NewAxis  = scope.NewAxis  // inserts a dimension of size 1
)

// Range returns the positions from start up to, and not including, end.
func Range(start, end int) Span { return scope.Range(start, end) }

// From returns the positions from start on.
func From(start int) Span { return scope.From(start) }

// UpTo returns the positions before end.
func UpTo(end int) Span { return scope.UpTo(end) }

// Every returns the positions 0, step, 2*step and so on.
func Every(step int) Span { return scope.Every(step) }

// Pick returns the [Subscript] of the positions that an integer tensor holds, or of those where a bool tensor is true.
func Pick(t *Tensor) Subscript { return scope.Pick(t) }
