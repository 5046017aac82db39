// Package matrix runs the CPU's matrix products, convolutions, pooling and attention.
//
// All of them come down to package micro's one kernel, which holds a few rows of results in registers while it
// walks the left operand where it lies and the right one in panels. This package cuts a job into items for the threads,
// cuts each item to fit the caches, and copies operands that the kernel cannot read as they are.
//
// The order of each sum depends on the job alone, so results do not change with the number of threads.
package matrix

import (
	"sync"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/tensor"
)

const (
	// maxDepth is the most terms that are summed in one run. Longer sums go in slices, which keeps them accurate.
	maxDepth = 512
	// blockBytes is the size of a piece of an operand that should stay in the level-2 cache beside two or three others.
	blockBytes = 256 << 10
	// grain is the multiply-adds that are worth a thread.
	grain = 1 << 18
	// trafficCost is how many multiply-adds take as long as fetching or storing an element.
	trafficCost = 8
	// fewRows is the most rows for which rearranging the right operand cannot pay.
	fewRows = micro.TileRows
)

// A crew is the memory that one job needs. Reusing it is what lets a job run without allocating.
type crew struct {
	limit   parallel.Limit
	workers []*worker // by seat

	product   product
	deep      deep
	winograd  winograd
	planar    planar
	attention attention
}

var crews = sync.Pool{New: func() any { return new(crew) }}

func hire(limit parallel.Limit) *crew {
	c := crews.Get().(*crew)
	c.limit = limit
	return c
}

func (c *crew) dismiss() { crews.Put(c) }

// run runs the items of a task. With forward, each thread takes them in order, since each prefetches for the next.
func (c *crew) run(threads, items int, task parallel.Task, forward bool) {
	for len(c.workers) < threads {
		c.workers = append(c.workers, newWorker())
	}
	for _, w := range c.workers[:threads] {
		w.leftHolds, w.rightHolds, w.maskHolds = nothing, nothing, nothing
	}
	if forward {
		parallel.RunForward(threads, items, task)
	} else {
		parallel.Run(threads, items, task)
	}
}

// A worker is the scratch memory of one seat.
type worker struct {
	sink sink
	tile micro.Tile

	left, right           buffer    // copies of the operands
	leftHolds, rightHolds int       // which parts of the job those are, or nothing
	spare                 buffer    // for use within one function
	extra                 [5]buffer // for what else an item keeps

	mask      micro.Matrix // an attention's, converted
	maskHolds int
}

const nothing = -1

func newWorker() *worker {
	// Smaller allocations would share lines of the cache with those of other workers.
	const room = 32
	w := new(worker)
	w.sink.origin, w.sink.steps = make([]int, 0, room), make([]micro.Step, 0, room)
	w.sink.flat.strides = make([][2]int, 0, room)
	return w
}

// A buffer is aligned memory that grows as needed.
type buffer struct{ tensor.HostBlock }

// reserve returns room for n bytes. They keep their contents unless the buffer had to grow.
func (b *buffer) reserve(n int) unsafe.Pointer {
	if n > len(b.Bytes) {
		b.Bytes = hostmem.Make[byte](n + n/4)
	}
	return unsafe.Pointer(unsafe.SliceData(b.Bytes))
}

// matrix returns room for a matrix of the kernels' type, whose rows hold whole vectors.
func (b *buffer) matrix(k *micro.Kernels, rows, cols int) micro.Matrix {
	row := roundUp(cols, k.Lanes) * k.Size
	if row%1024 == 0 {
		row += hostmem.Alignment // or the rows would compete for a few sets of the cache
	}
	return micro.Matrix{Data: b.reserve(rows * row), DType: k.DType, Row: row, Col: k.Size}
}

// elements returns room for n elements.
func elements[T any](b *buffer, n int) []T {
	return unsafe.Slice((*T)(b.reserve(n*int(unsafe.Sizeof(*new(T))))), n)
}

// A plane names the two dimensions of an operand that serve as the rows and columns of a matrix.
type plane struct{ rows, cols int }

// of returns the matrix in o that starts at origin, whose missing coordinates are zero.
func (p plane) of(o *backend.Operand, origin []int) micro.Matrix {
	size := o.DType.Size()
	return micro.Matrix{
		Data:  unsafe.Pointer(&hostmem.Bytes(o.Block)[position(o, origin)*size]),
		DType: o.DType, Row: o.Strides[p.rows] * size, Col: o.Strides[p.cols] * size,
	}
}

func position(o *backend.Operand, origin []int) int {
	offset := o.Offset
	for d, c := range origin {
		offset += c * o.Strides[d]
	}
	return offset
}

// continues reports whether a step along dimension outer of o is the same as n steps along inner.
func continues(o *backend.Operand, outer, inner, n int) bool {
	return o.Strides[outer] == n*o.Strides[inner]
}

func ceilDiv(a, b int) int {
	if a <= b {
		return 1
	}
	return (a + b - 1) / b
}

func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// evenly returns the size of the pieces when n is cut into as few as may be, of about equal size, none above limit.
func evenly(n, limit int) int {
	if n <= limit {
		return n
	}
	return ceilDiv(n, ceilDiv(n, limit))
}

// A cut divides a length into parts of about equal size, at multiples of a unit.
type cut struct{ length, unit, parts int }

// newCut returns the cut into the fewest parts of at most limit, or else of one unit.
func newCut(length, unit, limit int) cut {
	if length <= limit {
		return cut{length, unit, 1}
	}
	return cut{length, unit, ceilDiv(ceilDiv(length, unit), max(limit/unit, 1))}
}

func (c cut) units() int { return ceilDiv(c.length, c.unit) }

// share cuts finer, so that each thread has the same number of parts: a few, if they need not be shorter than least.
func (c *cut) share(threads, least int) {
	const few = 8
	each := max(min(few, c.length/(threads*least)), ceilDiv(c.parts, threads))
	c.parts = min(each*threads, c.units())
}

// part returns where part i starts, and its length.
func (c cut) part(i int) (start, length int) {
	if c.parts == 1 {
		return 0, c.length
	}
	units := c.units()
	start = i * units / c.parts * c.unit
	return start, min((i+1)*units/c.parts*c.unit, c.length) - start
}

// longest returns a bound on the length of the parts.
func (c cut) longest() int { return min(ceilDiv(c.units(), c.parts)*c.unit, c.length) }

// A grid numbers the items of a result that is cut both ways. A thread takes consecutive items,
// so the outer direction is the one along which the threads share least.
type grid struct {
	rowParts     int
	colCut       cut
	columnsOuter bool
}

func (g *grid) items() int { return g.rowParts * g.colCut.parts }

func (g *grid) locate(item int) (rowPart, colPart int) {
	switch {
	case item == 0:
		return 0, 0
	case g.columnsOuter:
		return item % g.rowParts, item / g.rowParts
	}
	return item / g.colCut.parts, item % g.colCut.parts
}

// shareColumns gives the threads columns of their own, if there are more
// columns than rows and that balances the work, and reports whether it did.
func (g *grid) shareColumns(rows, threads int) bool {
	units := g.colCut.units()
	if g.columnsOuter = g.colCut.length > rows && (units%threads == 0 || units >= 8*threads); g.columnsOuter {
		g.colCut.share(threads, g.colCut.unit)
	}
	return g.columnsOuter
}
