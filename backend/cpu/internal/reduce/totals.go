package reduce

import (
	"cmp"
	"sync"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// totals is the running results of a group. Each buffer has room for maxGroup elements of any dtype.
type totals struct {
	n               int
	dtype           tensor.DType
	values, indices unsafe.Pointer // indices are Int64

	next, nextIndices, spare unsafe.Pointer // for the results of one block
	scalar                   uint64         // the memory of a divisor or a weight
}

var totalsPool = sync.Pool{New: func() any {
	buffer := func() unsafe.Pointer { return unsafe.Pointer(&hostmem.Make[int64](maxGroup)[0]) }
	return &totals{values: buffer(), indices: buffer(), next: buffer(), nextIndices: buffer(), spare: buffer()}
}}

func newTotals() *totals { return totalsPool.Get().(*totals) }
func (t *totals) free()  { totalsPool.Put(t) }

// addBlock folds a block of the program's values into the totals, or if it is the first, starts them.
func (t *totals) addBlock(r *reduction, values vec.Plane, coords []int, rows, cols int, first bool) {
	switch {
	case r.abreast > 0 && rows >= 4*r.abreast && values.Row == cols:
		t.foldAbreast(r, values, rows, cols)
	case r.axis == vec.Rows && cols > longestRun() && r.op == backend.Sum && r.wide == tensor.Float32:
		for row := range rows {
			t.sumRuns(r, unsafe.Add(t.next, row*r.wide.Size()), values.RowAt(row, r.element.Size()), cols)
		}
	default:
		r.fold(t.next, t.spare, values.At, rows, cols, 0, values.Row)
	}
	if t.n = r.groupSize(rows, cols); r.along < 0 && rows > 1 {
		vec.Fold(vec.Rows, r.op, r.wide, false)(t.spare, nil, t.next, 1, rows, 0, 0)
		t.next, t.spare = t.spare, t.next
	}
	if r.Indices.Present() {
		t.locate(r, coords)
	}
	if t.dtype = r.wide; r.running() != r.wide {
		t.next, t.spare = t.convert(t.next, r.running()), t.next
	}
	if first {
		t.values, t.next, t.indices, t.nextIndices = t.next, t.values, t.nextIndices, t.indices
	} else {
		t.add(r, t.next, t.nextIndices)
	}
}

// addLayer combines a block of the program's values with the totals, or if it is the first, starts them.
func (t *totals) addLayer(r *reduction, values vec.Plane, rows, cols int, first bool) {
	t.n, t.dtype = rows*cols, r.wide
	switch size := t.dtype.Size(); {
	case first:
		vec.Move(vec.Plane{At: t.values, Row: cols, Col: 1}, values, size, rows, cols)
	case values.Row == cols:
		t.add(r, values.At, nil)
	default:
		vec.Move(vec.Plane{At: t.next, Row: cols, Col: 1}, values, size, rows, cols)
		t.add(r, t.next, nil)
	}
}

// longestRun returns the length up to which a row of floats is summed at once: no lane then adds over 128 terms.
func longestRun() int {
	if isa.Current() == isa.NEON {
		return 2 * sumRun
	}
	return 4 * sumRun
}

// sumRuns sums a long row in two stages, so that no lane of a vector adds many terms one after another.
func (t *totals) sumRuns(r *reduction, dst, row unsafe.Pointer, n int) {
	runs := n / sumRun
	r.fold(t.spare, nil, row, runs, sumRun, 0, sumRun)
	if left := n % sumRun; left > 0 {
		r.fold(unsafe.Add(t.spare, runs*r.wide.Size()), nil, unsafe.Add(row, (n-left)*r.element.Size()), 1, left, 0, 0)
		runs++
	}
	vec.Fold(vec.Rows, r.op, r.wide, false)(dst, nil, t.spare, 1, runs, 0, 0)
}

// foldAbreast folds short rows that follow each other as fewer long ones,
// and then the parts of that result, together with the fold of the rows left over.
func (t *totals) foldAbreast(r *reduction, values vec.Plane, rows, cols int) {
	long, parts := r.abreast*cols, r.abreast
	r.fold(t.spare, nil, values.At, rows/r.abreast, long, 0, long)
	if left := rows % r.abreast; left > 0 {
		rest := values.RowAt(rows-left, r.element.Size())
		r.fold(unsafe.Add(t.spare, long*r.wide.Size()), nil, rest, left, cols, 0, cols)
		parts++
	}
	vec.Fold(vec.Columns, r.op, r.wide, false)(t.next, nil, t.spare, parts, cols, 0, cols)
}

// groupSize returns how many results a block contributes to.
func (r *reduction) groupSize(rows, cols int) int {
	switch r.along {
	case -1:
		return 1
	case r.grid.Row:
		return rows
	}
	return cols
}

// running returns the dtype in which the results of blocks are combined.
func (r *reduction) running() tensor.DType {
	if r.series > 1 && r.op == backend.Sum && r.wide == tensor.Float32 {
		return tensor.Float64
	}
	return r.wide
}

// locate turns positions within a block into positions among all the reduced elements.
func (t *totals) locate(r *reduction, coords []int) {
	start, step := 0, 0
	for d := r.Kept; d < len(coords); d++ {
		start, step = start*r.grid.Sizes[d]+coords[d], step*r.grid.Sizes[d]
		if d == r.across {
			step = 1
		}
	}
	indices := unsafe.Slice((*int)(t.nextIndices), t.n)
	for i, within := range unsafe.Slice((*int32)(t.spare), t.n) {
		indices[i] = start + int(within)*step
	}
}

// convert changes the dtype of the totals, and returns the spare buffer with some values of the old one converted.
func (t *totals) convert(values unsafe.Pointer, to tensor.DType) unsafe.Pointer {
	cast := vec.Cast(t.dtype, to)
	cast.Run(t.spare, values, nil, nil, t.n, 0)
	t.dtype = to
	return t.spare
}

// add merges other results for the same group into the totals.
func (t *totals) add(r *reduction, values, indices unsafe.Pointer) {
	if r.Indices.Present() {
		choosers[t.dtype](t, values, indices, r.op == backend.Max)
		return
	}
	combine := vec.Op(vec.Combining(r.op, t.dtype), t.dtype)
	combine.Run(t.values, t.values, values, nil, t.n, 0)
}

var choosers = [...]func(t *totals, values, indices unsafe.Pointer, greatest bool){
	tensor.Int32: choose[int32], tensor.Int64: choose[int64],
	tensor.Float32: choose[float32], tensor.Float64: choose[float64],
}

// choose keeps the more extreme of each two values, a NaN above all, and of equals the earlier.
func choose[T cmp.Ordered](t *totals, values, indices unsafe.Pointer, greatest bool) {
	best, bestAt := unsafe.Slice((*T)(t.values), t.n), unsafe.Slice((*int)(t.indices), t.n)
	at := unsafe.Slice((*int)(indices), t.n)
	for i, x := range unsafe.Slice((*T)(values), t.n) {
		order := cmp.Compare(x, best[i]) // in which NaN is least
		if greatest && (x < best[i] || x > best[i]) {
			order = -order
		}
		if order < 0 || order == 0 && at[i] < bestAt[i] {
			best[i], bestAt[i] = x, at[i]
		}
	}
}

// store writes the results of the group at coords.
func (t *totals) store(r *reduction, coords []int) {
	if r.Divisor != 0 && t.dtype.IsFloat() {
		t.scalar = tensor.FloatScalar(r.Divisor).Bits(t.dtype)
		divide := vec.Op(expr.Div, t.dtype)
		divide.Run(t.values, t.values, unsafe.Pointer(&t.scalar), nil, t.n, 0b10)
	}
	for _, dtype := range [...]tensor.DType{r.wide, r.Out.DType} {
		if t.dtype != dtype {
			t.values, t.spare = t.convert(t.values, dtype), t.values
		}
	}
	t.write(r, &r.Out, t.values, coords)
	t.write(r, &r.Indices, t.indices, coords)
}

func (t *totals) write(r *reduction, o *backend.Operand, values unsafe.Pointer, coords []int) {
	if !o.Present() {
		return
	}
	size, rows, cols := o.DType.Size(), 1, t.n
	dst := vec.Plane{At: unsafe.Add(hostmem.Address(o), block.Position(coords, o.Strides)*size)}
	if dst.Col = block.Stride(o.Strides, r.along); r.layered {
		rows, cols = r.grid.Shape(coords)
		dst.Row = block.Stride(o.Strides, r.grid.Row)
	}
	vec.Move(dst, vec.Plane{At: values, Row: cols, Col: 1}, size, rows, cols)
}
