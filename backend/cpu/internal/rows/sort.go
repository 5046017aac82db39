package rows

import (
	"math"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/tensor"
)

const (
	// sortCost is the picoseconds that sorting takes for an element, and screenCost those for passing over one.
	sortCost, screenCost = 5000, 100
)

// Sort runs a job. Threads share its rows or, if those are few and long, each row in turn.
func Sort(job *backend.Sort, limit parallel.Limit) error {
	g, k := wholeRows(&job.In), job.Values.Sizes[len(job.In.Sizes)-1]
	blocks, run := g.Count(0, g.Col), sortRows[int32]
	if job.In.DType.Size() == 8 {
		run = sortRows[int64]
	}
	if g.Cols >= longRow {
		if err := hostmem.Admit(g.Rows*g.Cols, scratchFor(&job.In, k)*min(blocks, limit.Width())); err != nil {
			return err
		}
	}
	cost := tensor.Numel(g.Sizes[:g.Col]) * (g.Cols*screenCost + min(4*k, g.Cols)*sortCost)
	fewAndLong := g.Cols >= longRow && blocks < 2*limit.Width() && !worthScreening(k, g.Cols)
	if run, g := run, g; parallel.Worthwhile(blocks, cost) && !fewAndLong {
		limit.Ranges(blocks, cost, func(first, end int) { run(job, g, first, end, 1) })
	} else {
		run(job, g, 0, blocks, limit)
	}
	return nil
}

// scratchFor estimates the bytes that a sorter takes for each element of a long row, of which it stores k.
func scratchFor(in *backend.Operand, k int) int {
	last, wide, bytes := len(in.Sizes)-1, in.DType.Wide(), 1
	if in.Strides[last] != 1 || in.DType != wide {
		bytes += in.DType.Size() + wide.Size() // its stage
	}
	if !worthScreening(k, in.Sizes[last]) {
		bytes += 3 * tensor.Int64.Size() // keys, their order and its copy
	}
	return bytes
}

// A word holds the bits of an element of a wide type.
type word interface{ int32 | int64 }

// An ordering says how the words of a row compare.
type ordering struct {
	dtype      tensor.DType
	descending bool
}

// A sorter orders rows of one type.
type sorter[T word] struct {
	*workspace
	ordering
}

// The uses of a sorter's buffers.
const (
	keyBuffer = iota
	orderBuffer
	spareBuffer
	countBuffer
	extremeBuffer
	flagBuffer
	startBuffer
	dealtBuffer
	placeBuffer
	numBuffers
)

func sortRows[T word](job *backend.Sort, g block.Grid, first, end int, limit parallel.Limit) {
	_, wide := vec.Numeric(backend.Max, job.In.DType)
	s, k := sorter[T]{newWorkspace(), ordering{wide, job.Descending}}, job.Values.Sizes[g.Col]
	defer s.free()
	s.in.bind(&job.In, &g, wide)
	s.out.bind(&job.Values, &g, wide)
	s.indices.bind(&job.Indices, &g, tensor.Int64)

	coords := new(block.Coords).Of(&g)
	g.Seek(coords, 0, g.Col, first)
	for range end - first {
		rows, n := g.Shape(coords)
		in, out, indices := s.in.read(coords, rows, n), s.out.target(coords, rows, k), s.indices.target(coords, rows, k)
		for r := range rows {
			s.sort(rowOf[T](out, r, k), rowOf[uint64](indices, r, k), rowOf[T](in, r, n), job.Skip, limit)
		}
		s.out.write(coords, rows, k)
		s.indices.write(coords, rows, k)
		g.Next(coords, 0, g.Col)
	}
}

func rowOf[T any](p vec.Plane, r, n int) []T {
	return unsafe.Slice((*T)(p.RowAt(r, int(unsafe.Sizeof(*new(T))))), n)
}

// sort stores the first elements of a row in order, and where each is from. The first skip may be anything.
func (s *sorter[T]) sort(values []T, from []uint64, row []T, skip int, limit parallel.Limit) {
	var order []uint64
	switch k, n := len(values), len(row); {
	case worthScreening(k, n):
		order = s.first(row, k)
	case n >= longRow || n >= minDeal && k-skip < n/4:
		s.sortInBuckets(values, from, row, skip, limit)
		return
	default:
		order = s.order(row)[:k]
	}
	for i, at := range order {
		values[i], from[i] = row[at], at
	}
}

// order returns the positions of all elements of a row in order.
func (s *sorter[T]) order(row []T) []uint64 { return s.rank(s.keys(row)) }

// keys returns an integer for each element of a row, which ascend in the sorter's order.
func (s *sorter[T]) keys(row []T) []int64 {
	keys := elements[int64](&s.buffers[keyBuffer], len(row))
	var flip int64
	if s.descending {
		flip = -1
	}
	if !s.dtype.IsFloat() {
		for i, x := range row {
			keys[i] = int64(x) ^ flip
		}
		return keys
	}
	// Sign and magnitude become two's complement, in which the zeros are one. All NaNs get the key above infinity.
	infinity := tensor.FloatScalar(math.Inf(1)).Bits(s.dtype)
	magnitudes := int64(infinity | (infinity - 1))
	for i, x := range row {
		magnitude, sign := int64(x)&magnitudes, int64(x)>>63
		key := magnitude ^ sign - sign
		if magnitude > int64(infinity) {
			key = magnitudes
		}
		keys[i] = key ^ flip
	}
	return keys
}
