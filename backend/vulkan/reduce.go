package vulkan

import (
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/spirv"
	"github.com/aten/aten/tensor"
)

var reduceModules = precisionsOf("reduce")

// The views of reduce.comp, and its extras.
const (
	reduceOut = iota
	reduceIndices
	reduceSource
	reduceInputs

	reduceDivisor = 3
	reduceExtras  = 4
)

// A reduction is what a job does to a space whose axis 0 is reduced and whose axis 1 is kept.
type reduction struct {
	program *expr.Program
	params  []tensor.Scalar
	op      backend.Combiner
	divisor float64
	dtype   tensor.DType // of the output
	base    int          // the index of the first reduced item
}

func (r *reduction) wide() tensor.DType { return r.program.Outputs[0].DType.Wide() }

// Reduce implements [backend.Reducer].
func (d *Device) Reduce(job *backend.Reduce) error {
	if !d.accepts(&job.Map, reduceInputs) || !d.computes(job.Out.DType) || len(job.In) == 0 {
		return backend.ErrDeclined
	}
	s := newSpace(job.In[0].Sizes)
	defer s.free()
	s.deal(0, job.Kept, len(s.sizes))
	s.deal(1, 0, job.Kept)
	s.add(&job.Out, true)
	s.add(&job.Indices, true)
	s.views = append(s.views, view{})
	s.addInputs(&job.Map)
	leader := &s.views[largestInput(s)]
	if s.follow(1, leader); !job.Indices.Present() {
		s.follow(0, leader)
	}
	r := reduction{program: job.Program, params: job.Params, op: job.Op, dtype: job.Out.DType}
	if r.wide().IsFloat() && r.op == backend.Sum {
		r.divisor = job.Divisor
	}
	return s.pieces(1, d.maxItems/s.count(0), func(int) error { return d.reduce(s, r) })
}

// largestInput returns the view whose layout matters most: a table that is gathered from, or else the widest.
func largestInput(s *space) int {
	best := reduceInputs
	for i := best; i < len(s.views); i++ {
		if s.views[i].window {
			return i
		}
		if s.views[i].extent.Size > s.views[best].extent.Size {
			best = i
		}
	}
	return best
}

func (d *Device) reduce(s *space, r reduction) error {
	if s.count(0) > d.maxItems {
		return d.reduceInPieces(s, r)
	}
	leader := largestInput(s)
	axis := s.fastAxis(&s.views[leader])
	plan := lanePlan{program: r.program, inputs: reduceInputs, extras: reduceExtras}
	plan.choose(d, s, axis, s.views[leader:leader+1])
	clear(plan.access[:reduceInputs])
	turns := [2]int{s.count(0), s.count(1)}
	turns[axis] = ceilDiv(turns[axis], plan.lanes)
	wanted := 2 * d.busy
	if s.total() <= max(d.small, fewElements) {
		wanted = 0
	}
	t := d.teamFor(axis, turns[0], turns[1], 1, wanted)
	dispatch := func(s *space, r reduction) error {
		l := d.launchOver(s)
		indexed := s.views[reduceIndices].written
		l.specialize(plan.lanes, flag(plan.spread), axis, int(r.op), int(r.wide()), r.dtype.Size(), flag(indexed))
		l.specialize(d.stepsAhead(&plan, t))
		t.extras(l)
		l.extra64(uint64(r.base))
		l.extra64(tensor.FloatScalar(r.divisor).Bits(r.wide()))
		plan.finish(l, s, r.params)
		return r.run(l, &plan, api.Grid(int64(t.groups)))
	}
	if t.parts == 1 {
		return dispatch(s, r)
	}
	return d.reduceParts(s, r, t.parts, dispatch)
}

// stepsAhead returns AHEAD of reduce.comp. More than two steps gain nothing.
func (d *Device) stepsAhead(plan *lanePlan, t team) int {
	const manySteps = 8
	short := 2*plan.lanes <= d.unrolled && 2*plan.lanes*len(plan.program.Code) <= maxUnrolled
	return 1 + flag(short && t.steps >= manySteps && plan.lanes > 1)
}

// run ends a launch with reduce.comp.
func (r *reduction) run(l *launch, plan *lanePlan, groups [3]uint32) error {
	module := reduceModules.pick(factsOf(r.program).double || r.dtype == tensor.Float64)
	return plan.run(l, module, groups, func(linker *spirv.Linker) {
		b, out := linker.Define("program"), r.program.Outputs[0]
		for lane, values := range plan.evaluate(b) {
			stored := fromBits(b, toBits(b, values[out.Value], out.DType), out.DType)
			b.Call("accumulate", b.Uint(lane), toBits(b, stored, r.wide()))
		}
		b = linker.Define("finish")
		result := fromBits(b, b.Param(0), r.wide())
		if r.divisor != 0 {
			result = b.Call("op_div", result, fromBits(b, b.Call("extra", b.Uint(reduceDivisor)), r.wide()))
		}
		b.Return(toBits(b, result, r.dtype))
	}, byte(r.dtype), byte(flag(r.divisor != 0)))
}

// reduceInPieces serves an axis 0 that is too long for one dispatch.
func (d *Device) reduceInPieces(s *space, r reduction) error {
	parts := 0
	_ = s.pieces(0, d.maxItems, func(int) error { parts++; return nil }) // it returns only what the function does
	return d.reduceParts(s, r, parts, func(s *space, r reduction) error {
		return s.pieces(0, d.maxItems, func(first int) error {
			r.base = first
			err := d.reduce(s, r)
			for i := range s.views[:reduceSource] {
				s.views[i].address += uint64(s.count(1) * s.views[i].size)
			}
			return err
		})
	})
}

// reduceParts calls first to reduce each of that many parts of axis 0 to a row of wide results, and combines those.
func (d *Device) reduceParts(s *space, r reduction, parts int, first func(*space, reduction) error) error {
	wide, n := r.wide(), parts*s.count(1)
	partial := s.with(s.views...)
	defer partial.free()
	var results [2]view
	for i, size := range [...]int{reduceOut: wide.Size(), reduceIndices: 8} {
		if s.views[i].written {
			b, err := d.scratch(n * size)
			if err != nil {
				return err
			}
			defer d.release(b)
			partial.views[i] = s.dense(b, size, 1)
			results[i] = s.dense(b, size, 1).asInput()
			results[i].strides[s.axes[0][0]] = s.count(1)
		}
	}
	each := r
	each.dtype, each.divisor = wide, 0
	if err := first(partial, each); err != nil {
		return err
	}
	rest := s.with(s.views[reduceOut], s.views[reduceIndices], results[reduceIndices], results[reduceOut])
	defer rest.free()
	rest.axes[0] = rest.axes[0][:1]
	rest.sizes[rest.axes[0][0]] = parts
	return d.reduce(rest, reduction{program: expr.Copy(wide, wide), op: r.op, divisor: r.divisor, dtype: r.dtype})
}
