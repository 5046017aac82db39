package scope

import (
	"fmt"
	"math"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A Subscript is one of the items between Python's brackets:
//
//	3      At(3)          :     All          ...   Ellipsis
//	2:8    Range(2, 8)    2:    From(2)      None  NewAxis
//	:8     UpTo(8)        ::2   Every(2)     mask  Pick(mask)
//	2:8:2  Range(2, 8).Every(2)
//
// As in Python, negative positions count from the end, and ranges are clipped to the dimension.
type Subscript interface {
	// covers returns how many dimensions the subscript applies to.
	covers() int
}

// At is the [Subscript] of one position, which drops its dimension.
type At int

// A Span is the [Subscript] of evenly spaced positions.
type Span struct{ start, end, step int }

// Range returns the positions from start up to, and not including, end.
func Range(start, end int) Span { return Span{start, end, 1} }

// From returns the positions from start on.
func From(start int) Span { return Range(start, math.MaxInt) }

// UpTo returns the positions before end.
func UpTo(end int) Span { return Range(0, end) }

// Every returns the positions 0, step, 2*step and so on.
func Every(step int) Span { return From(0).Every(step) }

// Every returns r with the given step, which must be positive.
func (r Span) Every(step int) Span { return Span{r.start, r.end, step} }

// A Marker is a [Subscript] that names no positions.
type Marker uint8

// The markers.
const (
	All      Marker = iota + 1 // keeps one dimension whole
	Ellipsis                   // keeps whole as many dimensions as the other subscripts leave
	NewAxis                    // inserts a dimension of size 1
)

// Pick returns the [Subscript] of the positions that an integer tensor holds, or of those where a bool tensor is true.
func Pick(t *tensor.Tensor) Subscript { return picks{t} }

type picks struct{ t *tensor.Tensor }

func (At) covers() int   { return 1 }
func (Span) covers() int { return 1 }

func (m Marker) covers() int {
	if m == All {
		return 1
	}
	return 0
}

func (p picks) covers() int {
	if p.isMask() {
		return p.t.Dim()
	}
	return 1
}

func (p picks) isMask() bool { return p.t.DType() == tensor.Bool || p.t.DType() == tensor.Uint8 }

// Index is Python's x[subscripts]. The result is a view of x, unless a [Pick] has a mask or a tensor with dimensions.
func (s *Scope) Index(x *tensor.Tensor, subscripts ...Subscript) *tensor.Tensor {
	view, indices := s.subscripted("Index", x, subscripts)
	switch {
	case indices != nil:
		return s.IndexTensors(view, indices)
	case view == x:
		return s.Alias(x)
	}
	return view
}

// Assign is Python's x[subscripts] = value. The value is converted to x's dtype and broadcast.
func (s *Scope) Assign(x, value *tensor.Tensor, subscripts ...Subscript) {
	view, indices := s.subscripted("Assign", x, subscripts)
	for s.Err() == nil && value.Dim() > 0 && value.Size(0) == 1 {
		value = s.Select(value, 0, 0) // leading dimensions of size 1 need no counterpart
	}
	if indices == nil {
		s.CopyInPlace(view, value)
		return
	}
	s.IndexPutInPlace(view, indices, s.ToDType(value, x.DType()))
}

// AssignScalar is like [Scope.Assign], for a number.
func (s *Scope) AssignScalar(x *tensor.Tensor, value Number, subscripts ...Subscript) {
	view, indices := s.subscripted("AssignScalar", x, subscripts)
	if indices == nil {
		s.FillInPlace(view, value)
		return
	}
	s.IndexPutInPlace(view, indices, s.NewFull(view, []int{}, value))
}

// subscripted returns x with the subscripts that make views applied, and the tensors
// that are left to index it by, if any.
func (s *Scope) subscripted(method string, x *tensor.Tensor, subscripts []Subscript) (*tensor.Tensor,
	[]*tensor.Tensor) {
	spare, err := spareDims(x, subscripts)
	if err != nil {
		s.Fail(&dispatch.Error{Op: method, Arg: "subscripts", Err: err})
		return nil, nil
	}
	var indices []*tensor.Tensor
	dim, listed := 0, 0 // the next dimension of x, and the first that indices does not reach
	for _, subscript := range subscripts {
		switch sub := subscript.(type) {
		case At:
			x = s.Select(x, dim, int(sub))
		case Span:
			x = s.call(opSlice, nil, dispatch.Tensor(x), dispatch.Int(dim),
				dispatch.Int(sub.start), dispatch.Int(sub.end), dispatch.Int(sub.step))[0].Tensor()
			dim++
		case picks:
			if sub.t.Dim() == 0 && sub.t.DType().IsInt() && !sub.isMask() {
				x = s.Select(x, dim, int(s.Item(sub.t).Int()))
				continue
			}
			indices = append(append(indices, make([]*tensor.Tensor, dim-listed)...), sub.t)
			dim += sub.covers()
			listed = dim
		default:
			switch subscript {
			case Ellipsis:
				dim += spare
			case NewAxis:
				x = s.Unsqueeze(x, dim)
				dim++
			default:
				dim += subscript.covers()
			}
		}
	}
	return x, indices
}

// spareDims checks subscripts, and returns how many dimensions of x they leave for an Ellipsis.
func spareDims(x *tensor.Tensor, subscripts []Subscript) (int, error) {
	covered := 0
	for i, sub := range subscripts {
		switch sub := sub.(type) {
		case At, Span:
		case picks:
			if sub.t == nil {
				return 0, fmt.Errorf("%w: number %d picks by a nil tensor", dispatch.ErrArgument, i)
			}
		default:
			if sub != All && sub != NewAxis && sub != Ellipsis {
				return 0, fmt.Errorf("%w: number %d, a %T, is not a subscript", dispatch.ErrArgument, i, sub)
			}
			if sub == Ellipsis && slices.Contains(subscripts[:i], sub) {
				return 0, fmt.Errorf("%w: there is more than one Ellipsis", dispatch.ErrArgument)
			}
		}
		covered += sub.covers()
	}
	if covered > x.Dim() {
		return 0, fmt.Errorf("%w: they apply to %d dimensions, and the sizes are %v", expr.ErrIndex, covered, x.Sizes())
	}
	return x.Dim() - covered, nil
}
