package rows

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// sortCost is the picoseconds that sorting takes for an element, and screenCost those for passing over one.
const sortCost, screenCost = 5000, 100

// Sort runs a job, with rows shared among threads.
func Sort(job *backend.Sort, limit parallel.Limit) error {
	g := wholeRows(&job.In)
	blocks := g.Count(0, g.Col)
	cost := tensor.Numel(g.Sizes[:g.Col]) * (g.Cols*screenCost + min(4*job.Values.Sizes[g.Col], g.Cols)*sortCost)
	run := sortRows[int32]
	if job.In.DType.Size() == 8 {
		run = sortRows[int64]
	}
	if run := run; parallel.Worthwhile(blocks, cost) {
		limit.Ranges(blocks, cost, func(first, end int) { run(job, g, first, end) })
	} else {
		run(job, g, 0, blocks)
	}
	return nil
}

// A word holds the bits of an element of a wide type.
type word interface{ int32 | int64 }

// A sorter orders rows of one type.
type sorter[T word] struct {
	*workspace
	dtype      tensor.DType
	descending bool
}

// The uses of a sorter's buffers.
const (
	keyBuffer = iota
	orderBuffer
	spareBuffer
	extremeBuffer
	flagBuffer
	countBuffer
)

func sortRows[T word](job *backend.Sort, g block.Grid, first, end int) {
	_, wide := vec.Numeric(backend.Max, job.In.DType)
	s, k := sorter[T]{newWorkspace(), wide, job.Descending}, job.Values.Sizes[g.Col]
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
			row, values, from := rowOf[T](in, r, n), rowOf[T](out, r, k), rowOf[uint64](indices, r, k)
			for i, at := range s.first(row, k) {
				values[i], from[i] = row[at], at
			}
		}
		s.out.write(coords, rows, k)
		s.indices.write(coords, rows, k)
		g.Next(coords, 0, g.Col)
	}
}

func rowOf[T any](p vec.Plane, r, n int) []T {
	return unsafe.Slice((*T)(p.RowAt(r, int(unsafe.Sizeof(*new(T))))), n)
}

// first returns the positions of the first k elements of a row in order.
func (s *sorter[T]) first(row []T, k int) []uint64 {
	groups := (2*k + 15) &^ 15
	if len(row) < 4*groups {
		return s.order(row)[:k]
	}
	// The k-th of the groups' extremes is an element that at least k are level with or before. Few others are.
	extremes := s.extremes(row, groups)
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

// order returns the positions of all elements of a row in order.
func (s *sorter[T]) order(row []T) []uint64 {
	keys := elements[int64](&s.buffers[keyBuffer], len(row))
	var flip int64
	if s.descending {
		flip = -1
	}
	if s.dtype.IsFloat() {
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
	} else {
		for i, x := range row {
			keys[i] = int64(x) ^ flip
		}
	}
	return s.rank(keys)
}
