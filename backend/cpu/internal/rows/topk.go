package rows

import (
	"bytes"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
)

// groupsFor returns into how many groups a row is dealt to find its first k elements.
func groupsFor(k int) int { return (2*k + 15) &^ 15 }

// worthScreening reports whether the first k of n elements are few enough for [sorter.first].
func worthScreening(k, n int) bool { return n >= 4*groupsFor(k) }

// first returns the positions of the first k elements of a row in order.
func (s *sorter[T]) first(row []T, k int) []uint64 {
	// The k-th of the groups' extremes is an element that at least k are level with or before. Few others are.
	extremes := s.extremes(row, groupsFor(k))
	candidates := s.screen(row, &extremes[s.order(extremes)[k-1]])
	values := elements[T](&s.buffers[extremeBuffer], len(candidates))
	for i, at := range candidates {
		values[i] = row[at]
	}
	order := s.order(values)[:k]
	for i, at := range order {
		order[i] = candidates[at]
	}
	return order
}

// extremes deals the elements of a row into groups, and returns the one of each that comes first, or a NaN.
func (s *sorter[T]) extremes(row []T, groups int) []T {
	op := backend.Min
	if s.descending {
		op = backend.Max
	}
	fold, combine := vec.Fold(vec.Columns, op, s.dtype, false), vec.Op(vec.Combining(op, s.dtype), s.dtype)
	extremes, depth := elements[T](&s.buffers[extremeBuffer], 2*groups), len(row)/groups
	for col := 0; col < groups; col += hotBlock {
		cols := min(groups-col, hotBlock)
		total, next := unsafe.Pointer(&extremes[col]), unsafe.Pointer(&extremes[groups+col])
		for r, step := 0, maxRun/cols; r < depth; r += step {
			if src := unsafe.Pointer(&row[r*groups+col]); r == 0 {
				fold(total, nil, src, min(step, depth), cols, 0, groups)
			} else {
				fold(next, nil, src, min(step, depth-r), cols, 0, groups)
				combine.Run(total, total, next, nil, cols, 0)
			}
		}
	}
	return extremes[:groups]
}

// screen returns the positions of the elements of a row that are not plainly after a bound.
func (s *sorter[T]) screen(row []T, bound *T) []uint64 {
	less, after := vec.Op(expr.Lt, s.dtype), elements[byte](&s.buffers[flagBuffer], hotBlock)
	s.candidates = s.candidates[:0]
	for start := 0; start < len(row); start += hotBlock {
		after := after[:min(len(row)-start, hotBlock)]
		a, b, uniform := unsafe.Pointer(bound), unsafe.Pointer(&row[start]), 0b01
		if s.descending {
			a, b, uniform = b, a, 0b10
		}
		less.Run(unsafe.Pointer(&after[0]), a, b, nil, len(after), uniform)
		for i := 0; ; i++ {
			skip := bytes.IndexByte(after[i:], 0)
			if skip < 0 {
				break
			}
			i += skip
			s.candidates = append(s.candidates, uint64(start+i))
		}
	}
	return s.candidates
}
