package vulkan

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
)

const (
	maxViews      = 255 // that the shape word can count
	maxStaticRank = 6   // past this, pipelines do not depend on the rank
)

// A space is the operands of a job as space.glsl sees them: views of common sizes, whose dimensions are dealt out to
// three axes.
type space struct {
	sizes []int
	axes  [3][]int // the dimensions of each, fastest first
	views []view
}

// A view is an operand in a space. The zero view is absent.
type view struct {
	address uint64 // of the first element; for a view with no memory, its position
	size    int    // of an element; 1 for a view with no memory
	strides []int  // zero for dimensions past the end
	extent  api.Range
	written bool
	window  bool // it is addressed by data, so any element of the space may read any of it
}

func (v *view) stride(dim int) int {
	if dim < len(v.strides) {
		return v.strides[dim]
	}
	return 0
}

var spaces = sync.Pool{New: func() any { return new(space) }}

// newSpace returns a space with no axes or views. Calling its free method saves allocations.
func newSpace(sizes []int) *space {
	s := spaces.Get().(*space)
	s.sizes, s.views = append(s.sizes[:0], sizes...), s.views[:0]
	for i := range s.axes {
		s.axes[i] = s.axes[i][:0]
	}
	return s
}

func (s *space) free() { spaces.Put(s) }

// with returns a space of the same sizes and axes, and other views.
func (s *space) with(views ...view) *space {
	t := newSpace(s.sizes)
	for i, dims := range s.axes {
		t.axes[i] = append(t.axes[i], dims...)
	}
	t.views = append(t.views, views...)
	return t
}

// add appends a view of an operand.
func (s *space) add(o *backend.Operand, written bool) {
	var v view
	if o.Present() {
		extent := extentOf(o)
		v = view{extent.Address, o.DType.Size(), o.Strides, extent, written, o.Window > 0}
	}
	s.views = append(s.views, v)
}

// addInputs appends a view of each input of a program.
func (s *space) addInputs(m *backend.Map) {
	for i := range m.In {
		if o := &m.In[i]; o.Present() {
			s.add(o, false)
		} else {
			s.views = append(s.views, view{address: uint64(o.Offset), size: 1, strides: o.Strides})
		}
	}
}

// deal gives an axis the dimensions in [from, to), so that its items are in row-major order. It leaves out those of
// size 1, but for one if there is no other.
func (s *space) deal(axis, from, to int) {
	for dim := to - 1; dim >= from; dim-- {
		if s.sizes[dim] > 1 || dim == from && len(s.axes[axis]) == 0 {
			s.axes[axis] = append(s.axes[axis], dim)
		}
	}
}

// flatten moves the dimensions of axis 1 to the slow end of axis 0.
func (s *space) flatten() { s.axes[0], s.axes[1] = append(s.axes[0], s.axes[1]...), s.axes[1][:0] }

// follow orders an axis as a view lies in memory.
func (s *space) follow(axis int, v *view) {
	slices.SortStableFunc(s.axes[axis], func(a, b int) int { return cmp.Compare(v.pace(a), v.pace(b)) })
}

// pace is the stride of a dimension, with a broadcast one counting as the slowest.
func (v *view) pace(dim int) uint { return uint(v.stride(dim) - 1) }

// fastAxis returns which of the first two axes has the view's closest elements.
func (s *space) fastAxis(v *view) int {
	if s.count(1) > 1 && (s.count(0) == 1 || v.pace(s.axes[1][0]) < v.pace(s.axes[0][0])) {
		return 1
	}
	return 0
}

func (s *space) count(axis int) int {
	n := 1
	for _, dim := range s.axes[axis] {
		n *= s.sizes[dim]
	}
	return n
}

func (s *space) total() int { return s.count(0) * s.count(1) * s.count(2) }

// dense returns a written view of scratch memory, in which the given axes lie in order, fastest first.
func (s *space) dense(b *block, size int, axes ...int) view {
	v := view{address: b.Address, size: size, strides: make([]int, len(s.sizes)), extent: b.Range, written: true}
	stride := 1
	for _, axis := range axes {
		for _, dim := range s.axes[axis] {
			v.strides[dim] = stride
			stride *= s.sizes[dim]
		}
	}
	return v
}

// asInput returns the view for a job that only reads it.
func (v view) asInput() view {
	v.written = false
	return v
}

// pieces narrows the space to each of a row of pieces in turn, none with more than limit items along an axis, and calls
// f with the number of the piece's first item.
func (s *space) pieces(axis, limit int, f func(first int) error) error {
	return s.piecesFrom(0, axis, limit, f)
}

func (s *space) piecesFrom(first, axis, limit int, f func(first int) error) error {
	n := s.count(axis)
	if n <= max(limit, 1) {
		return f(first)
	}
	slowest := len(s.axes[axis]) - 1
	for s.sizes[s.axes[axis][slowest]] == 1 {
		slowest--
	}
	dim := s.axes[axis][slowest]
	size := s.sizes[dim]
	inner := n / size
	step := floorPow2(limit / inner) // which keeps the pieces aligned
	defer func() { s.sizes[dim] = size }()
	for start := 0; start < size; start += step {
		s.sizes[dim] = min(step, size-start)
		s.advance(dim, start)
		err := s.piecesFrom(first+start*inner, axis, limit, f)
		s.advance(dim, -start)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *space) advance(dim, n int) {
	for i := range s.views {
		v := &s.views[i]
		v.address += uint64(n * v.stride(dim) * v.size)
	}
}

// long reports whether any offset needs more than 32 bits.
func (s *space) long() bool {
	for i := range s.views {
		span := 0
		for dim, stride := range s.views[i].strides {
			span += (s.sizes[dim] - 1) * min(max(stride, -stride), math.MaxInt32)
		}
		if span >= math.MaxInt32 {
			return true
		}
	}
	return false
}
