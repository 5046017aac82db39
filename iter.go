package aten

import (
	"fmt"
	"iter"

	"github.com/aten/aten/tensor"
)

// Elements yields the position and the value of each element of t, in row-major order. It reads them
// all first, as [ToSlice] does. The position's slice is reused. If anything fails, s keeps the error.
func Elements[T tensor.Element](s *Scope, t *Tensor) iter.Seq2[[]int, T] {
	return func(yield func([]int, T) bool) {
		if s.Err() != nil {
			return
		}
		values, err := ToSlice[T](t)
		if err != nil {
			s.Fail(err)
			return
		}
		sizes, at := t.Sizes(), make([]int, t.Dim())
		for _, value := range values {
			if !yield(at, value) {
				return
			}
			for d := len(at) - 1; d >= 0; d-- {
				if at[d]++; at[d] < sizes[d] {
					break
				}
				at[d] = 0
			}
		}
	}
}

// Rows yields i and the view t[i] for each position of the first dimension. A view is released when its turn
// of the loop ends; [Scope.Alias] gives one that lasts. The loop ends early once s has an error.
func Rows(s *Scope, t *Tensor) iter.Seq2[int, *Tensor] {
	return views(s, t, 1, func(turn *Scope, i int) *Tensor { return turn.Select(t, 0, i) })
}

// Batches is like [Rows], and yields i and the view t[i:i+size] for every size-th position. The last may be shorter.
func Batches(s *Scope, t *Tensor, size int) iter.Seq2[int, *Tensor] {
	return views(s, t, size, func(turn *Scope, i int) *Tensor { return turn.Narrow(t, 0, i, min(size, t.Size(0)-i)) })
}

func views(s *Scope, t *Tensor, step int, view func(turn *Scope, i int) *Tensor) iter.Seq2[int, *Tensor] {
	return func(yield func(int, *Tensor) bool) {
		switch {
		case !t.Live():
			s.Fail(ErrReleased)
		case t.Dim() == 0:
			s.Fail(fmt.Errorf("%w: a 0-dim tensor has no rows", ErrShape))
		case step < 1:
			s.Fail(fmt.Errorf("%w: a batch needs at least 1 row, not %d", ErrArgument, step))
		}
		turn := (*Scope)(s.Context().Fork())
		defer turn.Close()
		for i := 0; s.Err() == nil && i < t.Size(0); i += step {
			if v := view(turn, i); turn.Err() != nil {
				s.Fail(turn.Err())
			} else if !yield(i, v) {
				return
			}
			turn.Close()
		}
	}
}
