// Package rows runs, on the CPU, the jobs that work along one dimension: softmax, norms, scans and sorts.
//
// Their routines want rows of adjacent elements of a wide type. An operand that is
// not like that passes through a buffer, a few rows at a time.
package rows

import (
	"sync"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/tensor"
)

const (
	// hotBlock is the elements of a block that stays in the first cache.
	hotBlock = 4096
	// maxRun is the most elements in one call of a routine that makes one pass.
	maxRun = 32 << 10
	// transposeRows is how many rows it takes to move those whose elements are far apart with vectors.
	transposeRows = 16
)

// A buffer is aligned memory that grows to what is asked of it.
type buffer []byte

func (b *buffer) get(bytes int) unsafe.Pointer {
	if len(*b) < bytes {
		*b = hostmem.Make[byte](bytes)
	}
	return unsafe.Pointer(&(*b)[0])
}

// elements returns a buffer as n elements.
func elements[T any](b *buffer, n int) []T {
	return unsafe.Slice((*T)(b.get(n*int(unsafe.Sizeof(*new(T))))), n)
}

// A workspace is the memory that one thread needs for any job of this package.
type workspace struct {
	in, out, indices stage
	buffers          [numBuffers]buffer
	candidates       []uint64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) free() {
	w.in.place, w.out.place, w.indices.place = place{}, place{}, place{}
	workspaces.Put(w)
}

// A stage presents the blocks of an operand as rows of adjacent elements of some dtype.
type stage struct {
	place
	moved, converted buffer
}

type place struct {
	first         vec.Plane
	strides       []int
	stored, dtype tensor.DType
}

func (s *stage) bind(o *backend.Operand, g *block.Grid, dtype tensor.DType) {
	s.first = vec.Plane{At: hostmem.Address(o), Row: block.Stride(o.Strides, g.Row), Col: o.Strides[g.Col]}
	s.strides, s.stored, s.dtype = o.Strides, o.DType, dtype
}

// planes returns a block where it is stored, with adjacent elements, and with those of the stage's dtype.
func (s *stage) planes(coords []int, rows, cols int) (stored, adjacent, converted vec.Plane) {
	stored = s.first
	stored.At = unsafe.Add(stored.At, block.Position(coords, s.strides)*s.stored.Size())
	if adjacent = stored; stored.Col != 1 {
		adjacent = vec.Plane{At: s.moved.get(rows * cols * s.stored.Size()), Row: cols, Col: 1}
	}
	if converted = adjacent; s.stored != s.dtype {
		converted = vec.Plane{At: s.converted.get(rows * cols * s.dtype.Size()), Row: cols, Col: 1}
	}
	return stored, adjacent, converted
}

// read returns the block at coords.
func (s *stage) read(coords []int, rows, cols int) vec.Plane {
	stored, adjacent, converted := s.planes(coords, rows, cols)
	transfer(adjacent, s.stored, stored, s.stored, rows, cols)
	transfer(converted, s.dtype, adjacent, s.stored, rows, cols)
	return converted
}

// target returns where to put the block at coords, for write to store it.
func (s *stage) target(coords []int, rows, cols int) vec.Plane {
	_, _, converted := s.planes(coords, rows, cols)
	return converted
}

func (s *stage) write(coords []int, rows, cols int) {
	stored, adjacent, converted := s.planes(coords, rows, cols)
	transfer(adjacent, s.stored, converted, s.dtype, rows, cols)
	transfer(stored, s.stored, adjacent, s.stored, rows, cols)
}

// transfer moves elements, or converts adjacent ones.
func transfer(dst vec.Plane, to tensor.DType, src vec.Plane, from tensor.DType, rows, cols int) {
	if dst.At == src.At {
		return
	}
	if dst.Row == cols && src.Row == cols && dst.Col == 1 && src.Col == 1 {
		rows, cols = 1, rows*cols
	}
	run := max(maxRun/rows, 1)
	for done := 0; done < cols; done += run {
		dst, src := dst, src
		dst.At, src.At = unsafe.Add(dst.At, done*dst.Col*to.Size()), unsafe.Add(src.At, done*src.Col*from.Size())
		if from == to {
			vec.Move(dst, src, to.Size(), rows, min(run, cols-done))
		} else {
			cast, strides := vec.Cast(from, to), [1 + vec.MaxArgs]int{dst.Row, src.Row}
			cast.ApplyRows(&vec.Operands{dst.At, src.At}, &strides, rows, min(run, cols-done), 0)
		}
	}
}

// wholeRows returns a grid whose blocks are a few whole runs of in along its last dimension.
func wholeRows(in *backend.Operand) block.Grid {
	last := len(in.Sizes) - 1
	g := block.Grid{Sizes: in.Sizes, Row: block.Fastest(in.Sizes, in.Strides, last), Col: last, Cols: in.Sizes[last]}
	if g.FitRows(hotBlock); isTransposed(in) {
		g.FitRows(max(hotBlock/g.Cols&-transposeRows, transposeRows) * g.Cols)
	}
	return g
}

// isTransposed reports whether o's elements are nearest along some other dimension than the last.
func isTransposed(o *backend.Operand) bool {
	fastest := block.Fastest(o.Sizes, o.Strides, -1)
	return fastest >= 0 && fastest != len(o.Sizes)-1 && o.Sizes[len(o.Sizes)-1] > 1
}
