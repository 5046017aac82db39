package matrix

import (
	"slices"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/pointwise"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A target is the output of a job with its epilogue, seen as matrices.
type target struct {
	plane
	k        *micro.Kernels
	out      *backend.Operand
	epilogue *backend.Epilogue

	inPlace bool   // the kernel can keep its sums in out
	fused   bool   // it can apply the epilogue,
	links   []link // as these
}

// noEpilogue is for jobs that have none.
var noEpilogue backend.Epilogue

func (t *target) init(k *micro.Kernels, out *backend.Operand, epilogue *backend.Epilogue, p plane) {
	t.plane, t.k, t.out, t.epilogue, t.links = p, k, out, epilogue, nil
	t.inPlace = out.DType == k.DType && (out.Strides[p.cols] == 1 || out.Sizes[p.cols] == 1)
	if t.fused = epilogue.Program == nil; t.fused || !k.DType.IsFloat() {
		return
	}
	c := chains.Get(epilogue.Program, chainOf)
	misfit := func(l link) bool { return !l.fits(epilogue, p.cols) }
	if t.fused = c.ok && !slices.ContainsFunc(c.links, misfit); t.fused {
		t.links = c.links
	}
}

// continues reports whether, in every operand, a step along a dimension is the same as a step of n rows.
func (t *target) continues(dim, n int) bool {
	for i := 1; i < len(t.epilogue.In); i++ {
		if !continues(&t.epilogue.In[i], dim, t.rows, n) {
			return false
		}
	}
	return continues(t.out, dim, t.rows, n)
}

// A sink takes the results for one box of a target.
type sink struct {
	*target
	origin     []int // of the box, in the output
	rows, cols int
	sums       micro.Matrix // where the kernel stores
	scratch    buffer

	steps   []micro.Step // see stepsOfSlice
	scalars [maxLinks]uint64

	plain target // see openPlain
	flat  flatJob
}

// moveTo returns the box's origin, at zero, for the caller to set before it opens the sink.
func (s *sink) moveTo(t *target) []int {
	rank := len(t.out.Sizes)
	s.target, s.origin = t, slices.Grow(s.origin[:0], rank)[:rank]
	clear(s.origin)
	return s.origin
}

// open starts a box. Its rows may run on through outer dimensions that continue them.
func (s *sink) open(rows, cols int) {
	s.rows, s.cols = rows, cols
	if s.inPlace {
		s.sums = s.of(s.out, s.origin)
		s.sums.Col = s.k.Size
	} else {
		s.sums = s.scratch.matrix(s.k, rows, cols)
	}
	s.steps = append(s.steps[:0], micro.Step{Op: micro.Add, Data: s.sums.Data, Row: s.sums.Row})
	for i := range s.links {
		step, before := s.stepOf(i), &s.steps[len(s.steps)-1]
		if before.Op == micro.Mul && step.Op == micro.Add && before.Row == 0 && step.Row == 0 {
			before.Op, before.Shifts = micro.Affine, step.Data
		} else {
			s.steps = append(s.steps, step)
		}
	}
}

// stepOf returns the step that applies one of the links to the box.
func (s *sink) stepOf(i int) micro.Step {
	l := &s.links[i]
	if l.operand.Op != expr.Load {
		s.scalars[i] = l.scalar(s.epilogue)
		return micro.Step{Op: l.op, Data: unsafe.Pointer(&s.scalars[i])}
	}
	m := s.of(&s.epilogue.In[l.operand.Imm], s.origin)
	step := micro.Step{Op: l.op, Data: m.Data, Row: m.Row}
	switch {
	case m.Col == 0:
	case l.op == micro.Shift:
		step.Op = micro.Add
	default:
		step.Op = micro.Mul
	}
	return step
}

// openPlain starts a box of results that only go to m.
func (s *sink) openPlain(k *micro.Kernels, m micro.Matrix, rows, cols int) {
	s.plain.k, s.plain.inPlace, s.plain.fused = k, true, true
	s.target, s.sums, s.rows, s.cols = &s.plain, m, rows, cols
	s.steps = append(s.steps[:0], micro.Step{Op: micro.Add, Data: m.Data, Row: m.Row})
}

// aim makes t store into the sink, for one slice of the sums.
func (s *sink) aim(t *micro.Tile, first, last bool) {
	t.C, t.CRow, t.CSkipped, t.Steps = s.sums.Data, s.sums.Row, 0, stepsOfSlice(s.steps, first, last)
	t.CFormat = micro.FormatOf(s.k.DType)
}

// aimNarrow makes the last slice of a product of pairs round its results straight into the
// output, so that they need no flush, and reports whether the output allows that.
func (s *sink) aimNarrow(t *micro.Tile) bool {
	if s.inPlace || !s.fused || s.out.DType != tensor.BFloat16 || s.out.Strides[s.plane.cols] != 1 {
		return false
	}
	out := s.of(s.out, s.origin)
	t.C, t.CRow, t.CFormat = out.Data, out.Row, micro.FormatOf(out.DType)
	return true
}

// stepsOfSlice returns the steps for one slice of some sums, given a step that
// takes in the earlier slices, followed by those that finish the results.
func stepsOfSlice(steps []micro.Step, first, last bool) []micro.Step {
	if !last {
		steps = steps[:1]
	}
	if first {
		steps = steps[1:]
	}
	return steps
}

// flush does what the kernel could not, once it has stored the last slice of every row.
func (s *sink) flush() { s.flushRows(s.sums, 0, s.rows) }

// flushRows is flush for some rows, whose results are in sums.
func (s *sink) flushRows(sums micro.Matrix, row, rows int) {
	switch {
	case !s.fused:
		s.flat.finish(s, sums, row, rows)
	case !s.inPlace:
		micro.Copy(s.of(s.out, s.origin).From(row, 0), sums, rows, s.cols)
	}
}

// A flatJob is the memory for handing a matrix to the evaluator of pointwise programs.
type flatJob struct {
	operands []backend.Operand // the output, and then the epilogue's inputs from 1 on
	strides  [][2]int
	epilogue backend.Epilogue
	tile     pointwise.Tile

	origin, sizes, tileStrides [2]int
}

// finish passes some rows of a sink through its epilogue.
func (f *flatJob) finish(s *sink, sums micro.Matrix, row, rows int) {
	f.operands, f.strides = f.operands[:0], f.strides[:0]
	for i := range max(len(s.epilogue.In), 1) {
		o := s.out
		if i > 0 {
			o = &s.epilogue.In[i]
		}
		stride := o.Strides[s.plane.rows]
		f.operands = append(f.operands, *o)
		f.operands[i].Offset = position(o, s.origin) + row*stride
		f.strides = append(f.strides, [2]int{stride, o.Strides[s.plane.cols]})
	}
	f.run(s.epilogue, sums, rows, s.cols)
}

// convert passes m through an epilogue that has no other input, into rows that lie stride elements apart in out.
func (f *flatJob) convert(out backend.Operand, stride int, e *backend.Epilogue, m micro.Matrix, rows, cols int) {
	f.operands, f.strides = append(f.operands[:0], out), append(f.strides[:0], [2]int{stride, 1})
	f.run(e, m, rows, cols)
}

func (f *flatJob) run(e *backend.Epilogue, m micro.Matrix, rows, cols int) {
	size := m.DType.Size()
	f.sizes, f.tileStrides = [2]int{rows, cols}, [2]int{m.Row / size, m.Col / size}
	for i := range f.operands {
		f.operands[i].Sizes, f.operands[i].Strides = f.sizes[:], f.strides[i][:]
	}
	f.tile = pointwise.Tile{
		Data: m.Data, DType: m.DType, Origin: f.origin[:], Sizes: f.sizes[:], Strides: f.tileStrides[:],
	}
	f.epilogue = *e
	f.epilogue.In = f.operands[:len(e.In)] // the first is not read
	pointwise.Finish(&f.epilogue, &f.operands[0], &f.tile)
}
