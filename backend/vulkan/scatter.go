package vulkan

import (
	"math"
	"sync"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

var scatterModules = precisionsOf("scatter")

// The views of scatter.comp.
const (
	scatterOut = iota
	scatterIn
	scatterOffsets
)

// A stage is one of the jobs of scatter.comp.
type stage int

const (
	walkStage stage = iota
	contestStage
	claimStage
	writeStage
	summarizeStage
	applyStage
)

// fanBits is FAN_BITS of scatter.comp.
const fanBits = 5

// A scattering is a job's work on a space in which only elements that differ along axis 0 alone can meet.
type scattering struct {
	*Device
	space  *space
	op     backend.Combiner
	dtype  tensor.DType
	work   *block // the claims or the summaries, if any
	shared bool   // whether all rows have the same keys
	starts []int  // of each level of summaries
}

// Scatter implements [backend.Scatterer].
func (d *Device) Scatter(job *backend.Scatter) error {
	dtype := job.In.DType
	if job.Op == backend.Replace {
		dtype = integers[dtype.Size()]
	}
	if !d.computes(dtype) {
		return backend.ErrDeclined
	}
	s := newSpace(job.In.Sizes)
	defer s.free()
	for dim := len(s.sizes) - 1; dim >= 0; dim-- {
		if axis := flag(job.Unique || job.Distinct>>dim&1 != 0); s.sizes[dim] > 1 {
			s.axes[axis] = append(s.axes[axis], dim)
		}
	}
	s.add(&job.Out, true)
	s.add(&job.In, false)
	s.add(&job.Offsets, false)
	s.follow(1, &s.views[scatterIn])
	return s.pieces(1, d.maxItems/2/s.count(0), func(int) error {
		return s.pieces(0, d.maxSorted(), func(int) error {
			return (&scattering{Device: d, space: s, op: job.Op, dtype: dtype}).run()
		})
	})
}

// run chooses a method by how many elements can meet, and how many rows there are.
func (c *scattering) run() error {
	const (
		fewMeeting = 8
		manyAlike  = 16      // rows that have the same offsets
		fewClaims  = 1 << 18 // that are cleared in no time
		sortCost   = 16      // claims that are cleared in the time that an element takes to sort
	)
	s := c.space
	meeting, window := s.count(0), c.window()
	manyRows := s.count(1) >= c.busy/4 && c.axis() == 1
	if meeting <= fewMeeting || meeting <= 4*c.maxSteps && (s.total() <= c.small || manyRows) {
		return c.dispatch(walkStage, 0, 1)
	}
	// Rows that have the same offsets need sorting only once.
	keys := s.with()
	defer keys.free()
	for _, dim := range s.axes[1] {
		if s.views[scatterOffsets].stride(dim) == 0 {
			keys.sizes[dim] = 1
		}
	}
	switch {
	case keys.total() <= s.total()/manyAlike: // sorting them is cheap
	case c.op == backend.Sum && (c.dtype == tensor.Int32 || c.dtype == tensor.Int64) && window <= math.MaxUint32:
		return c.tally()
	case (c.op == backend.Max || c.op == backend.Min) && c.dtype.Size() == 4:
		return c.dispatch(contestStage, 0, meeting)
	case c.op != backend.Replace: // nothing else combines in a fixed order
	case meeting >= c.group && meeting <= c.group*c.maxSteps && s.count(1)*c.group >= c.busy/2 && c.axis() == 0 &&
		window <= math.MaxUint32:
		return c.overwrite()
	case window <= sortCost*s.total()+fewClaims:
		return c.claim()
	}
	if keys.total() > c.maxSorted() {
		return s.pieces(1, c.maxSorted()/meeting, func(int) error { return new(*c).run() })
	}
	return c.sorted(keys)
}

// launch starts a job over a space with the output's window, which every shader of a scatter takes first.
func (c *scattering) launch(s *space) *launch {
	l := c.launchOver(s)
	l.extra64(s.views[scatterOut].extent.Address)
	l.extra64(uint64(c.window()))
	return l
}

// tally adds integers in any order.
func (c *scattering) tally() error {
	const each = 64 // STEPS times EACH of tally.comp
	s := c.space.with(c.space.views...)
	defer s.free()
	s.flatten()
	s.follow(0, &s.views[scatterOffsets])
	l := c.launch(s)
	l.specialize(c.dtype.Size())
	return l.run("tally", api.Grid(int64(ceilDiv(s.count(0), each*c.group))))
}

// overwrite gives each row to a work group.
func (c *scattering) overwrite() error {
	l := c.launch(c.space)
	l.specialize(c.dtype.Size())
	return l.run("overwrite", api.Grid(int64(c.space.count(1))))
}

// window returns how many elements of the output can be reached.
func (c *scattering) window() int { return int(c.space.views[scatterOut].extent.Size) / c.dtype.Size() }

// axis returns that along which neighbouring invocations lie.
func (c *scattering) axis() int { return c.space.fastAxis(&c.space.views[scatterIn]) }

// claim lets the last element for each target claim it, and then write.
func (c *scattering) claim() (err error) {
	if c.work, err = c.scratch(4 * c.window()); err != nil {
		return err
	}
	defer c.release(c.work)
	claims := newSpace([]int{c.window()})
	defer claims.free()
	claims.deal(0, 0, 1)
	claims.views = append(claims.views, claims.dense(c.work, 4, 0))
	err = c.pointwise(claims, zeroProgram(), nil)
	for st := claimStage; st <= writeStage && err == nil; st++ {
		err = c.dispatch(st, 0, c.space.count(0))
	}
	return err
}

var zeroProgram = sync.OnceValue(func() *expr.Program {
	var b expr.Builder
	b.Store(b.Const(tensor.Int32, tensor.IntScalar(0)), tensor.Int32)
	return b.Program()
})

// keyPrograms give, as an Int32 or an Int64, how far each target is from that of item 0 at offset 0, or -1 if it is
// outside the window.
var keyPrograms = sync.OnceValue(func() map[tensor.DType]*expr.Program {
	programs := map[tensor.DType]*expr.Program{}
	for _, dtype := range []tensor.DType{tensor.Int32, tensor.Int64} {
		var b expr.Builder
		offset, position, window := b.Input(tensor.Int64).Load(), b.Input(0).Load(), b.Param(tensor.Int64)
		inside := offset.Ge(offset.Const(0)).And(offset.Lt(window.Sub(position)))
		b.Store(inside.Select(offset.Add(position), offset.Const(-1)), dtype)
		programs[dtype] = b.Program()
	}
	return programs
})

// sorted sorts the targets of each row of keys, and combines the runs of equal ones.
func (c *scattering) sorted(keys *space) error {
	s, dtype := c.space, tensor.Int64
	if c.window() <= math.MaxInt32 {
		dtype = tensor.Int32
	}
	var views [3]view // the sorted keys, their order, and the keys
	for i, size := range [...]int{dtype.Size(), 8, dtype.Size()} {
		b, err := c.scratch(keys.total() * size)
		if err != nil {
			return err
		}
		defer c.release(b)
		views[i] = keys.dense(b, size, 0, 1)
	}
	position := view{size: 1, strides: make([]int, len(s.sizes))}
	for _, dim := range s.axes[0] {
		position.strides[dim] = s.views[scatterOut].stride(dim)
	}
	flat := keys.with(views[2], s.views[scatterOffsets], position)
	defer flat.free()
	flat.flatten()
	window := []tensor.Scalar{tensor.IntScalar(int64(c.window()))}
	if err := c.pointwise(flat, keyPrograms()[dtype], window); err != nil {
		return err
	}
	keys.views = append(keys.views, views[0], views[1], views[2].asInput())
	if err := c.sort(keys, dtype, 0, keys.count(0), false); err != nil {
		return err
	}

	c.space = s.with(s.views[scatterOut], s.views[scatterIn], views[0].asInput(), views[1].asInput())
	defer c.space.free()
	for _, v := range views[:2] {
		for dim := range v.strides {
			v.strides[dim] *= flag(keys.sizes[dim] > 1)
		}
	}
	c.shared = keys.count(1) == 1
	if c.op == backend.Replace {
		return c.dispatch(applyStage, 1, s.count(0))
	}
	return c.combineRuns()
}

// combineRuns summarizes the sorted elements level by level, and then applies them.
func (c *scattering) combineRuns() (err error) {
	meeting, n := c.space.count(0), 0
	var blocks []int // at each level from 1
	for span := 1 << fanBits; span < meeting; span <<= fanBits {
		blocks, c.starts = append(blocks, ceilDiv(meeting, span)), append(c.starts, n)
		n += ceilDiv(meeting, span) * c.space.count(1)
	}
	if c.work, err = c.scratch(max(n, 1) * c.dtype.Wide().Size()); err != nil {
		return err
	}
	defer c.release(c.work)
	for i, count := range blocks {
		if err := c.dispatch(summarizeStage, i+1, count); err != nil {
			return err
		}
	}
	return c.dispatch(applyStage, len(blocks)+1, meeting)
}

// dispatch runs a stage with that many invocations along axis 0.
func (c *scattering) dispatch(st stage, level, items int) error {
	s, wide := c.space, c.dtype.Wide()
	l := c.launch(s)
	l.specialize(int(st), c.axis()*flag(st != walkStage), int(c.op), int(wide), int(c.dtype))
	lanes, apart := 1, s.count(1)
	if (st < summarizeStage || c.shared) && s.count(1) >= 256 && items*s.count(1) >= 4*c.busy && s.total() > c.small {
		const aligned = 32 // so that each lane's stores lie in cache lines as the first's do
		lanes = 4
		apart = ceilDiv(apart, lanes*aligned) * aligned
	}
	l.specialize(s.views[scatterOffsets].size, lanes)
	l.extraBlock(c.work, &l.job.Writes)
	l.extra(level, items)
	l.extra(apart, 0)
	for _, start := range c.starts {
		l.extra64(uint64(start))
	}
	// Summaries are found through extras that data choose, which push constants do not allow.
	l.inBlock = l.inBlock || st >= summarizeStage && c.op != backend.Replace
	groups := api.Grid(int64(ceilDiv(items*apart, c.group)))
	return l.run(scatterModules.pick(wide == tensor.Float64), groups)
}
